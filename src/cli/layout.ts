/**
 * Tables and paragraphs that fit a terminal, measured in the columns that their characters take.
 * @module
 */
import { oneLine, printable, type Screen } from "./output.js"

const isAscii = (text: string): boolean => /^[ -~]*$/.test(text)

// Unicode's East Asian Wide and Fullwidth blocks, and emoji.
const WIDE =
  /^[\u1100-\u115F\u2E80-\u303E\u3041-\uA4CF\uA960-\uA97F\uAC00-\uD7A3\uF900-\uFAFF\uFE10-\uFE19\uFE30-\uFE6F\uFF01-\uFF60\uFFE0-\uFFE6\u{1B000}-\u{1B2FF}\u{20000}-\u{3FFFD}\p{Emoji_Presentation}]|^\p{Emoji}\uFE0F/u
const NO_WIDTH = /^[\p{Mn}\p{Me}\p{Cf}]+$/u

// Made on first use, since making it costs more than listing a hundred skills.
let segmenter: Intl.Segmenter | undefined

const graphemesOf = (text: string): Intl.Segments => {
  segmenter ??= new Intl.Segmenter()
  return segmenter.segment(text)
}

const cellsOf = (grapheme: string): number => (NO_WIDTH.test(grapheme) ? 0 : WIDE.test(grapheme) ? 2 : 1)

/** The terminal columns that one line of text takes. */
export const displayWidth = (text: string): number => {
  if (isAscii(text)) return text.length
  let width = 0
  for (const { segment } of graphemesOf(text)) width += cellsOf(segment)
  return width
}

/** The text within `columns`, cut between characters and ending in `…` if it is longer. */
export const truncate = (text: string, columns: number): string => {
  if (text.length * 2 <= columns) return text
  if (isAscii(text.slice(0, columns + 1))) return text.length <= columns ? text : `${text.slice(0, columns - 1)}…`
  let width = 0
  let end = 0
  for (const { segment, index } of graphemesOf(text)) {
    width += cellsOf(segment)
    if (width > columns) return `${text.slice(0, end)}…`
    if (width < columns) end = index + segment.length
  }
  return text
}

const GAP = "  "
const MIN_COLUMN = 8
const MIN_LAST_COLUMN = 20

/** Narrows the widest of the leading columns until the last has room. */
const fit = (natural: ReadonlyArray<number>, columns: number): Array<number> => {
  const widths = [...natural]
  const room = (): number => widths.reduce((left, width) => left - width - GAP.length, columns)
  while (room() < MIN_LAST_COLUMN && Math.max(...widths) > MIN_COLUMN) {
    const widest = Math.max(...widths)
    widths[widths.indexOf(widest)] = widest - 1
  }
  return [...widths, Math.max(room(), 1)]
}

/**
 * Aligned lines from any text. Empty columns are left out. A terminal gets a header and lines cut to its width,
 * the last column first; a pipe gets whole rows and nothing else.
 */
export const table = (
  header: ReadonlyArray<string>,
  rows: ReadonlyArray<ReadonlyArray<string>>,
  { columns, paint }: Screen
): Array<string> => {
  const used = [...header.keys()].filter((column) => rows.some((row) => row[column]))
  const hasHeader = Number.isFinite(columns) && rows.length > 0
  const cells = (hasHeader ? [header, ...rows] : rows).map((row) => used.map((column) => oneLine(row[column] ?? "")))
  const natural = used
    .slice(0, -1)
    .map((_, column) => cells.reduce((widest, row) => Math.max(widest, displayWidth(row[column] ?? "")), 0))
  const widths = fit(natural, columns)
  return cells.map((row, index) => {
    const padded = widths.map((width, column) => {
      const cell = truncate(row[column] ?? "", width)
      return column === natural.length ? cell : cell + " ".repeat(width - displayWidth(cell))
    })
    const line = padded.join(GAP).trimEnd()
    return hasHeader && index === 0 ? paint("bold", line) : line
  })
}

/** Any text as an indented paragraph. A word that is longer than a line, such as a path, stays whole. */
export const wrap = (text: string, indent: number, { columns }: Screen): Array<string> => {
  const lines: Array<Array<string>> = []
  let width = 0
  for (const word of oneLine(text).split(" ")) {
    const cells = displayWidth(word)
    if (lines.length === 0 || width + 1 + cells > columns) {
      lines.push([])
      width = indent - 1
    }
    lines.at(-1)?.push(word)
    width += 1 + cells
  }
  // A break may have brought `::` to the front of a line.
  return lines.map((words) => " ".repeat(indent) + printable(words.join(" ")))
}
