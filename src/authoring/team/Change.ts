/**
 * Changing skills' folders and the lock together. All that needs space is written out of sight first, and only renames
 * follow, so a full disk changes nothing and a kill leaves each skill and the lock whole.
 * @module
 */
import * as fs from "node:fs/promises"
import { join, posix } from "node:path"
import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { listFew } from "../../internal/text.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { overLimit } from "../../skill/Limits.js"
import { formatLock, type LockEntry, type LockedFiles, parseLock } from "../../sources/filesystem/lock/Lock.js"
import { temporaryFolder } from "../../system/disk.js"
import { onDisk } from "../../system/skillFolder.js"
import { realPathOf, statOf } from "../disk.js"
import { clearStopped, moveAway, stagingIn, swapIn } from "../pull/destination.js"
import { type LockError, refuse, tryOnDisk } from "./errors.js"
import { type InstallRecord, readRecord, saveAside, writeRecord } from "./InstallRecord.js"
import { outFolder, type Project } from "./Project.js"
import { checkReplaceable, type Place, pathOf, type Survey } from "./Survey.js"
import { scratchBeside } from "./turn.js"

/** One folder's part in a change. */
export interface Step {
  readonly installed: Survey
  /** What takes its place. Without it the folder goes, apart from what is kept. */
  readonly next?: { readonly draft: string; readonly files: LockedFiles } | undefined
  /** The user's files that stay in the folder. */
  readonly keep: ReadonlyArray<string>
  /** Those that leave it, and are saved beside the lock. */
  readonly save: ReadonlyArray<string>
}

/** The edits that leave something to save. */
export const editedPaths = ({ edits }: Survey): Array<string> =>
  edits.flatMap(({ path, kind }) => (kind === "missing" ? [] : [path]))

export interface Plan {
  readonly steps: ReadonlyArray<Step>
  /** The entries that differ from the lock's, by name. `undefined` removes one. */
  readonly entries: ReadonlyMap<string, LockEntry | undefined>
  /** What to record of folders that no step touches, by path. `undefined` forgets one. */
  readonly notes?: ReadonlyMap<string, LockedFiles | undefined> | undefined
}

export interface Change {
  readonly record: InstallRecord
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** A path for a skill's draft. It goes when the command's Scope closes. */
  readonly draftFor: (place: Place) => Effect.Effect<string, LockError>
  /** Tells where the user's files were saved. */
  readonly commit: (plan: Plan) => Effect.Effect<Array<Diagnostic>, LockError>
}

const patched = <A>(
  base: ReadonlyMap<string, A>,
  changes: Iterable<readonly [string, A | undefined]>
): Map<string, A> => {
  const result = new Map(base)
  for (const [key, value] of changes) value === undefined ? result.delete(key) : result.set(key, value)
  return result
}

/** The lock's next version, beside it. Nothing if it would say the same. */
const draftLock = Effect.fnUntraced(function* ({ lock, path, limits }: Project, changes: Plan["entries"]) {
  const text = formatLock(lock, patched(lock.entries, changes).values())
  if (text === formatLock(lock, lock.entries.values())) return undefined
  const bytes = Buffer.from(text)
  if (bytes.length > limits.indexBytes)
    return yield* refuse("disk", overLimit("The lock", "indexBytes", limits.indexBytes))
  yield* Effect.mapError(parseLock(bytes), (reason) => refuse("disk", `The lock would be malformed. ${reason}.`))
  const draft = yield* Effect.acquireRelease(Effect.succeed(scratchBeside(realPathOf(path))), (made) =>
    Effect.ignore(tryOnDisk(made, () => fs.rm(made, { force: true })))
  )
  const mode = statOf(path)?.mode
  yield* tryOnDisk(path, () => fs.writeFile(draft, bytes, { flag: "wx", flush: true, ...(mode && { mode }) }))
  return draft
})

