/**
 * Everything that the cache's one Ref holds, and the pure steps between its states.
 *
 * `revision` is the epoch. A catalog is served only at the revision that it was built for. After that it stays, as
 * the base that the next one is patched from.
 * @module
 */
import type * as Scope from "effect/Scope"
import type { InFlight } from "../internal/concurrency.js"
import type { Catalog } from "./Catalog.js"
import type { Entry, Restriction } from "./Entry.js"
import type { Earlier, Listing, Verdicts } from "./Listing.js"
import type { Registration } from "./Registration.js"

export interface ProviderState {
  /** The revision at which its listings last went stale. */
  readonly version: number
  /** The revision of the host's last `refresh`. */
  readonly refreshedAt: number
  /** By locator: what a skill's own file said, where that was stricter than the listing. */
  readonly restrictions: ReadonlyMap<string, Restricted>
  readonly feedFailure: string | undefined
  readonly verdicts: Verdicts
}

export interface Restricted {
  readonly name: string
  readonly access: Restriction
  /** Each listed entry under this restriction, so that it is the same object in every catalog. */
  readonly entries: WeakMap<Entry, Entry>
}

/** What one provider holds for one cwd. It outlives invalidation, and ends when the cwd is evicted. */
export interface Lease {
  readonly scope: Scope.CloseableScope
  readonly share: InFlight<Listing | undefined>
}

export interface CachedListing {
  readonly lease: Lease
  readonly listing?: Listing
  /** The provider's version when the listing was asked for. It is fresh while they are equal. */
  readonly version: number
}

interface CwdState {
  readonly listings: ReadonlyMap<Registration, CachedListing>
  readonly catalog?: Catalog
  /** Catalogs being built. A cwd is not evicted from under them. */
  readonly builds: number
}

export interface State {
  readonly revision: number
  /** How often the host has added or released a skill or a provider. */
  readonly registrations: number
  /** In registration order. */
  readonly providers: ReadonlyMap<Registration, ProviderState>
  /** Least recently used first. */
  readonly cwds: ReadonlyMap<string, CwdState>
  readonly lastUsed?: string
}

export const initial: State = { revision: 0, registrations: 0, providers: new Map(), cwds: new Map() }

const withKey = <K, V>(map: ReadonlyMap<K, V>, key: K, value: V): Map<K, V> => new Map(map).set(key, value)

const withoutKey = <K, V>(map: ReadonlyMap<K, V>, key: K): Map<K, V> => {
  const copy = new Map(map)
  copy.delete(key)
  return copy
}

export const bump = (state: State): State => ({ ...state, revision: state.revision + 1 })

export const countRegistration = (state: State): State => ({ ...state, registrations: state.registrations + 1 })

export const addProvider = (state: State, provider: Registration): State => {
  const known = {
    version: state.revision + 1,
    refreshedAt: 0,
    restrictions: new Map(),
    feedFailure: undefined,
    verdicts: new WeakMap()
  }
  return countRegistration(bump({ ...state, providers: withKey(state.providers, provider, known) }))
}

export const removeProvider = (state: State, provider: Registration): State => {
  if (!state.providers.has(provider)) return state
  const cwds = new Map(
    Array.from(state.cwds, ([cwd, known]) => [cwd, { ...known, listings: withoutKey(known.listings, provider) }])
  )
  return countRegistration(bump({ ...state, cwds, providers: withoutKey(state.providers, provider) }))
}

/** Changes what is known of a provider. One that has been released changes nothing. */
const updateProvider = (
  state: State,
  provider: Registration,
  change: (current: ProviderState) => Partial<ProviderState>
): State => {
  const current = state.providers.get(provider)
  return current
    ? { ...state, providers: withKey(state.providers, provider, { ...current, ...change(current) }) }
    : state
}

export const invalidate = (state: State, provider: Registration, feedFailure: string | undefined): State =>
  state.providers.has(provider)
    ? bump(updateProvider(state, provider, () => ({ version: state.revision + 1, feedFailure })))
    : state

export const invalidateAll = (state: State): State => {
  const version = state.revision + 1
  const providers = Array.from(
    state.providers,
    ([provider, known]) => [provider, { ...known, version, refreshedAt: version }] as const
  )
  return bump({ ...state, providers: new Map(providers) })
}

