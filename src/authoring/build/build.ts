import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { checkKnownOptions, keysOnly } from "../../internal/options.js"
import { exportsOf } from "../../service/exports.js"
import type { Skills } from "../../service/Skills.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { isAsciiName } from "../../skill/names.js"
import type { SkillDescriptor } from "../../skill/Skill.js"
import { FOLDER_0_2, INDEX_FILE } from "../../sources/http/wellKnown.js"
import { makeArtifact } from "./artifact.js"
import { BuildRefused, type SiteWriteFailed } from "./errors.js"
import { openSiteFolder } from "./siteFolder.js"

/** Where to build, and from which catalog. */
export interface BuildOptions {
  /** The site's root. Only its `.well-known/agent-skills` is written. */
  readonly out: string
  readonly cwd?: string | undefined
  readonly limits?: Partial<Pick<Limits, "archiveBytes" | "filesPerSkill">> | undefined
  /** Called after each skill. */
  readonly onProgress?: ((done: number, total: number) => Effect.Effect<void>) | undefined
}

/** What a build published. */
export interface BuiltSite {
  /** The path of the index. */
  readonly index: string
  /** By name, with the digests that a host can pin. */
  readonly skills: ReadonlyArray<{ readonly name: string; readonly digest: string }>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const SKILLS_AT_ONCE = 4

const unpublishable = ({ name, path }: SkillDescriptor, why: string): Diagnostic =>
  error("skill-unpublishable", `"${name}" cannot be published. ${why}`, { path })

const skippedForTools = ({ name, path }: SkillDescriptor): Diagnostic =>
  warning("tools-left-out", `"${name}" has tools, which a static site cannot run, so it is not published.`, { path })

/** Publishes a catalog as a well-known discovery site: the same bytes for the same skills, and all of them or none. */
export const build: (
  skills: Skills,
  options: BuildOptions
) => Effect.Effect<BuiltSite, BuildRefused | SiteWriteFailed> = Effect.fn("build")(function* (
  skills: Skills,
  options: BuildOptions
) {
  checkKnownOptions("build", options, keysOnly("out", "cwd", "limits", "onProgress"))
  const { out, cwd, limits, onProgress } = options
  const snapshot = yield* skills.snapshot({ cwd })
  const { skills: wanted, withTools, diagnostics, gaps } = exportsOf(snapshot)
  const obstacles = [
    ...gaps,
    ...wanted
      .filter(({ name }) => !isAsciiName(name))
      .map((skill) => unpublishable(skill, "Well-known discovery allows only a-z, 0-9 and hyphens in a name."))
  ]
  if (obstacles.length > 0 || !snapshot.complete) return yield* new BuildRefused({ diagnostics: obstacles })

  const folder = resolve(out, FOLDER_0_2)
  const site = yield* openSiteFolder(folder)
  const packing = { skills, cwd, limits: resolveLimits(limits), siteFolder: site.real }
  let done = 0
  const stageSkill = Effect.fnUntraced(function* (skill: SkillDescriptor) {
    const made = yield* Effect.either(makeArtifact(skill.name, packing))
    if (Either.isRight(made)) yield* site.stage(made.right.entry.url, made.right.bytes)
    if (onProgress) yield* onProgress(++done, wanted.length)
    return Either.mapBoth(made, {
      onLeft: ({ message }) => unpublishable(skill, message),
      onRight: ({ entry, diagnostics }) => ({ entry, diagnostics })
    })
  })
  const outcomes = yield* Effect.forEach(wanted, stageSkill, { concurrency: SKILLS_AT_ONCE })
  const failures = outcomes.filter(Either.isLeft).map(({ left }) => left)
  if (failures.length > 0) return yield* new BuildRefused({ diagnostics: failures })

  const built = outcomes.filter(Either.isRight).map(({ right }) => right)
  yield* site.publish(built.map(({ entry }) => entry))
  return {
    index: join(folder, INDEX_FILE),
    skills: built.map(({ entry: { name, digest } }) => ({ name, digest })),
    diagnostics: [...diagnostics, ...withTools.map(skippedForTools), ...built.flatMap(({ diagnostics }) => diagnostics)]
  }
}, Effect.scoped)
