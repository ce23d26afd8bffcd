/**
 * One entry of the lock as the loader serves it. All that it gives is made from bytes that it has just checked, so a
 * file that changes between a check and a read gains nothing.
 * @module
 */

import { join, sep } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberRef from "effect/FiberRef"
import { freezeThrough } from "../../../internal/frozen.js"
import { type Candidate, Rank, type SkillContent, WithheldKey } from "../../../provider/Provider.js"
import type { Skills } from "../../../service/Skills.js"
import { type Diagnostic, error, warning } from "../../../skill/Diagnostic.js"
import { bodyOf, type ParseOptions, parseSkillHead, readSkillFile } from "../../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, type SidecarPolicy, underSidecar } from "../../../skill/file/sidecar.js"
import { currentTerms } from "../../../skill/files.js"
import type { Limits } from "../../../skill/Limits.js"
import { slug } from "../../../skill/names.js"
import { matchPath, SKILL_FILE } from "../../../skill/paths.js"
import type { Resource } from "../../../skill/Skill.js"
import {
  type GetError,
  LimitExceeded,
  type ReadResourceError,
  ResourceNotFound,
  SkillVerificationFailed
} from "../../../skill/SkillError.js"
import { type Disk, DiskError, vouchers } from "../Disk.js"
import { type Drift, describeDrifts, inspect, kindOfFailure, type Matched, matches, maxFileBytes } from "./drift.js"
import { fileAt, type LockEntry, type LockedFile } from "./Lock.js"

/** The lock does not vouch for the skill as it is on disk. */
export class SkillNotAsLocked extends SkillVerificationFailed {
  override get message(): string {
    return `${this.skill === undefined ? "The skill" : `Skill "${this.skill}"`} is withheld. ${this.reason}`
  }
}

/** Why a lock refuses a listed skill, if one does. A listing checks only `SKILL.md`, so this asks for the other files. */
export const refusalByLock = (skills: Skills, name: string, cwd?: string): Effect.Effect<string | undefined> =>
  Effect.match(skills.listResources(name, { cwd }), {
    onSuccess: () => undefined,
    onFailure: (failure) => (failure instanceof SkillNotAsLocked ? failure.message : undefined)
  })

/** What a listing shows for one skill. It has neither part if its file is as locked, and no skill. */
export interface Shown {
  readonly candidate?: Candidate | undefined
  readonly diagnostic?: Diagnostic | undefined
}

type Origin = Pick<Candidate, "locator" | "source" | "rank">

/** It keeps the skill's name from any namesake, and holds nothing of the skill's text. */
export const placeholder = (name: string, { locator, source, rank }: Origin, reason: string): Candidate =>
  Object.freeze({ name, description: reason, locator, path: locator, source, rank, [WithheldKey]: reason })

export const UNVERIFIED = 'Its entry in the lock is unverified, since it has no digests. Run "effect-skills sync".'

const explain = (differences: ReadonlyArray<Drift>): string =>
  `It differs from the lock: ${describeDrifts(differences)}. ${
    differences.some(({ kind }) => kind === "added")
      ? 'Move away what was added, or run "effect-skills sync --force".'
      : 'Run "effect-skills sync".'
  }`

/** The name of an added file is text that nobody has reviewed, so it is for the host alone. */
const explainToModel = (differences: ReadonlyArray<Drift>, isLocked: (path: string) => boolean): string => {
  const known = differences.filter(({ path }) => path === "." || isLocked(path))
  return known.length > 0
    ? explain(known)
    : 'It differs from the lock: a file was added. "effect-skills sync --check" names it.'
}

/** A skill of up to this many files is compared whole at every read. */
const FEW_FILES = 100
/** A larger one spends at most one part in this many on that, or copying it would cost the square of its files. */
const SHARE_FOR_LARGE = 10

export interface LockContext {
  readonly disk: Disk
  readonly limits: Limits
  /** Tells the service that a skill has been found to have drifted. */
  readonly announce: Effect.Effect<void>
}

export class LockedSkill {
  readonly file: string
  /** Empty unless it has been found to have drifted. */
  private differences: ReadonlyArray<Drift> = []
  private matched: Matched | undefined = undefined
  private soundUntil = 0
  /** By what the scan has found, which differs between cwds whose roots differ. */
  private shown: Array<readonly [scanned: Candidate | undefined, Shown]> = []

  constructor(
    private readonly around: LockContext,
    readonly entry: LockEntry,
    private readonly folder: string
  ) {
    this.file = folder + sep + SKILL_FILE
  }

  get hasDrifted(): boolean {
    return this.differences.length > 0
  }

