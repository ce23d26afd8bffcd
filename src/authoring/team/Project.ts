/**
 * A lock and the folder that it lies in, as one command has them: read once, and changed by one command at a time.
 * @module
 */

import { dirname, join, relative, resolve, sep } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { anything, callback, list, type Rules, text } from "../../internal/options.js"
import { listFew } from "../../internal/text.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { lookupKey, nearNames } from "../../skill/names.js"
import {
  EMPTY_LOCK,
  findLock,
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
import { expandHome, lineageOf } from "../../system/paths.js"
import { realPathOf, statOf } from "../disk.js"
import { type LockError, type LockRefused, refuse } from "./errors.js"
import { takeTurn } from "./turn.js"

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
