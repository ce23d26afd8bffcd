/**
 * Answering a client's first requests without a slow source, and telling the client once that source has arrived.
 * Some clients drop a server that is slow to start.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { monotonicMillis } from "../../internal/concurrency.js"
import type { Skills } from "../../service/Skills.js"
import type { Snapshot } from "../../service/Snapshot.js"

/** Long enough for folders and a source that is near. Codex soon goes on without a server. */
const PATIENCE_MILLIS = 500
/** A client that gets no notifications keeps the first tools that it is given. Codex allows a server ten seconds. */
const ONE_WAY_PATIENCE_MILLIS = 5000
/** A client subscribes just after its first requests, and the source may arrive in between. */
const REPLAY_MILLIS = 10_000

/** The listings that a server's clients have not waited for. */
export interface Arrivals {
  /** Waits a short while for the service's catalog, and tells whether it came. */
  readonly isListed: (skills: Skills) => Effect.Effect<boolean>
  /** The same until the first catalog has come, and then always true: a client never loses tools to a slow source. */
  readonly hasStarted: (skills: Skills, isOneWay: boolean) => Effect.Effect<boolean>
  /** Whether every source has given a listing, fresh or cached. It then stays true, since the last good one stands. */
  readonly isReady: (skills: Skills) => Effect.Effect<boolean>
  /** Each change to the catalog, and each late arrival, which moves no revision. */
  readonly changes: (skills: Skills) => Stream.Stream<unknown>
}

interface State {
  hasListed: boolean
  isReady: boolean
  /** A client has gone without the listing that is under way. */
  isOverdue: boolean
  readonly arrivedAt: SubscriptionRef.SubscriptionRef<number>
}

const hasEverySource = ({ providers, skills, shadowed }: Snapshot): boolean =>
  providers.every(
    ({ name, complete }) => complete || [...skills, ...shadowed].some(({ provider }) => provider === name)
  )

export const makeArrivals = Effect.fnUntraced(function* (
  cwd: string | undefined
): Effect.fn.Return<Arrivals, never, Scope.Scope> {
  const scope = yield* Scope.Scope
  const states = new WeakMap<Skills, State>()
  const stateOf = Effect.fnUntraced(function* (skills: Skills): Effect.fn.Return<State> {
    const known = states.get(skills)
    if (known !== undefined) return known
    const arrivedAt = yield* SubscriptionRef.make(Number.NEGATIVE_INFINITY)
    const state = states.get(skills) ?? { hasListed: false, isReady: false, isOverdue: false, arrivedAt }
    states.set(skills, state)
    return state
  })

  const waitFor = Effect.fnUntraced(function* (
    skills: Skills,
    state: State,
    millis: number
  ): Effect.fn.Return<boolean> {
    const list = Effect.map(skills.snapshot({ cwd }), () => {
      state.hasListed = true
    })
    if (Option.isSome(yield* Effect.timeoutOption(list, millis))) return true
    if (state.isOverdue) return false
    state.isOverdue = true
    const announce = Effect.flatMap(monotonicMillis, (now) => {
      state.isOverdue = false
      return SubscriptionRef.set(state.arrivedAt, now)
    })
    // The service goes on asking its sources when a caller gives up, so this joins that work.
    yield* Effect.forkIn(Effect.interruptible(Effect.ensuring(list, announce)), scope)
    return false
  })

  const soon = (skills: Skills, state: State): Effect.Effect<boolean> =>
    state.isOverdue ? Effect.succeed(false) : waitFor(skills, state, PATIENCE_MILLIS)

  const isRecent = (time: number): Effect.Effect<boolean> =>
    Effect.map(monotonicMillis, (now) => now - time < REPLAY_MILLIS)

  return {
    isListed: (skills) => Effect.flatMap(stateOf(skills), (state) => soon(skills, state)),
    hasStarted: (skills, isOneWay) =>
      Effect.flatMap(stateOf(skills), (state) => {
        if (state.hasListed) return Effect.succeed(true)
        return isOneWay ? waitFor(skills, state, ONE_WAY_PATIENCE_MILLIS) : soon(skills, state)
      }),
    isReady: Effect.fnUntraced(function* (skills) {
      const state = yield* stateOf(skills)
      if (!state.isReady && (yield* soon(skills, state)))
        state.isReady = hasEverySource(yield* skills.snapshot({ cwd }))
      return state.isReady
    }),
    changes: (skills) =>
      Stream.merge(
        skills.changes,
        Stream.unwrap(Effect.map(stateOf(skills), ({ arrivedAt }) => Stream.filterEffect(arrivedAt.changes, isRecent)))
      )
  }
})
