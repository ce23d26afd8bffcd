/**
 * Taking a source's present version of some skills into the lock, which is what `add` and `update` both end in.
 * @module
 */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { callback, flag, type Rules } from "../../internal/options.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { type Drift, describeDrifts, hasSameMode } from "../../sources/filesystem/lock/drift.js"
import { DEFAULT_OUT, entryOf, fileAt, type LockEntry, type LockedFiles } from "../../sources/filesystem/lock/Lock.js"
import type { Fact } from "../facts.js"
import { lockedFilesOf, type Succession, versionsBefore } from "./before.js"
import { type Change, editedPaths, type Step } from "./Change.js"
import type { Copy } from "./Copy.js"
import { type LockError, refuse } from "./errors.js"
import { type LockOptions, lockRules, type Project } from "./Project.js"
import { compare, type FileChange } from "./review.js"
import { isCurrent, isOwnSource, ownFilesWarning, pathOf, type Survey, survey } from "./Survey.js"
import type { Upstream } from "./Upstream.js"

/** What `add` or `update` does with one skill. */
export interface InstalledSkill {
  readonly name: string
  readonly folder: string
  readonly outcome: "added" | "updated" | "unchanged"
  /** For a skill from git. */
  readonly commit?: string | undefined
  readonly previousCommit?: string | undefined
  /** From the locked version to the source's. A local edit is never among them. */
  readonly changes: ReadonlyArray<FileChange>
  /** Of the source's version. */
  readonly facts: ReadonlyArray<Fact>
}

