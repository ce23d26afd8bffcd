/**
 * The format of a well-known discovery site: each skill's download, and the index. `build` writes it to a folder, and
 * the MCP server answers with it.
 * @module
 */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type ArchiveFile, type ArchiveLimits, quoted } from "../../archive/Archive.js"
import { pack } from "../../archive/pack.js"
import { listedPath } from "../../archive/unpack.js"
import { openExport, whyNotExported } from "../../service/exports.js"
import type { Skills } from "../../service/Skills.js"
import { warning } from "../../skill/Diagnostic.js"
import { type SkillCategory, type SkillDescriptor, shownPathOf } from "../../skill/Skill.js"
import { InvalidSkill } from "../../skill/SkillError.js"
import { readWholeSkill } from "../../skill/wholeSkill.js"
import { SCHEMA_0_2 } from "../../sources/http/wellKnown.js"
import { digestOf, hexOf } from "../../system/digest.js"
import { MAX_DESCRIPTION } from "../validate/advice.js"

// A download is named after its own digest. So a new one never replaces what the old index lists, and a file whose
// name fits its bytes is known to be a build's without any record of that.
const DIGITS = 16
export const ARTIFACT = /^[a-z\d-]+\.([0-9a-f]{16})\.(?:md|tar\.gz)$/

const artifactName = (name: string, digest: string, type: "skill-md" | "archive"): string =>
  `${name}.${hexOf(digest).slice(0, DIGITS)}.${type === "archive" ? "tar.gz" : "md"}`

export const GENERATOR = "effect-skills"

/** One entry a line, which reads well in a diff. */
export const renderIndex = (entries: ReadonlyArray<object>): string =>
  `{\n  "$schema": "${SCHEMA_0_2}",\n  "generator": "${GENERATOR}",\n  "skills": [${entries
    .map((entry) => `\n    ${JSON.stringify(entry)}`)
    .join(",")}\n  ]\n}\n`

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
  /** Tells which of a skill's files are the site's own, since its folder may lie inside a skill. */
  readonly outputIn?: ((skill: SkillDescriptor) => (path: string) => boolean) | undefined
}

/** Reads a skill whole, and makes its one download. */
export const makeArtifact = Effect.fnUntraced(function* (name: string, { skills, cwd, limits, outputIn }: Packing) {
  const { skill, files: source, omissions } = yield* openExport(skills, name, cwd)
  const at = { path: shownPathOf(skill) }
  const refusal = whyNotExported(skill)
  if (refusal !== undefined) return yield* new InvalidSkill({ skill: name, reason: refusal })
  const isOutput = outputIn?.(skill)
  const listed = (yield* source.listResources(name)).filter(({ path }) => !isOutput?.(path))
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
