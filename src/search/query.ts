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
