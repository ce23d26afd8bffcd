/**
 * The cache: one Ref, and the way from a cwd to its catalog.
 *
 * A hit reads the Ref. A miss asks only the providers whose listings are stale, each once however many readers wait,
 * and patches the last catalog. A provider that fails is asked again in the background.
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
import { allNamed, lowerBound } from "../internal/sorted.js"
import { currentRefresh } from "../provider/Provider.js"
import { warning } from "../skill/Diagnostic.js"
import { type Catalog, type Contribution, mergeCatalog, overlayCatalog } from "./Catalog.js"
import * as State from "./cacheState.js"
import { type Entry, isStricter, type Restriction, restrict } from "./Entry.js"
import type { Toolset } from "./HostTools.js"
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
      Effect.flatMap(({ result, moved }) =>
        moved ? Effect.as(Effect.exit(PubSub.publish(signals, undefined)), result) : Effect.succeed(result)
      ),
      Effect.uninterruptible
    )
  return { get: Ref.get(ref), modify, update: (step) => modify((state) => [undefined, step(state)]), signals }
})

/** One provider, for one cwd. */
interface Target {
  readonly store: Store
  readonly provider: Registration
  readonly cwd: string
}

/** Made on first use. Nothing if the provider has been released. */
const leaseOf = Effect.fnUntraced(function* ({
  store,
  provider,
  cwd
}: Target): Effect.fn.Return<State.Lease | undefined> {
  const scope = yield* Scope.fork(provider.scope, ExecutionStrategy.sequential)
  const made: State.Lease = { scope, share: makeInFlight<Listing | undefined>(scope, Effect.succeed(undefined)) }
  const lease = yield* store.modify((state) => {
    const next = State.listingOf(state, cwd, provider)
      ? state
      : State.putListing(state, cwd, provider, { lease: made, version: -1 })
    return [State.listingOf(next, cwd, provider)?.lease, next]
  })
  if (lease === made)
    yield* Scope.addFinalizer(
      scope,
      Effect.sync(() => provider.log.forget(cwd))
    )
  else yield* Scope.close(scope, Exit.void)
  return lease
}, Effect.uninterruptible)

/** An evicted provider's finalizers are not the reader's problem: one that dies or hangs is only logged. */
const endLease = ({ scope }: State.Lease): Effect.Effect<void> =>
  Scope.close(scope, Exit.void).pipe(
    Effect.uninterruptible,
    Effect.disconnect,
    Effect.interruptible,
    Effect.timeout("5 seconds"),
    Effect.catchAllCause((cause) => Effect.logWarning("A skill provider did not let go of an evicted cwd", cause))
  )

/** The listed entries that a restriction is remembered for. */
const restrictedIn = (
  { entries }: Listing,
  { restrictions }: State.ProviderState
): Array<readonly [Entry, State.Restricted]> =>
  [...restrictions].flatMap(([locator, restricted]) =>
    allNamed(entries, restricted.name).flatMap((entry) =>
      entry.locator === locator ? [[entry, restricted] as const] : []
    )
  )

/** Lets go of a remembered restriction once the skill's own file no longer asks for more than its listing. */
const reviewRestrictions = Effect.fnUntraced(function* (
  { store, provider }: Target,
  listing: Listing
): Effect.fn.Return<void> {
  const known = (yield* store.get).providers.get(provider)
  if (listing.failure !== undefined || known === undefined || known.restrictions.size === 0) return
  yield* Effect.forEach(
    restrictedIn(listing, known),
    Effect.fnUntraced(function* ([entry]) {
      const content = yield* Effect.either(readContent(provider, entry.locator))
      if (Either.isRight(content) && !isStricter(content.right, entry.descriptor))
        yield* store.update((state) => State.dropRestriction(state, entry))
    }),
    { concurrency: 8, discard: true }
  )
})

const isProgress = (before: Listing | undefined, after: Listing): boolean =>
  after.failure === undefined || after.entries.length !== before?.entries.length