export const addRestriction = (state: State, { provider, locator, name }: Entry, access: Restriction): State => {
  if (!state.providers.has(provider)) return state
  const restricted = { name, access, entries: new WeakMap() }
  return bump(
    updateProvider(state, provider, ({ restrictions }) => ({
      restrictions: withKey(restrictions, locator, restricted)
    }))
  )
}

export const dropRestriction = (state: State, { provider, locator }: Entry): State =>
  updateProvider(state, provider, ({ restrictions }) => ({ restrictions: withoutKey(restrictions, locator) }))

export const listingOf = (state: State, cwd: string, provider: Registration): CachedListing | undefined =>
  state.cwds.get(cwd)?.listings.get(provider)

/** A provider's listings for all cwds. */
export const listingsOf = (state: State, provider: Registration): Array<CachedListing> =>
  [...state.cwds.values()].flatMap(({ listings }) => listings.get(provider) ?? [])

/** Of equals, the one that was used last. */
const newestOf = <A>(items: ReadonlyArray<A>, versionOf: (item: A) => number): A | undefined =>
  items.reduce<A | undefined>(
    (best, item) => (best === undefined || versionOf(item) >= versionOf(best) ? item : best),
    undefined
  )

export const earlierListings = (state: State, cwd: string, provider: Registration): Earlier => ({
  own: listingOf(state, cwd, provider)?.listing,
  newest: newestOf(listingsOf(state, provider), ({ version }) => version)?.listing
})

/** The catalogs that a cwd's next one may be patched from: the newest of any cwd, and its own. */
export const earlierCatalogs = (state: State, cwd: string): ReadonlyArray<Catalog | undefined> => [
  newestOf(
    [...state.cwds.values()].flatMap(({ catalog }) => catalog ?? []),
    ({ revision }) => revision
  ),
  state.cwds.get(cwd)?.catalog
]

/** Whether nothing but the provider's own feed has spoken against a cwd's last listing. */
export const isOnlyAnnounced = (state: State, cwd: string, provider: Registration): boolean => {
  const [cached, known] = [listingOf(state, cwd, provider), state.providers.get(provider)]
  if (cached?.listing === undefined || cached.listing.failure !== undefined) return false
  return known?.feedFailure === undefined && cached.version >= (known?.refreshedAt ?? 0)
}

export const currentCatalog = ({ cwds, revision }: State, cwd: string): Catalog | undefined => {
  const catalog = cwds.get(cwd)?.catalog
  return catalog?.revision === revision ? catalog : undefined
}

/** Makes a cwd the most recently used, and counts a build in or out. */
export const touch = (state: State, cwd: string, builds = 0): State => {
  if (state.lastUsed === cwd && builds === 0) return state
  const known = state.cwds.get(cwd) ?? { listings: new Map(), builds: 0 }
  return {
    ...state,
    lastUsed: cwd,
    cwds: withoutKey(state.cwds, cwd).set(cwd, { ...known, builds: known.builds + builds })
  }
}

const updateCwd = (state: State, cwd: string, change: (current: CwdState) => Partial<CwdState>): State => {
  const current = state.cwds.get(cwd)
  return current ? { ...state, cwds: withKey(state.cwds, cwd, { ...current, ...change(current) }) } : state
}

export const putListing = (state: State, cwd: string, provider: Registration, cached: CachedListing): State =>
  state.providers.has(provider)
    ? updateCwd(state, cwd, ({ listings }) => ({ listings: withKey(listings, provider, cached) }))
    : state

/** A catalog that a change has overtaken is never served, since its revision is old. It is still a good base. */
export const putCatalog = (state: State, cwd: string, catalog: Catalog): State =>
  updateCwd(state, cwd, (known) => ((known.catalog?.revision ?? -1) > catalog.revision ? {} : { catalog }))

/** Drops the least recently used idle cwds beyond `capacity`, and gives back what their providers held. */
export const evict = (state: State, capacity: number): readonly [ReadonlyArray<Lease>, State] => {
  if (state.cwds.size <= capacity) return [[], state]
  const cwds = new Map(state.cwds)
  const leases: Array<Lease> = []
  for (const [cwd, { builds, listings }] of state.cwds) {
    if (cwds.size <= capacity) break
    if (builds > 0) continue
    cwds.delete(cwd)
    for (const { lease } of listings.values()) leases.push(lease)
  }
  return [leases, { ...state, cwds }]
}