const copyInto = async ({ installed: { folder, own }, keep }: Step, draft: string): Promise<void> => {
  const isOwn = new Set(own)
  // On a disk that ignores letter case, a file of the user's may meet one of the draft's. Clutter may overlap itself.
  for (const path of keep)
    await fs.cp(join(folder, path), join(draft, path), {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
      force: false,
      errorOnExist: isOwn.has(path)
    })
}

/** Begins a change. It first puts back any skill that a killed command had just moved aside. */
export const beginChange = Effect.fnUntraced(function* (
  project: Project
): Effect.fn.Return<Change, LockError, Scope.Scope> {
  const scope = yield* Effect.scope
  const [record, diagnostics] = yield* readRecord(project)
  const outs = new Set([
    ...Array.from(project.lock.entries.values(), ({ out }) => out),
    ...Array.from(record.keys(), posix.dirname)
  ])
  for (const out of project.isReadOnly ? [] : outs) {
    const folder = yield* outFolder(project, out)
    if (statOf(folder) !== undefined) yield* tryOnDisk(folder, () => clearStopped(folder))
  }

  const stagings = new Map<string, string>()
  const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const draftFor: Change["draftFor"] = Effect.fnUntraced(
    function* ({ name, out }) {
      const staging =
        stagings.get(out) ??
        (project.isReadOnly
          ? yield* temporaryFolder((cause) => refuse("disk", `Cannot make a temporary folder: ${cause}.`))
          : yield* stagingIn(yield* outFolder(project, out), name))
      stagings.set(out, staging)
      return join(staging, name)
    },
    (effect) => inTurn(Scope.extend(effect, scope))
  )

  const commit: Change["commit"] = Effect.fnUntraced(function* ({ steps, entries, notes = new Map() }) {
    for (const { installed } of steps) yield* checkReplaceable(installed, record.has(pathOf(installed)))
    const lockDraft = yield* draftLock(project, entries)
    const said: Array<Diagnostic> = []
    const drafts = new Map<Step, string>()
    for (const step of steps) {
      const { installed, next, save } = step
      const draft = next?.draft ?? (yield* draftFor(installed))
      drafts.set(step, draft)
      yield* tryOnDisk(installed.folder, () => copyInto(step, draft))
      if (save.length === 0) continue
      const saved = yield* saveAside(project, installed.folder, save)
      const what = save.includes(".")
        ? "What stood in its place"
        : `Your ${listFew(save.map((path) => JSON.stringify(path)))}`
      said.push(warning("lock-saved", `${what} went to ${saved}.`, { path: installed.folder }))
    }

    const during = steps.flatMap(({ installed, next }) =>
      next ? [[pathOf(installed), [...(record.get(pathOf(installed)) ?? []), next.files]] as const] : []
    )
    const after = patched(record, [
      ...Array.from(notes, ([path, files]) => [path, files && [files]] as const),
      ...steps.map(({ installed, next }) => [pathOf(installed), next && [next.files]] as const)
    ])
    if (steps.length > 0 || lockDraft !== undefined) yield* project.checkUnchanged
    if (during.length > 0) yield* writeRecord(project, patched(record, during))

    const moveAll = Effect.gen(function* () {
      for (const [{ installed, next, keep }, draft] of drafts) {
        const { name, folder, isAbsent } = installed
        const isGoing = next === undefined && keep.length === 0
        yield* onDisk(name, folder, () => (isGoing ? moveAway(draft, folder) : swapIn(draft, folder, !isAbsent)))
      }
      const lock = realPathOf(project.path)
      if (lockDraft !== undefined) yield* onDisk([...entries.keys()].join(", "), lock, () => fs.rename(lockDraft, lock))
      // What it says by now is still true, only less exact.
      if (!isDeepStrictEqual(after, record)) yield* Effect.ignore(writeRecord(project, after))
    })
    yield* Effect.uninterruptible(moveAll)
    return said
  }, Effect.scoped)

  return { record, diagnostics, draftFor, commit }
})
