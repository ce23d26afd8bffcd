/**
 * Learning of new releases: by `LISTEN`, and by a poll that also notices when the listener has been dropped.
 * @module
 */
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { idle, makePoll } from "../../internal/concurrency.js"
import { checkFormat } from "./format.js"
import type { Pool } from "./pool.js"

/** A notification's payload is the release's id, a space, and the namespace. */
export const CHANNEL = "effect_skills"

/** Stand in for a release's id. */
export const UNPUBLISHED = "unpublished"
export const UNREACHABLE = "unreachable"

/** One provider's interest in a namespace. */
export interface Subscription {
  readonly changes: Stream.Stream<void>
  /** Tells the feed what the provider has just read, so that only something else counts as a change. */
  readonly saw: (release: string) => Effect.Effect<void>
  /** Announces a change that the provider came upon by itself. */
  readonly nudge: Effect.Effect<void>
}

export type Subscribe = (namespace: string) => Effect.Effect<Subscription, never, Scope.Scope>

interface Follower {
  readonly queue: Queue.Queue<void>
  release: string | undefined
}

const POLL_TIMEOUT = "10 seconds"
/** One poll after this long finds what came just before the listening began. */
const LISTEN_SETTLES_MILLIS = 300
const RELISTEN_PAUSE_MILLIS = 200

/** `Effect.never` holds a timer, which would keep the process alive. */
const never = Effect.async<never>(constVoid)

/** One listening connection and one poll, for all namespaces. Neither starts until a provider has been used. */
export const makeFeed = Effect.fnUntraced(function* (
  pool: Pool,
  { listen, pollMillis }: { readonly listen: boolean; readonly pollMillis: number }
): Effect.fn.Return<Subscribe, never, Scope.Scope> {
  const followers = new Map<string, Set<Follower>>()
  const polling = yield* makePoll
  const relisten = yield* Effect.makeLatch()
  let isListening = false

  const announce = (follower: Follower, release: string): boolean => {
    if (follower.release === release) return false
    follower.release = release
    follower.queue.unsafeOffer(undefined)
    return true
  }

  const newestReleases = (namespaces: ReadonlyArray<string>): Effect.Effect<Map<string, string | null>, unknown> =>
    pool.use(
      Effect.fnUntraced(function* (sql) {
        const rows = yield* sql<{ namespace: string; id: string | null; format: number }>`
          SELECT wanted AS namespace, (SELECT max(version) FROM effect_skills.migrations) AS format,
            (SELECT id FROM effect_skills.releases WHERE namespace = wanted ORDER BY number DESC LIMIT 1) AS id
          FROM unnest(${namespaces}::text[]) AS wanted`
        if (rows[0]) yield* checkFormat(pool, rows[0].format)
        return new Map(rows.map(({ namespace, id }) => [namespace, id]))
      })
    )

  /** Says whether it found anything that was news. */
  const poll = Effect.gen(function* () {
    const asked = [...followers].flatMap(([namespace, all]) =>
      [...all].flatMap((follower) => (follower.release ? [{ namespace, follower, before: follower.release }] : []))
    )
    if (asked.length === 0) return false
    const newest = yield* newestReleases([...new Set(asked.map(({ namespace }) => namespace))]).pipe(
      Effect.timeoutOption(POLL_TIMEOUT),
      Effect.flatMap(Option.match({ onSome: Effect.succeed, onNone: () => Effect.as(pool.reset, undefined) })),
      Effect.orElseSucceed(() => undefined)
    )
    // A follower that has moved meanwhile knows better than this answer.
    return asked
      .filter(({ follower, before }) => follower.release === before)
      .map(({ namespace, follower }) =>
        announce(follower, newest ? (newest.get(namespace) ?? UNPUBLISHED) : UNREACHABLE)
      )
      .includes(true)
  })

  // A dropped listener is silent. The sign of it is news that only the poll brought.
  const keepPolling = polling.run({
    millis: Effect.succeed(pollMillis),
    look: Effect.flatMap(poll, (wasNews) => (wasNews || !isListening ? relisten.open : Effect.void))
  })

  const hear = (payload: string): void => {
    const space = payload.indexOf(" ")
    for (const follower of followers.get(payload.slice(space + 1)) ?? []) announce(follower, payload.slice(0, space))
  }

  const listenOnce = Effect.gen(function* () {
    yield* relisten.close
    isListening = true
    // The pool connects first, so that where there is room for only one connection, readers have it.
    const listening = Effect.scoped(Effect.all([pool.use(Effect.succeed), pool.listen(CHANNEL, hear), never]))
    yield* Effect.raceFirst(
      // Disconnected, since letting go of a dead connection can hang.
      Effect.disconnect(Effect.exit(listening)).pipe(
        Effect.zipRight(
          Effect.sync(() => {
            isListening = false
          })
        ),
        Effect.zipRight(never)
      ),
      // News to this poll may also mean a listener that was dropped at once, and no later poll would see that sign.
      idle(LISTEN_SETTLES_MILLIS).pipe(
        Effect.zipRight(poll),
        Effect.flatMap((wasNews) => (wasNews ? Effect.void : relisten.await))
      )
    )
    yield* idle(RELISTEN_PAUSE_MILLIS)
  })
  const keepListening = Effect.zipRight(polling.started, Effect.forever(listenOnce))

  for (const loop of listen ? [keepPolling, keepListening] : [keepPolling]) {
    yield* loop.pipe(Effect.withTracerEnabled(false), Effect.interruptible, Effect.forkScoped)
  }

  return Effect.fnUntraced(function* (namespace) {
    const follower: Follower = { queue: yield* Queue.sliding<void>(1), release: undefined }
    yield* Effect.acquireRelease(
      Effect.sync(() => followers.set(namespace, (followers.get(namespace) ?? new Set<Follower>()).add(follower))),
      () =>
        Effect.sync(() => {
          followers.get(namespace)?.delete(follower)
          if (followers.get(namespace)?.size === 0) followers.delete(namespace)
        })
    )
    return {
      changes: Stream.fromQueue(follower.queue),
      saw: (release) =>
        Effect.suspend(() => {
          // A release that one cwd came upon is news to the others.
          if (follower.release === undefined || release === UNREACHABLE) follower.release = release
          else announce(follower, release)
          return polling.start
        }),
      nudge: Effect.asVoid(Queue.offer(follower.queue, undefined))
    }
  })
})
