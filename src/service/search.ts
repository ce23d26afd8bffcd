/**
 * The service's `search` and `suggest`: a catalog's best matches by words, fused with an embedder's, in an order that a
 * reranker may change.
 * @module
 */

import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { type InFlight, makeInFlight } from "../internal/concurrency.js"
import { checkText } from "../internal/options.js"
import { Embedder } from "../search/Embedder.js"
import { fuse } from "../search/fusion.js"
import { placeOf } from "../search/place.js"
import { candidateCount, Reranker, rerank } from "../search/Reranker.js"
import { type Match, rank, type Selection, topMatches } from "../search/rank.js"
import { endsOf, hasTopic, isClearByMeaning, isClearByWords, isRival } from "../search/suggestion.js"
import { byName, lookupKey, MAX_NAME_LENGTH } from "../skill/names.js"
import { descriptorFields, type Invoker, isOpenTo, type SkillCategory, type SkillDescriptor } from "../skill/Skill.js"
import { QueryTooLong } from "../skill/SkillError.js"
import type { CallOrigin } from "../skill/Tool.js"
import { type Catalog, coveredBy, findOffered, openIn } from "./Catalog.js"
import { retryBodies, selectionsOf, updateCorpus } from "./Corpus.js"
import type { Entry } from "./Entry.js"
import { usedAfterClose } from "./Registration.js"
import { VectorIndex } from "./VectorIndex.js"

export const MAX_QUERY_CHARACTERS = 16_000
const DEFAULT_LIMIT = 10
const DEFAULT_SUGGESTIONS = 5

/** How a search is narrowed. Who asks matters only to the usage log. */
export interface SearchOptions extends CallOrigin {
  readonly cwd?: string | undefined
  /** `model` by default. A withheld skill is never found. */
  readonly invoker?: Invoker | undefined
  /** 10 by default. It applies after `category` and `filter`. */
  readonly limit?: number | undefined
  readonly category?: SkillCategory | undefined
  readonly filter?: ((skill: SkillDescriptor) => boolean) | undefined
}

/** How suggestions are narrowed. They are always for a model. */
export interface SuggestOptions extends Omit<SearchOptions, "invoker" | "limit"> {
  /** 5 by default. */
  readonly limit?: number | undefined
}

/** A skill that a search found. Scores compare only within one search. */
export interface SearchHit extends SkillDescriptor {
  readonly score: number
}

/** The Schema of a `SearchHit`. */
export const SearchHit: Schema.Schema<SearchHit> = Schema.Struct({
  ...descriptorFields,
  score: Schema.Number
}).annotations({ identifier: "SearchHit" })

type Hits = ReadonlyArray<SearchHit>

/** Where one skill stands in a model's search, before any reranker. */
export interface Placing {
  /** From 1. `null` if it does not match at all. */
  readonly rank: number | null
  readonly suggested: boolean
  /** The skill that ranks first, if any matches. */
  readonly first: string | null
}

export interface Search {
  readonly search: (catalog: Catalog, query: string, options: SearchOptions) => Effect.Effect<Hits, QueryTooLong>
  readonly suggest: (catalog: Catalog, message: string, options: SuggestOptions) => Effect.Effect<Hits>
  /** What `search` and `suggest` would do with one skill, at the cost of one of them. */
  readonly place: (catalog: Catalog, query: string, name: string) => Effect.Effect<Placing>
}

/** The services that a search uses if they are there. */
export const modelsIn: (context: Context.Context<never>) => Context.Context<never> = Context.pick(Reranker, Embedder)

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

/** What a filter has answered. A Promise is truthy, and would let every skill pass. */
export const verdictOf = (answer: unknown): boolean => {
  if (Predicate.isPromiseLike(answer) || Effect.isEffect(answer))
    throw new TypeError('The option "filter" must give true or false at once, and not a Promise or an Effect.')
  return Boolean(answer)
}

