/**
 * Ranking by BM25F, over whichever documents of some indexes one reader may see. A query touches only the documents
 * that have one of its terms.
 * @module
 */
import * as Effect from "effect/Effect"
import { makeSlicer, yieldToEventLoop } from "../internal/slices.js"
import { fields, type Index, Postings } from "./Index.js"
import { keyOf, keyOfPair, prefixOf, termsOf } from "./terms.js"

/** The documents of an index that one reader has. The others do not exist for it, not even in its statistics. */
export interface Selection<A> {
  readonly index: Index
  /** By document number. Only those that are 1 in `visible` count. */
  readonly items: ReadonlyArray<A | undefined>
  readonly visible: Uint8Array
  readonly count: number
  /** By field: the sum of its lengths, and how many documents have it. */
  readonly totals: ReadonlyArray<number>
  readonly having: ReadonlyArray<number>
}

export const emptySelection = <A>(index: Index): Selection<A> => ({
  index,
  items: [],
  visible: new Uint8Array(0),
  count: 0,
  totals: fields.map(() => 0),
  having: fields.map(() => 0)
})

/** A copy without some documents and with others. */
export const reselect = <A>(
  before: Selection<A>,
  removed: ReadonlyArray<number>,
  added: ReadonlyArray<readonly [document: number, item: A]> = []
): Selection<A> => {
  const { index } = before
  const visible = new Uint8Array(added.length > 0 ? index.size : before.visible.length)
  visible.set(before.visible)
  const [totals, having] = [[...before.totals], [...before.having]]
  let { count } = before
  const show = (document: number, isVisible: 0 | 1): void => {
    const step = isVisible - (visible[document] ?? isVisible)
    visible[document] = isVisible
    count += step
    for (let field = 0; field < fields.length; field++) {
      const length = index.lengths[document * fields.length + field] ?? 0
      totals[field] = (totals[field] ?? 0) + step * length
      having[field] = (having[field] ?? 0) + step * Math.sign(length)
    }
  }
  for (const document of removed) show(document, 0)
  if (added.length === 0) return { index, items: before.items, visible, count, totals, having }
  const items = [...before.items]
  while (items.length < visible.length) items.push(undefined)
  for (const document of removed) items[document] = undefined
  for (const [document, item] of added) {
    show(document, 1)
    items[document] = item
  }
  return { index, items, visible, count, totals, having }
}

const PAIR_WEIGHT = 0.4
const PREFIX_WEIGHT = 0.15
/** With this many distinct words, a query is a whole task. */
const TASK_WORDS = 64

interface QueryTerm {
  readonly key: number
  readonly weight: number
  /** Not a pair or a prefix. */
  readonly isWord: boolean
}

interface Query {
  readonly terms: ReadonlyArray<QueryTerm>
  /** Near 1 for a few words, each of which is meant. 0 for a whole task, where most are incidental. */
  readonly brevity: number
}

/** Repeats count by their square root, or a long task would be about its commonest word. */
const weigh = (keys: ReadonlyArray<number>, weight: number, isWord = false): ReadonlyArray<QueryTerm> => {
  const counts = new Map<number, number>()
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1)
  return Array.from(counts, ([key, count]) => ({ key, weight: weight * Math.sqrt(count), isWord }))
}

