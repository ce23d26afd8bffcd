/**
 * Finding the skill files that a path stands for, including those that do not load.
 * @module
 */
import { basename, join } from "node:path"
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import type { Limits } from "../../skill/Limits.js"
import { ARCHIVE_EXTENSION, isSkillFileName, SKILL_FILE } from "../../skill/paths.js"
import * as FileSystemProvider from "../../sources/filesystem/FileSystemProvider.js"
import { readSource, statOf } from "../disk.js"
import { isMisnamed, survey } from "../survey.js"

export interface Found {
  /** Every file that is meant as a skill, whether or not it loads. */
  readonly files: ReadonlyArray<string>
  /** What was wrong on the way to them. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** What the host decides, and what `validate` finds for itself. */
const LEFT_OUT = new Set(["withheld", "shadowed", "sidecar-unreadable"])

const misnamed = (path: string): Diagnostic =>
  warning("skill-file-misnamed", `No client looks for a skill under this name. Rename it to ${SKILL_FILE}.`, { path })

const findInFolder = Effect.fnUntraced(function* (root: string, limits: Limits): Effect.fn.Return<Found> {
  const providers = [FileSystemProvider.layerNode({ roots: [root], watch: false, limits })]
  const snapshot = yield* SkillService.pipe(
    Effect.flatMap((skills) => skills.snapshot()),
    Effect.provide(SkillService.layer({ providers }))
  )
  const problems = snapshot.diagnostics.filter(({ code }) => !LEFT_OUT.has(code))
  const skipped = problems.filter(({ severity, code }) => severity === "error" && code !== "link-broken")
  const files = new Set(
    [...snapshot.skills, ...snapshot.shadowed, ...skipped].flatMap(({ path }) => (path?.match(/\.md$/i) ? [path] : []))
  )
  const diagnostics = problems.filter(({ path }) => path === undefined || !files.has(path))
  yield* survey(root, limits.foldersPerRoot, (folder) => {
    if (folder.skillFile !== undefined || folder.insideIgnored !== undefined) return false
    for (const path of folder.files.filter(isMisnamed).map((name) => join(folder.path, name))) {
      if (!files.has(path) && readSource(path, limits).fields !== undefined) diagnostics.push(misnamed(path))
    }
    return folder.depth <= limits.depth
  })
  if (files.size === 0) {
    const message = `There is no skill here. Name a ${SKILL_FILE}, its folder, or a folder of such folders.`
    diagnostics.push(error("no-skills", message, { path: root }))
  }
  return { files: [...files], diagnostics }
})

/** The skill files at an absolute path, as the loader finds them. */
export const findSkills = (path: string, limits: Limits): Effect.Effect<Found> =>
  Effect.suspend(() => {
    const stats = statOf(path)
    if (stats?.isDirectory()) return findInFolder(path, limits)
    if (stats === undefined) {
      const missing = error("path-missing", "There is no such file or folder. Check the path.", { path })
      return Effect.succeed({ files: [], diagnostics: [missing] })
    }
    if (ARCHIVE_EXTENSION.test(path)) {
      const packed = error("no-skills", "This looks like a packed skill. Unpack it, and check its folder.", { path })
      return Effect.succeed({ files: [], diagnostics: [packed] })
    }
    const name = basename(path)
    const isNamedWell = isSkillFileName(name) || (/\.md$/i.test(name) && !isMisnamed(name))
    return Effect.succeed({ files: [path], diagnostics: isNamedWell ? [] : [misnamed(path)] })
  })
