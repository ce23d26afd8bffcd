/**
 * Warnings about a skill that loads, but may not do what its author meant: its length, its keys and invisible
 * characters.
 * @module
 */
import * as Predicate from "effect/Predicate"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { isFlag, knownKey } from "../../skill/file/keys.js"
import { nearNames } from "../../skill/names.js"
import type { SkillFields } from "../../skill/Skill.js"
import type { KeyLine, SkillSource } from "../disk.js"

export const MAX_DESCRIPTION = 1024
export const PLACEHOLDER = "Replace this with what the skill does and when to use it."
const MAX_BODY_LINES = 500
const MAX_BODY_TOKENS = 5000

export const figure = (count: number): string => count.toLocaleString("en-US")

/** Four bytes of UTF-8 to a token, which is near enough for any common tokenizer. */
export const estimateTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4)

const countLines = (text: string): number => {
  let lines = 1
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++
  return lines
}

/** The file's line on which the body begins. */
export const bodyLineOf = ({ text, body }: SkillSource): number => countLines(text.trimEnd()) - countLines(body) + 1

export const lengthAdvice = (source: SkillSource, keys: ReadonlyMap<string, KeyLine>): Array<Diagnostic> => {
  const { path, fields, body } = source
  if (fields === undefined) return []
  const found: Array<Diagnostic> = []
  const atDescription = { path, line: keys.get("description")?.line }
  if (fields.description === PLACEHOLDER) {
    const message = "The description is still the placeholder. Say what the skill does and when to use it."
    found.push(warning("description-placeholder", message, atDescription))
  }
  const [lines, tokens] = [countLines(body), estimateTokens(body)]
  const atBody = { path, line: bodyLineOf(source) }
  if (body === "") {
    const message =
      "There is no body, so loading the skill tells a model nothing. Write the instructions below the frontmatter."
    found.push(warning("body-empty", message, { path, line: countLines(source.text.trimEnd()) }))
  } else if (lines > MAX_BODY_LINES || tokens > MAX_BODY_TOKENS) {
    const message = `The body has ${figure(lines)} lines and about ${figure(tokens)} tokens. Move detail into linked files, to stay within ${MAX_BODY_LINES} lines and ${figure(MAX_BODY_TOKENS)} tokens.`
    found.push(warning("body-too-long", message, atBody))
  }
  return found
}

const KNOWN_KEYS = [
  ...["name", "description", "license", "compatibility", "metadata", "allowed-tools", "disallowed-tools"],
  ...["disable-model-invocation", "user-invocable", "argument-hint", "version", "tags"],
  ...["when_to_use", "when_not_to_use"]
]
const ALSO_READ = new Set(["whenToUse", "whenNotToUse"])

const squash = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "")
const knownBySquashed = new Map(KNOWN_KEYS.map((key) => [squash(key), key]))

/** Keys that are a slip away from one that has an effect. Any other key is some vendor's, and is left alone. */
export const keyAdvice = (path: string, keys: ReadonlyMap<string, KeyLine>): Array<Diagnostic> =>
  [...keys].flatMap(([key, { line }]) => {
    if (KNOWN_KEYS.includes(key) || ALSO_READ.has(key)) return []
    const squashed = squash(key)
    const alike = [...knownBySquashed.keys()].filter(({ length }) => Math.abs(length - squashed.length) <= 1)
    const meant = knownBySquashed.get(nearNames(squashed, alike, 1)[0] ?? "")
    // Two edits turn one short word into another: "session" is no slip for "version".
    if (meant === undefined || keys.has(meant) || (meant.length < 8 && meant[0] !== squashed[0])) return []
    return [warning("key-near-miss", `Most clients ignore the key "${key}". Did you mean "${meant}"?`, { path, line })]
  })

// The first branch passes over a flag such as Scotland's, which is spelt in tag characters. Joiners and direction
// marks are part of emoji and of many scripts, so they count only between ASCII letters.
export const INVISIBLE =
  /\u{1F3F4}[\u{E0061}-\u{E007A}]{4,6}\u{E007F}|([^\P{Cc}\n\t]|[\u200B\u202A-\u202E\u2060-\u2064\u2066-\u2069\uFEFF\u{E0000}-\u{E007F}]|(?<=\w)[\u00AD\u200C-\u200F](?=\w))/gu

export const invisibleAdvice = ({ path, text }: SkillSource): Array<Diagnostic> => {
  let first: RegExpExecArray | undefined
  let count = 0
  for (const match of text.matchAll(INVISIBLE)) {
    if (match[1] === undefined) continue
    first ??= match
    count++
  }
  if (first === undefined) return []
  const point = first[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")
  const before = text.slice(0, first.index)
  const where = `U+${point} in column ${before.length - before.lastIndexOf("\n")}`
  const message =
    count === 1
      ? `There is an invisible character, ${where}, which a reader cannot see. Remove it.`
      : `There are ${figure(count)} invisible characters, which a reader cannot see. The first is ${where}. Remove them.`
  return [warning("invisible-characters", message, { path, line: countLines(before) })]
}

/** The findings that have an author rewrite lines of the frontmatter. */
const REWRITES = new Set(["yaml-repaired", "value-misread", "flag-unreadable", "spec-value-invalid"])

/**
 * The loader finds a restriction even inside broken YAML, where quoting a value or dropping a repeated key would lose
 * it. So advice to rewrite a restricted skill's frontmatter says what must survive.
 */
export const keepingRestrictions = (fields: SkillFields | undefined, advice: Diagnostic): Diagnostic => {
  const kept = [
    fields?.modelInvocable === false && '"disable-model-invocation: true" at the margin',
    fields?.userInvocable === false && '"user-invocable: false" at the margin',
    fields?.category === "raw" && '"category: raw" indented under "metadata"'
  ].filter(Predicate.isString)
  return kept.length > 0 && REWRITES.has(advice.code)
    ? { ...advice, message: `${advice.message} To keep the skill restricted, have ${kept.join(" and ")}.` }
    : advice
}

/** A flag under `metadata` looks like a restriction, and is none. */
export const misplacedFlagAdvice = (
  { path, fields }: SkillSource,
  keys: ReadonlyMap<string, KeyLine>
): Array<Diagnostic> =>
  Object.keys(fields?.metadata ?? {})
    .filter((key) => isFlag(knownKey(key)) && !keys.has(key))
    .map((key) =>
      warning("flag-misplaced", `"${key}" has no effect under "metadata". Move it to the margin.`, {
        path,
        line: keys.get("metadata")?.line
      })
    )
