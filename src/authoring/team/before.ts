/**
 * The version of a skill that an update starts from, so that its diff has the source's changes and none of the user's.
 * @module
 */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { inspect } from "../../sources/filesystem/lock/drift.js"
import type { LockEntry, LockedFiles } from "../../sources/filesystem/lock/Lock.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import { statOf } from "../disk.js"
import type { Change } from "./Change.js"
import { type Copy, measure } from "./Copy.js"
import { computedHashOf } from "./computedHash.js"
import { fetchEntries } from "./fetch.js"
import type { Project } from "./Project.js"
import type { Version } from "./review.js"
import { isOwnSource, pathOf } from "./Survey.js"

/** The files that a folder has now, secrets and clutter aside. */
const filesIn = Effect.fnUntraced(function* ({ limits }: Project, folder: string) {
  const { differences } = yield* inspect(nodeDisk, folder, {}, limits)
  const listed = differences.flatMap(({ path }) => {
    const found = statOf(join(folder, path))
    return found?.isFile() && found.size <= limits.resourceBytes
      ? [{ path, executable: (found.mode & 0o111) !== 0 }]
      : []
  })
  return yield* measure(folder, listed)
})

/** The locked version's files. An unverified entry tells only whether its folder is still as it was installed. */
export const lockedFilesOf = Effect.fnUntraced(function* (project: Project, entry: LockEntry | undefined) {
  if (entry === undefined || entry.written.effectSkills) return entry?.written.effectSkills?.files
  const folder = join(project.folder, pathOf(entry))
  const hash = yield* computedHashOf(folder, project.limits)
  return hash !== undefined && hash === entry.written.computedHash ? yield* filesIn(project, folder) : undefined
})

/** A skill's entry and files as they are locked, beside its new copy. */
export interface Succession {
  readonly previous: LockEntry | undefined
  readonly locked: LockedFiles | undefined
  readonly copy: Copy
  readonly isSame: boolean
}

/** The locked version of each skill that has changed: from its folder if that is whole, and else from its commit. */
export const versionsBefore = Effect.fnUntraced(function* (
  project: Project,
  change: Change,
  pending: ReadonlyArray<Succession>
) {
  const versions = new Map<string, Version>()
  const lacking: Array<LockEntry> = []
  for (const { previous, locked, isSame, copy } of pending) {
    if (previous === undefined) continue
    const folder = isSame ? copy.draft : join(project.folder, pathOf(previous))
    const found = locked && !isSame && (yield* inspect(nodeDisk, folder, locked, project.limits)).differences
    const isWhole = !found || found.every(({ kind }) => kind === "added" || kind === "mode")
    if (locked && isWhole) versions.set(previous.name, { folder, files: isSame ? copy.files : locked })
    else lacking.push(previous)
  }
  const [fetched] = yield* fetchEntries(
    project,
    lacking.filter(({ written }) => written.effectSkills?.commit),
    {
      version: "locked",
      acceptsMovedTags: true,
      draftFor: ({ name, out }) => change.draftFor({ name: `${name}~locked`, out })
    }
  ).pipe(Effect.orElseSucceed(() => [[]] as const))
  for (const { entry, copy } of fetched) if (copy) versions.set(entry.name, { folder: copy.draft, files: copy.files })

  const diagnostics: Array<Diagnostic> = []
  for (const entry of lacking.filter(({ name }) => !versions.has(name))) {
    const folder = join(project.folder, pathOf(entry))
    versions.set(entry.name, { folder, files: yield* filesIn(project, folder) })
    if (isOwnSource(project, entry)) continue
    const message = `The locked version of "${entry.name}" cannot be had, so the diff is from what its folder holds.`
    diagnostics.push(warning("lock-diff-inexact", message, { path: folder }))
  }
  return [versions, diagnostics] as const
})
