/**
 * Files whose content can change under their URL, kept by HTTP's rules for caches: validators, `max-age` and `no-
 * store`.
 * @module
 */
import * as Effect from "effect/Effect"
import { digestOf } from "#runtime/system/digest"
import { monotonicMillis } from "../../internal/concurrency.js"
import { SkillUnavailable } from "../../skill/SkillError.js"
import type { CacheRecord, DiskCache } from "./diskCache.js"
import type { Download, DownloadError, Downloader, Wanted } from "./download.js"
import type { Settings } from "./options.js"
import { shown } from "./site.js"

/** A file whose content can change under its URL, as it last was. */
export interface Copy extends CacheRecord {
  readonly bytes: Uint8Array
  /** How long the server lets it be used without asking, from `receivedAt`. */
  readonly freshMillis: number
  /** By the monotonic clock. */
  readonly receivedAt: number
  readonly mayBeStored: boolean
  /** The server calls it HTML, and it begins as a page does. */
  readonly isPage: boolean
}

export interface Copies {
  /** Asks the server, which need send no body if `known` is still right. Gives nothing if the file is absent. */
  readonly revalidate: (wanted: Wanted, known: Copy | undefined) => Effect.Effect<Copy | undefined, DownloadError>
  /** The copy in the disk cache. */
  readonly recall: (wanted: Wanted) => Effect.Effect<Copy | undefined>
  /** Puts a copy into the disk cache, once it has proved to be what was wanted. */
  readonly keep: (wanted: Wanted, copy: Copy) => Effect.Effect<void>
}

export const beginsAsPage = (bytes: Uint8Array): boolean =>
  /^\s*<(?:!doctype\s+html|!--|html|head|body|meta|title|script|div|h1)/i.test(
    new TextDecoder().decode(bytes.subarray(0, 512))
  )

/** What a site sends for every path that it does not know, or a proxy sends to ask for a login. */
export const pageInstead = (url: URL): SkillUnavailable =>
  new SkillUnavailable({ reason: `${shown(url)} answered with an HTML page, and not with the file` })

export const forbidsStoring = ({ headers }: Download): boolean => /\bno-store\b/i.test(headers["cache-control"] ?? "")

const freshMillisOf = ({ headers }: Download): number => {
  const control = headers["cache-control"] ?? ""
  if (/\bno-(?:cache|store)\b/i.test(control)) return 0
  const maxAge = Number(/(?:^|[\s,])max-age="?(\d+)/i.exec(control)?.[1] ?? 0)
  return Math.max(0, maxAge - (Number(headers.age) || 0)) * 1000
}

/** It counts whole seconds, so that of a file which has just changed could hide the next edit. */
const settledDateOf = ({ headers }: Download): string | undefined =>
  Date.parse(headers.date ?? "") - Date.parse(headers["last-modified"] ?? "") > 1000
    ? headers["last-modified"]
    : undefined

const conditionOf = (known: Copy | undefined): Record<string, string> => {
  if (known?.etag !== undefined) return { "if-none-match": known.etag }
  return known?.lastModified === undefined ? {} : { "if-modified-since": known.lastModified }
}

export const makeCopies = (download: Downloader, disk: DiskCache | undefined, { site, limits }: Settings): Copies => ({
  revalidate: Effect.fnUntraced(function* (wanted, known) {
    const forget = disk && known ? disk.removeRecord(site.keyOf(wanted.url)) : Effect.void
    const reply = yield* download({
      ...wanted,
      // Makes caches on the way ask too. Without it fetch sends `no-cache`, which some servers never answer with 304.
      headers: { ...wanted.headers, "cache-control": "max-age=0", ...conditionOf(known) }
    }).pipe(Effect.tapErrorTag("SkillAccessDenied", () => forget))
    if (reply === undefined) return yield* Effect.as(forget, undefined)
    const { status, headers, bytes } = reply
    const heard = {
      url: new URL(shown(reply.url)),
      freshMillis: freshMillisOf(reply),
      receivedAt: yield* monotonicMillis,
      mayBeStored: !forbidsStoring(reply)
    }
    if (status === 200) {
      const isPage = /^\s*text\/html/i.test(headers["content-type"] ?? "") && beginsAsPage(bytes)
      return {
        ...heard,
        bytes,
        digest: digestOf(bytes),
        etag: headers.etag,
        lastModified: settledDateOf(reply),
        isPage
      }
    }
    if (known === undefined) return yield* new SkillUnavailable({ reason: `${shown(wanted.url)} answered 304 unasked` })
    return headers["cache-control"] === undefined
      ? { ...known, url: heard.url, receivedAt: heard.receivedAt }
      : { ...known, ...heard }
  }),

  recall: Effect.fnUntraced(function* ({ url, limit }) {
    const record = disk && (yield* disk.readRecord(site.keyOf(url)))
    const bytes = disk && record && (yield* disk.read(record.digest, limits[limit]))
    return record && bytes && { ...record, bytes, freshMillis: 0, receivedAt: 0, mayBeStored: true, isPage: false }
  }),

  keep: ({ url }, copy) => {
    if (disk === undefined) return Effect.void
    return copy.mayBeStored
      ? Effect.zipRight(disk.write(copy.digest, copy.bytes), disk.writeRecord(site.keyOf(url), copy))
      : disk.removeRecord(site.keyOf(url))
  }
})
