/**
 * A skill's folder before a command changes it: which of its files came from a source, and which are the user's work.
 * @module
 */
import { join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { type Drift, describeDrift, describeDrifts, inspect } from "../../sources/filesystem/lock/drift.js"
import { isNamedForSkills, type LockEntry, type LockedFiles } from "../../sources/filesystem/lock/Lock.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import { lineageOf } from "../../system/paths.js"
import { entriesOf, realPathOf, statOf } from "../disk.js"
import { type LockRefused, refuse } from "./errors.js"
import { originOf } from "./Origin.js"
import { outFolder, type Project } from "./Project.js"

/** Where a skill is kept. */
export type Place = Pick<LockEntry, "name" | "out">

export const pathOf = ({ out, name }: Place): string => `${out}/${name}`

export interface Survey extends Place {
  readonly folder: string
  readonly isAbsent: boolean
  /** How it differs from the first of the versions. */
  readonly differences: ReadonlyArray<Drift>
  /** Files of the skill that are as no version has them. */
  readonly edits: ReadonlyArray<Drift>
  /** Files that only the user has. */
  readonly own: ReadonlyArray<string>
  /** Secrets and clutter. */
  readonly ignored: ReadonlyArray<string>
}

/** Whether it has the first version's files, and beside them only the user's. */
export const isCurrent = ({ differences, own }: Survey): boolean => differences.length === own.length

/** `versions` are all that a source may have put there. With none, every file is the user's. */
export const survey = Effect.fnUntraced(function* (
  project: Project,
  { name, out }: Place,
  versions: ReadonlyArray<LockedFiles>
): Effect.fn.Return<Survey, LockRefused> {
  const folder = join(yield* outFolder(project, out), name)
  const distinct = versions.length === 0 ? [{}] : Arr.dedupeWith(versions, isDeepStrictEqual)
  const inspections = yield* Effect.forEach(distinct, (files) => inspect(nodeDisk, folder, files, project.limits))
  const { differences = [] } = inspections[0] ?? {}
  const place = { name, out, folder, differences }
  if (differences.some(({ path, kind }) => path === "." && kind === "missing"))
    return { ...place, isAbsent: true, edits: [], own: [], ignored: [] }

  const tables = inspections.map((each) => new Map(each.differences.map((found) => [found.path, found])))
  const [edits, own]: [Array<Drift>, Array<string>] = [[], []]
  for (const path of new Set(tables.flatMap((table) => [...table.keys()]))) {
    // Where one version has a file and another a folder, the first does not look inside.
    const found = tables.flatMap((table) =>
      lineageOf(path)
        .flatMap((each) => table.get(each) ?? [])
        .slice(0, 1)
    )
    if (found.length < tables.length) continue
    const kind = found.find((each) => each.kind !== "added")?.kind
    if (kind === undefined) own.push(path)
    else edits.push({ path, kind })
  }
  return { ...place, isAbsent: false, edits, own, ignored: [...new Set(inspections.flatMap(({ ignored }) => ignored))] }
})

/** Fails for a folder that must not be replaced or removed, whatever is forced. */
export const checkReplaceable = (installed: Survey, isOurs: boolean): Effect.Effect<void, LockRefused> => {
  const { name, out, folder, isAbsent, edits, ignored } = installed
  const stop = (why: string): LockRefused => refuse("disk", `${folder} ${why}`, name)
  if (isAbsent) return Effect.void
  if (ignored.includes(".git")) return stop("is a git repository, which is never replaced. Move it away.")
  const unknown = edits.find(({ path, kind }) => kind === "unreadable" || (kind === "too-large" && path === "."))
  if (unknown !== undefined) return stop(`cannot be compared: ${describeDrift(unknown)}.`)
  const isEmpty = statOf(folder)?.isDirectory() && entriesOf(folder).length === 0
  return isOurs || isEmpty || isNamedForSkills(out) || statOf(join(folder, SKILL_FILE)) !== undefined
    ? Effect.void
    : stop("is in the way, and is no skill. Move it away.")
}

/** Whether an entry locks a team's own skill where it lies. Its folder is then the only copy, and is never removed. */
export const isOwnSource = (project: Project, entry: LockEntry): boolean => {
  const origin = originOf(entry.written, project.folder)
  if (Either.isLeft(origin) || origin.right.kind !== "local") return false
  const folder = realPathOf(join(project.folder, pathOf(entry)))
  const { skillPath } = entry.written
  const places = skillPath === undefined ? [".", entry.name] : [join(skillPath, "..")]
  const { path } = origin.right
  return places.some((inner) => realPathOf(join(path, inner)) === folder)
}

export const ownFilesWarning = ({ name, folder, own }: Survey): Array<Diagnostic> => {
  if (own.length === 0) return []
  const added = describeDrifts(own.map((path) => ({ path, kind: "added" })))
  const message = `Your own files stay, and under the lock they keep "${name}" withheld: ${added}. "effect-skills sync --force" sets them aside.`
  return [warning("lock-files-kept", message, { path: folder })]
}
