import type * as Scope from "effect/Scope"
import type { InFlight } from "../internal/concurrency.js"
import type { Catalog } from "./Catalog.js"
import type { Restriction } from "./Entry.js"
import type { Listing } from "./Listing.js"
import type { Registration } from "./Registration.js"

// Everything that the cache's one Ref holds, and the pure steps between its states.

export interface ProviderState {
  /** The revision at which its listings last went stale. */
  readonly version: number
  /** The revision of the host's last `refresh`. */
  readonly refreshedAt?: number
  /** By locator: what a skill's own file said, where that was stricter than the listing. */
  readonly restrictions: ReadonlyMap<string, Restriction>
  readonly feedFailure?: string | undefined
}

/** What one provider holds for one cwd. It outlives invalidation. */
export interface Hold {
  readonly scope: Scope.CloseableScope
  readonly share: InFlight<Listing | undefined>
}

export interface Slot {
  readonly hold: Hold
  readonly listing?: Listing
  /** The provider's version when the listing was asked for. It is fresh while they are equal. */
  readonly version: number
}

export interface Place {
  readonly slots: ReadonlyMap<Registration, Slot>
  /** Catalogs being built. A place is not evicted from under them. */
  readonly builds: number
}

export interface State {
  readonly revision: number
  /** In registration order. */
  readonly providers: ReadonlyMap<Registration, ProviderState>
  /** By cwd, all of the current revision. */
  readonly catalogs: ReadonlyMap<string, Catalog>
  /** By cwd, least recently used first. */
  readonly places: ReadonlyMap<string, Place>
}

export const initial: State = { revision: 0, providers: new Map(), catalogs: new Map(), places: new Map() }

export const withKey = <K, V>(map: ReadonlyMap<K, V>, key: K, value: V): Map<K, V> => new Map(map).set(key, value)

export const withoutKey = <K, V>(map: ReadonlyMap<K, V>, key: K): Map<K, V> => {
  const copy = new Map(map)
  copy.delete(key)
  return copy
}

export const bump = (state: State): State => ({ ...state, revision: state.revision + 1, catalogs: new Map() })

export const addProvider = (state: State, provider: Registration): State =>
  bump({
    ...state,
    providers: withKey(state.providers, provider, { version: state.revision + 1, restrictions: new Map() })
  })

export const removeProvider = (state: State, provider: Registration): State => {
  if (!state.providers.has(provider)) return state
  const places = new Map(
    Array.from(state.places, ([cwd, place]) => [cwd, { ...place, slots: withoutKey(place.slots, provider) }])
  )
  return bump({ ...state, places, providers: withoutKey(state.providers, provider) })
}

/** Changes what is known of a provider. One that has been released changes nothing. */
export const updateProvider = (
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

export const invalidateAll = (state: State): State =>
  bump({
    ...state,
    providers: new Map(
      Array.from(state.providers, ([provider, known]) => [
        provider,
        { ...known, version: state.revision + 1, refreshedAt: state.revision + 1 }
      ])
    )
  })

/** Whether nothing but the provider's own feed has spoken against a cwd's last listing. */
export const isOnlyAnnounced = (state: State, cwd: string, provider: Registration): boolean => {
  const [slot, known] = [slotOf(state, cwd, provider), state.providers.get(provider)]
  if (slot?.listing === undefined || slot.listing.failure !== undefined) return false
  return known?.feedFailure === undefined && slot.version >= (known?.refreshedAt ?? 0)
}

export const remember = (state: State, provider: Registration, locator: string, access: Restriction): State =>
  state.providers.has(provider)
    ? bump(
        updateProvider(state, provider, ({ restrictions }) => ({
          restrictions: withKey(restrictions, locator, access)
        }))
      )
    : state

/** Makes a cwd the most recently used, and counts a build in or out. */
export const touch = (state: State, cwd: string, builds = 0): State => {
  const place = state.places.get(cwd) ?? { slots: new Map(), builds: 0 }
  return { ...state, places: withoutKey(state.places, cwd).set(cwd, { ...place, builds: place.builds + builds }) }
}

export const slotOf = (state: State, cwd: string, provider: Registration): Slot | undefined =>
  state.places.get(cwd)?.slots.get(provider)

export const putSlot = (state: State, cwd: string, provider: Registration, slot: Slot): State => {
  const place = state.places.get(cwd)
  if (place === undefined || !state.providers.has(provider)) return state
  return { ...state, places: withKey(state.places, cwd, { ...place, slots: withKey(place.slots, provider, slot) }) }
}

/** Keeps a catalog only if nothing changed while it was built. */
export const putCatalog = (state: State, cwd: string, catalog: Catalog): State =>
  catalog.snapshot.revision === state.revision ? { ...state, catalogs: withKey(state.catalogs, cwd, catalog) } : state

/** Drops the least recently used idle cwds beyond `capacity`, and gives back what their providers held. */
export const evict = (state: State, capacity: number): readonly [ReadonlyArray<Hold>, State] => {
  if (state.places.size <= capacity) return [[], state]
  const places = new Map(state.places)
  const catalogs = new Map(state.catalogs)
  const holds: Array<Hold> = []
  for (const [cwd, place] of state.places) {
    if (places.size <= capacity) break
    if (place.builds > 0) continue
    places.delete(cwd)
    catalogs.delete(cwd)
    for (const { hold } of place.slots.values()) holds.push(hold)
  }
  return [holds, { ...state, places, catalogs }]
}
