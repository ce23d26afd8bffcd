/**
 * Parsing a `SKILL.md`: finding its frontmatter in the bytes, and giving its fields and body or the reason why there
 * are none.
 * @module
 */
import * as Either from "effect/Either"
import { type Diagnostic, error, type Position, warning } from "../Diagnostic.js"
import { type Limits, overLimit } from "../Limits.js"
import type { SkillFields } from "../Skill.js"
import { InvalidSkill, LimitExceeded } from "../SkillError.js"
import { explainStandIn, standInOf } from "../standIns.js"
import { decodeText, encodingProblem, toAsciiCompatible } from "./decodeText.js"
import { readFields, spellingsIn } from "./fields.js"
import { readYamlMap } from "./repair.js"

const [TAB, LF, CR, SPACE, DASH, DOT, LESS_THAN, NO_BREAK_SPACE] = [9, 10, 13, 32, 45, 46, 60, 0xa0]

interface Found {
  readonly _tag: "Found"
  readonly yamlStart: number
  readonly yamlEnd: number
  readonly bodyStart: number
  readonly firstLine: number
  readonly followsComment?: true
}

/** Byte offsets of the frontmatter and the body, and the file's line number of the first YAML line. */
type Fences =
  | Found
  | { readonly _tag: "Missing" }
  | { readonly _tag: "Unclosed"; readonly line: number }
  | { readonly _tag: "TooLarge" }
  | { readonly _tag: "NeedsMore" }

const skipBlanks = (bytes: Uint8Array, start: number): number => {
  for (let at = start; ; at++) {
    const byte = bytes[at]
    if (byte === 0xc2 && bytes[at + 1] === NO_BREAK_SPACE) at++
    else if (byte !== SPACE && byte !== TAB && byte !== NO_BREAK_SPACE) return at
  }
}

const lineEnd = (bytes: Uint8Array, start: number): number => {
  const { length } = bytes
  for (let at = start; at < length; at++) {
    // In range by the loop's condition. One comparison settles nearly every byte.
    const byte = bytes[at] as number
    if (byte < 14 && (byte === LF || byte === CR)) return at
  }
  return length
}

/** Whether the line is three or more of this character. */
const isRule = (bytes: Uint8Array, start: number, end: number, character: number): boolean => {
  let at = start
  while (bytes[at] === character) at++
  return at - start >= 3 && skipBlanks(bytes, at) === end
}

