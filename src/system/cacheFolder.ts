/**
 * A folder of files that can be had again, which keeps under a size by dropping those that were used least recently.
 * Several processes may share one.
 * @module
 */
import { randomUUID } from "node:crypto"
import * as fs from "node:fs/promises"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { defaultCacheFolder, writeAtomically } from "./disk.js"

const BLOCK_BYTES = 4096
const OWN_FILE = /^[0-9a-f]{64}(?:\.json)?(?:\.[0-9a-f-]{36}\.tmp)?$/

/** Nothing here fails: a cache that cannot be used is an empty one. A name is 64 hex digits, and perhaps `.json`. */
export interface CacheFolder {
  readonly load: (name: string, maxBytes: number) => Effect.Effect<Uint8Array | undefined>
  readonly store: (name: string, bytes: Uint8Array) => Effect.Effect<void>
  /** For a name that follows from the content, so that a file that is there need not be written again. */
  readonly storeOnce: (name: string, bytes: Uint8Array) => Effect.Effect<void>
  readonly remove: (name: string) => Effect.Effect<void>
}

const sizeOnDisk = (bytes: number): number => Math.max(1, Math.ceil(bytes / BLOCK_BYTES)) * BLOCK_BYTES

/** A stamp further ahead than this dates from before the clock was set back. */
const SKEW_MILLIS = 60_000

/** When a file was last used. One from the future would outlast every file that has been used since. */
const usedAt = (mtimeMs: number): number => (mtimeMs > Date.now() + SKEW_MILLIS ? 0 : mtimeMs)

/** Removes the least recently used files until the rest fit in `target` bytes. */
const prune = async (folder: string, target: number): Promise<void> => {
  const files = []
  for (const name of (await fs.readdir(folder)).filter((each) => OWN_FILE.test(each))) {
    const stats = await fs.lstat(join(folder, name)).catch(() => undefined)
    if (stats?.isFile()) files.push({ name, size: sizeOnDisk(stats.size), used: usedAt(stats.mtimeMs) })
  }
  let total = files.reduce((sum, { size }) => sum + size, 0)
  for (const { name, size } of files.sort((left, right) => left.used - right.used)) {
    if (total <= target) break
    await fs.rm(join(folder, name), { force: true })
    total -= size
  }
}

const touch = (path: string): Promise<boolean> =>
  fs.utimes(path, new Date(), new Date()).then(
    () => true,
    () => false
  )

/** The cache at `path` below `base`, which is the user's cache folder by default. */
export const makeCacheFolder = Effect.fnUntraced(function* (
  base: string | undefined,
  path: string,
  maxBytes: number
): Effect.fn.Return<CacheFolder> {
  const folder = resolve(base ?? (yield* defaultCacheFolder), path)
  const writing = yield* Effect.makeSemaphore(1)
  /** What may be written before the folder is measured again. Other processes write there too. */
  let allowance = 0
  let hasWarned = false

  const load = (name: string, limit: number): Effect.Effect<Uint8Array | undefined> =>
    Effect.tryPromise(async () => {
      const stats = await fs.lstat(join(folder, name))
      if (!stats.isFile() || stats.size > limit) return undefined
      await touch(join(folder, name))
      return new Uint8Array(await fs.readFile(join(folder, name)))
    }).pipe(Effect.orElseSucceed(() => undefined))

  const change = (step: () => Promise<void>): Effect.Effect<void> =>
    Effect.tryPromise(step).pipe(
      Effect.uninterruptible,
      writing.withPermits(1),
      Effect.catchAll(({ cause }) => {
        if (hasWarned) return Effect.void
        hasWarned = true
        return Effect.logWarning(`Cannot write to the skills cache in ${folder}: ${String(cause)}`)
      })
    )

  const store = async (name: string, bytes: Uint8Array): Promise<void> => {
    const size = sizeOnDisk(bytes.length)
    if (size > maxBytes) return
    await fs.mkdir(folder, { recursive: true, mode: 0o700 })
    if (size > allowance) {
      const room = Math.max(size, maxBytes / 10)
      await prune(folder, maxBytes - room)
      allowance = room
    }
    allowance -= size
    const draft = join(folder, `${name}.${randomUUID()}.tmp`)
    await writeAtomically(join(folder, name), bytes, { draft, mode: 0o600 })
  }

  return {
    load,
    store: (name, bytes) => change(() => store(name, bytes)),
    storeOnce: (name, bytes) =>
      change(async () => {
        if (!(await touch(join(folder, name)))) await store(name, bytes)
      }),
    remove: (name) => change(() => fs.rm(join(folder, name), { force: true }))
  }
})
