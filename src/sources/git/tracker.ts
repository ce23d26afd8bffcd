/**
 * Following a ref from commit to commit, and serving the last good one while the repository is out of reach.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { coalesce, makeInFlight } from "../../internal/concurrency.js"
import { type Checkout, makeCheckouts } from "./checkout.js"
import { type GitFailure, unavailable } from "./GitFailure.js"
import { locate } from "./locate.js"
import type { Settings } from "./options.js"
import { makeRemote, type Target, withinTimeout } from "./remote.js"
import type { RunGit } from "./runGit.js"
import * as Store from "./store.js"

/** What is served, and why it may be out of date. With neither, the repository is empty. */
export interface TrackerState {
  readonly checkout?: Checkout | undefined
  readonly failure?: GitFailure | undefined
}

interface Tracker {
  /** Nothing before the first update. It is the same object for as long as nothing changes. */
  readonly state: () => TrackerState | undefined
  /** Asks the remote, and moves to its commit. */
  readonly update: Effect.Effect<TrackerState>
  /** The checkout of a commit that has been served, fetched again if it has been cleared. */
  readonly checkoutOf: (commit: string) => Effect.Effect<Checkout, GitFailure>
}

/** The current commit, and one more for the readers that began before it came. */
const OPEN_CHECKOUTS = 2

/** Follows one ref from commit to commit. */
export const makeTracker = Effect.fnUntraced(function* (
  run: RunGit,
  given: Settings
): Effect.fn.Return<Tracker, never, Scope.Scope> {
  const scope = yield* Effect.scope
  // These three follow the reading of the address, which is settled once a commit has been served.
  let settings = given
  let remote = makeRemote(run, settings)
  let checkouts = makeCheckouts(run, remote, settings)
  const opened = new Map<string, { readonly checkout: Checkout; readonly scope: Scope.CloseableScope }>()
  let state: TrackerState | undefined
  let refused: { readonly commit: string; readonly failure: GitFailure } | undefined

  const timed = <A>(work: Effect.Effect<A, GitFailure>): Effect.Effect<A, GitFailure> => withinTimeout(given, work)

  const keepOpen = Effect.fnUntraced(function* <A extends Checkout | undefined>(
    opening: Effect.Effect<A, GitFailure, Scope.Scope>
  ): Effect.fn.Return<A, GitFailure> {
    const own = yield* Scope.fork(scope, ExecutionStrategy.sequential)
    const checkout = yield* Effect.onError(Scope.extend(opening, own), () => Scope.close(own, Exit.void))
    const dropped = [checkout === undefined ? own : opened.get(checkout.commit)?.scope]
    if (checkout !== undefined) opened.set(checkout.commit, { checkout, scope: own })
    for (const [commit, each] of opened) {
      if (opened.size <= OPEN_CHECKOUTS || commit === checkout?.commit || commit === state?.checkout?.commit) continue
      opened.delete(commit)
      dropped.push(each.scope)
    }
    for (const each of dropped) if (each) yield* Scope.close(each, Exit.void)
    return checkout
  })

  /** Remembers a commit's fault, unless the ref has moved since it was looked up and the fault may be another's. */
  const refuse = Effect.fnUntraced(function* ({ ref, commit }: Target, failure: GitFailure): Effect.fn.Return<void> {
    const latest = ref === commit ? { commit } : yield* Effect.orElseSucceed(remote.lookUp, () => undefined)
    if (latest?.commit === commit) refused = { commit, failure }
  })

  const reach = Effect.fnUntraced(function* (target: Target): Effect.fn.Return<Checkout, GitFailure> {
    const known = opened.get(target.commit)?.checkout
    if (known !== undefined && (yield* known.isPresent)) return known
    if (refused?.commit === target.commit) return yield* refused.failure
    return yield* Effect.tapError(keepOpen(checkouts.obtain(target)), (failure) =>
      failure.kind === "unusable" ? refuse(target, failure) : Effect.void
    )
  })

  const lastGood = Effect.gen(function* () {
    if (state?.checkout !== undefined) return state.checkout
    const commit = yield* Store.readLast(settings.store)
    return commit === undefined
      ? undefined
      : yield* Effect.orElseSucceed(keepOpen(checkouts.open(commit)), () => undefined)
  })

  const target = Effect.gen(function* () {
    const located = opened.size === 0 ? yield* locate(run, given) : settings
    if (located !== settings) {
      settings = located
      remote = makeRemote(run, settings)
      checkouts = makeCheckouts(run, remote, settings)
      refused = undefined
    }
    // A pin may be the id of a tag, whose commit only a fetch can tell.
    const pinned = settings.pin === undefined ? undefined : yield* Store.readLast(settings.store)
    return pinned === undefined ? yield* remote.lookUp : { ref: pinned, commit: pinned }
  })

  const advance = Effect.gen(function* () {
    const outcome = yield* Effect.either(
      timed(Effect.flatMap(target, (found) => (found ? reach(found) : Effect.succeed(undefined))))
    )
    // An outage does not lift a denial.
    const denial = state?.failure?.kind === "denied" ? state.failure : undefined
    const next: TrackerState = Either.isRight(outcome)
      ? { checkout: outcome.right }
      : {
          checkout: yield* lastGood,
          failure: outcome.left.kind === "unavailable" ? (denial ?? outcome.left) : outcome.left
        }
    // Git words one outage differently each time, which is no change.
    if (
      state &&
      state.checkout === next.checkout &&
      state.failure?.kind === next.failure?.kind &&
      state.failure?.isPermanent === next.failure?.isPermanent
    )
      return Object.assign(state, next)
    if (next.failure === undefined) yield* Store.writeLast(settings.store, next.checkout?.commit)
    yield* Store.sweep(settings.store)
    state = next
    return next
  })

  const released = unavailable("it has been released")
  // A failure that callers have waited for is answer enough, so that nobody sits out two timeouts.
  const update = coalesce<TrackerState, never>(
    (hasWaited) => (hasWaited && state?.failure ? Effect.succeed(state) : advance),
    { scope, whenClosed: Effect.succeed({ failure: released }) }
  )

  const shareRestore = makeInFlight<Checkout, GitFailure>(scope, Effect.fail(released))
  const checkoutOf = (commit: string): Effect.Effect<Checkout, GitFailure> =>
    Effect.suspend(() => {
      const known = opened.get(commit)?.checkout
      const restore = shareRestore(commit, timed(reach({ ref: commit, commit })))
      return known ? Effect.flatMap(known.isPresent, (is) => (is ? Effect.succeed(known) : restore)) : restore
    })

  return { state: () => state, update, checkoutOf }
})
