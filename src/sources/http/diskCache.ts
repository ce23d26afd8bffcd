/**
 * The HTTP source's cache on disk: files by their digests, and a record of what each URL last answered.
 * @module
 */

import { randomUUID } from "node:crypto"
import * as fs from "node:fs/promises"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { digestOf, hexOf } from "../../system/digest.js"
import { defaultCacheFolder, writeAtomically } from "../../system/disk.js"
import type { Settings } from "./options.js"
import { DIGEST_PATTERN } from "./wellKnown.js"

const FORMAT = "v1"
const DEFAULT_MAX_BYTES = 256 * 1024 * 1024
const BLOCK_BYTES = 4096
const OWN_FILE = /^[0-9a-f]{64}(?:\.json)?(?:\.[0-9a-f-]{36}\.tmp)?$/

/** What a URL last answered. */
const CacheRecord = Schema.Struct({
  digest: Schema.String.pipe(Schema.pattern(DIGEST_PATTERN)),
  url: Schema.URL,
  etag: Schema.optional(Schema.String),
  lastModified: Schema.optional(Schema.String)
})
export type CacheRecord = typeof CacheRecord.Type

const CacheRecordJson = Schema.parseJson(CacheRecord)

/** Nothing here fails: a cache that cannot be used is an empty one. */
export interface DiskCache {
  readonly read: (digest: string, maxBytes: number) => Effect.Effect<Uint8Array | undefined>
  readonly write: (digest: string, bytes: Uint8Array) => Effect.Effect<void>
  readonly readRecord: (key: string) => Effect.Effect<CacheRecord | undefined>
  readonly writeRecord: (key: string, record: CacheRecord) => Effect.Effect<void>
  readonly removeRecord: (key: string) => Effect.Effect<void>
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

export const makeDiskCache = Effect.fnUntraced(function* ({
  folder: base,
  maxBytes = DEFAULT_MAX_BYTES
}: NonNullable<Settings["cache"]>): Effect.fn.Return<DiskCache> {
  const folder = resolve(base ?? (yield* defaultCacheFolder), "http", FORMAT)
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

  const remove = (name: string): Effect.Effect<void> => change(() => fs.rm(join(folder, name), { force: true }))

  return {
    read: Effect.fnUntraced(function* (digest, limit) {
      const bytes = yield* load(hexOf(digest), limit)
      if (bytes === undefined || digestOf(bytes) === digest) return bytes
      yield* remove(hexOf(digest))
      return undefined
    }),
    write: (digest, bytes) =>
      change(async () => {
        if (!(await touch(join(folder, hexOf(digest))))) await store(hexOf(digest), bytes)
      }),
    readRecord: (key) =>
      Effect.map(load(`${key}.json`, 16 * BLOCK_BYTES), (bytes) =>
        Option.getOrUndefined(Schema.decodeOption(CacheRecordJson)(new TextDecoder().decode(bytes)))
      ),
    writeRecord: (key, record) =>
      change(() => store(`${key}.json`, new TextEncoder().encode(Schema.encodeSync(CacheRecordJson)(record)))),
    removeRecord: (key) => remove(`${key}.json`)
  }
})
