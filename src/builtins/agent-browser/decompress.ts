import { promisify } from "node:util"
import * as zlib from "node:zlib"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { BrowserError } from "./BrowserError.js"

export const tooLarge = (maxBytes: number): BrowserError =>
  new BrowserError({
    reason: "TooLarge",
    message: `The page is over the limit of ${maxBytes} bytes. Look for a smaller one, such as a single chapter.`
  })

const decoderFor = (encoding: string, bytes: Uint8Array) => {
  if (encoding === "gzip" || encoding === "x-gzip") return promisify(zlib.gunzip)
  if (encoding === "br") return promisify(zlib.brotliDecompress)
  // Some servers leave out the zlib header, whose first byte ends in the method, 8.
  if (encoding === "deflate") return promisify((bytes[0] ?? 0) % 16 === 8 ? zlib.inflate : zlib.inflateRaw)
  return undefined
}

/** Undoes a `Content-Encoding`, and stops as soon as the output passes the cap. */
export const decompress = (
  bytes: Uint8Array,
  header: string | undefined,
  maxBytes: number
): Effect.Effect<Uint8Array, BrowserError> => {
  const encoding = header?.toLowerCase() || "identity"
  if (encoding === "identity" || bytes.length === 0) return Effect.succeed(bytes)
  const unsupported = new BrowserError({
    reason: "Unsupported",
    message: `The page's compression (${JSON.stringify(encoding.slice(0, 40))}) is unknown or damaged.`
  })
  const decode = decoderFor(encoding, bytes)
  if (decode === undefined) return Effect.fail(unsupported)
  return Effect.tryPromise({
    try: () => decode(bytes, { maxOutputLength: maxBytes }),
    catch: (cause) =>
      Predicate.hasProperty(cause, "code") && cause.code === "ERR_BUFFER_TOO_LARGE" ? tooLarge(maxBytes) : unsupported
  })
}
