/**
 * Vectors, and one ranking made of their cosines and the lexical scores. Each of the two is measured in standard
 * deviations from its mean over the reader's documents, so a clear lead in one outweighs noise in the other.
 * @module
 */
import * as Effect from "effect/Effect"
import { forEachInSlices } from "../internal/slices.js"
import type { Ranking, Scored } from "./rank.js"

/** Vectors by document number. A document may have none. */
type Documents = ReadonlyArray<Float32Array | undefined>

/** The vector at length 1, or zeros as they are. */
export const unit = (vector: Float32Array): Float32Array => {
  const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)) || 1
  return vector.map((value) => value / length)
}

/** The direction halfway between two unit vectors. */
export const between = (left: Float32Array, right: Float32Array): Float32Array =>
  unit(left.map((value, at) => value + (right[at] ?? 0)))

/** The cosines of a query with four unit vectors. A scan waits mostly for memory, and these are fetched side by side. */
const scanFour = (query: Float32Array, vectors: Documents, first: number, into: Float64Array): void => {
  const a = vectors[first] ?? query
  const b = vectors[first + 1] ?? query
  const c = vectors[first + 2] ?? query
  const d = vectors[first + 3] ?? query
  let ofA = 0
  let ofB = 0
  let ofC = 0
  let ofD = 0
  for (let at = 0; at < query.length; at++) {
    const value = query[at] ?? 0
    ofA += value * (a[at] ?? 0)
    ofB += value * (b[at] ?? 0)
    ofC += value * (c[at] ?? 0)
    ofD += value * (d[at] ?? 0)
  }
  into[0] = ofA
  into[1] = ofB
  into[2] = ofC
  into[3] = ofD
}

/** A running count, sum and sum of squares. */
class Moments {
  constructor(
    public count = 0,
    private sum = 0,
    private squares = 0
  ) {}

  add(value: number): void {
    this.count++
    this.sum += value
    this.squares += value * value
  }

  without(value: number): Moments {
    return new Moments(this.count - 1, this.sum - value, this.squares - value * value)
  }

  get mean(): number {
    return this.sum / (this.count || 1)
  }

  /** Never zero, and above what rounding leaves of equal values. */
  get deviation(): number {
    return Math.sqrt(Math.max(this.squares / (this.count || 1) - this.mean ** 2, 1e-8))
  }
}

/** Unit vectors: a query's, and for each part of a ranking its documents'. */
export interface Vectors {
  readonly query: Float32Array
  readonly documents: ReadonlyArray<Documents>
}

export interface Fused<A> extends Pick<Ranking<A>, "parts"> {
  /** The document that is nearest to the query, and by how many of the others' standard deviations it leads their mean. */
  readonly nearest: { readonly item: A; readonly lead: number; readonly others: number } | undefined
}

/** The cosine's share. A whole task has many words to match, and a few words need their meaning. */
const weightOf = (brevity: number): number => 0.4 + 0.4 * brevity

/** A document matches if it has a word of the query, or is at least as near as the average one. */
export const fuse = Effect.fnUntraced(function* <A>(
  lexical: Ranking<A>,
  { query, documents }: Vectors
): Effect.fn.Return<Fused<A>> {
  const [words, meanings] = [new Moments(), new Moments()]
  const cosines = lexical.parts.map(({ values }) => new Float64Array(values.length).fill(Number.NaN))
  let [nearest, greatest]: [A | undefined, number] = [undefined, 0]
  for (const [part, { selection, values }] of lexical.parts.entries()) {
    const [into, vectors, four] = [cosines[part] ?? [], documents[part] ?? [], new Float64Array(4)]
    yield* forEachInSlices(vectors, (vector, document) => {
      if (document % 4 === 0) scanFour(query, vectors, document, four)
      if (!selection.visible[document]) return
      words.add(values[document] ?? 0)
      if (vector === undefined) return
      const cosine = four[document % 4] ?? 0
      into[document] = cosine
      meanings.add(cosine)
      if (cosine > greatest) [nearest, greatest] = [selection.items[document], cosine]
    })
  }

  const weight = weightOf(lexical.brevity)
  const [wordsMean, wordsDeviation, mean, deviation] = [words.mean, words.deviation, meanings.mean, meanings.deviation]
  const parts = lexical.parts.map(({ selection, values: scores }, part): Scored<A> => {
    const [values, matched] = [cosines[part] ?? new Float64Array(), new Int32Array(scores.length)]
    let size = 0
    for (let document = 0; document < scores.length; document++) {
      const score = scores[document] ?? 0
      const cosine = values[document] ?? Number.NaN
      if (!(score > 0 || (cosine > 0 && cosine >= mean))) continue
      const byWords = (score - wordsMean) / wordsDeviation
      values[document] = Number.isNaN(cosine)
        ? byWords
        : (1 - weight) * byWords + (weight * (cosine - mean)) / deviation
      matched[size++] = document
    }
    return { selection, values, matched, size }
  })
  const others = meanings.without(greatest)
  return {
    parts,
    nearest: nearest && { item: nearest, lead: (greatest - others.mean) / others.deviation, others: others.count }
  }
})
