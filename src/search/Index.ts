/**
 * An inverted index that only grows. Documents are numbered as they arrive, and none is ever changed or removed, so any
 * number of catalogs can share one index, each with its own `Selection` of it.
 *
 * It is all typed arrays. A term's postings are variable-length numbers in a chain of blocks, in one pool of bytes.
 * @module
 */
import * as Effect from "effect/Effect"
import { forEachInSlices } from "../internal/slices.js"
import { highOf, keyOf, keyOfPair, prefixOf, termsOf } from "./terms.js"
import { MAX_CHARACTERS, readTokens, tokenAt, tokens } from "./tokens.js"

/** The parts of a skill that are searched. */
export interface Document {
  readonly name: string
  readonly description: string
  readonly hints: string
  readonly body: string
}

/** Where a field's count of a term lies in a posting. A count stops at `max`, far into BM25's plateau. */
export const fields = [
  { key: "name", shift: 9, max: 3 },
  { key: "description", shift: 11, max: 15 },
  { key: "hints", shift: 15, max: 15 },
  // In the lowest bits, since most postings have nothing else and then take one byte.
  { key: "body", shift: 0, max: 511 }
] as const satisfies ReadonlyArray<{ key: keyof Document; shift: number; max: number }>

type Numbers = Uint8Array | Int32Array

/** The same array if it has this many elements, and else a longer copy. */
const withRoom = <A extends Numbers>(array: A, length: number): A => {
  if (length <= array.length) return array
  // Its constructor makes its own kind.
  const longer = new (array.constructor as new (length: number) => A)(Math.max(length, Math.ceil(1.5 * array.length)))
  longer.set(array)
  return longer
}

/** A hash table from two 32-bit numbers to one that is not zero. */
class Table {
  size = 0
  private cells = new Int32Array(3 * 16)
  private mask = 15

  /** Zero if there is none. */
  get(high: number, low: number): number {
    return this.cells[this.find(high, low) + 2] ?? 0
  }

  /** For a key that is not there yet. */
  add(high: number, low: number, value: number): void {
    if (2 * ++this.size > this.mask) {
      const old = this.cells
      this.mask = 2 * this.mask + 1
      this.cells = new Int32Array(3 * (this.mask + 1))
      for (let at = 0; at < old.length; at += 3)
        if (old[at + 2]) this.put(old[at] ?? 0, old[at + 1] ?? 0, old[at + 2] ?? 0)
    }
    this.put(high, low, value)
  }

  private put(high: number, low: number, value: number): void {
    const at = this.find(high, low)
    this.cells[at] = high
    this.cells[at + 1] = low
    this.cells[at + 2] = value
  }

  private find(high: number, low: number): number {
    const { cells, mask } = this
    const mixed = Math.imul(high ^ low, 0x9e3779b1)
    for (let slot = mixed ^ (mixed >>> 16); ; slot++) {
      const at = 3 * (slot & mask)
      if ((cells[at] === high && cells[at + 1] === low) || cells[at + 2] === 0) return at
    }
  }
}

// What is kept of each term, in `terms`.
const [HEAD, TAIL, BLOCK_END, BLOCK_BYTES, LAST_DOCUMENT, PREFIX, TERM_WIDTH] = [0, 1, 2, 3, 4, 5, 6]

const [FIRST_BLOCK_BYTES, MAX_BLOCK_BYTES] = [12, 1024]
const MAX_POSTING_BYTES = 7
/** A zero, which no posting begins with, and then where the next block is. */
const LINK_BYTES = 5

/** A vocabulary of ids and hashes would otherwise grow without end. */
const MAX_KNOWN_TOKENS = 500_000
const MAX_KNOWN_LENGTH = 64
/** For a stop word. Real terms have higher numbers. */
const NO_TERM = 1

/** No text has as many terms, though a character may stand for several. */
const MAX_TERMS = 8 * MAX_CHARACTERS

// One of each for all indexes, since none pauses within a document.
/** The terms of the field that is being added, in order. */
const sequence = new Int32Array(MAX_TERMS)

/** Postings, decoded. */
export class Postings {
  length = 0
  documents = new Int32Array(0)
  counts = new Int32Array(0)

  reserve(more: number): void {
    this.documents = withRoom(this.documents, this.length + more)
    this.counts = withRoom(this.counts, this.length + more)
  }
}

