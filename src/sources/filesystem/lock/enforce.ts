/**
 * The lock, held around the folder provider's members. The scan still finds and watches every skill. For one in a
 * locked folder, all that is listed or read comes from its `LockedSkill` instead.
 * @module
 */
import { basename, dirname, join, relative, resolve, sep } from "node:path"
import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { makePoll } from "../../../internal/concurrency.js"
import { perObject } from "../../../internal/frozen.js"
import { makeSlicer, yieldToEventLoop } from "../../../internal/slices.js"
import type { Candidate, Discovery } from "../../../provider/Provider.js"
import { error } from "../../../skill/Diagnostic.js"
import { resolveLimits } from "../../../skill/Limits.js"
import { SKILL_FILE } from "../../../skill/paths.js"
import { SkillUnavailable } from "../../../skill/SkillError.js"
import { isWithin, lineageOf } from "../../../system/paths.js"
import { boundaryOf, type Disk, type FileStart } from "../Disk.js"
import { type FolderMembers, makeMembers } from "../members.js"
import type { Settings } from "../Options.js"
import { isRecent, isSameStamp } from "../scan/skillFiles.js"
import { DEFAULT_OUT, InvalidLock, type Lock, lockIn, readLockFile } from "./Lock.js"
import {
  type LockContext,
  LockedSkill,
  NOT_IN_LOCK,
  placeholder,
  type Shown,
  SkillNotAsLocked,
  unlisted
} from "./LockedSkill.js"
import { vouchingDisk } from "./vouching.js"

/** The lock as it is on disk now: the same object for as long as its bytes are. */
const makeLockReader = ({ disk, limits }: LockContext, path: string): Effect.Effect<Lock | InvalidLock> => {
  let last: { readonly file: FileStart; readonly isSettled: boolean; readonly lock: Lock | InvalidLock } | undefined
  return Effect.gen(function* () {
    const stamp = Either.getOrUndefined(yield* Effect.either(disk.stat(path)))
    if (last?.isSettled && stamp !== undefined && isSameStamp(stamp, last.file)) return last.lock
    const isSettled = stamp !== undefined && !isRecent(stamp)
    const file = yield* readLockFile(disk, path, limits)
    const known = file && last && Buffer.compare(file.bytes, last.file.bytes) === 0 ? last.lock : undefined
    const lock = known ?? Either.merge(lockIn(path, file))
    last = file && { file, isSettled: isSettled && isSameStamp(stamp, file), lock }
    return lock
  }).pipe(Effect.merge)
}

/** A skill's file is an entry's, or else in a locked folder without one, or else none of the lock's business. */
type Place = LockedSkill | "unlisted" | "free"

/** Watches do not reach the lock or a skill's other files, so those are looked at: seldom, if a look takes long. */
const POLL = { millis: 500, times: 50 }

const unlistedOnce = perObject(unlisted)

