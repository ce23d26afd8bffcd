/**
 * Decompression by Node, which works off the main thread, stops at a cap, and notices a stream that is cut.
 * @module
 */

import { constants } from "node:buffer"
import { brotliDecompress, type CompressCallback, gunzip, inflate, inflateRaw } from "node:zlib"
import * as Effect from "effect/Effect"
import { codeOf } from "../internal/problems.js"

export type Compression = "gunzip" | "inflate" | "inflateRaw" | "brotliDecompress"

type Method = (
  bytes: Uint8Array,
  options: { maxOutputLength: number; chunkSize: number },
  done: CompressCallback
) => void

const methods: Readonly<Record<Compression, Method>> = { gunzip, inflate, inflateRaw, brotliDecompress }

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
        const isTooLarge = codeOf(failure) === "ERR_BUFFER_TOO_LARGE"
        resume(Effect.fail(isTooLarge ? "too large" : "damaged"))
      }
    )
  })
