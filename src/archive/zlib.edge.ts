/**
 * `zlib.ts` without Node, by the web's `DecompressionStream`. That has no Brotli, which `fetch` undoes by itself.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as OnNode from "./zlib.js"

const FORMATS = { gunzip: "gzip", inflate: "deflate", inflateRaw: "deflate-raw" } as const

/** workerd inflates all that it is given at once. A piece of this size gives at most 4 MiB beyond the cap. */
const PIECE_BYTES = 4096

const inflated = async (
  format: (typeof FORMATS)[keyof typeof FORMATS],
  bytes: Uint8Array,
  maxBytes: number
): Promise<Uint8Array | undefined> => {
  let at = 0
  const pieces = new ReadableStream<Uint8Array>({
    pull: async (controller) => {
      if (at >= bytes.length) return controller.close()
      controller.enqueue(bytes.subarray(at, at + PIECE_BYTES))
      at += PIECE_BYTES
    }
  })
  const chunks: Array<Uint8Array> = []
  let size = 0
  for await (const chunk of pieces.pipeThrough<Uint8Array>(new DecompressionStream(format))) {
    size += chunk.length
    if (size > maxBytes) return undefined
    chunks.push(chunk)
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer())
}

export const decompress: typeof OnNode.decompress = (method, bytes, maxBytes) =>
  method === "brotliDecompress"
    ? Effect.fail("damaged")
    : Effect.flatMap(
        Effect.tryPromise({ try: () => inflated(FORMATS[method], bytes, maxBytes), catch: () => "damaged" as const }),
        (output) => (output === undefined ? Effect.fail("too large" as const) : Effect.succeed(output))
      )
