/**
 * The cache.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Metric from "effect/Metric"
import * as PubSub from "effect/PubSub"
import * as Queue from "effect/Queue"
import * as Ref from "effect/Ref"
import * as Scope from "effect/Scope"
import { backOff, makeInFlight } from "../internal/concurrency.js"
import { warning } from "../skill/Diagnostic.js"
import { type Catalog, type Contribution, mergeCatalog, overlayCatalog } from "./Catalog.js"
import * as State from "./cacheState.js"
import { type Entry, isStricter, type Restriction, restrict } from "./Entry.js"
import { fetchListing, type Listing } from "./Listing.js"
import * as metrics from "./metrics.js"
import { readContent } from "./providerCalls.js"
import { type Registration, usedAfterClose } from "./Registration.js"

/** The cache's one Ref, with a signal after every step that moves its revision. */
export interface Store {
  readonly get: Effect.Effect<State.State>
  readonly modify: <A>(step: (state: State.State) => readonly [A, State.State]) => Effect.Effect<A>
  readonly update: (step: (state: State.State) => State.State) => Effect.Effect<void>
  /** Sliding: a slow subscriber holds nobody up, and still gets the last signal. */
  readonly signals: PubSub.PubSub<void>
}

export const makeStore: Effect.Effect<Store, never, Scope.Scope> = Effect.gen(function* () {
  const ref = yield* Ref.make(State.initial)
  const signals = yield* Effect.acquireRelease(PubSub.sliding<void>(1), PubSub.shutdown)
  const modify: Store["modify"] = (step) =>
    Ref.modify(ref, (state) => {
      const [result, next] = step(state)
      return [{ result, moved: next.revision !== state.revision }, next]
    }).pipe(
      Effect.tap(({ moved }) => (moved ? Effect.exit(PubSub.publish(signals, undefined)) : Effect.void)),
      Effect.map(({ result }) => result),
      Effect.uninterruptible
    )
  return { get: Ref.get(ref), modify, update: (step) => modify((state) => [undefined, step(state)]), signals }
})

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

const contributionOf = (
  provider: Registration,
  listing: Listing,
  { restrictions, feedFailure }: State.ProviderState
): Contribution => ({
  ...listing,
  provider,
  inherited: false,
  entries:
    restrictions.size === 0
      ? listing.entries
      : listing.entries.map((entry) => {
          const access = restrictions.get(entry.locator)
          return access ? restrict(entry, access) : entry
        }),
  diagnostics:
    feedFailure === undefined
      ? listing.diagnostics
      : [
          ...listing.diagnostics,
          warning("change-feed-failed", `Changes in provider "${provider.name}" may show late: ${feedFailure}`)
        ]
})

/** An evicted provider's finalizers are not the reader's problem: one that dies or hangs is only logged. */
const release = ({ scope }: State.Hold): Effect.Effect<void> =>
  Scope.close(scope, Exit.void).pipe(
    Effect.uninterruptible,
    Effect.disconnect,
    Effect.interruptible,
    Effect.timeout("5 seconds"),
    Effect.catchAllCause((cause) => Effect.logWarning("A skill provider did not let go of an evicted cwd", cause))
  )