const looksLikeKey = (line: Uint8Array): boolean => /^["']?[\w.-]+["']? ?:/.test(String.fromCharCode(...line))

/** A byte offset, and the number of its line. */
interface Place {
  readonly start: number
  readonly line: number
}

const TOP: Place = { start: 0, line: 1 }

/**
 * Finds the `---` lines without decoding, so that a listing decodes the frontmatter alone. A `...` line closes too,
 * unless keys or a `---` follow it at once: those are not left to the body.
 */
const fencesFrom = (bytes: Uint8Array, from: Place, isWholeFile: boolean, maxBytes: number): Fences => {
  let yamlStart = -1
  let firstLine = 0
  let indent = 0
  let dots: Found | undefined
  let isAfterDots = false
  for (let { start, line } = from; start < bytes.length; line++) {
    if (yamlStart >= 0 && start - yamlStart > maxBytes) return dots ?? { _tag: "TooLarge" }
    const first = skipBlanks(bytes, start)
    const end = lineEnd(bytes, first)
    if (end === bytes.length && !isWholeFile) {
      if (yamlStart < 0 && first < end - 1 && bytes[first] !== DASH) return { _tag: "Missing" }
      break
    }
    const next = bytes[end] === CR && bytes[end + 1] === LF ? end + 2 : end + 1
    if (first < end) {
      if (yamlStart < 0) {
        if (!isRule(bytes, first, end, DASH)) return { _tag: "Missing" }
        yamlStart = next
        firstLine = line + 1
        indent = first - start
      } else if (first - start <= indent && isRule(bytes, first, end, DASH)) {
        return { _tag: "Found", yamlStart, yamlEnd: start, bodyStart: next, firstLine }
      } else if (dots !== undefined && isAfterDots) {
        if (!looksLikeKey(bytes.subarray(first, Math.min(end, first + 64)))) return dots
        isAfterDots = false
      } else if (first - start <= indent && isRule(bytes, first, end, DOT)) {
        dots = { _tag: "Found", yamlStart, yamlEnd: start, bodyStart: next, firstLine }
        isAfterDots = true
      }
    }
    start = next
  }
  if (!isWholeFile) return { _tag: "NeedsMore" }
  return dots ?? (yamlStart < 0 ? { _tag: "Missing" } : { _tag: "Unclosed", line: firstLine - 1 })
}

/** The HTML comments that a text begins with, as a generator or a licence tool writes them. */
export const LEADING_COMMENTS = /^(?:\s*<!--.*?-->)+/s

/** Below a comment, a `---` may as well be a rule in a page of prose, so a key must follow it. */
const OPENS_FRONTMATTER = /^\s*-{3,}\s+(?:#.*[\r\n]\s*)*["']?[\w.-]+["']? ?:/

/** What follows the comments may not have been read yet. */
const MIN_AFTER_COMMENTS = 1024

/** One character for each byte, so that offsets stay true. */
const singleBytes = (bytes: Uint8Array): string =>
  new TextDecoder().decode(bytes.map((byte) => (byte < 0x80 ? byte : SPACE)))

const fencesBelowComments = (bytes: Uint8Array, isWholeFile: boolean, maxBytes: number): Fences => {
  const text = singleBytes(bytes.subarray(0, maxBytes))
  if (!/^\s*<!--/.test(text)) return { _tag: "Missing" }
  const comments = LEADING_COMMENTS.exec(text)?.[0] ?? ""
  const rest = text.slice(comments.length)
  if (!OPENS_FRONTMATTER.test(rest)) {
    const isCut = !isWholeFile && bytes.length < maxBytes
    return isCut && (/^\s*<!--/.test(rest) || rest.length < MIN_AFTER_COMMENTS)
      ? { _tag: "NeedsMore" }
      : { _tag: "Missing" }
  }
  const from = { start: comments.length, line: comments.split(/\r\n?|\n/).length }
  const fences = fencesFrom(bytes, from, isWholeFile, maxBytes)
  return fences._tag === "Found" ? { ...fences, followsComment: true } : fences
}

const findFences = (bytes: Uint8Array, isWholeFile: boolean, maxBytes: number): Fences => {
  const fences = fencesFrom(bytes, TOP, isWholeFile, maxBytes)
  const mayBeComment = fences._tag === "Missing" && bytes.find((byte) => byte > SPACE) === LESS_THAN
  return mayBeComment ? fencesBelowComments(bytes, isWholeFile, maxBytes) : fences
}

export interface ParseOptions {
  /** The file's path or URL, for diagnostics. */
  readonly path: string
  /** The folder's name, or a flat file's name without `.md`. */
  readonly folder: string
  readonly limits: Limits
}

/** A skill's fields, or the error diagnostic that says why there are none. */
export interface ParsedHead {
  readonly fields: SkillFields | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

export interface ParsedSkillFile extends ParsedHead {
  readonly body: string
}

const skipped = (diagnostic: Diagnostic): ParsedHead => ({ fields: undefined, diagnostics: [diagnostic] })

/** The diagnostic for a file that is refused by its size, unread. */
export const fileTooLarge = (path: string, limits: Limits): Diagnostic =>
  error("file-too-large", overLimit("The file", "skillFileBytes", limits.skillFileBytes), { path })

const frontmatterTooLarge = ({ path, limits }: ParseOptions): ParsedHead =>
  skipped(
    error("frontmatter-too-large", overLimit("The frontmatter", "frontmatterBytes", limits.frontmatterBytes), { path })
  )

export const notUtf8 = (path: string): Diagnostic =>
  warning(
    "not-utf8",
    "The file is not UTF-8, and was read as Windows-1252. If it mixes the two, its UTF-8 is garbled. Save it all as UTF-8.",
    { path }
  )

const commentFirst = (path: string): Diagnostic =>
  warning(
    "comment-first",
    "A comment stands above the frontmatter. Move it below, since other clients skip such a file.",
    { path, line: 1 }
  )

const parseFrontmatter = (bytes: Uint8Array, fences: Fences, options: ParseOptions): ParsedHead => {
  const { path, limits } = options
  if (fences._tag === "TooLarge") return frontmatterTooLarge(options)
  if (fences._tag === "Unclosed") {
    return skipped(
      error("frontmatter-unclosed", 'The frontmatter never ends. Close it with a "---" line.', {
        path,
        line: fences.line
      })
    )
  }
  if (fences._tag !== "Found") {
    const problem = encodingProblem(bytes)
    if (problem !== undefined)
      return skipped(error("encoding-unsupported", `The file cannot be read: ${problem}. Save it as UTF-8.`, { path }))
    const standIn = standInOf(bytes, (target) => /^\S+\.md$/i.test(target))
    const cure = standIn ? explainStandIn(standIn) : 'Begin with a name and a description between "---" lines.'
    return skipped(error("frontmatter-missing", `There is no frontmatter. ${cure}`, { path, line: 1 }))
  }

  const { text, isUtf8 } = decodeText(bytes.subarray(fences.yamlStart, fences.yamlEnd))
  const { firstLine } = fences
  const at = (line: number): Position => ({ path, line: firstLine + line })
  const parsed = readYamlMap(text, limits.frontmatterBytes, at)
  if (Either.isLeft(parsed)) {
    const { reason, line, isTooLarge } = parsed.left
    const message = `The frontmatter is not valid YAML: ${reason}. Mend it, and check that a "---" line closes it.`
    return isTooLarge ? frontmatterTooLarge(options) : skipped(error("yaml-invalid", message, at(line)))
  }
  const yaml = parsed.right
  const diagnostics = isUtf8 ? yaml.diagnostics.slice() : [notUtf8(path), ...yaml.diagnostics]
  if (fences.followsComment) diagnostics.unshift(commentFirst(path))
  const fields = readFields({ yaml, text, at, spellings: spellingsIn(yaml.map), diagnostics }, options.folder)
  return { fields, diagnostics }
}

/** Parses the frontmatter from a file's first bytes. Gives nothing when it needs more of them. */
export const parseSkillHead = (
  head: Uint8Array,
  isWholeFile: boolean,
  options: ParseOptions
): ParsedHead | undefined => {
  const bytes = toAsciiCompatible(head)
  const fences = findFences(bytes, isWholeFile, options.limits.frontmatterBytes)
  return fences._tag === "NeedsMore" ? undefined : parseFrontmatter(bytes, fences, options)
}

/** Parses a whole `SKILL.md`. Any bytes give fields or an error diagnostic. */
export const parseSkillFile = (file: Uint8Array, options: ParseOptions): ParsedSkillFile => {
  if (file.length > options.limits.skillFileBytes)
    return { ...skipped(fileTooLarge(options.path, options.limits)), body: "" }
  const bytes = toAsciiCompatible(file)
  const fences = findFences(bytes, true, options.limits.frontmatterBytes)
  const { fields, diagnostics } = parseFrontmatter(bytes, fences, options)
  if (fields === undefined || fences._tag !== "Found") return { fields, diagnostics, body: "" }
  const { text, isUtf8 } = decodeText(bytes.subarray(fences.bodyStart))
  const isNews = !isUtf8 && !diagnostics.some(({ code }) => code === "not-utf8")
  return { fields, diagnostics: isNews ? [...diagnostics, notUtf8(options.path)] : diagnostics, body: text.trim() }
}

/** For a file whose folder has no name, or one that says nothing about the skill. */
export const withoutMismatch = (diagnostics: ReadonlyArray<Diagnostic>): Array<Diagnostic> =>
  diagnostics.filter(({ code }) => code !== "name-mismatch")

/** The body alone, for a file whose frontmatter a listing has parsed. Nothing if it has no frontmatter by now. */
export const bodyOf = (file: Uint8Array, limits: Limits): string | undefined => {
  const bytes = toAsciiCompatible(file)
  const fences = findFences(bytes, true, limits.frontmatterBytes)
  return fences._tag === "Found" ? decodeText(bytes.subarray(fences.bodyStart)).text.trim() : undefined
}

/** Parses a whole `SKILL.md` as a provider's `get` needs it: the skill, or the tagged error. */
export const readSkillFile = (
  file: Uint8Array,
  options: ParseOptions
): Either.Either<SkillFields & { readonly body: string }, InvalidSkill | LimitExceeded> => {
  const { fields, body, diagnostics } = parseSkillFile(file, options)
  if (fields !== undefined) return Either.right({ ...fields, body })
  const cause = diagnostics.find(({ severity }) => severity === "error")
  const limit =
    cause?.code === "file-too-large"
      ? "skillFileBytes"
      : cause?.code === "frontmatter-too-large"
        ? "frontmatterBytes"
        : undefined
  return Either.left(
    limit === undefined
      ? new InvalidSkill({ reason: cause?.message ?? "It is not a skill.", path: options.path, line: cause?.line })
      : new LimitExceeded({ subject: options.path, limit, maximum: options.limits[limit] })
  )
}
