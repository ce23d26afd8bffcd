/**
 * Sightings of skills that lie near the cwd, and in no root: where `init` has just put one, or above a nested repository.
 * Nobody has named or trusted these places, so a skill is matched by its folder, and never opened.
 * @module
 */
import { basename, dirname, isAbsolute, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type { Snapshot } from "../../service/Snapshot.js"
import { repositoryAt } from "../../sources/filesystem/Disk.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import { skillFoldersIn } from "../../sources/filesystem/roots.js"
import { isWithin, lineageOf } from "../../system/paths.js"
import { realPathOf } from "../disk.js"
import { survey } from "../survey.js"
import type { Matcher, Sighting } from "./Sighting.js"

/** Enough for `tides`, `skills/tides` and `skills/sea/tides`. */
const MAX_DEPTH = 3
const MAX_FOLDERS = 2000

const skillFilesBelow = Effect.fnUntraced(function* (top: string, matches: Matcher): Effect.fn.Return<Array<string>> {
  const files: Array<string> = []
  yield* survey(top, MAX_FOLDERS, ({ path, depth, skillFile, insideIgnored }) => {
    if (insideIgnored !== undefined) return false
    if (skillFile !== undefined && matches(basename(path))) files.push(skillFile)
    return depth < MAX_DEPTH && (skillFile === undefined || depth === 0)
  })
  return files
})

/** Why the project roots of `cwd` end where they do. */
const endOfProject = (cwd: string): Effect.Effect<string> =>
  Effect.map(repositoryAt(nodeDisk, cwd), (repository) =>
    repository === undefined
      ? `Outside a git repository, only the roots in ${cwd} itself are searched.`
      : `The search for project roots stops at ${repository}, which is a git repository of its own.`
  )

const hasRootsIn = (folder: string, roots: ReadonlyArray<string>): boolean =>
  skillFoldersIn(folder).every((root) => roots.includes(root))

/** A service does not tell its own cwd, but the first of the default roots are in it. */
const cwdBehind = (roots: ReadonlyArray<string>): string | undefined =>
  roots.map((root) => dirname(dirname(root))).find((folder) => hasRootsIn(folder, roots))

/** The skills of this name near the cwd, apart from those in a root and those that are `known`. */
export const nearbySightings = Effect.fnUntraced(function* (
  { providers }: Snapshot,
  given: string | undefined,
  matches: Matcher,
  known: ReadonlyArray<Sighting>
): Effect.fn.Return<Array<Sighting>> {
  const roots = providers.flatMap(({ searched }) => searched).filter(isAbsolute)
  const cwd = given !== undefined && isAbsolute(given) ? resolve(given) : cwdBehind(roots)
  if (cwd === undefined || roots.length === 0) return []
  const met = new Set(known.flatMap(({ path }) => (path === undefined ? [] : [realPathOf(path)])))
  const sightings: Array<Sighting> = []
  const lookIn = Effect.fnUntraced(function* (top: string, reasonFor: (file: string) => string) {
    for (const path of yield* skillFilesBelow(top, matches)) {
      if (met.has(realPathOf(path)) || roots.some((root) => isWithin(root, path))) continue
      met.add(realPathOf(path))
      sightings.push({ fate: "outside", reason: reasonFor(path), path, diagnostics: [] })
    }
  })

  const hasDefaultRoots = hasRootsIn(cwd, roots)
  const move = hasDefaultRoots ? `Move its folder into ${join(cwd, ".agents", "skills")}, or name` : "Name"
  yield* lookIn(cwd, (file) => `It is in no root that is searched. ${move} ${dirname(file)} with --extra-root.`)
  if (!hasDefaultRoots) return sightings
  const end = yield* endOfProject(cwd)
  for (const above of lineageOf(cwd).slice(1)) {
    for (const root of skillFoldersIn(above).filter((folder) => !roots.includes(folder)))
      yield* lookIn(root, () => `${end} Work from ${above}, or name ${root} with --extra-root.`)
  }
  return sightings
})
