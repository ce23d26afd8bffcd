/** The parts of a skill that are searched. */
export interface Document {
  readonly name: string
  readonly description: string
  readonly hints: string
  readonly body: string
}

/** Where a field's count of a term lies in a posting. A count stops at `max`, far into BM25's plateau. */
export const fields = [
  { key: "name", shift: 0, max: 3 },
  { key: "description", shift: 2, max: 15 },
  { key: "hints", shift: 6, max: 15 },
  { key: "body", shift: 10, max: 511 }
] as const satisfies ReadonlyArray<{ key: keyof Document; shift: number; max: number }>

/** The bits above the counts number the document within its shard. */
export const DOCUMENT_SHIFT = 19
export const MAX_DOCUMENTS = 2048

/** An inverted index of some documents. It never changes, so any number of catalogs can share it. */
export interface Shard {
  readonly size: number
  /** How full it is. At 1 it takes no more. */
  readonly load: number
  /** The keys of its terms, ascending. */
  readonly keys: Float64Array
  /** The postings of `keys[i]` run from `starts[i]` to `starts[i + 1]`. */
  readonly starts: Uint32Array
  readonly postings: Uint32Array
  /** The number of terms in each field of each document. */
  readonly lengths: Uint32Array
}

/** The postings of one term, if any document has it. */
export const postingsOf = ({ keys, starts, postings }: Shard, key: number): Uint32Array | undefined => {
  let low = 0
  for (let high = keys.length; low < high; ) {
    const middle = (low + high) >>> 1
    if ((keys[middle] ?? key) < key) low = middle + 1
    else high = middle
  }
  return keys[low] === key ? postings.subarray(starts[low], starts[low + 1]) : undefined
}
