// Windows-1252 at 0x80 to 0x9F. Node 20's TextDecoder reads that label as Latin-1, which has controls there.
const WINDOWS_1252_HIGH = "€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ"

/** UTF-8's mark, and what an editor that took it for Windows-1252 saves it as. */
const BYTE_ORDER_MARKS = [
  [0xef, 0xbb, 0xbf],
  [0xc3, 0xaf, 0xc2, 0xbb, 0xc2, 0xbf]
]

const strictUtf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true })
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true })

const utf16Of = (bytes: Uint8Array): string | undefined => {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le"
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be"
  // Without a mark, the ASCII that every such file begins with gives it away.
  if (bytes[1] === 0 && bytes[3] === 0 && bytes[0] !== 0) return "utf-16le"
  return bytes[0] === 0 && bytes[2] === 0 && bytes[1] !== 0 ? "utf-16be" : undefined
}

/** The bytes without byte order marks, and in UTF-8 if they were in UTF-16, so that ASCII can be sought in them. */
export const toAsciiCompatible = (file: Uint8Array): Uint8Array => {
  const utf16 = utf16Of(file)
  const bytes = utf16 === undefined ? file : new TextEncoder().encode(new TextDecoder(utf16).decode(file))
  let start = 0
  while ((bytes[start] ?? 0) > 0x7f) {
    const mark = BYTE_ORDER_MARKS.find((each) => each.every((byte, at) => bytes[start + at] === byte))
    if (mark === undefined) break
    start += mark.length
  }
  return start === 0 ? bytes : bytes.subarray(start)
}

// A lone pair counts as UTF-8 only among the Latin letters: `ß“` in Windows-1252 is a well-formed pair too.
const utf8OrStrayByte =
  /((?:[\xc2-\xdf][\x80-\xbf]){2,64}|[\xc2-\xc5][\x80-\xbf]|\xe0[\xa0-\xbf][\x80-\xbf]|\xed[\x80-\x9f][\x80-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]{2}|\xf0[\x90-\xbf][\x80-\xbf]{2})|[\x80-\x9f]/g

/** Windows-1252, but for the stretches that are UTF-8, as in a file that two editors have saved. */
const decodeMixed = (bytes: Uint8Array): string =>
  new TextDecoder("utf-16le")
    .decode(Uint16Array.from(bytes))
    .replace(utf8OrStrayByte, (stray, run: string | undefined, at: number) =>
      run === undefined
        ? WINDOWS_1252_HIGH.charAt(stray.charCodeAt(0) - 0x80)
        : utf8.decode(bytes.subarray(at, at + run.length))
    )

interface DecodedText {
  /** With `\n` for every line end. */
  readonly text: string
  readonly isUtf8: boolean
}

const withUnixLineEnds = (text: string): string => (text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text)

/** Reads UTF-8, and what is not UTF-8 as Windows-1252. */
export const decodeText = (bytes: Uint8Array): DecodedText => {
  try {
    return { text: withUnixLineEnds(strictUtf8.decode(bytes)), isUtf8: true }
  } catch {
    return { text: withUnixLineEnds(decodeMixed(bytes)), isUtf8: false }
  }
}
