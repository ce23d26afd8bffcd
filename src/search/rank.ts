/**
 * Ranking by BM25F.
 * @module
 */
import * as Effect from "effect/Effect"
import { makePace } from "../internal/slices.js"
import type { Part } from "./Segment.js"
import { DOCUMENT_SHIFT, fields, postingsOf } from "./Shard.js"
import { keyOf, pairsOf, prefixesOf, termsOfWord, wordsOf } from "./terms.js"

const PAIR_WEIGHT = 0.4
const PREFIX_WEIGHT = 0.15
/** With this many distinct words, a query is a whole task. */
const TASK_WORDS = 64

export interface QueryTerm {
  readonly key: number
  readonly weight: number
  /** Not a pair or a prefix. */
  readonly isWord: boolean
}

export interface Query {
  readonly terms: ReadonlyArray<QueryTerm>
  /** Near 1 for a few words, each of which is meant. 0 for a whole task, where most are incidental. */
  readonly brevity: number
}

/** Repeats count by their square root, or a long task would be about its commonest word. */
const weigh = (terms: ReadonlyArray<string>, weight: number, isWord = false): ReadonlyArray<QueryTerm> => {
  const counts = new Map<string, number>()
  for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1)
  return Array.from(counts, ([term, count]) => ({ key: keyOf(term), weight: weight * Math.sqrt(count), isWord }))
}

export const parseQuery = (text: string): Query => {
  const terms = wordsOf(text).flatMap(termsOfWord)
  const words = weigh(terms, 1, true)
  return {
    terms: [...words, ...weigh(pairsOf(terms), PAIR_WEIGHT), ...weigh(prefixesOf(terms), PREFIX_WEIGHT)],
    brevity: Math.max(0, 1 - words.length / TASK_WORDS)
  }
}

/** BM25's k1: the weighted count at which a term earns half of what it can. */
const SATURATION = 2
/** `lengthPenalty` is BM25's b. */
const tuning = {
  name: { weight: 2.5, lengthPenalty: 0.4 },
  description: { weight: 1, lengthPenalty: 0.4 },
  hints: { weight: 1, lengthPenalty: 0.4 },
  body: { weight: 0.12, lengthPenalty: 0.6 }
}
/** In a brief query, a score is multiplied by the number of words matched, to this power. */
const COVERAGE_POWER = 0.3

/** The documents that one search sees, and their statistics. */
export interface Corpus<A> {
  readonly parts: ReadonlyArray<Part<A>>
  readonly size: number
  /** By field, among the documents that have it: most skills have no hints, and some no body. */
  readonly averageLengths: ReadonlyArray<number>
}

export interface Match<A> {
  readonly item: A
  readonly score: number
}

export interface Selection<A> {
  readonly limit: number
  /** Asked before the limit applies. It changes no score. */
  readonly accepts: (item: A) => boolean
  /** Orders equal scores. */
  readonly compare: (left: A, right: A) => number
}

export const makeCorpus = <A>(parts: ReadonlyArray<Part<A>>): Corpus<A> => ({
  parts,
  size: parts.reduce((sum, { count }) => sum + count, 0),
  averageLengths: fields.map((_, field) => {
    let total = 0
    let having = 0
    for (const { shard, members } of parts) {
      for (let document = 0; document < shard.size; document++) {
        const length = members[document] === undefined ? 0 : (shard.lengths[document * fields.length + field] ?? 0)
        total += length
        if (length > 0) having++
      }
    }
    return having === 0 ? 1 : total / having
  })
})

const ANYWHERE = (1 << DOCUMENT_SHIFT) - 1
const OUTSIDE_BODY = (1 << fields[3].shift) - 1

const countMembers = <A>({ shard, members, count }: Part<A>, postings: Uint32Array, where: number): number => {
  if (count === shard.size && where === ANYWHERE) return postings.length
  let found = 0
  for (let index = 0; index < postings.length; index++) {
    const posting = postings[index] ?? 0
    if ((posting & where) !== 0 && members[posting >>> DOCUMENT_SHIFT] !== undefined) found++
  }
  return found
}

/**
 * Inverse document frequency. Bodies mention everything, so a brief query goes by how many skills describe themselves
 * with a term. A task goes by bodies too, which show its incidental words to be common.
 */
