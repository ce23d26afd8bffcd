/**
 * A lock and the folder that it lies in, as one command has them: read once, and changed by one command at a time.
 * @module
 */
import * as fs from "node:fs/promises"
import { basename, dirname, join, relative, resolve, sep } from "node:path"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { backoffSchedule } from "../../internal/concurrency.js"
import { anything, callback, list, type Rules, text } from "../../internal/options.js"
import { describeCause } from "../../internal/problems.js"
import { listFew } from "../../internal/text.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { lookupKey, nearNames } from "../../skill/names.js"
import {
  EMPTY_LOCK,
  findLock,
  type InvalidLock,
  isOut,
  type Lock,
  type LockEntry,
  lockIn,
  OUT_RULE,
  readLockFile
} from "../../sources/filesystem/lock/Lock.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import type { Options as GitOptions } from "../../sources/git/options.js"
import type { Options as HttpOptions } from "../../sources/http/options.js"
import { hasStopped, heartbeat, isMarked, ownerMark } from "../../system/owner.js"
import { expandHome, lineageOf } from "../../system/paths.js"
import type { SkillWriteFailed } from "../../system/skillFolder.js"
import { realPathOf, statOf } from "../disk.js"

/** `add`, `sync`, `update` or `remove` stopped before it changed a skill or the lock. */
export class LockRefused extends Schema.TaggedError<LockRefused>()("LockRefused", {
  /**
   * `source`: it cannot be read, or its skill cannot be copied. `name`: no skill, or no single one, was named. `taken`:
   * the lock has the name from elsewhere. `moved`: a tag has. `mismatch`: the source has other bytes than the lock.
   * `edited`: a local edit would be lost. `disk`: a folder or file cannot be used. `busy`: another command has the lock.
   */
  problem: Schema.Literal("source", "name", "taken", "moved", "mismatch", "edited", "disk", "busy"),
  /** The skills that it is about. */
  skills: Schema.Array(Schema.String),
  reason: Schema.String
}) {
  override get message(): string {
    return `Nothing was changed. ${this.reason}`
  }
}

/** How the lock's commands can fail. */
export type LockError = LockRefused | InvalidLock | SkillWriteFailed

export const refuse = (problem: LockRefused["problem"], reason: string, ...skills: Array<string>): LockRefused =>
  new LockRefused({ problem, skills, reason })

/** One step on the disk, before anything is in place. It runs to its end, so that a clean-up never races with it. */
export const prepare = <A>(path: string, step: () => Promise<A>): Effect.Effect<A, LockRefused> =>
  Effect.uninterruptible(
    Effect.tryPromise({
      try: step,
      catch: (cause) => refuse("disk", `Cannot use ${path}: ${describeCause(Cause.fail(cause))}.`)
    })
  )

/** What all of the lock's commands take. */
export interface LockOptions {
  /** The lock's path. By default the nearest `skills-lock.json`, from the working directory up to its repository's root. */
  readonly lock?: string | undefined
  /** Tokens, timeouts and other options, for whichever of the lock's sources have these addresses. None is written to the lock. */
  readonly repositories?: ReadonlyArray<GitOptions> | undefined
  /** The same for sites. */
  readonly urls?: ReadonlyArray<HttpOptions> | undefined
  /** `indexBytes` bounds the lock, and `archiveBytes` one skill. */
  readonly limits?: Partial<Limits> | undefined
  /** Called after each skill that is fetched, or checked by `sync` with `check`. */
  readonly onProgress?: ((done: number, total: number) => Effect.Effect<void>) | undefined
}

export const lockRules: Rules<LockOptions> = {
  lock: text,
  repositories: list,
  urls: list,
  limits: anything,
  onProgress: callback
}

export interface Project {
  /** Of the lock. */
  readonly path: string
  readonly folder: string
  readonly lock: Lock
  readonly limits: Limits
  readonly options: LockOptions
  /** It has not waited for its turn, and must write nothing. */
  readonly isReadOnly: boolean
  /** Fails if another program has written the lock, or has taken this one's turn while it stood still. */
  readonly checkUnchanged: Effect.Effect<void, LockError>
}

/** Beside the lock, for a command's turn and for its draft. Whoever comes next clears one that a killed process left. */
export const scratchBeside = (lock: string): string => join(dirname(lock), `.${basename(lock)}.${ownerMark()}`)

const WAIT = { firstMillis: 20, longestMillis: 1000, jitter: 0.9 }
const LONGEST_WAIT = "10 minutes"

