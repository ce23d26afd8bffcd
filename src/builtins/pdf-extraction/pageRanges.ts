import * as Effect from "effect/Effect"
import { PdfError } from "./PdfError.js"

/** From 1, with both ends included. An open end is `Infinity`. */
export type PageRange = readonly [first: number, last: number]

/** Reads "1-3, 7, 10-" into ranges in page order, none of which overlap. */
export const parseRanges = (text: string): Effect.Effect<ReadonlyArray<PageRange>, PdfError> => {
  const ranges = text.split(",").map((part): PageRange => {
    const [, first, dash, last] = /^(\d{1,9})(?:\s*([-–])\s*(\d{1,9})?)?$/.exec(part.trim()) ?? []
    return [Number(first), Number(dash ? (last ?? Infinity) : first)]
  })
  if (!ranges.every(([first, last]) => first >= 1 && last >= first))
    return Effect.fail(
      new PdfError({
        reason: "InvalidPages",
        message: `${JSON.stringify(text)} is not a list of pages. Count from 1, as in "3", "1-5" or "2,7,10-".`
      })
    )
  const merged: Array<[number, number]> = []
  for (const [first, last] of ranges.sort(([a], [b]) => a - b)) {
    const previous = merged.at(-1)
    if (previous && first <= previous[1]) previous[1] = Math.max(previous[1], last)
    else merged.push([first, last])
  }
  return Effect.succeed(merged)
}

/** What is left of the ranges from this page on, written as `parseRanges` reads it. */
export const rangesFrom = (ranges: ReadonlyArray<PageRange>, page: number): string =>
  ranges
    .filter(([, last]) => last >= page)
    .map(([first, last]) => [Math.max(first, page), last])
    .map(([first, last]) => (first === last ? `${first}` : `${first}-${last === Infinity ? "" : last}`))
    .join()
