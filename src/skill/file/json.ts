/**
 * A JSON file that a person wrote: its value, or what is wrong with it and on which line. No message quotes the file,
 * which may hold a secret.
 * @module
 */
import * as Either from "effect/Either"
import { decodeText, encodingProblem, toAsciiCompatible } from "./decodeText.js"

interface JsonFile {
  readonly value: unknown
  readonly text: string
  readonly isUtf8: boolean
}

interface JsonProblem {
  /** Sentences, without the last full stop. */
  readonly reason: string
  readonly line?: number | undefined
}

/** How much V8 quotes on each side of a token that it did not expect. */
const QUOTED = 10

/** V8 gives either a position, or the text around it. */
const offsetOf = (complaint: string, text: string): number | undefined => {
  const [, before, around, after] = /, (\.\.\.)?"(.*)"(\.\.\.)? is not valid JSON$/s.exec(complaint) ?? []
  if (around !== undefined) {
    if (before) return text.includes(around) ? text.indexOf(around) + QUOTED : undefined
    return after ? Math.max(0, around.length - QUOTED) : undefined
  }
  const position = /at position (\d+)/.exec(complaint)?.[1]
  return position === undefined ? undefined : Number(position)
}

const explain = (cause: unknown, text: string, ifEmpty: string): JsonProblem => {
  if (text.trim() === "") return { reason: `It is empty. ${ifEmpty}` }
  if (text.trimStart().startsWith("```"))
    return { reason: "It is wrapped in a Markdown fence. Remove the lines of backticks" }
  const offset = offsetOf(String(cause), text)
  const line = offset === undefined ? undefined : text.slice(0, offset).split("\n").length
  const where = line === undefined ? "" : ` at line ${line}`
  return {
    reason: `It is not valid JSON${where}. JSON has no comments or trailing commas, and needs straight double quotes`,
    line
  }
}

/** `ifEmpty` tells the author of an empty file what to write. */
export const parseJsonFile = (file: Uint8Array, ifEmpty: string): Either.Either<JsonFile, JsonProblem> => {
  const bytes = toAsciiCompatible(file)
  const problem = encodingProblem(bytes)
  if (problem !== undefined) return Either.left({ reason: `It cannot be read: ${problem}. Save it as UTF-8` })
  const { text, isUtf8 } = decodeText(bytes)
  return Either.try({
    try: (): JsonFile => ({ value: JSON.parse(text), text, isUtf8 }),
    catch: (cause) => explain(cause, text, ifEmpty)
  })
}

/** In valid JSON, the line on which each item of a list begins. The list is the whole text, or its top-level `key`. */
export const itemLines = (text: string, key?: string): Array<number> => {
  const listDepth = key === undefined ? 1 : 2
  let lines: Array<number> = []
  let [line, depth, isInList, awaitsItem, lastText] = [1, 0, false, false, ""]
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at)
    if (character === "\n") line++
    if (character <= " ") continue
    if (awaitsItem && character !== "]") lines.push(line)
    awaitsItem = false
    if (character === '"') {
      const start = at++
      while (text[at] !== '"' && at < text.length) at += text[at] === "\\" ? 2 : 1
      if (depth < listDepth) lastText = JSON.parse(text.slice(start, at + 1))
    } else if (character === "[" || character === "{") {
      if (++depth !== listDepth) continue
      isInList = awaitsItem = character === "[" && (key === undefined || lastText === key)
      // Of a repeated key, the last counts.
      if (isInList) lines = []
    } else if (character === "]" || character === "}") depth--
    else if (character === ",") awaitsItem = isInList && depth === listDepth
  }
  return lines
}