/** Makes one service's search. A model in the caller's context wins over that in `own`. */
export const makeSearch = (own: Context.Context<never>, scope: Scope.Scope): Search => {
  const share = makeInFlight<void>(scope, usedAfterClose)
  const optional = <I, S>(tag: Context.Tag<I, S>): Effect.Effect<S | undefined> =>
    Effect.map(Effect.serviceOption(tag), (given) =>
      Option.getOrUndefined(Option.orElse(given, () => Context.getOption(own, tag)))
    )

  const match = Effect.fnUntraced(function* (
    catalog: Catalog,
    query: string,
    { invoker = "model", category, filter }: SearchOptions,
    limit: number
  ) {
    const passes = (skill: SkillDescriptor): boolean =>
      (category === undefined || skill.category === category) && (filter === undefined || verdictOf(filter(skill)))
    const embedder = yield* optional(Embedder)
    const wanted = {
      limit,
      accepts: ({ descriptor }: Entry) => passes(descriptor),
      compare: byName
    }

    const selections = yield* searchableIn(catalog, invoker, share)
    const lexical = yield* rank(selections, query)
    const vectors =
      embedder && lexical.size > 0 ? yield* VectorIndex.of(embedder).vectorsFor(query, selections, scope) : undefined
    const fused = vectors && (yield* fuse(lexical, vectors))
    const matches = topMatches(fused ?? lexical, wanted)
    const best = matches[0]?.score ?? 0

    const clearMatches = (): ReadonlyArray<Match<Entry>> => {
      const byWords = fused ? topMatches(lexical, { ...wanted, limit: 1 })[0]?.score : best
      const isClear =
        isClearByWords(byWords ?? 0, lexical) ||
        (fused?.nearest !== undefined && wanted.accepts(fused.nearest.item) && isClearByMeaning(fused.nearest))
      return isClear ? matches.filter(({ score }) => isRival(score, best)) : []
    }
    const named = namedBy(catalog, query)
    const first = named && isOpenTo(named, invoker) && passes(named) ? [{ ...named, score: best + 1 }] : []
    const others = (mustBeClear: boolean): Hits =>
      (mustBeClear ? clearMatches() : matches).flatMap(({ item, score }) =>
        item.descriptor === named ? [] : { ...item.descriptor, score }
      )
    return { first, others, ranking: fused ?? lexical }
  })

  const find = Effect.fnUntraced(function* (
    catalog: Catalog,
    query: string,
    options: SearchOptions,
    mustBeClear: boolean
  ): Effect.fn.Return<Hits> {
    const limit = Math.floor(options.limit ?? 0)
    if (!(limit > 0) || query.trim() === "") return []
    const reranker = yield* optional(Reranker)
    const found = yield* match(catalog, query, options, Math.max(limit, reranker ? candidateCount(reranker) : 0))
    const others = found.others(mustBeClear)
    return [...found.first, ...(reranker ? yield* rerank(reranker, query, others) : others)].slice(0, limit)
  })

  const place: Search["place"] = Effect.fnUntraced(function* (catalog, query, name) {
    const { first, others, ranking } = yield* match(catalog, query, {}, DEFAULT_SUGGESTIONS)
    const isIt = (hit: SearchHit): boolean => hit.name === name
    const hits = [...first, ...others(false)]
    return {
      rank: hits.some(isIt) ? hits.findIndex(isIt) + 1 : (placeOf(ranking, name, first[0]?.name) ?? null),
      suggested: [...first, ...others(true)].slice(0, DEFAULT_SUGGESTIONS).some(isIt) && hasTopic(query),
      first: hits[0]?.name ?? null
    }
  })

  return {
    place,
    search: (catalog, query, options) => {
      checkText("query", query)
      return query.length > MAX_QUERY_CHARACTERS
        ? new QueryTooLong({ maximum: MAX_QUERY_CHARACTERS })
        : find(catalog, query, { ...options, limit: options.limit ?? DEFAULT_LIMIT }, false)
    },
    suggest: (catalog, message, options) => {
      checkText("message", message)
      const query = endsOf(message, MAX_QUERY_CHARACTERS)
      const limit = hasTopic(query) ? (options.limit ?? DEFAULT_SUGGESTIONS) : 0
      return find(catalog, query, { ...options, invoker: "model", limit }, true)
    }
  }
}