  /** Compares the whole folder, and tells whether that found anything new. */
  look(): Effect.Effect<boolean> {
    const { disk, limits } = this.around
    const files = this.entry.written.effectSkills?.files
    if (files === undefined) return Effect.succeed(false)
    return Effect.suspend(() => {
      const startedAt = performance.now()
      this.matched ??= new Map()
      return Effect.map(inspect(disk, this.folder, files, limits, this.matched), ({ differences }) => {
        const [now, isLarge] = [performance.now(), Object.keys(files).length > FEW_FILES]
        this.soundUntil = isLarge && differences.length === 0 ? now + SHARE_FOR_LARGE * (now - startedAt) : 0
        return this.note(differences)
      })
    })
  }

  private note(differences: ReadonlyArray<Drift>): boolean {
    const isNews = JSON.stringify(differences) !== JSON.stringify(this.differences)
    this.differences = differences
    if (isNews) this.shown = []
    return isNews
  }

  /** The lock's record of one of its files. */
  locked(path: string): LockedFile | undefined {
    const files = this.entry.written.effectSkills?.files
    return files && fileAt(files, path)
  }

  /** What to show with no read: the scan's own candidate if that is of the locked bytes, or what was shown for it before. */
  shownFor(scanned: Candidate | undefined): Shown | undefined {
    const voucher = scanned?.locator === this.file && vouchers.get(scanned)
    if (voucher && voucher === this.locked(SKILL_FILE)?.digest && !this.hasDrifted && !this.locked(SIDECAR_PATH))
      return { candidate: scanned }
    return this.shown.find(([each]) => each === scanned)?.[1]
  }

  /** Checks `SKILL.md`, and the sidecar that says who may invoke it. It runs as part of the caller's generator. */
  *show(scanned: Candidate | undefined): Effect.fn.Return<Shown> {
    const origin: Origin = scanned ?? { locator: this.file, source: "project", rank: Rank.project }
    const shown = yield* this.judge(origin, scanned)
    const others = this.shown.filter(([each]) => each?.locator !== scanned?.locator || each?.rank !== scanned?.rank)
    this.shown = [...others, [scanned, shown]]
    return shown
  }

  private *judge(origin: Origin, scanned: Candidate | undefined): Effect.fn.Return<Shown> {
    const { locator, source, rank } = origin
    const withheld = (reason: string): Candidate => placeholder(slug(this.entry.name) ?? "unnamed", origin, reason)
    const files = this.entry.written.effectSkills?.files
    if (files === undefined) {
      const message = `"${this.entry.name}" is withheld. ${UNVERIFIED}`
      return { candidate: withheld(UNVERIFIED), diagnostic: error("lock-unverified", message, { path: locator }) }
    }
    if (!this.hasDrifted) {
      const own = yield* this.bytesOf(SKILL_FILE)
      const sidecar = this.locked(SIDECAR_PATH) && (yield* this.bytesOf(SIDECAR_PATH))
      if (!(own instanceof Uint8Array)) yield* this.noteFault(own)
      else if (sidecar !== undefined && !(sidecar instanceof Uint8Array)) yield* this.noteFault(sidecar)
      else {
        const { fields } = parseSkillHead(own, true, this.parseOptions()) ?? {}
        const listed = fields && underSidecar(fields, this.policyIn(sidecar))
        // The scan has passed the folder over, or has met a sidecar that the lock lacks.
        if (scanned === undefined || scanned.modelInvocable !== listed?.modelInvocable) yield* this.look()
        if (!this.hasDrifted && listed === undefined) return {}
        if (!this.hasDrifted && listed !== undefined) {
          const resourceBase = { kind: "directory", path: this.folder } as const
          const place = { locator, path: locator, source, rank, plugin: scanned?.plugin, resourceBase }
          return { candidate: freezeThrough(Object.assign(listed, place)) }
        }
      }
    }
    const reason = explain(this.differences)
    const message = `"${this.entry.name}" is withheld. ${reason}`
    return { candidate: withheld(reason), diagnostic: error("lock-drift", message, { path: locator }) }
  }

  /** One file was wrong. The whole folder tells more, unless that file is right again by now. */
  private *noteFault(fault: Drift): Effect.fn.Return<void> {
    yield* this.look()
    if (!this.hasDrifted) this.note([fault])
  }