const parseQuery = (text: string): Query => {
  const terms = termsOf(text)
  const keys = terms.map(keyOf)
  const words = weigh(keys, 1, true)
  const pairs = keys.slice(1).map((key, at) => keyOfPair(keys[at] ?? 0, key))
  const prefixes = terms.flatMap((term) => prefixOf(term) ?? []).map(keyOf)
  return {
    terms: [...words, ...weigh(pairs, PAIR_WEIGHT), ...weigh(prefixes, PREFIX_WEIGHT)],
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

/**
 * Inverse document frequency. Bodies mention everything, so a brief query goes by how many skills describe themselves
 * with a term. A task goes by bodies too, which show its incidental words to be common.
 */
const rarityOf = (size: number, anywhere: number, described: number, brevity: number): number => {
  const among = (documents: number): number => Math.log(1 + (size - documents + 0.5) / (documents + 0.5))
  return (1 - brevity) * among(anywhere) + brevity * among(described || anywhere)
}

const sumOf = <A>(
  selections: ReadonlyArray<Selection<A>>,
  read: (selection: Selection<A>) => number | undefined
): number => selections.reduce((sum, selection) => sum + (read(selection) ?? 0), 0)

/** By field: how much each term of its length lowers an occurrence's worth. The average is among those that have it. */
const slopesOf = <A>(selections: ReadonlyArray<Selection<A>>): Float64Array =>
  Float64Array.from(fields, ({ key }, field) => {
    const having = sumOf(selections, (each) => each.having[field])
    return tuning[key].lengthPenalty / (having === 0 ? 1 : sumOf(selections, (each) => each.totals[field]) / having)
  })

const tuned = ({ key, shift, max }: (typeof fields)[number]) => ({ shift, max, ...tuning[key] })
const [NAME, DESCRIPTION, HINTS, BODY] = [tuned(fields[0]), tuned(fields[1]), tuned(fields[2]), tuned(fields[3])]

/** What a posting's count in one field is worth. `penalty` grows with that field's length. */
const weighed = (packed: number, { shift, max, weight, lengthPenalty }: typeof BODY, penalty: number): number =>
  (((packed >>> shift) & max) * weight) / (1 - lengthPenalty + penalty)

/** How many of these postings are in some field other than the body. */
const describedAmong = ({ counts, length }: Postings): number => {
  let described = 0
  for (let at = 0; at < length; at++) described += (BODY.max - (counts[at] ?? 0)) >>> 31
  return described
}

/** One selection's scores for one query. */
export interface Scored<A> {
  readonly selection: Selection<A>
  /** By document number. */
  readonly values: Float64Array
  /** The first `size` are the documents that have a score. */
  readonly matched: Int32Array
  readonly size: number
}

/** All scores for one query. */
export interface Ranking<A> {
  readonly parts: ReadonlyArray<Scored<A>>
  /** How many documents the reader has, matched or not. */
  readonly size: number
  /** How many terms those have in all. */
  readonly terms: number
  readonly brevity: number
  /** The sum of what each of the query's terms could earn, with those that no document has. */
  readonly ceiling: number
}

class Scores<A> implements Scored<A> {
  readonly values: Float64Array
  /** By document: one if it has a score, and two more for each word of the query that it has. */
  private readonly seen: Uint8Array
  readonly matched: Int32Array
  size = 0

  constructor(
    readonly selection: Selection<A>,
    private readonly slopes: Float64Array
  ) {
    this.values = new Float64Array(selection.visible.length)
    this.seen = new Uint8Array(selection.visible.length)
    this.matched = new Int32Array(selection.visible.length + 1)
  }

  /** It has no branch, since a processor could guess none. */
  add({ documents, counts }: Postings, from: number, to: number, weight: number, words: 0 | 1): void {
    const { values, seen, matched } = this
    const { lengths } = this.selection.index
    const [name = 0, description = 0, hints = 0, body = 0] = this.slopes
    let { size } = this
    for (let at = from; at < to; at++) {
      const document = documents[at] ?? 0
      const packed = counts[at] ?? 0
      const row = 4 * document
      const count =
        weighed(packed, NAME, name * (lengths[row] ?? 0)) +
        weighed(packed, DESCRIPTION, description * (lengths[row + 1] ?? 0)) +
        weighed(packed, HINTS, hints * (lengths[row + 2] ?? 0)) +
        weighed(packed, BODY, body * (lengths[row + 3] ?? 0))
      values[document] = (values[document] ?? 0) + (weight * count) / (count + SATURATION)
      const before = seen[document] ?? 0
      seen[document] = (before | 1) + 2 * words
      matched[size] = document
      size += ~before & 1
    }
    this.size = size
  }

  /** Multiplies each score by the factor for its number of words. */
  reward(coverage: Float64Array): void {
    const { values, seen, matched, size } = this
    for (let at = 0; at < size; at++) {
      const document = matched[at] ?? 0
      values[document] = (values[document] ?? 0) * (coverage[(seen[document] ?? 0) >> 1] ?? 1)
    }
  }
}

export interface Match<A> {
  readonly item: A
  readonly score: number
}

/** Which matches are wanted. */
export interface Wanted<A> {
  readonly limit: number
  /** Asked before the limit applies. It changes no score. */
  readonly accepts: (item: A) => boolean
  /** Orders equal scores. */
  readonly compare: (left: A, right: A) => number
}

/** The best matches, without sorting them all. */
export const topMatches = <A>(
  { parts }: Pick<Ranking<A>, "parts">,
  { limit, accepts, compare }: Wanted<A>
): Array<Match<A>> => {
  let kept: Array<Match<A>> = []
  let floor = Number.NEGATIVE_INFINITY
  const best = (): Array<Match<A>> =>
    kept.sort((left, right) => right.score - left.score || compare(left.item, right.item)).slice(0, limit)
  for (const { selection, values, matched, size } of parts) {
    for (let at = 0; at < size; at++) {
      const document = matched[at] ?? 0
      const score = values[document] ?? 0
      const item = score < floor ? undefined : selection.items[document]
      if (item === undefined || !accepts(item) || kept.push({ item, score }) < 2 * limit + 64) continue
      kept = best()
      floor = kept.at(-1)?.score ?? floor
    }
  }
  return best()
}

/** A score depends on the selected documents alone, and not on which index has each or what else is there. */
export const rank = Effect.fnUntraced(function* <A>(
  selections: ReadonlyArray<Selection<A>>,
  query: string
): Effect.fn.Return<Ranking<A>> {
  const isSliceOver = makeSlicer()
  const { terms, brevity } = parseQuery(query)
  const [size, slopes] = [sumOf(selections, ({ count }) => count), slopesOf(selections)]
  const parts = selections.map((selection) => new Scores(selection, slopes))
  const postings = new Postings()
  let ceiling = 0
  for (const { key, weight, isWord } of terms) {
    postings.length = 0
    const ends = selections.map(({ index, visible }) => {
      index.read(key, visible, postings)
      return postings.length
    })
    const described = brevity > 0 ? describedAmong(postings) : 0
    const worth = weight * rarityOf(size, postings.length, described, brevity) * (SATURATION + 1)
    ceiling += worth
    for (const [at, scores] of parts.entries())
      scores.add(postings, ends[at - 1] ?? 0, ends[at] ?? 0, worth, isWord && brevity > 0 ? 1 : 0)
    if (isSliceOver()) yield* yieldToEventLoop
  }
  const coverage = Float64Array.from({ length: TASK_WORDS }, (_, words) => (words || 1) ** (COVERAGE_POWER * brevity))
  if (brevity > 0) for (const scores of parts) scores.reward(coverage)
  const length = sumOf(selections, ({ totals }) => totals.reduce((sum, total) => sum + total))
  return { parts, size, terms: length, brevity, ceiling }
})
