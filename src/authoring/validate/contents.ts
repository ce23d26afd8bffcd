/**
 * A skill's files as its readers get them, and what they would miss: files that are left out, or stand in for others.
 * @module
 */
import { basename, dirname, join, posix } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { MANIFESTS } from "../../provider/layout/manifests.js"
import { listFiles } from "../../provider/layout/skillFolder.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { describeOmission, type Omission, selectFiles, withTerms } from "../../skill/files.js"
import { type Limits, overLimit } from "../../skill/Limits.js"
import { isSkillFileName } from "../../skill/paths.js"
import type { Resource } from "../../skill/Skill.js"
import { describeStandIn, MAX_STAND_IN_BYTES, standInOf } from "../../skill/standIns.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import type { Reach, Surroundings } from "../../sources/filesystem/reach.js"
import { openFolder } from "../../sources/filesystem/reader.js"
import { lineageOf } from "../../system/paths.js"
import { readBytes, type SkillSource, statOf } from "../disk.js"

export interface Contents {
  readonly files: ReadonlyArray<string>
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** Absent for a skill with no folder. */
  readonly reach?: Reach | undefined
}

export const NO_CONTENTS: Contents = { files: [], diagnostics: [] }

/** Nothing says how a folder will be loaded, so the nearest one above it with a manifest counts as its plugin. */
const pluginAbove = (folder: string): string | undefined =>
  lineageOf(folder).find((above) => MANIFESTS.some((path) => statOf(join(above, path))))

const standInsAmong = (folder: string, files: ReadonlyArray<Resource>, limits: Limits): Array<Diagnostic> =>
  files.flatMap(({ path: inside, size = 0 }) => {
    const path = join(folder, inside)
    const bytes = size > 0 && size <= MAX_STAND_IN_BYTES ? Either.getOrUndefined(readBytes(path, limits)) : undefined
    const found = bytes && standInOf(bytes, (target) => statOf(join(dirname(path), target))?.isFile() === true)
    return found ? [describeStandIn(found, { path })] : []
  })

/** `skillAt` knows the skills that are being checked. Any other inside this one is not listed, and is reported. */
export const contentsOf = Effect.fnUntraced(function* (
  { path: file, text }: SkillSource,
  limits: Limits,
  skillAt: Surroundings["skillAt"]
): Effect.fn.Return<Contents> {
  if (!isSkillFileName(basename(file))) return NO_CONTENTS
  const folder = dirname(file)
  const opened = yield* openFolder(nodeDisk, limits, file, { skillAt, plugin: pluginAbove(folder) }).pipe(
    Effect.flatMap((reach) => Effect.map(listFiles(reach), (listed) => ({ reach, listed }))),
    (listing) => Effect.either(withTerms(listing, { audience: "shared" }))
  )
  if (Either.isLeft(opened)) {
    const { left: failure } = opened
    const tooMany = overLimit("The number of files or folders in the skill", "filesPerSkill", limits.filesPerSkill)
    const cause =
      failure._tag === "LimitExceeded"
        ? error("too-many-files", tooMany, { path: file })
        : error("unreadable", `The skill's files cannot be listed, because ${failure.message}.`, failure)
    return { files: [], diagnostics: [cause] }
  }

  const { reach, listed } = opened.right
  const omitted = new Map<string, Omission>()
  const shared = selectFiles(listed, { audience: "shared", onOmission: (each) => omitted.set(each.path, each) }, [])
  const inner = shared.flatMap(({ path }) => (isSkillFileName(posix.basename(path)) ? [path] : []))
  const own = selectFiles(
    shared,
    {},
    inner.map((path) => `${posix.dirname(path)}/`)
  )
  const nested = `It is inside the skill ${basename(folder)}, so it is not listed. Move it out, or load with nested: true.`
  return {
    reach,
    files: own.map(({ path }) => path),
    diagnostics: [
      // One that its parent points to is meant as a page of the parent.
      ...inner.flatMap((path) =>
        text.includes(path) ? [] : [warning("skill-nested", nested, { path: join(folder, path) })]
      ),
      ...[...omitted.values()].flatMap((each) =>
        each.reason === "clutter" ? [] : [describeOmission(basename(folder), each, { path: file })]
      ),
      ...standInsAmong(folder, own, limits)
    ]
  }
})
