import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { backOff, makeInFlight } from "../internal/concurrency.js"
import * as State from "./cacheState.js"
import { isStricter } from "./Entry.js"
import { fetchListing, type Listing, readContent } from "./listing.js"
import type { Registration } from "./Registration.js"
import type { Store } from "./Store.js"

interface Target {
  readonly store: Store
  readonly provider: Registration
  readonly cwd: string
}

/** What the provider holds for the cwd, made on first use. Nothing if it has been released. */
const holdOf = Effect.fnUntraced(function* ({
  store,
  provider,
  cwd
}: Target): Effect.fn.Return<State.Hold | undefined> {
  const scope = yield* Scope.fork(provider.scope, ExecutionStrategy.sequential)
  const made: State.Hold = { scope, share: makeInFlight<Listing | undefined>(scope, Effect.succeed(undefined)) }
  const hold = yield* store.modify((state) => {
    const next = State.slotOf(state, cwd, provider)
      ? state
      : State.putSlot(state, cwd, provider, { hold: made, version: -1 })
    return [State.slotOf(next, cwd, provider)?.hold, next]
  })
  if (hold !== made) yield* Scope.close(scope, Exit.void)
  return hold
}, Effect.uninterruptible)

/** Lets go of a remembered restriction once the skill's own file no longer asks for more than its listing. */
const reviewRestrictions = Effect.fnUntraced(function* (
  { store, provider }: Target,
  listing: Listing
): Effect.fn.Return<void> {
  const restrictions = (yield* store.get).providers.get(provider)?.restrictions
  if (listing.failure !== undefined || restrictions === undefined || restrictions.size === 0) return
  yield* Effect.forEach(
    listing.entries.filter(({ locator }) => restrictions.has(locator)),
    Effect.fnUntraced(function* ({ locator, descriptor }) {
      const content = yield* Effect.either(readContent(provider, locator))
      if (Either.isLeft(content) || isStricter(content.right, descriptor)) return
      yield* store.update((state) =>
        State.updateProvider(state, provider, (known) => ({
          restrictions: State.withoutKey(known.restrictions, locator)
        }))
      )
    }),
    { concurrency: 8, discard: true }
  )
})

const isProgress = (before: Listing | undefined, after: Listing): boolean =>
  after.failure === undefined || after.entries.length !== before?.entries.length

/** Asks the provider and keeps its answer. `retries` is above zero in the background, where nobody is waiting. */
const ask = (
  target: Target,
  hold: State.Hold,
  version: number,
  retries: number
): Effect.Effect<Listing | undefined> => {
  const { store, provider, cwd } = target
  const work = Effect.gen(function* () {
    const lastGood = Effect.map(store.get, (state) => State.slotOf(state, cwd, provider)?.listing)
    const afterChange = State.isOnlyAnnounced(yield* store.get, cwd, provider)
    const listing = yield* Scope.extend(fetchListing(provider, { cwd, afterChange }, lastGood), hold.scope)
    yield* reviewRestrictions(target, listing)
    yield* store.update((state) => {
      const slot = State.slotOf(state, cwd, provider)
      if (slot?.hold !== hold || slot.version > version) return state
      const next = State.putSlot(state, cwd, provider, { hold, listing, version })
      return retries > 0 && isProgress(slot.listing, listing) ? State.bump(next) : next
    })
    if (listing.failure !== undefined) yield* Effect.forkIn(retry(target, hold, listing, retries), hold.scope)
    return listing
  })
  // Keyed by version, so that nobody who has seen a change joins a discovery from before it.
  return hold.share(String(version), work)
}

const retry = Effect.fnUntraced(function* (
  target: Target,
  hold: State.Hold,
  failed: Listing,
  retries: number
): Effect.fn.Return<void> {
  yield* backOff(retries)
  const state = yield* target.store.get
  const known = state.providers.get(target.provider)
  const isSuperseded = State.slotOf(state, target.cwd, target.provider)?.listing !== failed
  if (known !== undefined && !isSuperseded) yield* ask(target, hold, known.version, retries + 1)
})

/** The provider's listing for a cwd, asked for again only if it is stale. Nothing if the provider has been released. */
export const currentListing = Effect.fnUntraced(function* (target: Target): Effect.fn.Return<Listing | undefined> {
  const state = yield* target.store.get
  const version = state.providers.get(target.provider)?.version
  if (version === undefined) return undefined
  const slot = State.slotOf(state, target.cwd, target.provider)
  if (slot?.version === version) return slot.listing
  const hold = slot?.hold ?? (yield* holdOf(target))
  return hold && (yield* ask(target, hold, version, 0))
})
