/**
 * `sync`: the skills folders made what the lock records, or with `check` only compared with it.
 * @module
 */
import * as fs from "node:fs/promises"
import { join, posix } from "node:path"
import * as Effect from "effect/Effect"
import { checkOptions, flag } from "../../internal/options.js"
import { type Diagnostic, error, hasNoError, warning } from "../../skill/Diagnostic.js"
import { isSecret } from "../../skill/files.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { describeDrift, describeDrifts } from "../../sources/filesystem/lock/drift.js"
import { DEFAULT_OUT, type LockEntry, type LockedFiles } from "../../sources/filesystem/lock/Lock.js"
import { NOT_IN_LOCK, UNVERIFIED } from "../../sources/filesystem/lock/LockedSkill.js"
import { entriesOf, statOf } from "../disk.js"
import { beginChange, type Change, editedPaths, type Step } from "./Change.js"
import type { Copy } from "./Copy.js"
import { computedHashOf } from "./computedHash.js"
import { type LockError, type LockRefused, refuse, tryOnDisk } from "./errors.js"
import { type Fetched, fetchEntries } from "./fetch.js"
import { mismatches, pinned } from "./install.js"
import { identityOf } from "./Origin.js"
import { type LockOptions, lockRules, makeProgress, openProject, type Project } from "./Project.js"
import { removalOf } from "./remove.js"
import { isCurrent, isOwnSource, ownFilesWarning, type Place, pathOf, type Survey, survey } from "./Survey.js"

/** How to sync. */
export interface SyncOptions extends LockOptions {
  /** Only compares. It writes nothing and needs no network, and each difference is an error among the diagnostics. */
  readonly check?: boolean | undefined
  /** Also takes the user's own files out of the lock's skills, and saves them beside the lock. */
  readonly force?: boolean | undefined
}

