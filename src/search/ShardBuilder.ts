import * as Effect from "effect/Effect"
import { forEachInSlices } from "../internal/slices.js"
import { DOCUMENT_SHIFT, type Document, fields, MAX_DOCUMENTS, type Shard } from "./Shard.js"
import { keyOf, pairsOf, prefixesOf, termsOfWord, wordsOf } from "./terms.js"

/** How much of each field is indexed. */
export const MAX_FIELD_CHARACTERS = 16_000

// These bound the memory of a build, and its one step that cannot pause: sorting the keys.
const MAX_POSTINGS = 1_000_000
const MAX_TERMS = 150_000

type Postings = Array<number>

/** Collects documents, numbered from 0 as they arrive, into one shard. */
export class ShardBuilder {
  private readonly byKey = new Map<number, Postings>()
  /** Most words recur, and are stemmed and hashed only once. */
  private readonly byWord = new Map<string, ReadonlyArray<{ readonly term: string; readonly postings: Postings }>>()
  private readonly lengths: Array<number> = []
  private postingCount = 0

  get size(): number {
    return this.lengths.length / fields.length
  }

  get load(): number {
    return Math.max(this.size / MAX_DOCUMENTS, this.postingCount / MAX_POSTINGS, this.byKey.size / MAX_TERMS)
  }

  /** Only while `load` is below 1. */
  add(document: Document): void {
    const number = this.size
    for (const { key, shift, max } of fields) {
      const terms: Array<string> = []
      for (const word of wordsOf(document[key].slice(0, MAX_FIELD_CHARACTERS))) {
        for (const { term, postings } of this.analysed(word)) {
          terms.push(term)
          this.count(postings, number, shift, max)
        }
      }
      this.lengths.push(terms.length)
      // For bodies these would multiply the size of the index.
      if (key === "body") continue
      for (const term of [...pairsOf(terms), ...prefixesOf(terms)])
        this.count(this.postingsFor(keyOf(term)), number, shift, max)
    }
  }

  /** Takes over documents of another shard, in the order given, without their text. They must fit `MAX_DOCUMENTS`. */
  copy({ size, keys, starts, postings, lengths }: Shard, documents: ReadonlyArray<number>): Effect.Effect<void> {
    return Effect.suspend(() => {
      const renumbered = new Int32Array(size).fill(-1)
      for (const document of documents) {
        renumbered[document] = this.size
        this.lengths.push(...lengths.subarray(document * fields.length, (document + 1) * fields.length))
      }
      return forEachInSlices(Array.from(keys), (key, index) => {
        let target: Postings | undefined
        for (const posting of postings.subarray(starts[index], starts[index + 1])) {
          const number = renumbered[posting >>> DOCUMENT_SHIFT] ?? -1
          if (number < 0) continue
          target ??= this.postingsFor(key)
          target.push((number << DOCUMENT_SHIFT) | (posting & ((1 << DOCUMENT_SHIFT) - 1)))
          this.postingCount++
        }
      })
    })
  }

  seal(): Effect.Effect<Shard> {
    return Effect.suspend(() => {
      const keys = Float64Array.from(this.byKey.keys()).sort()
      const starts = new Uint32Array(keys.length + 1)
      const postings = new Uint32Array(this.postingCount)
      let end = 0
      const pack = forEachInSlices(Array.from(keys), (key, index) => {
        for (const posting of this.postingsFor(key)) postings[end++] = posting
        starts[index + 1] = end
      })
      const { size, load } = this
      return Effect.as(pack, { size, load, keys, starts, postings, lengths: Uint32Array.from(this.lengths) })
    })
  }

  private analysed(word: string): ReadonlyArray<{ readonly term: string; readonly postings: Postings }> {
    const known = this.byWord.get(word)
    if (known) return known
    const made = termsOfWord(word).map((term) => ({ term, postings: this.postingsFor(keyOf(term)) }))
    this.byWord.set(word, made)
    return made
  }

  private postingsFor(key: number): Postings {
    const known = this.byKey.get(key)
    if (known) return known
    const made: Postings = []
    this.byKey.set(key, made)
    return made
  }

  private count(postings: Postings, document: number, shift: number, max: number): void {
    const last = postings.length === 0 ? -1 : (postings[postings.length - 1] ?? -1)
    if (last >> DOCUMENT_SHIFT !== document) {
      postings.push((document << DOCUMENT_SHIFT) | (1 << shift))
      this.postingCount++
    } else if (((last >> shift) & max) < max) postings[postings.length - 1] = last + (1 << shift)
  }
}
