import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import { isStricter } from "../../service/Entry.js"
import { openExport, whyNotExported } from "../../service/exports.js"
import type { Lookup, Skills } from "../../service/Skills.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { readSkillFile } from "../../skill/file/parse.js"
import type { Limits } from "../../skill/Limits.js"
import { SKILL_FILE } from "../../skill/paths.js"
import type { SkillDefinition } from "../../skill/Skill.js"
import { InvalidSkill, LimitExceeded, type ListResourcesError, type ReadResourceError } from "../../skill/SkillError.js"
import type { ApprovalError } from "../../skill/ToolError.js"
import { readWholeSkill, type WholeFile } from "../../skill/wholeSkill.js"

export interface BundledFile {
  readonly path: string
  readonly digest: string
  readonly executable: boolean
  readonly content: Uint8Array
}

/** One version of a skill, as it is stored. `digest` covers its fields and all of its files. */
export interface Bundle {
  readonly name: string
  readonly digest: string
  /** JSON, which spells NUL and lone surrogates in a way that PostgreSQL can hold. */
  readonly fields: string
  readonly files: ReadonlyArray<BundledFile>
  readonly bytes: number
  /** On the files that were left out. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

export type BundleError = ListResourcesError | ReadResourceError | ApprovalError

/** A path is part of an index key, which PostgreSQL limits. */
const MAX_PATH_BYTES = 2000

const sha256 = (data: string | Uint8Array): string => createHash("sha256").update(data).digest("hex")

const unlessEmpty = (map: object): object | undefined => (Object.keys(map).length > 0 ? map : undefined)

/** What the skill says of itself, less the defaults. Where it was found, and what its host allowed, stay behind. */
const fieldsOf = (skill: SkillDefinition): string =>
  JSON.stringify({
    name: skill.name,
    description: skill.description,
    whenToUse: skill.whenToUse,
    whenNotToUse: skill.whenNotToUse,
    category: skill.category === "raw" ? "raw" : undefined,
    modelInvocable: skill.modelInvocable ? undefined : false,
    userInvocable: skill.userInvocable ? undefined : false,
    allowedTools: skill.allowedTools,
    argumentHint: skill.argumentHint,
    version: skill.version,
    tags: skill.tags,
    license: skill.license,
    compatibility: skill.compatibility,
    plugin: skill.plugin,
    metadata: unlessEmpty(skill.metadata),
    frontmatter: unlessEmpty(skill.frontmatter)
  })

/** Reads all of a skill that may be published. */
export const readBundle = Effect.fnUntraced(function* (
  skills: Skills,
  name: string,
  lookup: Pick<Lookup, "cwd">,
  limits: Limits
): Effect.fn.Return<Bundle, BundleError> {
  const invalid = (reason: string): InvalidSkill => new InvalidSkill({ skill: name, reason })
  const { skill, files: source, omissions } = yield* openExport(skills, name, lookup.cwd)
  const refusal = whyNotExported(skill)
  if (refusal !== undefined) return yield* invalid(refusal)
  const fields = yield* Effect.try({ try: () => fieldsOf(skill), catch: () => invalid("its metadata is not JSON") })
  const bundleFile = Effect.fnUntraced(function* (file: WholeFile): Effect.fn.Return<BundledFile, BundleError> {
    const { path, content } = file
    if (/\p{Cs}/u.test(path) || Buffer.byteLength(path) > MAX_PATH_BYTES)
      return yield* invalid(`the path "${path.slice(0, 80)}" is not well-formed Unicode of at most 2,000 bytes`)
    if (path === SKILL_FILE) {
      const own = yield* readSkillFile(content, { path: skill.path ?? path, folder: name, limits })
      // Readers go by the fields, which were read a moment before the file.
      if (isStricter(own, skill)) return yield* invalid(`its ${SKILL_FILE} is more restricted than its source said`)
    } else if (content.length > limits.resourceBytes)
      return yield* new LimitExceeded({
        subject: `The file "${path}" of skill "${name}"`,
        limit: "resourceBytes",
        maximum: limits.resourceBytes
      })
    return { ...file, digest: sha256(content) }
  })
  const files = yield* readWholeSkill(source, name, limits, bundleFile)
  const bytes = files.reduce((sum, { content }) => sum + content.length, fields.length)
  const manifest = files.map(({ path, digest, executable }) => [path, digest, executable])
  return {
    name,
    fields,
    bytes,
    files,
    diagnostics: omissions(),
    digest: sha256(`${fields}\n${JSON.stringify(manifest)}`)
  }
})
