import * as Predicate from "effect/Predicate"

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
