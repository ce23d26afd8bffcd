/**
 * A skill's draft: its copy in a staging folder, checked to allow no more than the catalog did.
 * @module
 */
import * as fs from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { openExport, whyNotExported } from "../../service/exports.js"
import type { Skills } from "../../service/Skills.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { readSkillFile } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, underSidecar } from "../../skill/file/sidecar.js"
import { textOf } from "../../skill/file/values.js"
import type { Limits } from "../../skill/Limits.js"
import { SKILL_FILE } from "../../skill/paths.js"
import type { Resource, SkillDescriptor } from "../../skill/Skill.js"
import type { ResourceListingNotSupported } from "../../skill/SkillError.js"
import { onDisk, type WriteSkillError, writeSkillFolder } from "../../system/skillFolder.js"

/** `pull` stopped before it changed anything, since the result would mislead or lose something. */
export class PullRefused extends Schema.TaggedError<PullRefused>()("PullRefused", {
  problem: Schema.Literal("incomplete", "partial", "tools", "restricted", "differs", "repository", "clash", "changing"),
  /** The skills that it is about. */
  skills: Schema.Array(Schema.String),
  reason: Schema.String
}) {
  override get message(): string {
    return `Nothing was pulled. ${this.reason}`
  }
}

const restricted = ({ name }: SkillDescriptor, what: string, cure: string): PullRefused =>
  new PullRefused({
    problem: "restricted",
    skills: [name],
    reason: `Skill "${name}" is ${what} by the word of its host or index alone, which a folder would lose. ${cure}`
  })

/** Refuses a skill that no folder can stand for. */
export const checkDescriptor = (skill: SkillDescriptor): Effect.Effect<void, PullRefused> => {
  const { name, tools, load } = skill
  const kept = whyNotExported(skill)
  if (kept !== undefined) return new PullRefused({ problem: "restricted", skills: [name], reason: kept })
  if (load === "BLOCKED") return restricted(skill, "blocked", "Give its loading another level.")
  const reason = `Skill "${name}" has tools, which are code and cannot be written to a folder. Serve it over MCP.`
  return tools.length > 0 ? new PullRefused({ problem: "tools", skills: [name], reason }) : Effect.void
}

/** Refuses a copy whose own files allow more than the catalog did. Gives what its `SKILL.md` says. */
const checkCopy = Effect.fnUntraced(function* (skill: SkillDescriptor, folder: string, limits: Limits) {
  const [own, sidecar] = yield* onDisk(skill.name, folder, () =>
    Promise.all([fs.readFile(join(folder, SKILL_FILE)), fs.readFile(join(folder, SIDECAR_PATH)).catch(() => undefined)])
  )
  const file = yield* readSkillFile(own, { path: `${skill.name}/${SKILL_FILE}`, folder: skill.name, limits })
  const { modelInvocable } = underSidecar(file, sidecar && parseSidecar(sidecar, SIDECAR_PATH, limits))
  const add = (line: string): string => `Put "${line}" in its ${SKILL_FILE}.`
  if (skill.category === "raw" && file.category !== "raw")
    return yield* restricted(skill, "raw", add("metadata: { category: raw }"))
  if (!skill.modelInvocable && modelInvocable !== false)
    return yield* restricted(skill, "closed to models", add("disable-model-invocation: true"))
  if (!skill.userInvocable && file.userInvocable !== false)
    return yield* restricted(skill, "closed to users", add("user-invocable: false"))
  return file
})

/** How `pull` can fail. */
export type PullError = PullRefused | Exclude<WriteSkillError, ResourceListingNotSupported>

/** A skill that has been written out of sight. */
export interface Draft {
  readonly skill: SkillDescriptor
  readonly files: ReadonlyArray<Resource>
  readonly omissions: ReadonlyArray<Diagnostic>
  readonly declaresName: boolean
}

const TRIES = 5

const partial = (name: string, { provider }: ResourceListingNotSupported): PullRefused =>
  new PullRefused({
    problem: "partial",
    skills: [name],
    reason: `Provider "${provider}" cannot list the files of skill "${name}", so the copy would be partial.`
  })

/** Copies a skill into `folder`, and again if the catalog moved meanwhile, since the files might be of two versions. */
export const writeDraft = Effect.fnUntraced(function* (
  skills: Skills,
  name: string,
  folder: string,
  { cwd, limits }: { readonly cwd: string | undefined; readonly limits: Limits }
): Effect.fn.Return<Draft, PullError> {
  const copy = Effect.gen(function* () {
    const {
      skill: { body: _body, ...skill },
      files: source,
      omissions
    } = yield* openExport(skills, name, cwd)
    yield* checkDescriptor(skill)
    const files = yield* writeSkillFolder(source, name, folder, { limits })
    const { frontmatter } = yield* checkCopy(skill, folder, limits)
    return { skill, files, omissions: omissions(), declaresName: textOf(frontmatter?.name) !== undefined }
  }).pipe(Effect.catchTag("ResourceListingNotSupported", (failure) => partial(name, failure)))

  const revision = Effect.map(skills.snapshot({ cwd }), (snapshot) => snapshot.revision)
  for (let tries = 0; tries < TRIES; tries++) {
    const [before, result, after] = yield* Effect.all([revision, Effect.either(copy), revision])
    if (before === after) return yield* result
    yield* onDisk(name, folder, () => fs.rm(folder, { recursive: true, force: true }))
  }
  const reason = `The catalog changed each of the ${TRIES} times that skill "${name}" was copied. Try again.`
  return yield* new PullRefused({ problem: "changing", skills: [name], reason })
})