/** Each command puts down its file and then looks for others. Of two that come at once, at least one sees the other. */
const takeTurn = Effect.fnUntraced(function* (lock: string): Effect.fn.Return<string, LockRefused, Scope.Scope> {
  const [folder, prefix] = [dirname(lock), `.${basename(lock)}.`]
  const own = yield* Effect.acquireRelease(Effect.succeed(scratchBeside(lock)), (path) =>
    Effect.ignore(prepare(path, () => fs.rm(path, { force: true })))
  )
  const findOther = async (): Promise<string | undefined> => {
    for (const name of await fs.readdir(folder)) {
      const path = join(folder, name)
      if (!name.startsWith(prefix) || !isMarked(name) || path === own) continue
      if (!(await hasStopped(path))) return path
      await fs.rm(path, { force: true })
    }
    return undefined
  }
  const attempt = prepare(folder, async () => {
    await fs.writeFile(own, "", { flag: "wx" })
    const other = await findOther()
    if (other !== undefined) await fs.rm(own)
    return other
  }).pipe(
    Effect.flatMap((other) =>
      other === undefined
        ? Effect.void
        : refuse("busy", `Another command has been using ${lock} for ${LONGEST_WAIT}. If none runs, delete ${other}.`)
    )
  )
  yield* heartbeat(own)
  yield* Effect.retry(attempt, {
    while: ({ problem }) => problem === "busy",
    schedule: Schedule.upTo(backoffSchedule(WAIT), LONGEST_WAIT)
  })
  return own
})

/** Reads the lock. Unless the command only reads, no other changes it until the Scope closes. */
export const openProject = Effect.fnUntraced(function* (
  options: LockOptions,
  { isReadOnly = false, mayBeNew = false }: { readonly isReadOnly?: boolean | undefined; readonly mayBeNew?: boolean }
): Effect.fn.Return<Project, LockError, Scope.Scope> {
  const path = options.lock === undefined ? yield* findLock(nodeDisk, ".") : resolve(expandHome(options.lock))
  const limits = resolveLimits(options.limits)
  const read = readLockFile(nodeDisk, path, limits)
  const turn = isReadOnly ? undefined : yield* takeTurn(realPathOf(path))
  const file = yield* read
  const lock = file === undefined && mayBeNew ? EMPTY_LOCK : yield* lockIn(path, file)
  const checkUnchanged = Effect.flatMap(read, (now) => {
    const isSame = now && file ? Buffer.compare(now.bytes, file.bytes) === 0 : now === file
    return isSame && turn !== undefined && statOf(turn) !== undefined
      ? Effect.void
      : refuse("busy", `Another program has changed ${path} meanwhile. Try again.`)
  })
  return { path, folder: dirname(path), lock, limits, options, isReadOnly, checkUnchanged }
})

/** The real path of a file or folder that may not exist yet. */
export const resolvedPathOf = (path: string): string => {
  const existing = lineageOf(path).find((above) => statOf(above) !== undefined) ?? path
  return join(realPathOf(existing), relative(existing, path))
}

export const relativeTo = (folder: string, path: string): string => relative(folder, path).replaceAll(sep, "/")

/** A skills folder's path. A repository can hold links as well as the lock, so the rule holds for where it leads too. */
export const outFolder = ({ folder }: Project, out: string): Effect.Effect<string, LockRefused> => {
  const path = join(folder, out)
  const real = resolvedPathOf(path)
  return isOut(out) && isOut(relativeTo(realPathOf(folder), real))
    ? Effect.succeed(path)
    : refuse("disk", `Skills cannot be kept in ${real}. It must be ${OUT_RULE}.`)
}

/** The entries of these names. */
export const entriesNamed = (
  { lock, path }: Project,
  names: ReadonlyArray<string>
): Effect.Effect<Array<LockEntry>, LockRefused> => {
  const byKey = new Map(Array.from(lock.entries.values(), (entry) => [lookupKey(entry.key), entry]))
  const find = (name: string): Effect.Effect<LockEntry, LockRefused> => {
    const entry = lock.entries.get(lookupKey(name)) ?? byKey.get(lookupKey(name))
    if (entry !== undefined) return Effect.succeed(entry)
    const near = nearNames(name, lock.entries.keys())
    const hint =
      near.length > 0 ? `Did you mean ${near.join(", ")}?` : `It has ${listFew([...lock.entries.keys()]) || "none"}.`
    return refuse("name", `${path} has no skill "${name}". ${hint}`, name)
  }
  return Effect.map(Effect.forEach(names, find), (entries) => [...new Set(entries)])
}

/** Gives the Effect that counts one more skill as done. */
export const makeProgress = ({ options: { onProgress } }: Project, total: number): Effect.Effect<void> => {
  let done = 0
  return Effect.suspend(() => onProgress?.(++done, total) ?? Effect.void)
}
