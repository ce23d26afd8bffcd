/**
 * Reading a skill's files from a site. A packed skill is one download, verified by its digest. A loose skill has a URL
 * for each file, and the server is asked whether a copy is still good.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { digestOf } from "#runtime/system/digest"
import { type ArchiveFiles, maxPackedBytes } from "../../archive/Archive.js"
import { loneFile, packedResource, packedResources, packedSkillFile } from "../../archive/packedSkill.js"
import { unpack } from "../../archive/unpack.js"
import { monotonicMillis } from "../../internal/concurrency.js"
import { Lru } from "../../internal/Lru.js"
import { decodeText, toAsciiCompatible } from "../../skill/file/decodeText.js"
import { SIDECAR_PATH } from "../../skill/file/sidecar.js"
import type { Limits } from "../../skill/Limits.js"
import { matchPath, SKILL_FILE } from "../../skill/paths.js"
import type { Resource, SkillOrigin } from "../../skill/Skill.js"
import {
  type GetError,
  InvalidSkill,
  type ListResourcesError,
  type ReadResourceError,
  ResourceListingNotSupported,
  ResourceNotFound,
  SkillNotFound,
  SkillUnavailable,
  SkillVerificationFailed,
  type SourceError
} from "../../skill/SkillError.js"
import { beginsAsPage, type Copy, forbidsStoring, pageInstead } from "./copies.js"
import type { Download, DownloadError, Wanted } from "./download.js"
import { inFlight, MEMORY_BYTES, OVERHEAD_BYTES, type Remote } from "./Remote.js"
import { checkFiles, type LooseEntry, originOf, type PackedEntry } from "./remoteIndex.js"
import { shown } from "./site.js"
import { INDEX_FILE } from "./wellKnown.js"

/** One skill's files, whatever its layout. The bytes are the cache's own. */
export interface Reader {
  readonly origin: SkillOrigin
  readonly skillFile: Effect.Effect<Uint8Array, GetError>
  /** Nothing if the skill has none. */
  readonly sidecar: Effect.Effect<Uint8Array | undefined, GetError>
  readonly resource: (path: string) => Effect.Effect<Uint8Array, ReadResourceError>
  readonly list: Effect.Effect<ReadonlyArray<Resource>, ListResourcesError>
}

const hintFor = ({ bytes, headers }: Download, { kind }: PackedEntry): string => {
  if (beginsAsPage(bytes)) return " It is an HTML page."
  return kind === "archive" && headers["content-encoding"] === "gzip"
    ? " The server may be giving the archive's own compression as its Content-Encoding."
    : ""
}

/** Reads the skills that come as one download. A digest never changes its meaning, so no copy is asked about again. */
export const makePackedReader = ({ settings, download, disk, scope }: Remote): ((entry: PackedEntry) => Reader) => {
  const { limits, pins } = settings
  const memory = new Lru<ArchiveFiles>(MEMORY_BYTES)
  const share = inFlight<ArchiveFiles, SourceError>(scope)

  const obtain = Effect.fnUntraced(function* (entry: PackedEntry): Effect.fn.Return<ArchiveFiles, SourceError> {
    const { kind, digest } = entry
    const url = new URL(entry.url)
    const [limit, maxBytes] =
      kind === "archive"
        ? (["archiveBytes", maxPackedBytes(limits)] as const)
        : (["skillFileBytes", limits.skillFileBytes] as const)
    const open = (content: Uint8Array): Effect.Effect<ArchiveFiles, SourceError> =>
      kind === "archive" ? unpack(content, limits) : Effect.succeed(loneFile(content))

    const stored = disk && (yield* disk.read(digest, maxBytes))
    if (stored !== undefined) return yield* open(stored)
    const headers = { "cache-control": "max-age=0", ...(kind === "archive" && { "accept-encoding": "identity" }) }
    const reply = yield* download({ url, limit, maxBytes, headers })
    if (reply === undefined)
      return yield* new SkillVerificationFailed({
        reason: `the index lists ${shown(url)}, which the server does not have`
      })
    if (reply.status !== 200) return yield* new SkillUnavailable({ reason: `${shown(url)} answered 304 unasked` })
    const actual = digestOf(reply.bytes)
    if (actual !== digest) {
      const reason = `${shown(url)} has the digest ${actual}, and the index promised ${digest}.${hintFor(reply, entry)}`
      return yield* new SkillVerificationFailed({ reason })
    }
    const files = yield* open(reply.bytes)
    if (disk && !forbidsStoring(reply)) yield* disk.write(digest, reply.bytes)
    return files
  })

  const filesOf = (entry: PackedEntry): Effect.Effect<ArchiveFiles, SourceError> =>
    Effect.suspend(() => {
      const pin = pins.get(entry.name)
      if (pin !== undefined && pin !== entry.digest)
        return new SkillVerificationFailed({ reason: `it is pinned to ${pin}, but the index has ${entry.digest}` })
      const key = `${entry.kind} ${entry.digest}`
      const remember = (files: ArchiveFiles): void => {
        const weights = Array.from(files, ([path, { content }]) => path.length + content.length + OVERHEAD_BYTES)
        memory.set(
          key,
          files,
          weights.reduce((sum, weight) => sum + weight, 0)
        )
      }
      const held = entry.content ?? memory.get(key)
      return held ? Effect.succeed(held) : share(`${key} ${entry.url}`, Effect.tap(obtain(entry), remember))
    })

  return (entry) => {
    const files = filesOf(entry)
    const { source, path, resourceBase } = entry.candidate
    return {
      origin: { source, path, resourceBase },
      skillFile: Effect.flatMap(files, (all) => packedSkillFile(all, limits)),
      sidecar: Effect.map(files, (all) => all.get(SIDECAR_PATH)?.content),
      resource: (wanted) => Effect.flatMap(files, (all) => packedResource(all, wanted, limits)),
      list: Effect.flatMap(files, packedResources)
    }
  }
}