export class Index {
  /** The number of documents. */
  size = 0
  /** The number of terms in each field of each document. */
  lengths = new Int32Array(0)

  private readonly byKey = new Table()
  private readonly keys: Array<number> = [0, 0]
  private terms = new Int32Array(0)
  private pool = new Uint8Array(0)
  private poolEnd = 0

  /** From a token's hashes to its one term, or below zero to its place in `compounds`. So each is stemmed once. */
  private known = new Table()
  private compounds: Array<ReadonlyArray<number>> = []

  /** By term, its counts in the document that is being added. */
  private counts = new Int32Array(0)
  /** The terms that have any, and their number. */
  private counted = new Int32Array(0)
  private countedLength = 0

  /** Gives the document's number. */
  add(document: Document): number {
    const number = this.size++
    this.lengths = withRoom(this.lengths, this.size * fields.length)
    for (const [at, field] of fields.entries()) {
      const length = this.readTerms(document[field.key])
      this.lengths[number * fields.length + at] = length
      this.count(sequence, length, field)
      // For bodies, pairs and prefixes would multiply the size of the index.
      if (field.key === "body") continue
      const more = this.pairsAndPrefixes(length)
      this.count(more, more.length, field)
    }
    this.flush(number)
    return number
  }

  /** Appends the postings of a term, for those documents that are 1 in `visible`. */
  read(key: number, visible: Uint8Array, into: Postings): void {
    const term = this.byKey.get(highOf(key), key | 0)
    if (term > 0) this.readTerm(term, visible, into)
  }

  /** A new index of those documents that are 1 in `kept`, in the same order. It needs none of their text. */
  compacted(kept: Uint8Array): Effect.Effect<{ readonly index: Index; readonly renumbered: Int32Array }> {
    const index = new Index()
    const renumbered = new Int32Array(kept.length).fill(-1)
    for (let document = 0; document < kept.length; document++) {
      if (kept[document] === 0) continue
      renumbered[document] = index.size++
      index.lengths = withRoom(index.lengths, index.size * fields.length)
      const own = this.lengths.subarray(document * fields.length, (document + 1) * fields.length)
      index.lengths.set(own, (index.size - 1) * fields.length)
    }
    const postings = new Postings()
    const copyTerm = (key: number): void => {
      postings.length = 0
      this.read(key, kept, postings)
      const term = postings.length > 0 ? index.termFor(key) : 0
      for (let at = 0; at < postings.length; at++)
        index.append(term, renumbered[postings.documents[at] ?? 0] ?? 0, postings.counts[at] ?? 0)
    }
    return Effect.as(forEachInSlices(this.keys.slice(NO_TERM + 1), copyTerm), { index, renumbered })
  }

  /** Puts a text's terms in `sequence`, and gives their number. */
  private readTerms(text: string): number {
    const end = readTokens(text)
    let length = 0
    for (let at = 0; at < end; at += 3) {
      const high = tokens[at] ?? 0
      const low = tokens[at + 1] ?? 0
      const known = this.known.get(high, low)
      if (known > 0) {
        sequence[length] = known
        length += (NO_TERM - known) >>> 31
      } else
        for (const term of known < 0 ? (this.compounds[~known] ?? []) : this.learn(tokenAt(at), high, low))
          sequence[length++] = term
    }
    return length
  }

  private learn(token: string, high: number, low: number): ReadonlyArray<number> {
    const terms = termsOf(token).map((text) => {
      const [term, prefix] = [this.termFor(keyOf(text)), prefixOf(text)]
      const prefixTerm = prefix === undefined ? 0 : this.termFor(keyOf(prefix))
      this.terms[term * TERM_WIDTH + PREFIX] = prefixTerm
      return term
    })
    if (token.length > MAX_KNOWN_LENGTH) return terms
    if (this.known.size >= MAX_KNOWN_TOKENS) [this.known, this.compounds] = [new Table(), []]
    this.known.add(high, low, terms.length > 1 ? -this.compounds.push(terms) : (terms[0] ?? NO_TERM))
    return terms
  }

  private termFor(key: number): number {
    const known = this.byKey.get(highOf(key), key | 0)
    if (known > 0) return known
    const term = this.keys.push(key) - 1
    this.byKey.add(highOf(key), key | 0, term)
    this.terms = withRoom(this.terms, (term + 1) * TERM_WIDTH)
    this.counts = withRoom(this.counts, term + 1)
    return term
  }

