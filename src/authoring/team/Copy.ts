/**
 * One skill of a source, copied out of sight and measured for the lock.
 * @module
 */

import * as fs from "node:fs/promises"
import { dirname, isAbsolute, join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { providerLayer } from "../../provider/Provider.js"
import { behind } from "../../service/Snapshot.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { compareText, lookupKey, slug, validName } from "../../skill/names.js"
import { pluginFilesLeftOut, pluginRootOf } from "../../skill/pluginFiles.js"
import type { SkillDescriptor } from "../../skill/Skill.js"
import { confinedDisk } from "../../sources/filesystem/Disk.js"
import { lockedFileOf } from "../../sources/filesystem/lock/drift.js"
import type { LockEntry, LockedFile, LockedFiles } from "../../sources/filesystem/lock/Lock.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import { folderOf, makeReader } from "../../sources/filesystem/reader.js"
import { isWithin } from "../../system/paths.js"
import type { SkillWriteFailed } from "../../system/skillFolder.js"
import { realPathOf, statOf } from "../disk.js"
import { type PullError, writeDraft } from "../pull/draft.js"
import { computedHashOf } from "./computedHash.js"
import { type LockError, type LockRefused, refuse, tryOnDisk } from "./errors.js"
import { type Project, relativeTo } from "./Project.js"
import { serviceOver, type Upstream } from "./Upstream.js"

export interface Copy {
  readonly skill: SkillDescriptor
  readonly draft: string
  readonly files: LockedFiles
  readonly skillPath: string | undefined
  /** The skill's folder in its source, if that is on this disk. */
  readonly original: string | undefined
  readonly computedHash: string
  /** What was left out. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** Which skill of a source. */
export interface Wanted {
  readonly entry: LockEntry
  /** The name that a person gave, such as `plugin:name`. The entry's own path then counts for nothing. */
  readonly asked?: string | undefined
}

/** The lock's record of these files of a folder. */
export const measure = (
  folder: string,
  listed: ReadonlyArray<{ readonly path: string; readonly executable?: boolean | undefined }>
): Effect.Effect<LockedFiles, LockRefused> =>
  tryOnDisk(folder, async () => {
    const files: Array<[string, LockedFile]> = []
    for (const { path, executable } of listed.toSorted((left, right) => compareText(left.path, right.path)))
      files.push([path, lockedFileOf(await fs.readFile(join(folder, path)), executable === true)])
    return Object.fromEntries(files)
  })

/**
 * The skill as its source has it: its file, or else its name in the catalog. Its recorded path comes first, so that no
 * namesake takes its place. Nothing if the source has no such skill.
 */
export const locate = Effect.fnUntraced(function* (
  { top, catalog, commit }: Upstream,
  { entry: { key, name, written }, asked }: Wanted
): Effect.fn.Return<string | undefined> {
  const skillPath = asked === undefined ? written.skillPath : undefined
  if (top !== undefined && skillPath !== undefined && statOf(join(top, skillPath))?.isFile())
    return join(top, skillPath)
  const snapshot = yield* catalog.snapshot()
  const skill = behind(snapshot).find(lookupKey(asked ?? key)) ?? behind(snapshot).find(name)
  // A site that is down may yet have it, and reading it will say what is wrong.
  if (top === undefined) return skill?.name ?? (snapshot.complete ? undefined : name)
  if (skill?.path === undefined || !isAbsolute(skill.path)) return undefined
  // A checkout of one folder has no link that leads to it, so the path is recorded as it really is.
  const real = join(
    top,
    relativeTo(realPathOf(top), realPathOf(dirname(skill.path))),
    relativeTo(dirname(skill.path), skill.path)
  )
  return commit !== undefined && isWithin(top, real) && folderOf(real) !== undefined ? real : skill.path
})

export const asRefusal = (
  failure: PullError | LockRefused,
  ...names: Array<string>
): LockRefused | SkillWriteFailed => {
  if (failure._tag === "LockRefused" || failure._tag === "SkillWriteFailed") return failure
  if (failure._tag === "SkillNotFound") return refuse("name", failure.message, failure.skill)
  return refuse("source", failure._tag === "PullRefused" ? failure.reason : failure.message, ...names)
}

/** A skill that `locate` has found, with its name in the catalog that it is copied from. */
interface Found {
  readonly file: string
  readonly name: string
}

/**
 * A catalog of just these skills. Which files one has must follow from the commit and its path alone, and not from what
 * else a scan has met, or two machines could copy it differently.
 */
const catalogOf = Effect.fnUntraced(function* (project: Project, { top, commit }: Upstream, all: ReadonlyArray<Found>) {
  const repository = commit === undefined ? undefined : top
  const disk = repository === undefined ? nodeDisk : confinedDisk(nodeDisk, repository)
  const reader = makeReader(disk, project.limits, { skillAt: () => undefined, repository })
  const candidates = yield* Effect.forEach(all, ({ file, name }) =>
    Effect.mapBoth(reader.get(file), {
      onFailure: (failure) => asRefusal(failure, name),
      onSuccess: ({ body: _body, ...fields }) => {
        const repositoryPath = repository && relativeTo(repository, file)
        return { ...fields, name, locator: file, path: file, repositoryPath }
      }
    })
  )
  const layer = providerLayer({ ...reader, name: "source", discover: () => Effect.succeed({ candidates }) })
  return yield* serviceOver(project, layer)
})

/** Only the source's own catalog knows the plugin that a skill came with. */
const pluginNotes = Effect.fnUntraced(function* ({ catalog }: Upstream, { file, name }: Found) {
  const listed = behind(yield* catalog.snapshot()).find(name)
  if (listed?.path !== file || pluginRootOf(listed) === undefined) return []
  return yield* Effect.match(catalog.get(name), { onSuccess: pluginFilesLeftOut, onFailure: () => [] })
})

const SKILLS_AT_ONCE = 4

/** Where copies go, and whom to tell of each. */
export interface Copying {
  readonly draftFor: (entry: LockEntry) => Effect.Effect<string, LockError>
  readonly onCopied?: Effect.Effect<void> | undefined
}

/** A copy for each entry, in their order, or nothing where the source has no such skill. */
export const copySkills = Effect.fnUntraced(function* (
  project: Project,
  upstream: Upstream,
  wanted: ReadonlyArray<Wanted>,
  { draftFor, onCopied = Effect.void }: Copying
): Effect.fn.Return<Array<Copy | undefined>, LockError, Scope.Scope> {
  const { top } = upstream
  const { limits } = project
  const files = yield* Effect.forEach(wanted, (each) => locate(upstream, each))
  const all = wanted.map(({ entry }, at): Found | undefined => {
    const file = files[at]
    // A folder that Vercel's tool has named may have a dot or an underscore, which no name in a catalog has.
    const name = top === undefined ? file : (validName(entry.name) ?? slug(`${at} ${entry.name}`))
    return file === undefined || name === undefined ? undefined : { file, name }
  })
  const catalog =
    top === undefined
      ? upstream.catalog
      : yield* catalogOf(
          project,
          upstream,
          all.flatMap((found) => found ?? [])
        )

  const copyOf = Effect.fnUntraced(function* (entry: LockEntry, found: Found): Effect.fn.Return<Copy, LockError> {
    const draft = yield* draftFor(entry)
    const written = yield* Effect.mapError(
      writeDraft(catalog, found.name, draft, { cwd: undefined, limits }),
      (failure) => asRefusal(failure, entry.name)
    )
    const original = top === undefined ? undefined : folderOf(found.file)
    const hash = (original && (yield* computedHashOf(original, limits))) ?? (yield* computedHashOf(draft, limits))
    return {
      skill: written.skill,
      draft,
      files: yield* measure(draft, written.files),
      skillPath: top && relativeTo(top, found.file),
      original,
      computedHash: hash ?? "",
      diagnostics: [...written.omissions, ...(yield* pluginNotes(upstream, found))]
    }
  })
  return yield* Effect.forEach(
    wanted,
    ({ entry }, at) => Effect.zipLeft(all[at] ? copyOf(entry, all[at]) : Effect.succeed(undefined), onCopied),
    { concurrency: SKILLS_AT_ONCE }
  )
})
