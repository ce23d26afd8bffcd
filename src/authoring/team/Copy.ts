/**
 * One skill of a source, copied out of sight and measured for the lock.
 * @module
 */
import { createHash } from "node:crypto"
import * as fs from "node:fs/promises"
import { dirname, isAbsolute, join } from "node:path"
import * as Effect from "effect/Effect"
import { providerLayer } from "../../provider/Provider.js"
import type { Skills } from "../../service/Skills.js"
import { behind } from "../../service/Snapshot.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { maxFilesWithClutter } from "../../skill/files.js"
import type { Limits } from "../../skill/Limits.js"
import { compareText, lookupKey, slug } from "../../skill/names.js"
import { pluginFilesLeftOut } from "../../skill/pluginFiles.js"
import type { SkillDescriptor } from "../../skill/Skill.js"
import { confinedDisk } from "../../sources/filesystem/Disk.js"
import { lockedFileOf } from "../../sources/filesystem/lock/drift.js"
import type { LockedFile, LockedFiles } from "../../sources/filesystem/lock/Lock.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import { folderOf, makeReader } from "../../sources/filesystem/reader.js"
import { isWithin } from "../../system/paths.js"
import type { SkillWriteFailed } from "../../system/skillFolder.js"
import { realPathOf, statOf } from "../disk.js"
import { type PullError, writeDraft } from "../pull/draft.js"
import { type LockRefused, type Project, prepare, refuse, relativeTo } from "./Project.js"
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
  readonly key: string
  readonly name: string
  readonly skillPath?: string | undefined
}

/** The regular files below a folder, as Vercel's tool finds and orders them. Nothing if they are over the limits. */
const filesToHash = async (folder: string, limits: Limits): Promise<Array<string> | undefined> => {
  const [files, pending]: [Array<string>, Array<string>] = [[], [""]]
  let [count, bytes] = [0, 0]
  for (let prefix = pending.pop(); prefix !== undefined; prefix = pending.pop()) {
    for (const entry of await fs.readdir(join(folder, prefix), { withFileTypes: true })) {
      const path = prefix + entry.name
      if (entry.isDirectory() && entry.name !== ".git" && entry.name !== "node_modules") pending.push(`${path}/`)
      if (entry.isFile() && files.push(path)) bytes += statOf(join(folder, path))?.size ?? 0
      if (++count > maxFilesWithClutter(limits) || bytes > 2 * limits.archiveBytes) return undefined
    }
  }
  return files.sort((left, right) => left.localeCompare(right))
}

const withWindowsLineEnds = (bytes: Buffer): Buffer =>
  bytes.includes(0) ? bytes : Buffer.from(bytes.toString("latin1").replace(/\r?\n/g, "\r\n"), "latin1")

/** Vercel's `computedHash` of a folder: each file's path and then its bytes. */
export const computedHashOf = (
  folder: string,
  limits: Limits,
  asCheckedOutOnWindows = false
): Effect.Effect<string | undefined> =>
  Effect.tryPromise(async () => {
    const [hash, paths] = [createHash("sha256"), await filesToHash(folder, limits)]
    for (const path of paths ?? []) {
      const bytes = await fs.readFile(join(folder, path))
      hash.update(path).update(asCheckedOutOnWindows ? withWindowsLineEnds(bytes) : bytes)
    }
    return paths && hash.digest("hex")
  }).pipe(Effect.orElseSucceed(() => undefined))

/** The lock's record of these files of a folder. */
export const measure = (
  folder: string,
  listed: ReadonlyArray<{ readonly path: string; readonly executable?: boolean | undefined }>
): Effect.Effect<LockedFiles, LockRefused> =>
  prepare(folder, async () => {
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
  { key, name, skillPath }: Wanted
): Effect.fn.Return<string | undefined> {
  if (top !== undefined && skillPath !== undefined && statOf(join(top, skillPath))?.isFile())
    return join(top, skillPath)
  const snapshot = yield* catalog.snapshot()
  const skill = behind(snapshot).find(lookupKey(key)) ?? behind(snapshot).find(name)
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

/**
 * A catalog of the one skill in `file`. Which files it has must follow from the commit and the path alone, and not from
 * what else a scan has met, or two machines could copy it differently.
 */
const catalogOfOne = Effect.fnUntraced(function* (
  project: Project,
  { top, commit }: Upstream,
  file: string,
  name: string
) {
  const repository = commit === undefined ? undefined : top
  const disk = repository === undefined ? nodeDisk : confinedDisk(nodeDisk, repository)
  const reader = makeReader(disk, project.limits, { skillAt: () => undefined, repository })
  const { body: _body, ...fields } = yield* reader.get(file)
  const place = { locator: file, path: file, repositoryPath: repository && relativeTo(repository, file) }
  const candidates = [{ ...fields, ...place, name }]
  return yield* serviceOver(
    project,
    providerLayer({ ...reader, name: "source", discover: () => Effect.succeed({ candidates }) })
  )
})

export const asRefusal = (
  failure: PullError | LockRefused,
  ...names: Array<string>
): LockRefused | SkillWriteFailed => {
  if (failure._tag === "LockRefused" || failure._tag === "SkillWriteFailed") return failure
  if (failure._tag === "SkillNotFound") return refuse("name", failure.message, failure.skill)
  return refuse("source", failure._tag === "PullRefused" ? failure.reason : failure.message, ...names)
}

/** Only the source's own catalog knows the plugin that a skill came with. */
const pluginNotes = (catalog: Skills, file: string, name: string): Effect.Effect<Array<Diagnostic>> =>
  Effect.match(catalog.get(name), {
    onSuccess: (skill) => (skill.path === file ? pluginFilesLeftOut(skill) : []),
    onFailure: () => []
  })

/** Copies what `locate` has found into `draft`. */
export const copySkill = Effect.fnUntraced(
  function* (project: Project, upstream: Upstream, wanted: Wanted, found: string, draft: string) {
    const { top } = upstream
    const name = top === undefined ? found : (slug(wanted.name) ?? "skill")
    const catalog = top === undefined ? upstream.catalog : yield* catalogOfOne(project, upstream, found, name)
    const written = yield* writeDraft(catalog, name, draft, { cwd: undefined, limits: project.limits })
    const original = top === undefined ? undefined : folderOf(found)
    const computedHash =
      (original && (yield* computedHashOf(original, project.limits))) ?? (yield* computedHashOf(draft, project.limits))
    const copy: Copy = {
      skill: written.skill,
      draft,
      files: yield* measure(draft, written.files),
      skillPath: top && relativeTo(top, found),
      original,
      computedHash: computedHash ?? "",
      diagnostics: [
        ...written.omissions,
        ...(top === undefined ? [] : yield* pluginNotes(upstream.catalog, found, name))
      ]
    }
    return copy
  },
  Effect.scoped,
  (effect, _project, _upstream, { name }) => Effect.mapError(effect, (failure) => asRefusal(failure, name))
)