  private *bytesOf(path: string): Effect.fn.Return<Uint8Array | Drift> {
    const { disk, limits } = this.around
    const file = this.locked(path)
    const maxBytes = maxFileBytes(limits)
    const read = yield* Effect.merge(
      disk.read(path === SKILL_FILE ? this.file : join(this.folder, path), maxBytes, maxBytes)
    )
    if (read instanceof DiskError) return { path, kind: kindOfFailure(read) }
    if (read.size > maxBytes) return { path, kind: "too-large" }
    return file !== undefined && matches(file, read.bytes) ? read.bytes : { path, kind: "changed" }
  }

  private parseOptions(): ParseOptions {
    return { path: this.file, folder: this.entry.name, limits: this.around.limits }
  }

  private policyIn(sidecar: Uint8Array | undefined): SidecarPolicy | undefined {
    return sidecar && parseSidecar(sidecar, join(this.folder, SIDECAR_PATH), this.around.limits)
  }

  private *refuse(): Effect.fn.Return<never, SkillNotAsLocked> {
    const files = this.entry.written.effectSkills?.files
    if (files === undefined) return yield* new SkillNotAsLocked({ reason: UNVERIFIED })
    const { differences } = this
    const isHost = (yield* FiberRef.get(currentTerms)).audience === "host"
    const isLocked = (path: string): boolean => Object.hasOwn(files, path)
    return yield* new SkillNotAsLocked({
      reason: isHost ? explain(differences) : explainToModel(differences, isLocked)
    })
  }

  /** Fails unless the whole folder is as locked. */
  private *verify(): Effect.fn.Return<void, SkillNotAsLocked> {
    if ((this.hasDrifted || performance.now() >= this.soundUntil) && (yield* this.look())) yield* this.around.announce
    if (this.hasDrifted || this.entry.written.effectSkills === undefined) yield* this.refuse()
  }

  private *checked(path: string): Effect.fn.Return<Uint8Array, SkillNotAsLocked> {
    const read = yield* this.bytesOf(path)
    if (read instanceof Uint8Array) return read
    yield* this.noteFault(read)
    yield* this.around.announce
    return yield* this.refuse()
  }

  private paths(): Array<string> {
    return Object.keys(this.entry.written.effectSkills?.files ?? {})
  }

  *get(): Effect.fn.Return<SkillContent, GetError> {
    yield* this.verify()
    const skill = yield* readSkillFile(yield* this.checked(SKILL_FILE), this.parseOptions())
    const hasSidecar = this.locked(SIDECAR_PATH) !== undefined
    return underSidecar(skill, this.policyIn(hasSidecar ? yield* this.checked(SIDECAR_PATH) : undefined))
  }

  /** Search reads every skill's body, so this looks at no other file. */
  *text(): Effect.fn.Return<string, GetError> {
    if (this.hasDrifted || this.entry.written.effectSkills === undefined) return yield* this.refuse()
    return bodyOf(yield* this.checked(SKILL_FILE), this.around.limits) ?? ""
  }

  /** Only what the lock records, even for a script that asks for its installed packages. */
  *listResources(): Effect.fn.Return<Array<Resource>, GetError> {
    yield* this.verify()
    const resources: Array<Resource> = []
    for (const [path, { executable = false }] of Object.entries(this.entry.written.effectSkills?.files ?? {})) {
      if (path === SKILL_FILE) continue
      const info = yield* Effect.either(this.around.disk.stat(join(this.folder, path)))
      resources.push({ path, size: Either.getOrUndefined(info)?.size, executable })
    }
    return resources
  }

  *readResource(wanted: string): Effect.fn.Return<Uint8Array, ReadResourceError> {
    yield* this.verify()
    const isExact = this.locked(wanted) !== undefined
    const path = isExact ? wanted : matchPath(wanted, this.paths())
    if (path === undefined) return yield* new ResourceNotFound({ path: wanted })
    const bytes = yield* this.checked(path)
    const limit = path === SKILL_FILE ? "skillFileBytes" : "resourceBytes"
    const maximum = this.around.limits[limit]
    return bytes.length <= maximum ? bytes : yield* new LimitExceeded({ subject: `The file "${path}"`, limit, maximum })
  }
}

export const NOT_IN_LOCK =
  'It is in a locked folder, and the lock has no entry for it. If the team has removed it, run "effect-skills sync". If it is yours, record it with "effect-skills add", or move it out.'

/** A skill in a locked folder that has no entry. It ranks last, so that it takes no other skill's name. */
export const unlisted = (scanned: Candidate): Shown => ({
  candidate: placeholder(scanned.name, { ...scanned, rank: Number.MAX_SAFE_INTEGER }, NOT_IN_LOCK),
  diagnostic: warning("lock-unlisted", `"${scanned.name}" is withheld. ${NOT_IN_LOCK}`, scanned)
})
