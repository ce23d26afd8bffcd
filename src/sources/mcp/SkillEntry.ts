/**
 * What the Skills extension tells of one skill: its frontmatter and the digest of each file. A server is not trusted,
 * so an entry is checked, and later compared with the files.
 * @module
 */
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { explainProblems } from "../../internal/problems.js"
import { percentDecoded } from "../../internal/text.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { readFields, spellingsIn } from "../../skill/file/fields.js"
import type { ParsedHead } from "../../skill/file/parse.js"
import type { YamlMap } from "../../skill/file/repair.js"
import { booleanOf } from "../../skill/file/values.js"
import { exceededFileLimit, maxFilesWithClutter } from "../../skill/files.js"
import { type Limits, overLimit } from "../../skill/Limits.js"
import { MAX_PATH_LENGTH, normalizeResourcePath, SKILL_FILE } from "../../skill/paths.js"
import type { SkillFields } from "../../skill/Skill.js"
import { digestOf } from "../../system/digest.js"

/** An entry has its frontmatter as typed JSON, where the file's parser keeps every scalar as text. */
const spelt = (value: unknown): unknown => {
  if (Array.isArray(value)) return value.map(spelt)
  if (Predicate.isRecord(value)) return speltMap(value)
  return value === null ? null : String(value)
}

const speltMap = (map: YamlMap): YamlMap =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, spelt(value)]))

/** Reads an entry's frontmatter by the rules for a file's. */
export const fieldsOf = (frontmatter: YamlMap, folder: string, path: string): ParsedHead => {
  const map = speltMap(frontmatter)
  const diagnostics: Array<Diagnostic> = []
  const yaml = { map, diagnostics: [], absorbed: [], isPlain: true }
  const fields = readFields({ yaml, text: "", at: () => ({ path }), spellings: spellingsIn(map), diagnostics }, folder)
  return { fields, diagnostics }
}

const isDate = (text: string): boolean => /^\d{4}-\d\d-\d\d(?:[T ]\d|$)/.test(text)

/** The extension leaves the typing of scalars open, so any that a YAML parser may give is accepted. */
const agrees = (listed: unknown, written: unknown): boolean => {
  if (listed === written) return true
  if (Array.isArray(listed))
    return Array.isArray(written) && listed.length === written.length && listed.every((x, at) => agrees(x, written[at]))
  if (Predicate.isRecord(listed)) return Predicate.isRecord(written) && differingKey(listed, written) === undefined
  if (typeof written !== "string") return false
  if (typeof listed === "boolean") return booleanOf(written) === listed
  if (typeof listed === "number") return written.trim() !== "" && Number(written) === listed
  if (typeof listed === "string") return isDate(listed) && isDate(written) && Date.parse(listed) === Date.parse(written)
  return listed === null && /^(?:~|null|Null|NULL)$/.test(written)
}

/** The first key on which an entry and its file disagree. */
export const differingKey = (listed: YamlMap, written: YamlMap): string | undefined =>
  Object.keys(written).find((key) => !Object.hasOwn(listed, key)) ??
  Object.keys(listed).find((key) => !Object.hasOwn(written, key) || !agrees(listed[key], written[key]))

const Uri = Schema.String.pipe(Schema.maxLength(MAX_PATH_LENGTH))

const ListedFile = Schema.Struct({
  uri: Uri,
  digest: Schema.String.pipe(Schema.pattern(/^sha256:[\da-f]{64}$/)),
  size: Schema.NonNegativeInt
})
export type ListedFile = typeof ListedFile.Type

const decodeEntry = Schema.decodeUnknownEither(
  Schema.Struct({
    uri: Uri,
    frontmatter: Schema.Record({ key: Schema.String, value: Schema.Unknown }),
    resources: Schema.Union(Schema.Array(ListedFile), Schema.Literal("dynamic"))
  })
)

