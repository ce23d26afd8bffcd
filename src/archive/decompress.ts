/**
 * Decompression under a cap on its output, for archives and for HTTP bodies.
 * @module
 */
import { type Compression, decompress } from "#runtime/archive/zlib"

export { type Compression, decompress }

export const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b

/** The method that undoes a `Content-Encoding`, given in lower case, if there is one. */
export const compressionFor = (encoding: string, bytes: Uint8Array): Compression | undefined => {
  if (encoding === "gzip" || encoding === "x-gzip") return "gunzip"
  if (encoding === "br") return "brotliDecompress"
  // Some servers leave out the zlib header, whose first byte ends in the method, 8.
  if (encoding === "deflate") return (bytes[0] ?? 0) % 16 === 8 ? "inflate" : "inflateRaw"
  return undefined
}
