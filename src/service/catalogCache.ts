import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Metric from "effect/Metric"
import * as Scope from "effect/Scope"
import { makeInFlight } from "../internal/concurrency.js"
import { warning } from "../skill/Diagnostic.js"
import { type Catalog, type Contribution, mergeCatalog } from "./Catalog.js"
import * as State from "./cacheState.js"
import { usedAfterClose } from "./closed.js"
import { restrict } from "./Entry.js"
import type { Listing } from "./listing.js"
import { currentListing } from "./listingCache.js"
import * as metrics from "./metrics.js"
import type { Registration } from "./Registration.js"
import type { Store } from "./Store.js"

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
