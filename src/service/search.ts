/**
 * The service's `search`: a catalog's best matches for a query, in an order that a reranker may change.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { type InFlight, makeInFlight } from "../internal/concurrency.js"
import { checkText } from "../internal/options.js"
import { candidateCount, Reranker, rerank } from "../search/Reranker.js"
import { rank, type Selection } from "../search/rank.js"
import { byName, lookupKey, MAX_NAME_LENGTH } from "../skill/names.js"
import { type Invoker, isOpenTo, type SkillCategory, type SkillDescriptor } from "../skill/Skill.js"
import { QueryTooLong } from "../skill/SkillError.js"
import { type Catalog, coveredBy, findOffered, openIn } from "./Catalog.js"
import { retryBodies, selectionsOf, updateCorpus } from "./Corpus.js"
import type { Entry } from "./Entry.js"
import { usedAfterClose } from "./Registration.js"

const MAX_QUERY_CHARACTERS = 16_000
const DEFAULT_LIMIT = 10

/** How a search is narrowed. */
export interface SearchOptions {
  readonly cwd?: string | undefined
  /** `model` by default. A withheld skill is never found. */
  readonly invoker?: Invoker | undefined
  /** 10 by default. It applies after `category` and `filter`. */
  readonly limit?: number | undefined
  readonly category?: SkillCategory | undefined
  readonly filter?: ((skill: SkillDescriptor) => boolean) | undefined
}

/** A skill that a search found. Scores are lexical, and compare only within one search. */
export interface SearchHit extends SkillDescriptor {
  readonly score: number
}

export type Search = (
  catalog: Catalog,
  query: string,
  options: SearchOptions
) => Effect.Effect<ReadonlyArray<SearchHit>, QueryTooLong>

/** The skill that the query names, with spaces for hyphens or not, if it is offered. */
const namedBy = (catalog: Catalog, query: string): SkillDescriptor | undefined => {
  if (query.length > 8 * MAX_NAME_LENGTH) return undefined
  const named = findOffered(catalog, lookupKey(query).replace(/[\s_]+/g, "-"))
  return named && findOffered(catalog, named.name) === named ? named : undefined
}

/** A child searches its own skills and its parent's corpus, which is neither copied nor patched for it. */
const searchableIn = Effect.fnUntraced(function* (
  { levels }: Catalog,
  invoker: Invoker,
  share: InFlight<void>
): Effect.fn.Return<Array<Selection<Entry>>> {
  const selections: Array<Selection<Entry>> = []
  for (const [depth, { merge, contributions }] of levels.entries()) {
    const corpus = yield* updateCorpus(() => merge.corpora.get(invoker), openIn(merge, invoker), contributions, share)
    merge.corpora.set(invoker, corpus)
    const { removed, added } = coveredBy(levels.slice(0, depth), levels.slice(depth, depth + 1))
    selections.push(...selectionsOf(corpus, removed))
    // A plugin's skill whose name a child has taken is a namesake for that child alone.
    const namesakes = added.filter((skill) => isOpenTo(skill, invoker))
    if (namesakes.length > 0)
      selections.push(...selectionsOf(yield* updateCorpus(() => undefined, namesakes, contributions, share), []))
    yield* retryBodies(corpus)
  }
  return selections
})

/** Makes one service's search. */
export const makeSearch: Effect.Effect<Search, never, Scope.Scope> = Effect.gen(function* () {
  const share = makeInFlight<void>(yield* Effect.scope, usedAfterClose)
  const ownReranker = yield* Effect.serviceOption(Reranker)

  return Effect.fnUntraced(function* (catalog, query, { invoker = "model", category, filter, ...options }) {
    checkText("query", query)
    if (query.length > MAX_QUERY_CHARACTERS) return yield* new QueryTooLong({ maximum: MAX_QUERY_CHARACTERS })
    const limit = Math.floor(options.limit ?? DEFAULT_LIMIT)
    if (!(limit > 0) || query.trim() === "") return []

    const passes = (skill: SkillDescriptor): boolean =>
      (category === undefined || skill.category === category) && (filter === undefined || filter(skill))
    const named = namedBy(catalog, query)
    const reranker = Option.getOrUndefined(Option.orElse(yield* Effect.serviceOption(Reranker), () => ownReranker))
    const matches = yield* rank(yield* searchableIn(catalog, invoker, share), query, {
      limit: Math.max(limit, reranker ? candidateCount(reranker) : 0),
      accepts: ({ descriptor }) => passes(descriptor),
      compare: byName
    })
    const others = matches.flatMap(({ item, score }) =>
      item.descriptor === named ? [] : { ...item.descriptor, score }
    )
    const first =
      named && isOpenTo(named, invoker) && passes(named) ? [{ ...named, score: (matches[0]?.score ?? 0) + 1 }] : []
    return [...first, ...(reranker ? yield* rerank(reranker, query, others) : others)].slice(0, limit)
  })
})
