import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import { type Catalog, overlayCatalog } from "./Catalog.js"
import * as State from "./cacheState.js"
import type { Entry, Restriction } from "./Entry.js"
import type { Store } from "./Store.js"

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