/** Gives the function that reads a cwd's catalog through the cache. */
export const makeCatalogCache = Effect.fnUntraced(function* (
  store: Store,
  capacity: number
): Effect.fn.Return<(cwd: string) => Effect.Effect<Catalog>, never, Scope.Scope> {
  const share = makeInFlight<Catalog>(yield* Effect.scope, usedAfterClose)

  const build = Effect.fnUntraced(function* (
    cwd: string,
    { revision, providers }: State.State
  ): Effect.fn.Return<Catalog> {
    const asked = [...providers.keys()]
    const listings = yield* Effect.forEach(asked, (provider) => currentListing({ store, provider, cwd }), {
      concurrency: "unbounded"
    })
    const now = yield* store.get
    const contributions = asked.flatMap((provider, index) => {
      const [listing, known] = [listings[index], now.providers.get(provider)]
      return listing && known ? [contributionOf(provider, listing, known)] : []
    })
    const catalog = yield* mergeCatalog(contributions, revision)
    yield* store.update((state) => State.putCatalog(state, cwd, catalog))
    return catalog
  })

  const sharedBuild = (cwd: string, state: State.State): Effect.Effect<Catalog> =>
    share(
      `${state.revision} ${cwd}`,
      Effect.acquireUseRelease(
        store.update((current) => State.touch(current, cwd, 1)),
        () => build(cwd, state),
        () =>
          Effect.flatMap(
            store.modify((current) => State.evict(State.touch(current, cwd, -1), capacity)),
            (holds) => Effect.forEach(holds, release, { concurrency: "unbounded", discard: true })
          )
      )
    )

  return Effect.fnUntraced(function* (cwd: string) {
    const state = yield* store.modify((current) => [
      current,
      current.catalogs.has(cwd) ? State.touch(current, cwd) : current
    ])
    const cached = state.catalogs.get(cwd)
    yield* Metric.increment(cached ? metrics.cacheHits : metrics.cacheMisses)
    if (cached) return cached
    const built = yield* sharedBuild(cwd, state)
    const after = yield* store.get
    if (after.revision === state.revision) return built
    // Overtaken by a change. One more try, so that a source that never rests cannot starve its readers.
    return after.catalogs.get(cwd) ?? (yield* sharedBuild(cwd, after))
  })
})

/** What a service reads from: its own cache, laid over its parent's view if it has one. */
export interface View {
  readonly catalog: (cwd: string) => Effect.Effect<Catalog>
  readonly revision: Effect.Effect<number>
  /** Moves when the host adds or releases a skill or provider, here or in a parent. Nothing once either has closed. */
  readonly registrations: () => number | undefined
  readonly signals: PubSub.PubSub<void>
  readonly providerNames: Effect.Effect<ReadonlyArray<string>>
  readonly refresh: Effect.Effect<void>
  /** Keeps what a skill's own file said against its listing, in the service that owns its provider. */
  readonly remember: (entry: Entry, access: Restriction) => Effect.Effect<void>
}

export const ownView = (store: Store, catalog: View["catalog"], registrations: View["registrations"]): View => ({
  catalog,
  registrations,
  revision: Effect.map(store.get, ({ revision }) => revision),
  signals: store.signals,
  providerNames: Effect.map(store.get, ({ providers }) => Array.from(providers.keys(), ({ name }) => name)),
  refresh: store.update(State.invalidateAll),
  remember: ({ provider, locator }, access) => store.update((state) => State.remember(state, provider, locator, access))
})

export const childView = Effect.fnUntraced(function* (
  own: View,
  parent: View
): Effect.fn.Return<View, never, Scope.Scope> {
  const parentSignals = yield* PubSub.subscribe(parent.signals)
  yield* Queue.take(parentSignals).pipe(
    Effect.zipRight(PubSub.publish(own.signals, undefined)),
    Effect.forever,
    Effect.interruptible,
    Effect.forkScoped
  )

  // Weak on both, so that an overlay lives no longer than either catalog that it was made from.
  const overlays = new WeakMap<Catalog, WeakMap<Catalog, Catalog>>()
  const catalog = Effect.fnUntraced(function* (cwd: string) {
    const [above, below] = yield* Effect.all([own.catalog(cwd), parent.catalog(cwd)], { concurrency: 2 })
    const known = overlays.get(above)?.get(below)
    if (known) return known
    const overlay = yield* overlayCatalog(above, below)
    overlays.set(above, new WeakMap([[below, overlay]]))
    return overlay
  })

  return {
    catalog,
    revision: Effect.zipWith(own.revision, parent.revision, (left, right) => left + right),
    registrations: () => {
      const [above, below] = [own.registrations(), parent.registrations()]
      return above === undefined || below === undefined ? undefined : above + below
    },
    signals: own.signals,
    providerNames: Effect.zipWith(own.providerNames, parent.providerNames, (left, right) => [...left, ...right]),
    refresh: Effect.zipRight(own.refresh, parent.refresh),
    remember: (entry, access) => Effect.zipRight(own.remember(entry, access), parent.remember(entry, access))
  }
})
