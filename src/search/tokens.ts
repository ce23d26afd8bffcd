/**
 * Cutting a text into tokens, and hashing each. A token is a run of bytes that no word reaches out of, so one that has
 * been seen before is known by its hashes alone. Indexing spends most of its time here, so no string is made.
 * @module
 */

/** By byte: all ones for a letter, a digit, `+`, `#` and any part of a character beyond ASCII, and else zero. */
const masks = Int8Array.from({ length: 256 }, (_, byte) =>
  /[^\0-\x7f]|[a-z\d+#]/i.test(String.fromCharCode(byte)) ? -1 : 0
)

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()]

/** How much of a text is read. */
export const MAX_CHARACTERS = 16_000

// One text at a time, since no reader pauses within one. V8 is twice as fast on arrays that are private constants.
const bytes = new Uint8Array(3 * MAX_CHARACTERS + 1)
const found = new Int32Array(3 * (MAX_CHARACTERS + 1))

/** Three numbers for each token: its two hashes, and where it ends. */
export const tokens: ArrayLike<number> = found

/** With masks for branches, since a processor would guess wrong at both ends of every word. */
const scan = (length: number): number => {
  let next = 0
  let high = 0
  let low = 0
  let wasInside = 0
  for (let at = 0; at < length; at++) {
    const byte = bytes[at] ?? 0
    const isInside = masks[byte] ?? 0
    found[next] = high
    found[next + 1] = low
    found[next + 2] = at
    next += 3 & wasInside & ~isInside
    high = Math.imul(high ^ byte, 0x2c1b3c6d) & isInside
    low = (Math.imul(low, 0x297a2d39) + (high >>> 16) + byte) & isInside
    wasInside = isInside
  }
  return next
}

/** Fills `tokens`, and tells how far. */
export const readTokens = (text: string): number => {
  const { written } = encoder.encodeInto(text.slice(0, MAX_CHARACTERS), bytes)
  // It ends the last token.
  bytes[written] = 0
  return scan(written + 1)
}

/** The text of the token that begins at this place in `tokens`. */
export const tokenAt = (at: number): string => {
  const end = tokens[at + 2] ?? 0
  let start = end
  while (start > 0 && masks[bytes[start - 1] ?? 0] !== 0) start--
  return decoder.decode(bytes.subarray(start, end))
}