/** One skill as the server promises it. */
export interface SkillEntry {
  readonly uri: string
  /** The segments of its URI before `SKILL.md`. */
  readonly folders: ReadonlyArray<string>
  readonly frontmatter: YamlMap
  readonly fields: SkillFields
  /** By their paths in the skill, with `SKILL.md`. */
  readonly files: ReadonlyMap<string, ListedFile>
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** Differs whenever the frontmatter or any file does. */
  readonly version: string
}

const hrefOf = (uri: string): string => (URL.canParse(uri) ? new URL(uri).href : uri)

export const isSameUri = (left: string, right: string): boolean =>
  left === right || percentDecoded(hrefOf(left)) === percentDecoded(hrefOf(right))

const tooMany = (maximum: number): Either.Either<never, string> =>
  Either.left(overLimit("The number of its files", "filesPerSkill", maximum))

const filesOf = (
  root: string,
  listed: ReadonlyArray<ListedFile>,
  limits: Limits
): Either.Either<SkillEntry["files"], string> => {
  if (listed.length > maxFilesWithClutter(limits)) return tooMany(maxFilesWithClutter(limits))
  const files = new Map<string, ListedFile>()
  for (const file of listed) {
    const href = hrefOf(file.uri)
    const path = percentDecoded(href.slice(root.length))
    const normal = Either.getOrUndefined(normalizeResourcePath(path))
    // Servers differ on where `..` leads in a URI, so it is refused even where it seems to stay inside.
    const climbs = percentDecoded(file.uri).split("/").includes("..")
    if (climbs || !href.startsWith(root) || normal?.toLowerCase() !== path.toLowerCase())
      return Either.left(`${JSON.stringify(file.uri)} is not a file in its folder.`)
    if (files.has(path)) return Either.left(`${JSON.stringify(file.uri)} is listed twice.`)
    files.set(path, file)
  }
  const exceeded = exceededFileLimit([...files.keys()], limits)
  if (exceeded !== undefined) return tooMany(exceeded)
  return files.has(SKILL_FILE) ? Either.right(files) : Either.left("Its resources lack its SKILL.md.")
}

const check = (value: unknown, limits: Limits): Either.Either<SkillEntry, string> => {
  const decoded = decodeEntry(value)
  if (Either.isLeft(decoded))
    return Either.left(`${explainProblems(ParseResult.ArrayFormatter.formatErrorSync(decoded.left))}.`)
  const { uri, frontmatter, resources } = decoded.right
  const [, root, skillPath] = /^([a-z][\w+.-]*:\/\/(.+)\/)SKILL\.md$/.exec(hrefOf(uri)) ?? []
  if (root === undefined || skillPath === undefined) return Either.left("Its URI does not end in a folder's /SKILL.md.")
  if (resources === "dynamic") return Either.left("It is dynamic, so its files cannot be verified.")
  const files = filesOf(root, resources, limits)
  if (Either.isLeft(files)) return Either.left(files.left)
  const json = JSON.stringify(frontmatter)
  if (Buffer.byteLength(json) > limits.frontmatterBytes)
    return Either.left(overLimit("Its frontmatter", "frontmatterBytes", limits.frontmatterBytes))
  const folders = skillPath.split("/").map(percentDecoded)
  const { fields, diagnostics } = fieldsOf(frontmatter, folders.at(-1) ?? "", uri)
  if (fields === undefined) return Either.left(diagnostics.map(({ message }) => message).join(" "))
  const version = digestOf([json, ...resources.map((file) => JSON.stringify(file)).sort()].join())
  return Either.right({ uri, folders, frontmatter, fields, files: files.right, diagnostics, version })
}

/** An entry, or a sentence on why it cannot be used. */
export const readEntry = (value: unknown, limits: Limits): Either.Either<SkillEntry, string> => {
  try {
    return check(value, limits)
  } catch (cause) {
    if (cause instanceof RangeError) return Either.left("It is nested too deeply.")
    throw cause
  }
}
