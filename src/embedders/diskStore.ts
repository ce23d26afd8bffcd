/**
 * Vectors in the cache folder: one file for each, of its SHA-256 and then its numbers as 32-bit floats.
 * @module
 */
import * as Effect from "effect/Effect"
import type { VectorStore } from "../search/Embedder.js"
import { makeCacheFolder } from "../system/cacheFolder.js"
import { hexDigestOf } from "../system/digest.js"

const DEFAULT_MAX_BYTES = 1024 ** 3
const MAX_FILE_BYTES = 128 * 1024
const DIGEST_BYTES = 32

const encode = ({ buffer, byteOffset, byteLength }: Float32Array): Uint8Array => {
  const numbers = new Uint8Array(buffer, byteOffset, byteLength)
  return Buffer.concat([Buffer.from(hexDigestOf(numbers), "hex"), numbers])
}

/** A damaged vector would rank its skill wrongly for good, and nothing would show it. */
const decode = (bytes: Uint8Array): Float32Array | undefined => {
  const [digest, numbers] = [bytes.subarray(0, DIGEST_BYTES), bytes.slice(DIGEST_BYTES)]
  const isWhole = numbers.length % 4 === 0 && Buffer.from(digest).toString("hex") === hexDigestOf(numbers)
  return isWhole ? new Float32Array(numbers.buffer) : undefined
}

export const makeDiskStore = (
  folder: string | undefined,
  maxBytes: number = DEFAULT_MAX_BYTES
): Effect.Effect<VectorStore | undefined> =>
  Effect.map(makeCacheFolder(folder, "vectors/v1", maxBytes), ({ load, store }) => ({
    get: (key) => Effect.map(load(key, MAX_FILE_BYTES), (bytes) => bytes && decode(bytes)),
    set: (key, vector) => store(key, encode(vector))
  }))