/** What `sync` did or found. */
export interface Synced {
  /** False if `check` has found a difference, or a skill's source is unknown. */
  readonly passed: boolean
  readonly lock: string
  readonly skills: ReadonlyArray<{
    readonly name: string
    readonly folder: string
    /**
     * `updated` was an earlier version, and `restored` had been changed here. `differs` is a skill that `check`, or a
     * file of the user's, has left other than the lock has it.
     */
    readonly outcome: "written" | "updated" | "restored" | "removed" | "unchanged" | "differs"
  }>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

type Outcome = Synced["skills"][number]["outcome"]

/** The folders that were written here, and that the lock no longer has. */
const droppedBy = ({ lock }: Project, { record }: Change): Array<readonly [Place, ReadonlyArray<LockedFiles>]> => {
  const kept = new Set(Array.from(lock.entries.values(), pathOf))
  return [...record]
    .filter(([path]) => !kept.has(path))
    .map(([path, versions]) => [{ out: posix.dirname(path), name: posix.basename(path) }, versions])
}

/** The skills that lie in a locked folder and were never the lock's. They are the user's, and stay. */
const unlistedIn = ({ lock, folder }: Project, { record }: Change): Array<Diagnostic> => {
  const outs = new Set(lock.entries.size === 0 ? [DEFAULT_OUT] : Array.from(lock.entries.values(), ({ out }) => out))
  return [...outs].flatMap((out) =>
    entriesOf(join(folder, out)).flatMap(({ name }) => {
      const path = join(folder, out, name, SKILL_FILE)
      const isKnown = lock.entries.get(name)?.out === out || record.has(pathOf({ out, name }))
      return isKnown || !statOf(path)
        ? []
        : [warning("lock-unlisted", `Under the lock it is withheld. ${NOT_IN_LOCK}`, { path })]
    })
  )
}

const check = Effect.fnUntraced(function* (
  project: Project,
  change: Change
): Effect.fn.Return<Omit<Synced, "passed">, LockError> {
  const progress = makeProgress(project, project.lock.entries.size)
  const skills: Array<Synced["skills"][number]> = []
  const found: Array<ReadonlyArray<Diagnostic>> = []
  for (const entry of project.lock.entries.values()) {
    const { name, written } = entry
    const { folder, differences } = yield* survey(
      project,
      entry,
      written.effectSkills ? [written.effectSkills.files] : []
    )
    const errors = written.effectSkills
      ? differences.map((each) =>
          error("lock-drift", `"${name}" differs from the lock: ${describeDrift(each)}.`, {
            path: join(folder, each.path)
          })
        )
      : [error("lock-unverified", `"${name}" cannot be checked. ${UNVERIFIED}`, { path: folder })]
    skills.push({ name, folder, outcome: errors.length > 0 ? "differs" : "unchanged" })
    found.push(errors)
    yield* progress
  }
  for (const [place, versions] of droppedBy(project, change)) {
    const { name, folder, isAbsent } = yield* survey(project, place, versions)
    if (isAbsent) continue
    skills.push({ name, folder, outcome: "differs" })
    found.push([error("lock-drift", `"${name}" is still here, and the lock has dropped it.`, { path: folder })])
  }
  return { lock: project.path, skills, diagnostics: [...found, change.diagnostics, unlistedIn(project, change)].flat() }
})

/** Vercel's tool hashes the source's folder or its own copy, as its machine has checked that out. */
const hasHash = (project: Project, { draft, original, computedHash }: Copy, wanted: string): Effect.Effect<boolean> =>
  Effect.exists(
    [
      Effect.succeed(computedHash),
      computedHashOf(draft, project.limits),
      computedHashOf(original ?? draft, project.limits, true)
    ],
    (hash) => Effect.map(hash, (found) => found === wanted)
  )

/** The copy, if it is what the entry records. */
const verified = Effect.fnUntraced(function* (
  project: Project,
  { entry: { name, written }, upstream, copy }: Fetched
): Effect.fn.Return<Copy, LockRefused> {
  const at = identityOf(upstream.origin) + (upstream.commit ? ` at ${upstream.commit.slice(0, 12)}` : "")
  const fail = (what: string): LockRefused =>
    refuse(
      "mismatch",
      `Skill "${name}" of ${at} is not what the lock records: ${what}. To review it as it is now, run "effect-skills update ${name} --dry-run".`,
      name
    )
  if (copy === undefined) return yield* fail("it is not there")
  const { effectSkills, computedHash } = written
  if (effectSkills === undefined)
    return !computedHash || (yield* hasHash(project, copy, computedHash))
      ? copy
      : yield* fail('its "computedHash" differs')
  const differences = mismatches(effectSkills.files, copy, upstream.commit !== undefined)
  return differences.length === 0 ? copy : yield* fail(describeDrifts(differences))
})

/** A skill that has every locked file needs no source. */
const copyOfWhole = Effect.fnUntraced(function* (change: Change, installed: Survey, files: LockedFiles) {
  const draft = yield* change.draftFor(installed)
  yield* tryOnDisk(installed.folder, async () => {
    for (const path of Object.keys(files)) await fs.cp(join(installed.folder, path), join(draft, path))
  })
  return { draft, files }
})

/** What becomes of a folder that the lock has dropped. An edited skill stays whole. */
const stepForDropped = (installed: Survey, force: boolean): Step | undefined => {
  if (force) return removalOf(installed)
  if (editedPaths(installed).length > 0) return undefined
  return { installed, keep: [...installed.own, ...installed.ignored.filter(isSecret)], save: [] }
}

const restore = Effect.fnUntraced(function* (project: Project, change: Change, force: boolean) {
  const all = [...project.lock.entries.values()]
  const look = (entry: LockEntry, files: LockedFiles): Effect.Effect<Survey, LockRefused> =>
    survey(project, entry, [files, ...(change.record.get(pathOf(entry)) ?? [])])
  const lacking = yield* Effect.filter(all, (entry) => {
    const files = entry.written.effectSkills?.files
    if (files === undefined) return Effect.succeed(true)
    return Effect.map(survey(project, entry, [files]), ({ differences }) =>
      differences.some(({ kind }) => kind !== "added")
    )
  })
  const onCopied = makeProgress(project, lacking.length)
  const [fetched, foreign] = yield* fetchEntries(project, lacking, {
    version: "locked",
    draftFor: change.draftFor,
    onCopied
  })
  const [copies, entries] = [new Map<LockEntry, Copy>(), new Map<string, LockEntry>()]
  for (const each of fetched) {
    const copy = yield* verified(project, each)
    copies.set(each.entry, copy)
    if (each.entry.written.effectSkills === undefined) entries.set(each.entry.name, pinned({ ...each, copy }))
  }

  const [steps, diagnostics]: [Array<Step>, Array<Diagnostic>] = [[], [...change.diagnostics, ...foreign]]
  const notes = new Map<string, LockedFiles | undefined>()
  const skills: Array<Synced["skills"][number]> = []
  const report = (place: Place, outcome: Outcome): unknown =>
    skills.push({ name: place.name, folder: join(project.folder, pathOf(place)), outcome })
  for (const entry of all) {
    const copy = copies.get(entry)
    const files = copy?.files ?? entry.written.effectSkills?.files
    const installed = files && (yield* look(entry, files))
    if (!files || !installed || (!copy && installed.differences.some(({ kind }) => kind !== "added"))) {
      report(entry, "differs")
      continue
    }
    const { own, ignored } = installed
    const isSource = isOwnSource(project, entry)
    if (!force || isSource) diagnostics.push(...ownFilesWarning(installed))
    if (isSource || (isCurrent(installed) && !(force && own.length > 0))) {
      report(entry, own.length > 0 ? "differs" : "unchanged")
      // A folder that git or a person has put there is theirs to remove, even if it is as locked.
      if (isSource || copy || change.record.has(pathOf(entry))) notes.set(pathOf(entry), isSource ? undefined : files)
      continue
    }
    const next = copy ?? (yield* copyOfWhole(change, installed, files))
    steps.push({
      installed,
      next,
      keep: force ? ignored : [...own, ...ignored],
      save: [...editedPaths(installed), ...(force ? own : [])]
    })
    const wasSound = installed.edits.length === 0 && !isCurrent(installed)
    report(entry, installed.isAbsent ? "written" : wasSound ? "updated" : "restored")
  }
  for (const [place, versions] of droppedBy(project, change)) {
    const installed = yield* survey(project, place, versions)
    const step = installed.isAbsent ? undefined : stepForDropped(installed, force)
    if (installed.isAbsent) notes.set(pathOf(place), undefined)
    else report(place, step ? "removed" : "differs")
    if (step) steps.push(step)
    if (installed.isAbsent || step?.keep.length === 0) continue
    const message = step
      ? `The lock has dropped "${place.name}", and only your own files stay in its folder.`
      : `The lock has dropped "${place.name}", which stays for your edits: ${describeDrifts(installed.edits)}. "effect-skills sync --force" saves them and removes it.`
    diagnostics.push(warning("lock-files-kept", message, { path: installed.folder }))
  }
  const saved = yield* change.commit({ steps, entries, notes })
  return { lock: project.path, skills, diagnostics: [...diagnostics, ...saved, ...unlistedIn(project, change)] }
})

/**
 * Makes the skills folders what the lock records. It fetches only what is missing or differs, and checks all of that
 * before it changes anything. It removes only what it wrote, and saves an edited file before it restores it.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { sync } from "effect-skills/authoring"
 *
 * const { passed, diagnostics } = await Effect.runPromise(sync({ check: true }))
 * ```
 */
export const sync: (options?: SyncOptions) => Effect.Effect<Synced, LockError> = Effect.fn("Authoring.sync")(function* (
  options: SyncOptions = {}
) {
  checkOptions("sync", options, { ...lockRules, check: flag, force: flag })
  const project = yield* openProject(options, { isReadOnly: options.check })
  const change = yield* beginChange(project)
  const result = options.check ? yield* check(project, change) : yield* restore(project, change, options.force === true)
  return { passed: hasNoError(result.diagnostics), ...result }
}, Effect.scoped)