/** Asks the provider and keeps its answer. `retries` is above zero in the background, where nobody is waiting. */
const relist = (
  target: Target,
  lease: State.Lease,
  known: State.ProviderState,
  retries: number
): Effect.Effect<Listing | undefined> => {
  const { store, provider, cwd } = target
  const { version, verdicts, refreshedAt } = known
  const work = Effect.gen(function* () {
    const earlier = Effect.map(store.get, (state) => State.earlierListings(state, cwd, provider))
    const afterChange = State.isOnlyAnnounced(yield* store.get, cwd, provider)
    const listing = yield* fetchListing(provider, { cwd, afterChange }, verdicts, earlier).pipe(
      Effect.locally(currentRefresh, refreshedAt),
      Scope.extend(lease.scope)
    )
    yield* reviewRestrictions(target, listing)
    yield* store.update((state) => {
      const cached = State.listingOf(state, cwd, provider)
      if (cached?.lease !== lease || cached.version > version) return state
      const next = State.putListing(state, cwd, provider, { lease, listing, version })
      return retries > 0 && isProgress(cached.listing, listing) ? State.bump(next) : next
    })
    if (listing.failure !== undefined) yield* Effect.forkIn(retry(target, lease, listing, retries), lease.scope)
    return listing
  })
  // Keyed by version, so that nobody who has seen a change joins a discovery from before it.
  return lease.share(String(version), work)
}

const retry = Effect.fnUntraced(function* (
  target: Target,
  lease: State.Lease,
  failed: Listing,
  retries: number
): Effect.fn.Return<void> {
  yield* backOff(retries)
  const state = yield* target.store.get
  const known = state.providers.get(target.provider)
  const isSuperseded = State.listingOf(state, target.cwd, target.provider)?.listing !== failed
  if (known !== undefined && !isSuperseded) yield* relist(target, lease, known, retries + 1)
})

const freshListing = (state: State.State, cwd: string, provider: Registration): Listing | undefined => {
  const cached = State.listingOf(state, cwd, provider)
  return cached?.version === state.providers.get(provider)?.version ? cached?.listing : undefined
}

/** The provider's listing for a cwd, asked for again only if it is stale. Nothing if the provider has been released. */
const currentListing = Effect.fnUntraced(function* (target: Target): Effect.fn.Return<Listing | undefined> {
  const { store, provider, cwd } = target
  const state = yield* store.get
  const [known, fresh] = [state.providers.get(provider), freshListing(state, cwd, provider)]
  if (known === undefined || fresh !== undefined) return fresh
  const lease = State.listingOf(state, cwd, provider)?.lease ?? (yield* leaseOf(target))
  return lease && (yield* relist(target, lease, known, 0))
})

const contributionOf = (
  store: Store,
  provider: Registration,
  listing: Listing,
  known: State.ProviderState
): Contribution => {
  let { entries, diagnostics } = listing
  if (known.restrictions.size > 0) {
    const copy = [...entries]
    for (const [entry, restricted] of restrictedIn(listing, known)) {
      const narrowed = restricted.entries.get(entry) ?? restrict(entry, restricted.access)
      restricted.entries.set(entry, narrowed)
      copy[
        copy.indexOf(
          entry,
          lowerBound(copy, ({ name }) => name < entry.name)
        )
      ] = narrowed
    }
    entries = copy
  }
  if (known.feedFailure !== undefined) {
    const late = warning(
      "change-feed-failed",
      `Changes in provider "${provider.name}" may show late: ${known.feedFailure}`
    )
    diagnostics = () => [...listing.diagnostics(), late]
  }
  const everListed = Effect.map(store.get, (state) =>
    State.listingsOf(state, provider).map((each) => each.listing?.entries ?? [])
  )
  return { ...listing, provider, entries, diagnostics, listedForAnyCwd: everListed }
}

/** What a service reads from: its own cache, laid over its parent's if it has one. */
export interface CatalogCache {
  readonly catalog: (cwd: string) => Effect.Effect<Catalog>
  /** Whether `catalog` would answer without waiting for any provider. */
  readonly isReady: (cwd: string) => Effect.Effect<boolean>
  readonly revision: Effect.Effect<number>
  /** Moves when the host adds or releases a skill or provider, here or in a parent. Nothing once either has closed. */
  readonly registrations: Effect.Effect<number | undefined>
  readonly signals: PubSub.PubSub<void>
  readonly providerNames: Effect.Effect<ReadonlyArray<string>>
  readonly refresh: Effect.Effect<void>
  /** Keeps what a skill's own file said against its listing, in the service that owns its provider. */
  readonly remember: (entry: Entry, access: Restriction) => Effect.Effect<void>
}

