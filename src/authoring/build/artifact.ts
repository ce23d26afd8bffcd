import { join, sep } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type ArchiveFile, type ArchiveLimits, quoted } from "../../archive/Archive.js"
import { digestOf } from "../../archive/digest.js"
import { pack } from "../../archive/pack.js"
import { listedPath } from "../../archive/unpack.js"
import type { Lookup, Skills } from "../../service/Skills.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { SKILL_FILE } from "../../skill/resourcePath.js"
import type { SkillCategory, SkillDescriptor } from "../../skill/Skill.js"
import { InvalidSkill, LimitExceeded } from "../../skill/SkillError.js"
import { realPathOf } from "../disk.js"
import { artifactName } from "./siteFolder.js"

/** One skill as the index lists it. The keys after `digest` are this library's, and other clients ignore them. */
export interface IndexEntry {
  readonly name: string
  readonly type: "skill-md" | "archive"
  readonly description: string
  readonly url: string
  readonly digest: string
  readonly category: SkillCategory
  readonly modelInvocable: boolean
  readonly userInvocable: boolean
  readonly whenToUse?: string | undefined
  readonly tags?: ReadonlyArray<string> | undefined
}

interface Packing {
  readonly skills: Skills
  readonly lookup: Lookup
  readonly limits: ArchiveLimits
  /** The real path of the folder that is being built, which may lie inside a skill. */
  readonly siteFolder: string
}

const MAX_DESCRIPTION = 1024

/** `.git`, and `.env` in its usual spellings: `.env.local`, `.envrc`, `prod.env`. */
const PRIVATE = /(?:^|\/)(?:\.git|\.env(?:rc|[._-][^/]*)?)(?=\/|$)|\.env$/i

const isInSite = ({ resourceBase }: SkillDescriptor, siteFolder: string): ((path: string) => boolean) => {
  const folder = resourceBase?.kind === "directory" ? realPathOf(resourceBase.path) : undefined
  return (path) => folder !== undefined && join(folder, path).startsWith(siteFolder + sep)
}

/** Reads a skill whole, and makes its one download. */
export const makeArtifact = Effect.fnUntraced(function* (
  name: string,
  { skills, lookup, limits, siteFolder }: Packing
) {
  const skill = yield* skills.get(name, lookup)
  const at = { path: skill.path }
  const over = (subject: string, limit: keyof ArchiveLimits): LimitExceeded =>
    new LimitExceeded({ subject, limit, maximum: limits[limit] })
  const isOutput = isInSite(skill, siteFolder)
  const listed = (yield* skills.listResources(name, lookup)).filter(({ path }) => !isOutput(path))
  const wanted = listed.filter(({ path }) => !PRIVATE.test(path))
  if (wanted.length > limits.filesPerSkill) return yield* over("The number of its files", "filesPerSkill")

  const leftOut = listed.flatMap(({ path }) => {
    const found = PRIVATE.exec(path)
    return found ? [path.slice(0, found.index + found[0].length)] : []
  })
  const diagnostics: Array<Diagnostic> = Array.from(new Set(leftOut), (path) =>
    warning("file-left-out", `${quoted(path)} may hold secrets, so "${name}" is published without it.`, at)
  )

  const own = yield* skills.readResource(name, SKILL_FILE, lookup)
  const files = new Map<string, ArchiveFile>([[SKILL_FILE, { content: own, executable: false }]])
  let total = own.length
  for (const { path, executable = false } of wanted) {
    if (Either.getOrUndefined(listedPath(path)) !== path || files.has(path))
      return yield* new InvalidSkill({ skill: name, reason: `an archive cannot hold the path ${quoted(path)}` })
    const content = yield* skills.readResource(name, path, lookup)
    total += content.length
    if (total > limits.archiveBytes) return yield* over("The size of its files", "archiveBytes")
    files.set(path, { content, executable })
  }

  const characters = [...skill.description]
  const isLong = characters.length > MAX_DESCRIPTION
  if (isLong) {
    const message = `The index has room for the first 1,024 characters of the description of "${name}". Shorten it.`
    diagnostics.push(warning("description-cut", message, at))
  }
  const type = files.size === 1 ? "skill-md" : "archive"
  const bytes = type === "archive" ? yield* pack(files) : own
  const digest = digestOf(bytes)
  const entry: IndexEntry = {
    name,
    type,
    description: isLong ? `${characters.slice(0, MAX_DESCRIPTION - 1).join("")}…` : skill.description,
    url: artifactName(name, digest, type),
    digest,
    category: skill.category,
    modelInvocable: skill.modelInvocable,
    userInvocable: skill.userInvocable,
    whenToUse: skill.whenToUse,
    tags: skill.tags?.length ? skill.tags : undefined
  }
  return { entry, bytes, diagnostics }
})
