import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type InFlight, makeInFlight } from "../internal/concurrency.js"
import { forEachInSlices } from "../internal/slices.js"
import { type Corpus, makeCorpus } from "../search/rank.js"
import { type Invoker, isOpenTo } from "../skill/Skill.js"
import type { Catalog } from "./Catalog.js"
import type { Entry } from "./Entry.js"
import { type Indexed, indexEntries } from "./providerIndex.js"
import { type Registration, usedAfterClose } from "./Registration.js"

interface Built {
  readonly corpus: Corpus<Entry>
  readonly sources: ReadonlyArray<Indexed>
}

interface Slot {
  readonly share: InFlight<Built>
  readonly built: Map<Invoker, Built>
}

const build = Effect.fnUntraced(function* ({ entries }: Catalog, invoker: Invoker): Effect.fn.Return<Built> {
  const byProvider = new Map<Registration, Array<Entry>>()
  yield* forEachInSlices(entries, (entry, index) => {
    const isShadowed = entries[index - 1]?.descriptor.name === entry.descriptor.name
    if (isShadowed || !isOpenTo(entry.descriptor, invoker)) return
    if (byProvider.get(entry.provider)?.push(entry) === undefined) byProvider.set(entry.provider, [entry])
  })
  const sources = yield* Effect.forEach(byProvider, ([provider, own]) => indexEntries(provider, own), {
    concurrency: "unbounded"
  })
  return { sources, corpus: makeCorpus(sources.flatMap(({ parts }) => parts)) }
})

/** Gives the function that finds what an invoker may search in a catalog. It is kept for as long as the catalog is. */
export const makeCorpusCache: Effect.Effect<
  (catalog: Catalog, invoker: Invoker) => Effect.Effect<Corpus<Entry>>,
  never,
  Scope.Scope
> = Effect.map(Effect.scope, (scope) => {
  const slots = new WeakMap<Catalog, Slot>()
  return Effect.fnUntraced(function* (catalog, invoker) {
    const slot: Slot = slots.get(catalog) ?? { share: makeInFlight<Built>(scope, usedAfterClose), built: new Map() }
    slots.set(catalog, slot)
    const known = slot.built.get(invoker)
    const { corpus, sources } = known?.sources.every(({ isCurrent }) => isCurrent())
      ? known
      : yield* slot.share(
          invoker,
          Effect.tap(build(catalog, invoker), (built) => void slot.built.set(invoker, built))
        )
    for (const { retry } of sources) yield* retry
    return corpus
  })
})
