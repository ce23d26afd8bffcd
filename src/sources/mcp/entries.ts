import { createHash } from "node:crypto"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { explainProblems } from "../../internal/problems.js"
import { percentDecoded } from "../../internal/text.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import type { YamlMap } from "../../skill/file/repair.js"
import { type Limits, overLimit } from "../../skill/Limits.js"
import { MAX_PATH_LENGTH, normalizeResourcePath, SKILL_FILE } from "../../skill/paths.js"
import type { SkillFields } from "../../skill/Skill.js"
import { fieldsOf } from "./frontmatter.js"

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
export interface Entry {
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

export const digestOf = (content: Uint8Array | string): string =>
  `sha256:${createHash("sha256").update(content).digest("hex")}`

const hrefOf = (uri: string): string => (URL.canParse(uri) ? new URL(uri).href : uri)

export const isSameUri = (left: string, right: string): boolean =>
  left === right || percentDecoded(hrefOf(left)) === percentDecoded(hrefOf(right))

const filesOf = (root: string, listed: ReadonlyArray<ListedFile>): Either.Either<Entry["files"], string> => {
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
  return files.has(SKILL_FILE) ? Either.right(files) : Either.left("Its resources lack its SKILL.md.")
}

const check = (value: unknown, limits: Limits): Either.Either<Entry, string> => {
  const decoded = decodeEntry(value)
  if (Either.isLeft(decoded))
    return Either.left(`${explainProblems(ParseResult.ArrayFormatter.formatErrorSync(decoded.left))}.`)
  const { uri, frontmatter, resources } = decoded.right
  const [, root, skillPath] = /^([a-z][\w+.-]*:\/\/(.+)\/)SKILL\.md$/.exec(hrefOf(uri)) ?? []
  if (root === undefined || skillPath === undefined) return Either.left("Its URI does not end in a folder's /SKILL.md.")
  if (resources === "dynamic") return Either.left("It is dynamic, so its files cannot be verified.")
  if (resources.length > limits.filesPerSkill)
    return Either.left(overLimit("The number of its files", "filesPerSkill", limits.filesPerSkill))
  const json = JSON.stringify(frontmatter)
  if (Buffer.byteLength(json) > limits.frontmatterBytes)
    return Either.left(overLimit("Its frontmatter", "frontmatterBytes", limits.frontmatterBytes))
  const folders = skillPath.split("/").map(percentDecoded)
  const { fields, diagnostics } = fieldsOf(frontmatter, folders.at(-1) ?? "", uri)
  if (fields === undefined) return Either.left(diagnostics.map(({ message }) => message).join(" "))
  const version = digestOf([json, ...resources.map((file) => JSON.stringify(file)).sort()].join())
  return Either.map(filesOf(root, resources), (files) => ({
    uri,
    folders,
    frontmatter,
    fields,
    files,
    diagnostics,
    version
  }))
}

/** An entry, or a sentence on why it cannot be used. */
export const readEntry = (value: unknown, limits: Limits): Either.Either<Entry, string> => {
  try {
    return check(value, limits)
  } catch (cause) {
    if (cause instanceof RangeError) return Either.left("It is nested too deeply.")
    throw cause
  }
}
