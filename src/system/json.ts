/**
 * A JSON file as people save it, or what is wrong with it and on which line. No message quotes the file, which may hold
 * a secret.
 * @module
 */
import * as Either from "effect/Either"
import { decodeText, encodingProblem, toAsciiCompatible } from "../skill/file/decodeText.js"

export interface JsonFile {
  readonly json: unknown
  /** With `\n` for every line end. */
  readonly text: string
  readonly isUtf8: boolean
}

interface JsonProblem {
  /** Sentences, without the last full stop. */
  readonly reason: string
  readonly line?: number | undefined
}

/** The number of the line that holds an offset. */
const lineAt = (text: string, offset: number): number => {
  let line = 1
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++
  return line
}

const parse = (text: string): Either.Either<unknown, string> =>
  Either.try({ try: (): unknown => JSON.parse(text), catch: String })

const complaintAbout = (text: string): string => Either.getOrElse(Either.flip(parse(text)), () => "")

const UNEXPECTED_TOKEN = /^SyntaxError: Unexpected token|is not valid JSON$/

/** V8 gives no position for a stray character, so that is found as the end of the shortest start that has it. */
const offsetOfError = (text: string): number => {
  const complaint = complaintAbout(text)
  if (!UNEXPECTED_TOKEN.test(complaint))
    return Number(/at position (\d+)/.exec(complaint)?.[1] ?? text.trimEnd().length)
  let [sound, broken] = [0, text.length]
  while (broken - sound > 1) {
    const middle = (sound + broken) >>> 1
    if (UNEXPECTED_TOKEN.test(complaintAbout(text.slice(0, middle)))) broken = middle
    else sound = middle
  }
  return sound
}

const explain = (text: string, ifEmpty: string): JsonProblem => {
  if (text.trim() === "") return { reason: `It is empty. ${ifEmpty}` }
  if (/^\s*```/.test(text)) return { reason: "It is wrapped in a Markdown fence. Remove the lines of backticks" }
  const conflict = text.search(/^(?:<{7}|={7}|>{7})/m)
  const line = lineAt(text, conflict >= 0 ? conflict : offsetOfError(text))
  const reason =
    conflict >= 0
      ? `It has the conflict markers of a merge, from line ${line}. Resolve the conflict first`
      : `It is not valid JSON at line ${line}. JSON has no comments or trailing commas, and needs straight double quotes`
  return { reason, line }
}

/** `ifEmpty` tells the author of an empty file what to write. */
export const parseJsonFile = (file: Uint8Array, ifEmpty: string): Either.Either<JsonFile, JsonProblem> => {
  const bytes = toAsciiCompatible(file)
  const problem = encodingProblem(bytes)
  if (problem !== undefined) return Either.left({ reason: `It cannot be read: ${problem}. Save it as UTF-8` })
  const { text, isUtf8 } = decodeText(bytes)
  return Either.mapBoth(parse(text), {
    onLeft: () => explain(text, ifEmpty),
    onRight: (json) => ({ json, text, isUtf8 })
  })
}

/** Where the string that opens at `start` closes. */
const endOfString = (text: string, start: number): number => {
  let at = start + 1
  while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1
  return at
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
      const start = at
      at = endOfString(text, start)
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

const repeatedKeyAt = (text: string): number | undefined => {
  const open: Array<Set<unknown>> = []
  let [start, end] = [0, 0]
  for (let at = 0; at < text.length; at++) {
    if (text[at] === "{") open.push(new Set())
    else if (text[at] === "}") open.pop()
    else if (text[at] === '"') {
      start = at
      at = end = endOfString(text, at)
    } else if (text[at] === ":") {
      const key: unknown = JSON.parse(text.slice(start, end + 1))
      if (open.at(-1)?.has(key)) return start
      open.at(-1)?.add(key)
    }
  }
  return undefined
}

const MAX_DEPTH = 32

/** Infinite for a value that is nested too deeply. */
const countKeys = (value: unknown, depth: number): number => {
  if (typeof value !== "object" || value === null) return 0
  if (depth > MAX_DEPTH) return Number.POSITIVE_INFINITY
  const inner = Object.values(value)
  let count = Array.isArray(value) ? 0 : inner.length
  for (const each of inner) count += countKeys(each, depth + 1)
  return count
}

/** Why writing the parsed value back would fail or lose something, if it would. A merge can leave a key twice. */
export const whyNotRewritable = ({ json, text }: JsonFile): string | undefined => {
  const keys = countKeys(json, 1)
  if (!Number.isFinite(keys)) return `It is nested more than ${MAX_DEPTH} levels deep`
  // Counting is far quicker than reading the text again, and nearly always settles it.
  const repeated = (text.match(/"\s*:/g)?.length ?? 0) === keys ? undefined : repeatedKeyAt(text)
  return repeated === undefined
    ? undefined
    : `The key on line ${lineAt(text, repeated)} stands twice in one object. Keep one of them`
}