export const makeCatalogCache = Effect.fnUntraced(function* (
  store: Store,
  capacity: number,
  toolset: Toolset,
  isClosed: () => boolean
): Effect.fn.Return<CatalogCache, never, Scope.Scope> {
  const share = makeInFlight<Catalog>(yield* Effect.scope, usedAfterClose)

  const build = Effect.fnUntraced(function* (cwd: string, state: State.State): Effect.fn.Return<Catalog> {
    const listings = new Map(
      Array.from(state.providers.keys(), (provider) => [provider, freshListing(state, cwd, provider)])
    )
    const stale = [...listings.keys()].filter((provider) => listings.get(provider) === undefined)
    yield* Effect.forEach(
      stale,
      (provider) => Effect.map(currentListing({ store, provider, cwd }), (listing) => listings.set(provider, listing)),
      { concurrency: stale.length > 1 ? "unbounded" : undefined, discard: true }
    )
    const now = yield* store.get
    const contributions = [...listings].flatMap(([provider, listing]) => {
      const known = now.providers.get(provider)
      return listing && known ? [contributionOf(store, provider, listing, known)] : []
    })
    const catalog = mergeCatalog(contributions, state.revision, toolset, State.earlierCatalogs(now, cwd))
    yield* store.update((current) => State.putCatalog(current, cwd, catalog))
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
            (leases) => Effect.forEach(leases, endLease, { concurrency: "unbounded", discard: true })
          )
      )
    )

  const miss = Effect.fnUntraced(function* (cwd: string, state: State.State): Effect.fn.Return<Catalog> {
    yield* Metric.increment(metrics.cacheMisses)
    const built = yield* sharedBuild(cwd, state)
    const after = yield* store.get
    if (after.revision === state.revision) return built
    // Overtaken by a change. One more try, so that a source that never rests cannot starve its readers.
    return State.currentCatalog(after, cwd) ?? (yield* sharedBuild(cwd, after))
  })

  return {
    catalog: (cwd) =>
      Effect.flatMap(store.get, (state) => {
        const cached = State.currentCatalog(state, cwd)
        if (cached === undefined) return miss(cwd, state)
        const hit = Effect.as(Metric.increment(metrics.cacheHits), cached)
        if (state.lastUsed === cwd) return hit
        return Effect.zipRight(
          store.update((current) => (current.cwds.has(cwd) ? State.touch(current, cwd) : current)),
          hit
        )
      }),
    isReady: (cwd) => Effect.map(store.get, (state) => State.currentCatalog(state, cwd) !== undefined),
    revision: Effect.map(store.get, ({ revision }) => revision),
    registrations: Effect.map(store.get, ({ registrations }) => (isClosed() ? undefined : registrations)),
    signals: store.signals,
    providerNames: Effect.map(store.get, ({ providers }) => Array.from(providers.keys(), ({ name }) => name)),
    refresh: store.update(State.invalidateAll),
    remember: (entry, access) => store.update((state) => State.addRestriction(state, entry, access))
  }
})

export const overlayCache = Effect.fnUntraced(function* (
  own: CatalogCache,
  parent: CatalogCache
): Effect.fn.Return<CatalogCache, never, Scope.Scope> {
  const parentSignals = yield* PubSub.subscribe(parent.signals)
  yield* Queue.take(parentSignals).pipe(
    Effect.zipRight(PubSub.publish(own.signals, undefined)),
    Effect.forever,
    Effect.interruptible,
    Effect.forkScoped
  )

  // Weak on both, so that an idle child holds on to none of its parent's old catalogs.
  const overlays = new WeakMap<Catalog, WeakMap<Catalog, Catalog>>()
  const overlayOf = (above: Catalog, below: Catalog): Catalog => {
    const known = overlays.get(above)?.get(below)
    if (known) return known
    const overlay = overlayCatalog(above, below)
    overlays.set(above, new WeakMap([[below, overlay]]))
    return overlay
  }

  return {
    // Side by side only if both may have to wait, since that costs two fibers.
    catalog: (cwd) =>
      Effect.flatMap(own.isReady(cwd), (isReady) =>
        Effect.zipWith(parent.catalog(cwd), own.catalog(cwd), (below, above) => overlayOf(above, below), {
          concurrent: !isReady
        })
      ),
    isReady: (cwd) => Effect.zipWith(own.isReady(cwd), parent.isReady(cwd), (left, right) => left && right),
    revision: Effect.zipWith(own.revision, parent.revision, (left, right) => left + right),
    registrations: Effect.zipWith(own.registrations, parent.registrations, (left, right) =>
      left === undefined || right === undefined ? undefined : left + right
    ),
    signals: own.signals,
    providerNames: Effect.zipWith(own.providerNames, parent.providerNames, (left, right) => [...left, ...right]),
    refresh: Effect.zipRight(own.refresh, parent.refresh),
    remember: (entry, access) => Effect.zipRight(own.remember(entry, access), parent.remember(entry, access))
  }
})
