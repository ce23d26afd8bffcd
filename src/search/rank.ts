import * as Effect from "effect/Effect"
import { makePace } from "./pace.js"
import type { Part } from "./Segment.js"
import { DOCUMENT_SHIFT, fields, postingsOf } from "./Shard.js"
import { keyOf, pairsOf, prefixesOf, termsOfWord, wordsOf } from "./terms.js"

/** BM25's k1: the weighted count at which a term earns half of what it can. */
const SATURATION = 2
/** `lengthPenalty` is BM25's b. */
const tuning = {
  name: { weight: 2.5, lengthPenalty: 0.4 },
  description: { weight: 1, lengthPenalty: 0.4 },
  hints: { weight: 1, lengthPenalty: 0.4 },
  body: { weight: 0.12, lengthPenalty: 0.6 }
}
const PAIR_WEIGHT = 0.4
const PREFIX_WEIGHT = 0.15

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

/** Each term's key and weight. Repeats count by their square root, or a long task would be about its commonest word. */
const parseQuery = (query: string): ReadonlyArray<{ readonly key: number; readonly weight: number }> => {
  const weigh = (terms: ReadonlyArray<string>, weight: number): ReturnType<typeof parseQuery> => {
    const counts = new Map<string, number>()
    for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1)
    return Array.from(counts, ([term, count]) => ({ key: keyOf(term), weight: weight * Math.sqrt(count) }))
  }
  const terms = wordsOf(query).flatMap(termsOfWord)
  return [...weigh(terms, 1), ...weigh(pairsOf(terms), PAIR_WEIGHT), ...weigh(prefixesOf(terms), PREFIX_WEIGHT)]
}

const countMembers = <A>({ shard, members, count }: Part<A>, postings: Uint32Array): number => {
  if (count === shard.size) return postings.length
  let found = 0
  for (const posting of postings) if (members[posting >>> DOCUMENT_SHIFT] !== undefined) found++
  return found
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
  const terms = parseQuery(query).map((term) => ({ ...term, documents: 0 }))
  for (const part of parts) {
    for (const term of terms) {
      const postings = postingsOf(part.shard, term.key)
      if (postings) term.documents += countMembers(part, postings)
    }
    yield* pace
  }
  const present = terms.filter(({ documents }) => documents > 0)
  const podium = makePodium(selection)
  for (const { shard, members } of parts) {
    const scores = new Float64Array(shard.size)
    const worth = worthOf(shard.lengths, averageLengths)
    for (const { key, weight, documents } of present) {
      const postings = postingsOf(shard, key)
      const rarity = Math.log(1 + (size - documents + 0.5) / (documents + 0.5))
      if (postings) addScores(scores, worth, postings, weight * rarity * (SATURATION + 1))
    }
    members.forEach((item, document) => {
      if (item !== undefined) podium.offer(item, scores[document] ?? 0)
    })
    yield* pace
  }
  return podium.best()
})
