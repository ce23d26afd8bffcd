/**
 * A file's bytes as text: UTF-8 or UTF-16 by a byte order mark, and without one UTF-8, or else Windows-1252.
 * The decoder is the web standard's, from a library, since Node 20's own reads Windows-1252 as Latin-1.
 * @module
 */
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js"

const UTF8_MARK_BYTES = 3

/** The bytes without byte order marks, and in UTF-8 if they were in UTF-16, so that ASCII can be sought in them. */
export const toAsciiCompatible = (file: Uint8Array): Uint8Array => {
  const marked = getBOMEncoding(file)
  if (marked === null) return file
  let bytes = marked === "utf-8" ? file : new TextEncoder().encode(legacyHookDecode(file))
  // Some tools add a mark to a file that has one.
  while (getBOMEncoding(bytes) === "utf-8") bytes = bytes.subarray(UTF8_MARK_BYTES)
  return bytes
}

interface DecodedText {
  /** With `\n` for every line end. */
  readonly text: string
  readonly isUtf8: boolean
}

const strictUtf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true })

const withUnixLineEnds = (text: string): string => (text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text)

/** Reads UTF-8, and what is not UTF-8 as Windows-1252. */
export const decodeText = (bytes: Uint8Array): DecodedText => {
  try {
    return { text: withUnixLineEnds(strictUtf8.decode(bytes)), isUtf8: true }
  } catch {
    return { text: withUnixLineEnds(legacyHookDecode(bytes, "windows-1252")), isUtf8: false }
  }
}

/**
 * The cause, if the result of `toAsciiCompatible` begins as a wrongly saved file does. Such a file looks right in an
 * editor, so a complaint about its syntax would mislead.
 */
export const encodingProblem = (bytes: Uint8Array): string | undefined => {
  const start = String.fromCharCode(...bytes.subarray(0, 6))
  if (/^\0?[^\0]\0[^\0]\0/.test(start)) return "it seems to be UTF-16 without a byte order mark, or UTF-32"
  return start === "\xC3\xAF\xC2\xBB\xC2\xBF"
    ? 'it begins with "\u00EF\u00BB\u00BF", a garbled byte order mark that must go'
    : undefined
}
