/**
 * A long text in parts that a model can ask for: pages by size, and sections by heading.
 * @module
 */
import * as Effect from "effect/Effect"
import { counted, cut } from "../internal/text.js"
import { lookupKey } from "../skill/names.js"
import { WrongCall } from "./AgentTool.js"
import { note } from "./markup.js"

export interface Page {
  readonly text: string
  /** Such as `2 of 3`. Absent when the text is whole. */
  readonly label: string | undefined
  /** How to get the rest, if there is any. */
  readonly next: ReadonlyArray<string>
}

/** A whole result, by default. Gemini CLI cuts one at 40,000 characters, and a client may add a little of its own. */
export const MAX_RESULT = 39_500
// These are fixed, so that a page begins in the same place whatever stands around it in each result.
/** The default page of a skill, which leaves room for its header, outline, files and tools. */
export const SKILL_PAGE_SIZE = 30_000
/** The default page of a file or folder, which leaves room for its header. */
export const FILE_PAGE_SIZE = 36_000

/** Rows in a wrapper, which can be written with fewer of them. */
export interface List {
  readonly rows: ReadonlyArray<string>
  /** `omitted` counts the rows that were cut from the end. */
  readonly write: (rows: ReadonlyArray<string>, omitted: number) => string
}

export const inFull = ({ rows, write }: List): string => write(rows, 0)

const cutTo = (list: List, room: number): string => {
  const { rows, write } = list
  const full = inFull(list)
  if (full.length <= room || rows.length === 0) return full
  let left = room - write([], rows.length).length
  const kept = rows.findIndex((row) => {
    left -= row.length + 2
    return left < 0
  })
  return kept < 0 ? full : write(rows.slice(0, kept), rows.length - kept)
}

/** Writes the lists, a line each, in `room` characters. Each has an equal share, and what the shorter ones leave. */
export const fitLists = (lists: ReadonlyArray<List>, room: number): Array<string> => {
  const written = lists.map(inFull)
  const shortestFirst = lists
    .map((list, index) => ({ list, index, length: written[index]?.length ?? 0 }))
    .sort((one, other) => one.length - other.length)
  let left = room - lists.length
  for (const [done, { list, index }] of shortestFirst.entries()) {
    const text = cutTo(list, left / (lists.length - done))
    written[index] = text
    left -= text.length
  }
  return written
}

export const noSuchPage = (wanted: number, total: number): WrongCall =>
  new WrongCall({ message: `There is no page ${wanted}: this has ${counted(total, "page")}.` })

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

/** A heading and what stands under it, subsections included. Offsets are into the body. */
export interface Section {
  readonly title: string
  readonly level: number
  readonly start: number
  readonly end: number
}

const FENCE = /^[ \t]*(`{3,}|~{3,})(.*)$/s
const HEADING = /^ {0,3}(#{1,6})[ \t](.*)$/s
const UNDERLINE = /^ {0,3}(?:=+|-+)$/
const STARTS_A_BLOCK = /^(?: {4}|\t| {0,3}(?:[>|<]|[-*+] |\d+[.)] ))/

const withoutClosingHashes = (title: string): string => {
  let end = title.length
  while (title[end - 1] === "#") end--
  return (end === 0 || /\s/.test(title.charAt(end - 1)) ? title.slice(0, end) : title).trim()
}

/** The headings of a Markdown text, in order. A `#` in fenced code is a comment, and not one of them. */
export const sectionsOf = (body: string): ReadonlyArray<Section> => {
  const sections: Array<{ title: string; level: number; start: number; end: number }> = []
  const open: typeof sections = []
  const begin = (title: string, level: number, start: number): void => {
    if (title === "") return
    for (let last = open.at(-1); last && last.level >= level; last = open.at(-1)) {
      last.end = start
      open.pop()
    }
    const section = { title, level, start, end: body.length }
    sections.push(section)
    open.push(section)
  }
  let fence: string | undefined
  let paragraph: { readonly line: string; readonly start: number } | "other" | undefined
  let start = 0
  for (const raw of body.split("\n")) {
    const line = raw.trimEnd()
    const [, marks, info = ""] = FENCE.exec(line) ?? []
    const [, hashes, title = ""] = HEADING.exec(line) ?? []
    const above = paragraph
    paragraph = undefined
    if (fence !== undefined) fence = marks?.startsWith(fence) && info === "" ? undefined : fence
    else if (marks !== undefined && !(marks.startsWith("`") && info.includes("`"))) fence = marks
    else if (hashes !== undefined) begin(withoutClosingHashes(title), hashes.length, start)
    else if (UNDERLINE.test(line)) {
      if (typeof above === "object") begin(above.line.trim(), line.endsWith("=") ? 1 : 2, above.start)
    } else if (line !== "") paragraph = above === undefined && !STARTS_A_BLOCK.test(line) ? { line, start } : "other"
    start += raw.length + 1
  }
  return sections
}

const words = (text: string): string =>
  lookupKey(text)
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()

/** By its number in the outline, by its title, or by the only title that holds these words. */
export const findSection = (sections: ReadonlyArray<Section>, wanted: string): Section | undefined => {
  const numbered = /^\d+$/.test(wanted.trim()) ? sections[Number(wanted) - 1] : undefined
  const exact = numbered ?? sections.find(({ title }) => title === wanted.trim())
  const key = words(wanted)
  if (exact !== undefined || key === "") return exact
  const alike = sections.filter(({ title }) => words(title).includes(key))
  return alike.find(({ title }) => words(title) === key) ?? (alike.length === 1 ? alike[0] : undefined)
}
