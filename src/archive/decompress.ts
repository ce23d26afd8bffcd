/**
 * Decompression under a cap on its output, for archives and for HTTP bodies.
 * @module
 */
import { constants } from "node:buffer"
import { brotliDecompress, type CompressCallback, gunzip, inflate, inflateRaw } from "node:zlib"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"

export type Compression = "gunzip" | "inflate" | "inflateRaw" | "brotliDecompress"

type Method = (
  bytes: Uint8Array,
  options: { maxOutputLength: number; chunkSize: number },
  done: CompressCallback
) => void

const methods: Readonly<Record<Compression, Method>> = { gunzip, inflate, inflateRaw, brotliDecompress }

export const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b

/** Node's own, since it works off the main thread, stops at `maxBytes`, and notices a stream that is cut. */
export const decompress = (
  method: Compression,
  bytes: Uint8Array,
  maxBytes: number
): Effect.Effect<Uint8Array, "too large" | "damaged"> =>
  Effect.async((resume) => {
    const maxOutputLength = Math.min(Math.max(maxBytes, 1), constants.MAX_LENGTH)
    methods[method](
      bytes,
      { maxOutputLength, chunkSize: Math.min(maxOutputLength + 64, 1 << 18) },
      (failure, output) => {
        if (failure === null) return resume(Effect.succeed(new Uint8Array(output)))
        const isTooLarge = Predicate.hasProperty(failure, "code") && failure.code === "ERR_BUFFER_TOO_LARGE"
        resume(Effect.fail(isTooLarge ? "too large" : "damaged"))
      }
    )
  })

/** The method that undoes a `Content-Encoding`, given in lower case, if there is one. */
export const compressionFor = (encoding: string, bytes: Uint8Array): Compression | undefined => {
  if (encoding === "gzip" || encoding === "x-gzip") return "gunzip"
  if (encoding === "br") return "brotliDecompress"
  // Some servers leave out the zlib header, whose first byte ends in the method, 8.
  if (encoding === "deflate") return (bytes[0] ?? 0) % 16 === 8 ? "inflate" : "inflateRaw"
  return undefined
}
