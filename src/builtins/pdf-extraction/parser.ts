/**
 * Reading ranges of a PDF's pages, as much of them as fits one result.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Unpdf from "unpdf"
import { PdfError } from "./source.js"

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

export interface Request {
  readonly bytes: Uint8Array
  readonly ranges: ReadonlyArray<PageRange>
  /** Characters to skip on the first page. */
  readonly offset: number
  readonly maxCharacters: number
  readonly maxPages: number
}

export interface Page {
  readonly page: number
  readonly text: string
  /** Why it has no text. */
  readonly problem?: "image-only" | "damaged"
}

export interface Parsed {
  readonly pageCount: number
  readonly metadata: Readonly<Record<string, string>>
  readonly pages: ReadonlyArray<Page>
  /** Where reading stopped, if it did so before the end of the ranges. */
  readonly next?: { readonly page: number; readonly offset: number }
}

/** Runs in a process of its own, as a job of `runIsolated`: it may use nothing from outside its body. */
export const parsePdf = async (
  { unpdf }: { readonly unpdf: typeof Unpdf },
  { bytes, ranges, offset, maxCharacters, maxPages }: Request
): Promise<Parsed | "encrypted" | "damaged"> => {
  const { OPS, PDFDateString } = await unpdf.getResolvedPDFJS()
  const pdf = await unpdf.getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }).catch((cause: Error) => cause.name)
  if (typeof pdf === "string") return pdf === "PasswordException" ? "encrypted" : "damaged"

  const { info } = await pdf.getMetadata().catch(() => ({ info: {} }))
  const entries = new Map<string, unknown>(Object.entries(info))
  const keys = {
    title: "Title",
    author: "Author",
    subject: "Subject",
    keywords: "Keywords",
    creator: "Creator",
    producer: "Producer",
    created: "CreationDate",
    modified: "ModDate",
    language: "Language",
    pdfVersion: "PDFFormatVersion"
  }
  const metadata: Record<string, string> = {}
  for (const [name, key] of Object.entries(keys)) {
    const value = entries.get(key)
    if (typeof value !== "string" || value === "") continue
    const date = key.endsWith("Date") ? PDFDateString.toDateObject(value) : null
    metadata[name] = date?.toISOString() ?? value.slice(0, 1000)
  }

  const paintsImage = new Set(Object.entries(OPS).flatMap(([name, op]) => (/^paint.*Image/.test(name) ? [op] : [])))
  const readPage = async (page: number): Promise<Page> => {
    const proxy = await pdf.getPage(page)
    const { items } = await proxy.getTextContent()
    const text = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("")
    const isScan = text.trim() === "" && (await proxy.getOperatorList()).fnArray.some((op) => paintsImage.has(op))
    proxy.cleanup()
    return isScan ? { page, text: "", problem: "image-only" } : { page, text: text.trim() }
  }

  const pages: Array<Page> = []
  const parsed = { pageCount: pdf.numPages, metadata, pages }
  let room = maxCharacters
  for (const [first, last] of ranges) {
    for (let page = first; page <= Math.min(last, pdf.numPages); page++) {
      if (pages.length === maxPages) return { ...parsed, next: { page, offset: 0 } }
      const read = await readPage(page).catch((): Page => ({ page, text: "", problem: "damaged" }))
      const text = pages.length === 0 ? read.text.slice(offset) : read.text
      if (text.length > room) {
        // A page is split only if it would not fit in a result of its own, and never inside a surrogate pair.
        if (pages.length > 0) return { ...parsed, next: { page, offset: 0 } }
        const part = text.slice(0, room).replace(/[\uD800-\uDBFF]$/, "")
        return { ...parsed, pages: [{ page, text: part }], next: { page, offset: offset + part.length } }
      }
      pages.push({ ...read, text })
      room -= text.length
    }
  }
  return parsed
}
