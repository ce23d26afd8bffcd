import { isListItem, type Line } from "./entries.js"

const CLOSING_QUOTES: Readonly<Record<string, string>> = { '"': '"', "'": "'", "“": "”", "‘": "’", "„": "“" }
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", '"': '"', "\\": "\\" }

export const isBlockHeader = (value: string): boolean => /^[|>][+\-\d]{0,2}(?:\s+#.*)?$/.test(value)

/** Whether the outer quotes belong to the first and last words, as in `"Tea" or "coffee"`. */
const quotesWords = (inner: string, closing: string): boolean => {
  const bare = inner.replace(/\\.|''|(?<=\p{L})['’](?=\p{L})/gu, "_")
  const first = bare.indexOf(closing)
  if (first <= 0 || /[\s([=]/.test(bare.charAt(first - 1))) return false
  const isStraight = closing === '"' || closing === "'"
  return isStraight ? bare.split(closing).length % 2 === 1 : !/[“‘„]/.test(bare.slice(0, first))
}

/** One backslash that is no escape shows that none was meant as one, as in a Windows path or a pattern. */
const withoutEscapes = (inner: string): string => {
  const areEscapes = !/\b[A-Za-z]:\\[^\\]/.test(inner) && !inner.replace(/\\[nt"\\]/g, "").includes("\\")
  return areEscapes
    ? inner.replace(/\\(.)/g, (all, code: string) => ESCAPES[code] ?? all)
    : inner.replaceAll('\\"', '"')
}

const unquoted = (text: string): string => {
  const opening = text.charAt(0)
  const closing = CLOSING_QUOTES[opening]
  if (closing === undefined || text.length < 2) return text
  if (!text.endsWith(closing)) return opening === '"' && !text.includes('"', 1) ? text.slice(1) : text
  const inner = text.slice(1, -1)
  if (quotesWords(inner, closing)) return text
  return opening === '"' ? withoutEscapes(inner) : opening === "'" ? inner.replaceAll("''", "'") : inner
}

/** A value as its author reads it: wrapped lines joined, and without the quotes around the whole. */
export const looseText = (value: string, below: ReadonlyArray<Line>): string => {
  const isBlock = isBlockHeader(value)
  const parts = isBlock ? [] : [value]
  let isAfterBlank = false
  for (const line of below) {
    const isComment = isBlock ? line.indent === 0 && line.text[0] === "#" : /^#(?![^\s#])/.test(line.text)
    if (isComment || (line.indent === 0 && /^(?:#|\.\.\.\s*$)/.test(line.text))) continue
    if (line.text !== "") {
      const keepsBreak = isAfterBlank || isListItem(line) || (isBlock && value[0] === "|")
      parts.push(keepsBreak ? "\n" : " ", line.text.trimEnd())
    }
    isAfterBlank = line.text === ""
  }
  const text = parts.join("").trim()
  return isBlock ? text : unquoted(text)
}