/** How old a copy may be: none at all, as old as `max-age` allows, or any, since the site is known to be down. */
type Freshness = "ask" | "max-age" | "offline"

/** The files that have no digest to go by. */
interface LooseFiles {
  /** Gives nothing if the file is absent. */
  readonly read: (wanted: Wanted, freshness: Freshness) => Effect.Effect<Copy | undefined, DownloadError>
  /** From now on, no copy or answer from before is used without asking. */
  readonly expire: () => void
}

const mayBePage = ({ pathname }: URL): boolean => /\.(?:[sx]?html?|svg|xml|vue|svelte)(?:\.\w+)?$/i.test(pathname)

export const makeLooseFiles = ({ copies, disk, scope }: Remote): LooseFiles => {
  const memory = new Lru<{ readonly copy: Copy; readonly epoch: number }>(MEMORY_BYTES)
  const share = inFlight<Copy | undefined, DownloadError>(scope)
  let epoch = 0

  const ask = Effect.fnUntraced(function* (wanted: Wanted, known: Copy | undefined, askedIn: number) {
    const { url } = wanted
    // Fetch gives the start of a gzip that is cut as if it were all, and these files have no digest to tell.
    const copy = yield* copies
      .revalidate({ ...wanted, headers: { "accept-encoding": "identity" } }, known)
      .pipe(Effect.tapErrorTag("SkillAccessDenied", () => Effect.sync(() => memory.delete(url.href))))
    memory.delete(url.href)
    if (copy === undefined) return undefined
    if (copy.isPage && !mayBePage(url)) {
      // The path names a folder, which the server lists.
      return copy.url.href === `${url.href}/` ? undefined : yield* pageInstead(url)
    }
    if (copy.mayBeStored) memory.set(url.href, { copy, epoch: askedIn }, copy.bytes.length + OVERHEAD_BYTES)
    if (copy.bytes !== known?.bytes) yield* copies.keep(wanted, copy)
    return copy
  })

  const fetch = Effect.fnUntraced(function* (wanted: Wanted, freshness: Freshness, askedIn: number) {
    const known = memory.get(wanted.url.href)?.copy ?? (yield* copies.recall(wanted))
    if (known !== undefined && freshness === "offline") return known
    return yield* Effect.catchTag(ask(wanted, known, askedIn), "SkillUnavailable", (outage) =>
      disk && known
        ? Effect.as(Effect.logWarning(`Using the cached ${shown(wanted.url)}. ${outage.message}`), known)
        : Effect.fail(outage)
    )
  })

  return {
    expire: () => void epoch++,
    read: Effect.fnUntraced(function* (wanted, freshness) {
      const held = freshness === "max-age" ? memory.get(wanted.url.href) : undefined
      if (held?.epoch === epoch && (yield* monotonicMillis) < held.copy.receivedAt + held.copy.freshMillis)
        return held.copy
      return yield* share(`${epoch} ${wanted.limit} ${wanted.url.href}`, fetch(wanted, freshness, epoch))
    })
  }
}

const MAX_WATCHED_SKILLS = 100_000

const FileNames = Schema.optional(Schema.Array(Schema.String))
const Manifest = Schema.parseJson(Schema.Struct({ references: FileNames, scripts: FileNames, assets: FileNames }))