const rarityOf = (size: number, anywhere: number, described: number, brevity: number): number => {
  const among = (documents: number): number => Math.log(1 + (size - documents + 0.5) / (documents + 0.5))
  return (1 - brevity) * among(anywhere) + brevity * among(described || anywhere)
}

/** What one occurrence is worth in each field of each document, laid out as `lengths` is. */
const worthOf = (lengths: Uint32Array, averageLengths: ReadonlyArray<number>): Float64Array => {
  const worth = new Float64Array(lengths.length)
  for (const [field, { key }] of fields.entries()) {
    const { weight, lengthPenalty } = tuning[key]
    const slope = lengthPenalty / (averageLengths[field] ?? 1)
    for (let at = field; at < lengths.length; at += fields.length)
      worth[at] = weight / (1 - lengthPenalty + slope * (lengths[at] ?? 0))
  }
  return worth
}

const addScores = (scores: Float64Array, worth: Float64Array, postings: Uint32Array, weight: number): void => {
  const [name, description, hints, body] = fields
  for (let index = 0; index < postings.length; index++) {
    const posting = postings[index] ?? 0
    const document = posting >>> DOCUMENT_SHIFT
    const at = document * fields.length
    const count =
      ((posting >>> name.shift) & name.max) * (worth[at] ?? 0) +
      ((posting >>> description.shift) & description.max) * (worth[at + 1] ?? 0) +
      ((posting >>> hints.shift) & hints.max) * (worth[at + 2] ?? 0) +
      ((posting >>> body.shift) & body.max) * (worth[at + 3] ?? 0)
    scores[document] = (scores[document] ?? 0) + (weight * count) / (count + SATURATION)
  }
}

const addOne = (counts: Uint8Array, postings: Uint32Array): void => {
  for (let index = 0; index < postings.length; index++) {
    const document = (postings[index] ?? 0) >>> DOCUMENT_SHIFT
    counts[document] = (counts[document] ?? 0) + 1
  }
}

/** Keeps the best of what it is offered, without sorting it all. */
const makePodium = <A>({
  limit,
  accepts,
  compare
}: Selection<A>): { readonly offer: (item: A, score: number) => void; readonly best: () => Array<Match<A>> } => {
  let kept: Array<Match<A>> = []
  let floor = 0
  const best = (): Array<Match<A>> =>
    kept.sort((left, right) => right.score - left.score || compare(left.item, right.item)).slice(0, limit)
  const offer = (item: A, score: number): void => {
    if (score === 0 || score < floor || !accepts(item)) return
    if (kept.push({ item, score }) < 2 * limit + 64) return
    kept = best()
    floor = kept.at(-1)?.score ?? 0
  }
  return { offer, best }
}

/** The best matches by BM25F. A score depends on the corpus's members alone, and not on how they lie in shards. */
export const rank = Effect.fnUntraced(function* <A>(
  { parts, size, averageLengths }: Corpus<A>,
  query: string,
  selection: Selection<A>
): Effect.fn.Return<ReadonlyArray<Match<A>>> {
  const pace = makePace()
  const { terms, brevity } = parseQuery(query)
  const counted = terms.map((term) => ({ ...term, anywhere: 0, described: 0 }))
  for (const part of parts) {
    for (const term of counted) {
      const postings = postingsOf(part.shard, term.key)
      if (postings === undefined) continue
      term.anywhere += countMembers(part, postings, ANYWHERE)
      if (brevity > 0) term.described += countMembers(part, postings, OUTSIDE_BODY)
    }
    yield* pace
  }
  const present = counted.filter(({ anywhere }) => anywhere > 0)
  const podium = makePodium(selection)
  for (const { shard, members } of parts) {
    const scores = new Float64Array(shard.size)
    const wordsMatched = new Uint8Array(shard.size)
    const worth = worthOf(shard.lengths, averageLengths)
    for (const { key, weight, isWord, anywhere, described } of present) {
      const postings = postingsOf(shard, key)
      if (postings === undefined) continue
      addScores(scores, worth, postings, weight * rarityOf(size, anywhere, described, brevity) * (SATURATION + 1))
      if (isWord && brevity > 0) addOne(wordsMatched, postings)
    }
    members.forEach((item, document) => {
      const coverage = (wordsMatched[document] || 1) ** (COVERAGE_POWER * brevity)
      if (item !== undefined) podium.offer(item, (scores[document] ?? 0) * coverage)
    })
    yield* pace
  }
  return podium.best()
})
