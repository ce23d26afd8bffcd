/**
 * Operations on text that came from outside, and so may be of any size or shape.
 * @module
 */

// The halfwidth voicing marks are letters that normalise to marks.
const LONG_RUN_OF_MARKS = /[\p{M}\uFF9E\uFF9F]{30}(?=[\p{M}\uFF9E\uFF9F])/gu

/**
 * `String.normalize` in linear time. Sorting a run of combining marks is quadratic, so a run that no language has is
 * broken by a grapheme joiner, as in Unicode's stream-safe format.
 */
export const normalize = (text: string, form: "NFC" | "NFD" | "NFKC"): string =>
  (text.length > 30 ? text.replace(LONG_RUN_OF_MARKS, "$&\u034F") : text).normalize(form)

/** The first few items, and how many are left. */
export const listFew = (items: ReadonlyArray<string>): string =>
  items.slice(0, 5).join(", ") + (items.length > 5 ? ` and ${items.length - 5} more` : "")

/** Undoes a URI's escapes. What is no escape stands for itself. */
export const percentDecoded = (text: string): string =>
  text.replace(/(?:%[\da-f]{2})+/gi, (run) =>
    new TextDecoder().decode(Uint8Array.from(run.slice(1).split("%"), (hex) => Number.parseInt(hex, 16)))
  )
