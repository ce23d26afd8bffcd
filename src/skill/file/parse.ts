import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { type Diagnostic, error, type Position, warning } from "../Diagnostic.js"
import { type Limits, overLimit } from "../Limits.js"
import type { SkillFields } from "../Skill.js"
import { InvalidSkill, LimitExceeded } from "../SkillError.js"
import { decodeText, toAsciiCompatible } from "./decodeText.js"
import { type Fences, findFences } from "./fences.js"
import { readFields } from "./fields.js"
import { repairYaml } from "./repair.js"
import { fitsExpanded, parseYaml } from "./yaml.js"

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

const notUtf8 = (path: string): Diagnostic =>
  warning("not-utf8", "The file is not UTF-8, and was read as Windows-1252. Save it as UTF-8.", { path })

const parseFrontmatter = (bytes: Uint8Array, fences: Fences, options: ParseOptions): ParsedHead => {
  const { path, limits } = options
  if (fences._tag === "Unclosed") {
    return skipped(
      error("frontmatter-unclosed", 'The frontmatter never ends. Close it with a "---" line.', {
        path,
        line: fences.line
      })
    )
  }
  if (fences._tag !== "Found") {
    return skipped(
      error(
        "frontmatter-missing",
        'There is no frontmatter. Begin with a name and a description between "---" lines.',
        { path, line: 1 }
      )
    )
  }
  if (fences.yamlEnd - fences.yamlStart > limits.frontmatterBytes) return frontmatterTooLarge(options)

  const { text, isUtf8 } = decodeText(bytes.subarray(fences.yamlStart, fences.yamlEnd))
  const diagnostics = isUtf8 ? [] : [notUtf8(path)]
  const at = (line: number): Position => ({ path, line: fences.firstLine + line })
  const parsed = Either.orElse(parseYaml(text), (problem) => {
    const repair = repairYaml(text)
    for (const { key, line } of repair.quoted) {
      diagnostics.push(
        warning(
          "yaml-repaired",
          `The value of "${key}" is not valid YAML, and was read as plain text. Put it in quotes.`,
          at(line)
        )
      )
    }
    return Either.mapLeft(parseYaml(repair.text), () => problem)
  })
  if (Either.isLeft(parsed)) {
    return skipped(
      error("yaml-invalid", `The frontmatter is not valid YAML: ${parsed.left.reason}.`, at(parsed.left.line))
    )
  }
  const frontmatter = parsed.right ?? {}
  if (!Predicate.isRecord(frontmatter)) {
    return skipped(error("yaml-invalid", 'The frontmatter is not a map. Write it as "key: value" lines.', at(0)))
  }
  if (text.includes("*") && !fitsExpanded(frontmatter, limits.frontmatterBytes)) return frontmatterTooLarge(options)

  const positionOf = (key: string): Position => at(text.split("\n").findIndex((line) => line.startsWith(`${key}:`)))
  return { fields: readFields(frontmatter, { folder: options.folder, positionOf, diagnostics }), diagnostics }
}

/** Parses the frontmatter from a file's first bytes. Gives nothing when it needs more of them. */
export const parseSkillHead = (
  head: Uint8Array,
  isWholeFile: boolean,
  options: ParseOptions
): ParsedHead | undefined => {
  const bytes = toAsciiCompatible(head)
  const fences = findFences(bytes, isWholeFile)
  return fences._tag === "NeedsMore" ? undefined : parseFrontmatter(bytes, fences, options)
}

/** Parses a whole `SKILL.md`. Any bytes give fields or an error diagnostic. */
export const parseSkillFile = (file: Uint8Array, options: ParseOptions): ParsedSkillFile => {
  if (file.length > options.limits.skillFileBytes)
    return { ...skipped(fileTooLarge(options.path, options.limits)), body: "" }
  const bytes = toAsciiCompatible(file)
  const fences = findFences(bytes, true)
  const { fields, diagnostics } = parseFrontmatter(bytes, fences, options)
  if (fields === undefined || fences._tag !== "Found") return { fields, diagnostics, body: "" }
  const { text, isUtf8 } = decodeText(bytes.subarray(fences.bodyStart))
  const isNews = !isUtf8 && !diagnostics.some(({ code }) => code === "not-utf8")
  return { fields, diagnostics: isNews ? [...diagnostics, notUtf8(options.path)] : diagnostics, body: text.trim() }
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
