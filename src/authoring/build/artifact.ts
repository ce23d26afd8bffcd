import { join, sep } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type ArchiveFile, type ArchiveLimits, quoted } from "../../archive/Archive.js"
import { pack } from "../../archive/pack.js"
import { listedPath } from "../../archive/unpack.js"
import { openExport, whyNotExported } from "../../service/exports.js"
import type { Skills } from "../../service/Skills.js"
import { warning } from "../../skill/Diagnostic.js"
import type { SkillCategory, SkillDescriptor } from "../../skill/Skill.js"
import { InvalidSkill } from "../../skill/SkillError.js"
import { readWholeSkill } from "../../skill/wholeSkill.js"
import { digestOf } from "../../system/digest.js"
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
  readonly cwd: string | undefined
  readonly limits: ArchiveLimits
  /** The real path of the folder that is being built, which may lie inside a skill. */
  readonly siteFolder: string
}

const MAX_DESCRIPTION = 1024

const isInSite = ({ resourceBase }: SkillDescriptor, siteFolder: string): ((path: string) => boolean) => {
  const folder = resourceBase?.kind === "directory" ? realPathOf(resourceBase.path) : undefined
  return (path) => folder !== undefined && join(folder, path).startsWith(siteFolder + sep)
}

/** Reads a skill whole, and makes its one download. */
export const makeArtifact = Effect.fnUntraced(function* (name: string, { skills, cwd, limits, siteFolder }: Packing) {
  const { skill, files: source, omissions } = yield* openExport(skills, name, cwd)
  const at = { path: skill.path }
  const refusal = whyNotExported(skill)
  if (refusal !== undefined) return yield* new InvalidSkill({ skill: name, reason: refusal })
  const isOutput = isInSite(skill, siteFolder)
  const listed = (yield* source.listResources(name)).filter(({ path }) => !isOutput(path))
  const unfit = listed.find(({ path }) => Either.getOrUndefined(listedPath(path)) !== path)
  if (unfit)
    return yield* new InvalidSkill({ skill: name, reason: `an archive cannot hold the path ${quoted(unfit.path)}` })
  const read = yield* readWholeSkill(
    { ...source, listResources: () => Effect.succeed(listed) },
    name,
    limits,
    Effect.succeed
  )
  const files = new Map<string, ArchiveFile>(read.map(({ path, ...file }) => [path, file]))
  const diagnostics = omissions()

  const characters = [...skill.description]
  const isLong = characters.length > MAX_DESCRIPTION
  if (isLong) {
    const message = `The index has room for the first 1,024 characters of the description of "${name}". Shorten it.`
    diagnostics.push(warning("description-cut", message, at))
  }
  const type = files.size === 1 ? "skill-md" : "archive"
  const bytes = type === "archive" ? yield* pack(files) : read[0].content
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