export interface LooseReader {
  readonly readerOf: (entry: LooseEntry) => Reader
  /** Its `SKILL.md`. One that differs from the last is announced. */
  readonly skillCopy: (entry: LooseEntry, freshness: Freshness) => Effect.Effect<Copy, GetError>
  /** The digest of its `SKILL.md` when that was last read. */
  readonly lastDigestOf: (entry: LooseEntry) => string | undefined
}

/** Each segment is encoded, so that `%`, `?` and `#` in a name stay part of it. */
const urlOf = ({ url }: LooseEntry, path: string): URL =>
  new URL(
    url +
      path
        .replace(/\p{Surrogate}/gu, "\uFFFD")
        .split("/")
        .map(encodeURIComponent)
        .join("/")
  )

/** Reads the skills of the 0.1 and plain layouts, file by file. */
export const makeLooseReader = ({ settings, announce }: Remote, files: LooseFiles): LooseReader => {
  const lastDigests = new Lru<string>(MAX_WATCHED_SKILLS)
  // Without discovery the provider never hears of a refresh, so it cannot trust a copy until the next one.
  const usual: Freshness = settings.hasIndex ? "max-age" : "ask"
  const read = (entry: LooseEntry, path: string, limit: keyof Limits, freshness: Freshness) =>
    files.read({ url: urlOf(entry, path), limit }, freshness)

  /** Records a file's digest, or why it has none, and announces a difference. */
  const saw = ({ url }: LooseEntry, state: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      const last = lastDigests.get(url)
      lastDigests.set(url, state, 1)
      if (last === undefined || last === state) return Effect.void
      files.expire()
      return announce
    })

  const skillCopy: LooseReader["skillCopy"] = Effect.fnUntraced(function* (entry, freshness) {
    // A listing that leaves it out for its size is complete, so only an announcement brings it back.
    const copy = yield* Effect.tapErrorTag(read(entry, SKILL_FILE, "skillFileBytes", freshness), "LimitExceeded", () =>
      saw(entry, "too large")
    )
    const digest = copy?.digest ?? "absent"
    yield* saw(entry, digest)
    if (copy === undefined) return yield* new SkillNotFound({ skill: entry.name })
    const pin = settings.pins.get(entry.name)
    if (pin === undefined || pin === digest) return copy
    return yield* new SkillVerificationFailed({ reason: `it is pinned to ${pin}, but its ${SKILL_FILE} has ${digest}` })
  })

  const readManifest = Effect.fnUntraced(function* (entry: LooseEntry) {
    const path = entry.url + INDEX_FILE
    const copy = yield* read(entry, INDEX_FILE, "skillFileBytes", usual)
    if (copy === undefined) return yield* new ResourceListingNotSupported({ reason: `there is no ${path}` })
    return yield* Schema.decodeEither(Manifest)(decodeText(toAsciiCompatible(copy.bytes)).text).pipe(
      Either.mapLeft(() => "its manifest is not a JSON object with lists of file names"),
      Either.map((manifest) =>
        Object.entries(manifest).flatMap(([folder, names = []]) => names.map((name) => `${folder}/${name}`))
      ),
      Either.flatMap((paths) => checkFiles(paths, settings)),
      Either.mapLeft((reason) => new InvalidSkill({ path, reason }))
    )
  })

  const readerOf = (entry: LooseEntry): Reader => ({
    origin: originOf(entry, settings),
    skillFile: Effect.map(skillCopy(entry, "ask"), ({ bytes }) => bytes),
    sidecar: entry.files?.includes(SIDECAR_PATH)
      ? Effect.flatMap(read(entry, SIDECAR_PATH, "resourceBytes", "ask"), (copy) =>
          copy
            ? Effect.succeed(copy.bytes)
            : new SkillVerificationFailed({ reason: `the index lists ${SIDECAR_PATH}, which the server does not have` })
        )
      : Effect.succeed(undefined),
    resource: Effect.fnUntraced(function* (path) {
      const listed = entry.files === undefined ? path : matchPath(path, entry.files)
      if (listed === undefined) return yield* new ResourceNotFound({ path })
      if (settings.pins.has(entry.name))
        return yield* new SkillVerificationFailed({
          reason: `it is pinned, and this layout has no digest for "${path}"`
        })
      const copy = yield* read(entry, listed, "resourceBytes", usual)
      return copy ? copy.bytes : yield* new ResourceNotFound({ path })
    }),
    list: Effect.map(entry.files ? Effect.succeed(entry.files) : readManifest(entry), (paths) =>
      paths.map((path) => ({ path }))
    )
  })

  return { readerOf, skillCopy, lastDigestOf: ({ url }) => lastDigests.get(url) }
}
