/**
 * `build`: a catalog as a static site for well-known discovery, with one download for each skill.
 * @module
 */

import { join, resolve, sep } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { checkKnownOptions, keysOnly } from "../../internal/options.js"
import { exportsOf } from "../../service/exports.js"
import type { Skills } from "../../service/Skills.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { isAsciiName } from "../../skill/names.js"
import { type SkillDescriptor, shownPathOf } from "../../skill/Skill.js"
import { FOLDER_0_2, INDEX_FILE } from "../../sources/http/wellKnown.js"
import { realPathOf } from "../disk.js"
import { makeArtifact } from "./format.js"
import { NO_JEKYLL, openSiteFolder, type SiteWriteFailed, turnOffJekyll } from "./siteFolder.js"

const DiagnosticSchema = Schema.Struct({
  severity: Schema.Literal("error", "warning"),
  code: Schema.String,
  message: Schema.String,
  path: Schema.optionalWith(Schema.String, { exact: true }),
  line: Schema.optionalWith(Schema.Number, { exact: true })
})

const SHOWN = 3

/** Some skill is invalid or out of reach. Nothing was published, since the site would have lost that skill. */
export class BuildRefused extends Schema.TaggedError<BuildRefused>()("BuildRefused", {
  /** Every cause, each naming its skill or file. */
  diagnostics: Schema.Array(DiagnosticSchema)
}) {
  override get message(): string {
    const causes = this.diagnostics.slice(0, SHOWN).map(({ path, message }) => (path ? `${path}: ${message}` : message))
    const more = this.diagnostics.length > SHOWN ? [`There are ${this.diagnostics.length - SHOWN} more.`] : []
    return ["Nothing was built.", ...causes, ...more].join(" ")
  }
}

const isInSite = ({ resourceBase }: SkillDescriptor, siteFolder: string): ((path: string) => boolean) => {
  const folder = resourceBase?.kind === "directory" ? realPathOf(resourceBase.path) : undefined
  const marker = join(siteFolder, "../..", NO_JEKYLL)
  return (path) => {
    // A link may lead there too.
    const real = folder && realPathOf(join(folder, path))
    return real !== undefined && (real.startsWith(siteFolder + sep) || real === marker)
  }
}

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

const unpublishable = (skill: SkillDescriptor, why: string): Diagnostic =>
  error("skill-unpublishable", `"${skill.name}" cannot be published. ${why}`, { path: shownPathOf(skill) })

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
  const outputIn = (skill: SkillDescriptor): ((path: string) => boolean) => isInSite(skill, site.real)
  const packing = { skills, cwd, limits: resolveLimits(limits), outputIn }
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
  yield* turnOffJekyll(resolve(out))
  return {
    index: join(folder, INDEX_FILE),
    skills: built.map(({ entry: { name, digest } }) => ({ name, digest })),
    diagnostics: [...diagnostics, ...withTools.map(skippedForTools), ...built.flatMap(({ diagnostics }) => diagnostics)]
  }
}, Effect.scoped)
