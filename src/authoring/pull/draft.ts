import * as fs from "node:fs/promises"
import * as Effect from "effect/Effect"
import { openExport } from "../../service/exports.js"
import type { Skills } from "../../service/Skills.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import type { Limits } from "../../skill/Limits.js"
import type { Resource, SkillDescriptor } from "../../skill/Skill.js"
import type { ResourceListingNotSupported } from "../../skill/SkillError.js"
import { onDisk, type WriteSkillError, writeSkillFolder } from "../../system/skillFolder.js"
import { PullRefused } from "./errors.js"
import { checkCopy, checkDescriptor } from "./fitness.js"

/** How `pull` can fail. */
export type PullError = PullRefused | Exclude<WriteSkillError, ResourceListingNotSupported>

/** A skill that has been written out of sight. */
export interface Draft {
  readonly skill: SkillDescriptor
  readonly files: ReadonlyArray<Resource>
  readonly omissions: ReadonlyArray<Diagnostic>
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
    yield* checkCopy(skill, folder, limits)
    return { skill, files, omissions: omissions() }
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