/** What `add` or `update` did, or with `dryRun` would do. */
export interface Installation {
  /** False if `update` had to leave a skill as it was, since its source is unknown or no longer has it. */
  readonly passed: boolean
  readonly lock: string
  readonly skills: ReadonlyArray<InstalledSkill>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** What `add` and `update` both take. */
export interface InstallOptions extends LockOptions {
  /** Changes nothing. */
  readonly dryRun?: boolean | undefined
  /** Replaces local edits, which are saved beside the lock, and follows a tag that has moved. */
  readonly force?: boolean | undefined
  /** Called before anything is changed. Interrupt to change nothing. */
  readonly onReview?: ((skills: ReadonlyArray<InstalledSkill>) => Effect.Effect<void>) | undefined
}

export const installRules: Rules<InstallOptions> = { ...lockRules, dryRun: flag, force: flag, onReview: callback }

/** A skill as its source has it now. */
export interface Arrival {
  readonly previous: LockEntry | undefined
  /** Its entry, with no digests or those of the version before. */
  readonly entry: LockEntry
  readonly upstream: Upstream
  readonly copy: Copy
}

/** The entry for this copy. Every key that is not ours stays. */
export const pinned = ({
  entry: { key, name, out, written },
  upstream,
  copy
}: Omit<Arrival, "previous">): LockEntry => {
  const { computedHash: _hash, effectSkills, ...rest } = written
  const { files: _files, ...others } = effectSkills ?? {}
  return entryOf(key, name, {
    ...rest,
    skillPath: copy.skillPath ?? written.skillPath,
    computedHash: copy.computedHash,
    effectSkills: {
      ...others,
      commit: upstream.commit,
      tag: upstream.isTag || undefined,
      out: out === DEFAULT_OUT ? undefined : out,
      files: copy.files
    }
  })
}

/** How a copy differs from a record of it. A folder's line ends may be those of any checkout. */
export const mismatches = (locked: LockedFiles, { files, original }: Copy, isCommit: boolean): Array<Drift> =>
  Object.keys({ ...locked, ...files }).flatMap((path): Array<Drift> => {
    const [wanted, found] = [fileAt(locked, path), fileAt(files, path)]
    if (wanted === undefined || found === undefined) return [{ path, kind: wanted ? "missing" : "added" }]
    const isCheckout = original !== undefined && !isCommit
    const isSame = isCheckout
      ? (wanted.lfDigest ?? wanted.digest) === (found.lfDigest ?? found.digest)
      : wanted.digest === found.digest && wanted.lfDigest === found.lfDigest
    if (!isSame) return [{ path, kind: "changed" }]
    return hasSameMode(wanted, found.executable) ? [] : [{ path, kind: "mode" }]
  })

export const install = Effect.fnUntraced(function* (
  project: Project,
  change: Change,
  arrivals: ReadonlyArray<Arrival>,
  { dryRun, force, onReview }: InstallOptions
): Effect.fn.Return<Installation, LockError, Scope.Scope> {
  const pending = yield* Effect.forEach(arrivals, (arrival) =>
    Effect.map(lockedFilesOf(project, arrival.previous), (locked): Arrival & Succession => {
      const isSame =
        locked !== undefined && mismatches(locked, arrival.copy, arrival.upstream.commit !== undefined).length === 0
      return { ...arrival, locked, isSame }
    })
  )
  const [before, inexact] = yield* versionsBefore(project, change, pending)
  const skills = yield* Effect.forEach(pending, ({ previous, entry, upstream, copy, isSame }) =>
    Effect.map(
      compare(before.get(entry.name), { folder: copy.draft, files: copy.files }),
      (review): InstalledSkill => ({
        name: entry.name,
        folder: join(project.folder, pathOf(entry)),
        outcome: previous === undefined ? "added" : isSame ? "unchanged" : "updated",
        commit: upstream.commit,
        previousCommit: previous?.written.effectSkills?.commit,
        ...review
      })
    )
  )
  yield* onReview?.(skills) ?? Effect.void

  // Only now, since a review can take long enough for a person to edit a file.
  const diagnostics = [...change.diagnostics, ...inexact, ...pending.flatMap(({ copy }) => copy.diagnostics)]
  const [steps, blocked]: [Array<Step>, Array<Survey>] = [[], []]
  const [entries, notes] = [new Map<string, LockEntry>(), new Map<string, LockedFiles | undefined>()]
  for (const arrival of pending) {
    const { previous, copy, locked, isSame } = arrival
    // The same skill from a checkout with other line ends is no reason to write the lock again.
    const keeps = isSame && previous?.written.effectSkills !== undefined
    const entry = pinned(
      keeps && locked
        ? {
            ...arrival,
            copy: { ...copy, files: locked, computedHash: previous.written.computedHash ?? copy.computedHash }
          }
        : arrival
    )
    entries.set(entry.name, entry)
    const earlier = [...(locked ? [locked] : []), ...(change.record.get(pathOf(entry)) ?? [])]
    const found = yield* survey(project, entry, [copy.files, ...earlier])
    // A file cannot have been deleted from a version that was never there.
    const installed =
      earlier.length > 0 ? found : { ...found, edits: found.edits.filter(({ kind }) => kind !== "missing") }
    diagnostics.push(...ownFilesWarning(installed))
    if (isCurrent(installed)) notes.set(pathOf(entry), isOwnSource(project, entry) ? undefined : copy.files)
    else if (installed.edits.length === 0 || force)
      steps.push({
        installed,
        next: copy,
        keep: [...installed.own, ...installed.ignored],
        save: editedPaths(installed)
      })
    else if (!isSame) blocked.push(installed)
    else {
      const message = `The source has nothing new, and your edits stay: ${describeDrifts(installed.edits)}. Under the lock "${entry.name}" is withheld.`
      diagnostics.push(warning("lock-edited", message, { path: installed.folder }))
    }
  }
  if (blocked.length > 0) {
    const edits = blocked.slice(0, 5).map(({ folder, edits }) => `In ${folder}, ${describeDrifts(edits)}.`)
    const reason = `These are local edits, and not the source's. ${edits.join(" ")} Undo them, or give --force, which saves and replaces them.`
    return yield* refuse("edited", reason, ...blocked.map(({ name }) => name))
  }
  const saved = dryRun ? [] : yield* change.commit({ steps, entries, notes })
  return { passed: true, lock: project.path, skills, diagnostics: [...diagnostics, ...saved] }
})
