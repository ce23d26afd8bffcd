import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import { isStricter } from "../../service/Entry.js"
import type { Lookup, Skills } from "../../service/Skills.js"
import { readSkillFile } from "../../skill/file/parse.js"
import type { Limits } from "../../skill/Limits.js"
import { normalizeResourcePath, SKILL_FILE } from "../../skill/resourcePath.js"
import type { Resource, SkillDefinition } from "../../skill/Skill.js"
import { InvalidSkill, LimitExceeded, type ListResourcesError, type ReadResourceError } from "../../skill/SkillError.js"
import type { ApprovalError } from "../../skill/ToolError.js"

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

/** Reads a whole skill from a service, as its host. */
export const readBundle = Effect.fnUntraced(function* (
  skills: Skills,
  name: string,
  lookup: Pick<Lookup, "cwd">,
  limits: Limits
): Effect.fn.Return<Bundle, BundleError> {
  const invalid = (reason: string): InvalidSkill => new InvalidSkill({ skill: name, reason })
  const over = (what: string, limit: keyof Limits): LimitExceeded =>
    new LimitExceeded({ subject: `${what} of skill "${name}"`, limit, maximum: limits[limit] })

  const skill = yield* skills.get(name, lookup)
  const fields = yield* Effect.try({ try: () => fieldsOf(skill), catch: () => invalid("its metadata is not JSON") })
  const listed = yield* skills.listResources(name, lookup)
  if (listed.length > limits.filesPerSkill) return yield* over("The number of files", "filesPerSkill")

  const files = new Map<string, BundledFile>()
  const wanted: ReadonlyArray<Resource> = [{ path: SKILL_FILE }, ...listed]
  let bytes = fields.length
  for (const { path: spelling, executable = false } of wanted) {
    const path = yield* normalizeResourcePath(spelling)
    if (files.has(path)) return yield* invalid(`it has two files at "${path}"`)
    if (/\p{Cs}/u.test(path) || Buffer.byteLength(path) > MAX_PATH_BYTES)
      return yield* invalid(`the path "${path.slice(0, 80)}" is not well-formed Unicode of at most 2,000 bytes`)
    const content = yield* skills.readResource(name, path, lookup)
    if (path === SKILL_FILE) {
      const file = yield* readSkillFile(content, { path: skill.path ?? path, folder: name, limits })
      // Readers go by the fields, which were read a moment before the file.
      if (isStricter(file, skill)) return yield* invalid(`its ${SKILL_FILE} is more restricted than its source said`)
    } else if (content.length > limits.resourceBytes) return yield* over(`The file "${path}"`, "resourceBytes")
    bytes += content.length
    if (bytes > limits.archiveBytes) return yield* over("The total size", "archiveBytes")
    files.set(path, { path, executable, content, digest: sha256(content) })
  }
  const manifest = Array.from(files.values(), ({ path, digest, executable }) => [path, digest, executable])
  return { name, fields, bytes, files: [...files.values()], digest: sha256(`${fields}\n${JSON.stringify(manifest)}`) }
})
