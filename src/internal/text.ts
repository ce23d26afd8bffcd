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

/** At most `length` characters, never ending in half a surrogate pair. */
export const cut = (text: string, length: number): string =>
  text.length <= length ? text : text.slice(0, (text.codePointAt(length - 1) ?? 0) > 0xffff ? length - 1 : length)

/** The same, with an ellipsis in place of what was cut. */
export const shorten = (text: string, length: number): string =>
  text.length <= length ? text : `${cut(text, length - 1)}…`

/** A count with its noun: `1 skill`, `1,200 skills`. `toLocaleString` would load the locale's data. */
export const counted = (count: number, noun: string): string =>
  `${String(count).replace(/\B(?=(?:\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`

/** Undoes a URI's escapes. What is no escape stands for itself. */
export const percentDecoded = (text: string): string =>
  text.replace(/(?:%[\da-f]{2})+/gi, (run) =>
    new TextDecoder("utf-8", { ignoreBOM: true }).decode(
      Uint8Array.from(run.slice(1).split("%"), (hex) => Number.parseInt(hex, 16))
    )
  )

/** Edits between two texts, a swap of neighbours counting as one; `bound + 1` as soon as it is known to be more. */
export const editDistance = (left: string, right: string, bound: number): number => {
  if (Math.abs(left.length - right.length) > bound) return bound + 1
  let older: Array<number> = []
  let previous = Array.from({ length: right.length + 1 }, (_, column) => column)
  const at = (row: ReadonlyArray<number>, column: number): number => row[column] ?? bound + 1
  for (let i = 1; i <= left.length; i++) {
    const row = [i]
    let best = i
    for (let j = 1; j <= right.length; j++) {
      const swapped = left[i - 1] === right[j - 2] && left[i - 2] === right[j - 1] ? at(older, j - 2) + 1 : bound + 1
      const replaced = at(previous, j - 1) + (left[i - 1] === right[j - 1] ? 0 : 1)
      const cost = Math.min(at(previous, j) + 1, at(row, j - 1) + 1, replaced, swapped)
      row.push(cost)
      if (cost < best) best = cost
    }
    if (best > bound) return bound + 1
    older = previous
    previous = row
  }
  return at(previous, right.length)
}

/** What a terminal obeys, what reorders text, and the tag characters that hide it. */
export const UNSAFE = /[^\P{Cc}\n\t]|[\u061C\u200E\u200F\u2028-\u202E\u2066-\u2069\u{E0000}-\u{E007F}]/gu

const unicodeEscape = (text: string): string =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** JSON that parses to the same value, and that a terminal only shows. */
export const printableJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(UNSAFE, unicodeEscape)
