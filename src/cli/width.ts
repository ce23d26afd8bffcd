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
