import * as Effect from "effect/Effect"
import { count, cut, note } from "./markup.js"
import { WrongCall } from "./result.js"

export interface Page {
  readonly text: string
  /** Such as `2 of 3`. Absent when the text is whole. */
  readonly label: string | undefined
  /** How to get the rest, if there is any. */
  readonly next: ReadonlyArray<string>
}

export const noSuchPage = (wanted: number, total: number): WrongCall =>
  new WrongCall({ message: `There is no page ${wanted}: this has ${count(total, "page")}.` })

/** Pieces that join to the text again. They end at a line end where one is in their second half. */
const paginate = (text: string, size: number): Array<string> => {
  const pages: Array<string> = []
  let start = 0
  while (text.length - start > size) {
    const most = cut(text.slice(start, start + size + 1), size)
    const lineEnd = most.lastIndexOf("\n") + 1
    const page = lineEnd > size / 2 ? most.slice(0, lineEnd) : most
    pages.push(page)
    start += page.length
  }
  return [...pages, text.slice(start)]
}

export const pageOf = (text: string, size: number, wanted = 1): Effect.Effect<Page, WrongCall> => {
  const pages = paginate(text, size)
  const page = pages[wanted - 1]
  if (page === undefined) return noSuchPage(wanted, pages.length)
  const label = pages.length > 1 ? `${wanted} of ${pages.length}` : undefined
  const next =
    wanted < pages.length ? [note(`This is page ${label}. Repeat the call with page: ${wanted + 1} for more.`)] : []
  return Effect.succeed({ text: page, label, next })
}
