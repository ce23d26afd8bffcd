/**
 * The HTTP source's cache on disk: files by their digests, and a record of what each URL last answered.
 * @module
 */

import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { makeCacheFolder } from "../../system/cacheFolder.js"
import { digestOf, hexOf } from "../../system/digest.js"
import type { Settings } from "./options.js"
import { DIGEST_PATTERN } from "./wellKnown.js"

const FORMAT = "v1"
const DEFAULT_MAX_BYTES = 256 * 1024 * 1024
const MAX_RECORD_BYTES = 64 * 1024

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

export const makeDiskCache = Effect.fnUntraced(function* ({
  folder: base,
  maxBytes = DEFAULT_MAX_BYTES
}: NonNullable<Settings["cache"]>): Effect.fn.Return<DiskCache> {
  const { load, store, storeOnce, remove } = yield* makeCacheFolder(base, `http/${FORMAT}`, maxBytes)
  return {
    read: Effect.fnUntraced(function* (digest, limit) {
      const bytes = yield* load(hexOf(digest), limit)
      if (bytes === undefined || digestOf(bytes) === digest) return bytes
      yield* remove(hexOf(digest))
      return undefined
    }),
    write: (digest, bytes) => storeOnce(hexOf(digest), bytes),
    readRecord: (key) =>
      Effect.map(load(`${key}.json`, MAX_RECORD_BYTES), (bytes) =>
        Option.getOrUndefined(Schema.decodeOption(CacheRecordJson)(new TextDecoder().decode(bytes)))
      ),
    writeRecord: (key, record) =>
      store(`${key}.json`, new TextEncoder().encode(Schema.encodeSync(CacheRecordJson)(record))),
    removeRecord: (key) => remove(`${key}.json`)
  }
})