/** The members, with what keeps their lock from being used at the start, if anything does. */
export const makeLockedMembers = Effect.fnUntraced(function* (
  disk: Disk,
  options: Settings,
  lockPath: string
): Effect.fn.Return<readonly [FolderMembers, InvalidLock | undefined], never, Scope.Scope> {
  const path = resolve(lockPath)
  const poll = yield* makePoll
  // The pause lets the service hear it before the reader who found the drift lists again.
  const announce = Effect.zipRight(poll.announce, yieldToEventLoop)
  const around: LockContext = { disk, limits: resolveLimits(options.limits), announce }
  const readLock = makeLockReader(around, path)

  let lock: Lock | InvalidLock | undefined
  /** By the path of `SKILL.md`. While the lock cannot be used, those of the last good one. */
  let skills = new Map<string, LockedSkill>()
  /** A folder stays locked when its last entry goes, or the skill that was recalled would be free. */
  const folders = new Map<string, string>()

  const folderFor = (out: string): string => {
    const folder = folders.get(out) ?? join(dirname(path), out)
    folders.set(out, folder)
    return folder
  }

  const adopt = (next: Lock): void => {
    const before = skills
    skills = new Map()
    if (next.entries.size === 0) folderFor(DEFAULT_OUT)
    for (const entry of next.entries.values()) {
      const skill = new LockedSkill(around, entry, folderFor(entry.out) + sep + entry.name)
      const known = before.get(skill.file)
      const isSame =
        known && isDeepStrictEqual(known.entry.written.effectSkills?.files, entry.written.effectSkills?.files)
      skills.set(skill.file, isSame ? known : skill)
    }
  }

  /** Tells whether the lock has changed. */
  const update = Effect.map(readLock, (next) => {
    const isSame =
      next instanceof InvalidLock && lock instanceof InvalidLock ? next.reason === lock.reason : next === lock
    if (isSame) return false
    lock = next
    if (!(next instanceof InvalidLock)) adopt(next)
    return true
  })
  const failure = (): InvalidLock | undefined => (lock instanceof InvalidLock ? lock : undefined)

  yield* update
  const scanned = vouchingDisk(disk, (file) => skills.get(file)?.locked(SKILL_FILE), around.limits.skillFileBytes)
  const inner = yield* makeMembers(scanned, { ...options, lockedFolders: () => [...folders.values()] })

  /** A root may be a link to a locked folder, or hold links into one, so each folder on the way is resolved. */
  const makePlacer = (): ((file: string) => Effect.fn.Return<Place>) => {
    const resolved = new Map<string, string>()
    function* realOf(given: string): Effect.fn.Return<string> {
      const real = resolved.get(given) ?? (yield* boundaryOf(disk, given))
      resolved.set(given, real)
      return real
    }
    return function* (file) {
      for (const above of lineageOf(file).reverse()) {
        const real = yield* realOf(above)
        for (const folder of folders.values()) {
          const top = yield* realOf(folder)
          if (!real.startsWith(top) || !isWithin(top, real)) continue
          return skills.get(join(folder, relative(top, real), relative(above, file))) ?? "unlisted"
        }
      }
      return "free"
    }
  }

  /** For one lock, so that a listing after an edit resolves no other skill's path again. */
  let places = { lock, of: new WeakMap<Candidate, Place>() }

  const enforce = Effect.fnUntraced(function* (found: Discovery): Effect.fn.Return<Discovery> {
    if (places.lock !== lock) places = { lock, of: new WeakMap() }
    const [placeOf, isSliceOver, known] = [makePlacer(), makeSlicer(), places.of]
    const unmet = new Set(skills.values())
    const [shown, last]: [Array<Shown>, Array<Shown>] = [[], []]
    for (const candidate of found.candidates) {
      if (isSliceOver()) yield* yieldToEventLoop
      const place = skills.get(candidate.locator) ?? known.get(candidate) ?? (yield* placeOf(candidate.locator))
      if (typeof place === "string" || place.file !== candidate.locator) known.set(candidate, place)
      if (place === "free") shown.push({ candidate })
      else if (place === "unlisted") last.push(unlistedOnce(candidate))
      else if (unmet.delete(place)) shown.push(place.shownFor(candidate) ?? (yield* place.show(candidate)))
    }
    const first: Array<Shown> = []
    for (const skill of unmet) {
      if (isSliceOver()) yield* yieldToEventLoop
      // Nothing watches a file that the scan has not found, so only a verdict of drift, which is polled, is kept.
      first.push((skill.hasDrifted ? skill.shownFor(undefined) : undefined) ?? (yield* skill.show(undefined)))
    }
    const all = first.concat(shown, last)
    return {
      ...found,
      candidates: Object.freeze(all.flatMap(({ candidate }) => candidate ?? [])),
      diagnostics: all.flatMap(({ diagnostic }) => diagnostic ?? []).concat(found.diagnostics ?? [])
    }
  })

  /** Without the lock nobody can tell which folders it covers, so every skill is withheld. */
  const withholdAll = ({ candidates, diagnostics = [], searched }: Discovery, cause: InvalidLock): Discovery => ({
    candidates: candidates.map((each) => placeholder(each.name, each, `The lock ${basename(path)} cannot be used.`)),
    diagnostics: [
      error("lock-invalid", `${cause.message} Until it is mended, no folder's skill is served.`),
      ...diagnostics
    ],
    searched,
    complete: false,
    permanent: true
  })

  /** Tells whether one of them has been restored, or has drifted further. */
  const lookAtDrifted = Effect.gen(function* () {
    let hasNews = false
    for (const skill of [...skills.values()]) if (skill.hasDrifted && (yield* skill.look())) hasNews = true
    return hasNews
  })

  if (options.watch !== false) {
    let millis: number = POLL.millis
    const look = Effect.gen(function* () {
      const startedAt = performance.now()
      const hasChanged = yield* update
      const lookedAt = hasChanged ? performance.now() : startedAt
      if ((yield* lookAtDrifted) || hasChanged) yield* announce
      millis = Math.max(POLL.millis, POLL.times * (performance.now() - lookedAt))
    })
    yield* poll.start
    yield* Effect.forkScoped(Effect.interruptible(poll.run({ millis: Effect.sync(() => millis), look })))
  }

  /** How many locked folders each cwd, known by its Scope, last had among its roots. */
  const foldersSeen = new WeakMap<Scope.Scope, number>()

  const read = Effect.fnUntraced(function* <A, E>(
    locator: string,
    ofLocked: (skill: LockedSkill) => Effect.fn.Return<A, E>,
    ofFree: () => Effect.Effect<A, E>
  ): Effect.fn.Return<A, E | SkillUnavailable | SkillNotAsLocked> {
    if (yield* update) yield* announce
    const cause = failure()
    if (cause !== undefined) return yield* new SkillUnavailable({ reason: cause.message, permanent: true })
    const place = skills.get(locator) ?? (yield* makePlacer()(locator))
    if (place === "unlisted") return yield* new SkillNotAsLocked({ reason: NOT_IN_LOCK })
    return place === "free" ? yield* ofFree() : yield* ofLocked(place)
  })

  const members: FolderMembers = {
    ...inner,
    changes: inner.changes ? Stream.merge(inner.changes, poll.changes) : poll.changes,
    discover: Effect.fnUntraced(function* ({ cwd, afterChange }) {
      const scope = yield* Effect.scope
      const hasNews = [yield* update, yield* lookAtDrifted].includes(true)
      // Other cwds may hold a listing from before.
      if (hasNews) yield* poll.announce
      const hasSameRoots = foldersSeen.get(scope) === folders.size
      foldersSeen.set(scope, folders.size)
      const found = yield* inner.discover({ cwd, afterChange: afterChange && hasSameRoots })
      const cause = failure()
      return cause === undefined ? yield* enforce(found) : withholdAll(found, cause)
    }),
    get: (locator) =>
      read(
        locator,
        (skill) => skill.get(),
        () => inner.get(locator)
      ),
    text: (locator) =>
      read(
        locator,
        (skill) => skill.text(),
        () => inner.text(locator)
      ),
    listResources: (locator) =>
      read(
        locator,
        (skill) => skill.listResources(),
        () => inner.listResources(locator)
      ),
    readResource: (locator, file) =>
      read(
        locator,
        (skill) => skill.readResource(file),
        () => inner.readResource(locator, file)
      )
  }
  return [members, failure()]
})
