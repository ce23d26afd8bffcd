/**
 * One value of the frontmatter as its author meant it: text, a flag or a list, however it was typed.
 * @module
 */
import * as Predicate from "effect/Predicate"
import { isListItem, type Line } from "./keys.js"

export const textOf = (value: unknown): string | undefined =>
  typeof value === "string" ? value.trim() || undefined : undefined

/** A word in lower case, without the quotes that a word processor made curly. */
export const wordOf = (value: unknown): string | undefined =>
  textOf(value)
    ?.toLowerCase()
    .replace(/^[“”„‘’](.*)[“”‘’]$/, "$1")

/** YAML's spellings of yes and no, in any letter case. */
export const booleanOf = (value: unknown): boolean | undefined => {
  const word = wordOf(value) ?? ""
  return /^(?:true|yes|on|1)$/.test(word) ? true : /^(?:false|no|off|0)$/.test(word) ? false : undefined
}

const itemsOf = (list: ReadonlyArray<unknown>): Array<string> => list.flatMap((item) => proseOf(item, ", ") ?? [])

/** Text, or a list as text. An item with a colon is a map to YAML, and is put together again. */
export const proseOf = (value: unknown, separator: string): string | undefined => {
  if (typeof value !== "object" || value === null) return textOf(value)
  const parts = Predicate.isRecord(value)
    ? Object.entries(value).map(([key, child]) => `${key}: ${proseOf(child, ", ") ?? ""}`.trim())
    : itemsOf(Object.values(value))
  return textOf(parts.join(separator))
}

const withoutBrackets = (text: string): string => (text[0] === "[" ? text.slice(1).replace(/\]$/, "") : text)

/** Splits at spaces and commas, but not inside parentheses: `Bash(git add:*)` is one tool. */
const splitTools = (text: string): Array<string> => {
  const tools: Array<string> = []
  let start = 0
  let depth = 0
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at)
    if (character === "(") depth++
    else if (character === ")") depth = Math.max(0, depth - 1)
    else if (depth === 0 && (character === "," || character <= " " || character === "\u00a0")) {
      if (at > start) tools.push(text.slice(start, at))
      start = at + 1
    }
  }
  if (start < text.length) tools.push(text.slice(start))
  return tools
}

const withoutQuotes = (item: string): string =>
  item.length > 2 && (item[0] === '"' || item[0] === "'") && item.at(-1) === item[0] ? item.slice(1, -1) : item

const listOf =
  (split: (text: string) => Array<string>) =>
  (value: unknown): Array<string> | undefined => {
    if (Array.isArray(value)) return itemsOf(value)
    const text = textOf(value)
    return text === undefined ? undefined : split(withoutBrackets(text)).map(withoutQuotes)
  }

export const toolsOf = listOf(splitTools)

export const tagsOf = listOf((text) => itemsOf(text.split(text.includes(",") ? "," : /\s+/)))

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
