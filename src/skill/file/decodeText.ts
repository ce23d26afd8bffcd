// Windows-1252 at 0x80 to 0x9F. Node 20's TextDecoder reads that label as Latin-1, which has controls there.
const WINDOWS_1252_HIGH = "€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ"

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true })

const decodeWindows1252 = (bytes: Uint8Array): string =>
  new TextDecoder("latin1")
    .decode(bytes)
    .replace(/[\u0080-\u009F]/g, (control) => WINDOWS_1252_HIGH.charAt(control.charCodeAt(0) - 0x80))

/** The bytes without a byte order mark, and in UTF-8 if they were in UTF-16, so that ASCII can be sought in them. */
export const toAsciiCompatible = (bytes: Uint8Array): Uint8Array => {
  if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) return bytes.subarray(3)
  const utf16 =
    bytes[0] === 0xff && bytes[1] === 0xfe
      ? "utf-16le"
      : bytes[0] === 0xfe && bytes[1] === 0xff
        ? "utf-16be"
        : undefined
  return utf16 === undefined ? bytes : new TextEncoder().encode(new TextDecoder(utf16).decode(bytes))
}

export interface DecodedText {
  /** With `\n` for every line end. */
  readonly text: string
  readonly isUtf8: boolean
}

const withUnixLineEnds = (text: string): string => (text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text)

/** Reads UTF-8, or else Windows-1252. */
export const decodeText = (bytes: Uint8Array): DecodedText => {
  try {
    return { text: withUnixLineEnds(utf8.decode(bytes)), isUtf8: true }
  } catch {
    return { text: withUnixLineEnds(decodeWindows1252(bytes)), isUtf8: false }
  }
}