  private pairsAndPrefixes(length: number): Int32Array {
    const more: Array<number> = []
    for (let at = 0; at < length; at++) {
      const term = sequence[at] ?? 0
      const prefix = this.terms[term * TERM_WIDTH + PREFIX] ?? 0
      if (prefix > 0) more.push(prefix)
      if (at > 0) more.push(this.termFor(keyOfPair(this.keys[sequence[at - 1] ?? 0] ?? 0, this.keys[term] ?? 0)))
    }
    return new Int32Array(more)
  }

  private count(terms: Int32Array, length: number, { shift, max }: (typeof fields)[number]): void {
    this.counted = withRoom(this.counted, this.countedLength + length)
    const { counts, counted } = this
    let next = this.countedLength
    for (let at = 0; at < length; at++) {
      const term = terms[at] ?? 0
      const before = counts[term] ?? 0
      counted[next] = term
      // One for a term that is new here. Signs stand in for branches in these loops, as masks do for tokens.
      next += (before - 1) >>> 31
      if (((before >> shift) & max) < max) counts[term] = before + (1 << shift)
    }
    this.countedLength = next
  }

  private flush(document: number): void {
    const { counts, counted, countedLength } = this
    for (let at = 0; at < countedLength; at++) {
      const term = counted[at] ?? 0
      this.append(term, document, counts[term] ?? 0)
      counts[term] = 0
    }
    this.countedLength = 0
  }

  /** A posting is its distance from the one before, which is 1 or more, and then its counts. */
  private append(term: number, document: number, counts: number): void {
    const { terms } = this
    const at = term * TERM_WIDTH
    let tail = terms[at + TAIL] ?? 0
    if (tail + MAX_POSTING_BYTES + LINK_BYTES > (terms[at + BLOCK_END] ?? 0)) tail = this.addBlock(at, tail)
    tail = this.write(tail, document + 1 - (terms[at + LAST_DOCUMENT] ?? 0))
    terms[at + TAIL] = this.write(tail, counts)
    terms[at + LAST_DOCUMENT] = document + 1
  }

  private write(from: number, number: number): number {
    const { pool } = this
    let at = from
    let rest = number
    for (; rest > 0x7f; rest >>>= 7) pool[at++] = rest | 0x80
    pool[at++] = rest
    return at
  }

  private addBlock(at: number, tail: number): number {
    const { terms } = this
    const last = terms[at + BLOCK_BYTES] ?? 0
    const bytes = last === 0 ? FIRST_BLOCK_BYTES : Math.min(2 * last, MAX_BLOCK_BYTES)
    const start = this.poolEnd
    this.poolEnd += bytes
    this.pool = withRoom(this.pool, this.poolEnd)
    if (last === 0) terms[at + HEAD] = start
    else for (let byte = 0; byte < 4; byte++) this.pool[tail + 1 + byte] = start >>> (8 * byte)
    terms[at + BLOCK_BYTES] = bytes
    terms[at + BLOCK_END] = this.poolEnd
    return start
  }

  private readTerm(term: number, visible: Uint8Array, into: Postings): void {
    const { pool, terms } = this
    const end = terms[term * TERM_WIDTH + TAIL] ?? 0
    into.reserve(visible.length)
    const { documents, counts } = into
    let length = into.length
    let document = -1
    for (let at = terms[term * TERM_WIDTH + HEAD] ?? 0; at !== end; ) {
      let byte = pool[at++] ?? 0
      if (byte === 0) {
        at = (pool[at] ?? 0) | ((pool[at + 1] ?? 0) << 8) | ((pool[at + 2] ?? 0) << 16) | ((pool[at + 3] ?? 0) << 24)
        continue
      }
      document += byte & 0x7f
      for (let shift = 7; byte > 0x7f; shift += 7) {
        byte = pool[at++] ?? 0
        document += (byte & 0x7f) << shift
      }
      if (document >= visible.length) break
      byte = pool[at++] ?? 0
      let count = byte & 0x7f
      for (let shift = 7; byte > 0x7f; shift += 7) {
        byte = pool[at++] ?? 0
        count |= (byte & 0x7f) << shift
      }
      if (visible[document] === 0) continue
      documents[length] = document
      counts[length++] = count
    }
    into.length = length
  }
}
