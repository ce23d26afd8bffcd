import * as Effect from "effect/Effect"
import { type ArchiveFiles, maxPackedBytes } from "../../archive/Archive.js"
import { digestOf } from "../../archive/digest.js"
import { unpack } from "../../archive/unpack.js"
import { Lru } from "../../internal/Lru.js"
import { SIDECAR_PATH } from "../../skill/file/sidecar.js"
import { matchPath, SKILL_FILE } from "../../skill/paths.js"
import {
  LimitExceeded,
  ResourceNotFound,
  SkillUnavailable,
  SkillVerificationFailed,
  type SourceError
} from "../../skill/SkillError.js"
import { beginsAsPage, forbidsStoring } from "./copies.js"
import type { Download } from "./download.js"
import type { PackedEntry } from "./entries.js"
import type { Reader } from "./Reader.js"
import { inFlight, MEMORY_BYTES, OVERHEAD_BYTES, type Remote } from "./Remote.js"
import { shown } from "./site.js"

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
      kind === "archive"
        ? unpack(content, limits)
        : Effect.succeed(new Map([[SKILL_FILE, { content, executable: false }]]))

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
      const held = memory.get(key)
      return held ? Effect.succeed(held) : share(`${key} ${entry.url}`, Effect.tap(obtain(entry), remember))
    })

  return (entry) => {
    const files = filesOf(entry)
    const within = (limit: "skillFileBytes" | "resourceBytes", path: string, bytes: Uint8Array) =>
      bytes.length > limits[limit]
        ? Effect.fail(new LimitExceeded({ subject: `The file "${path}"`, limit, maximum: limits[limit] }))
        : Effect.succeed(bytes)
    const { source, path, resourceBase } = entry.candidate
    return {
      origin: { source, path, resourceBase },
      skillFile: Effect.flatMap(files, (all) =>
        within("skillFileBytes", SKILL_FILE, all.get(SKILL_FILE)?.content ?? new Uint8Array())
      ),
      sidecar: Effect.map(files, (all) => all.get(SIDECAR_PATH)?.content),
      resource: Effect.fnUntraced(function* (wanted) {
        const all = yield* files
        const file = all.get(wanted) ?? all.get(matchPath(wanted, [...all.keys()]) ?? wanted)
        return yield* file ? within("resourceBytes", wanted, file.content) : new ResourceNotFound({ path: wanted })
      }),
      list: Effect.map(files, (all) =>
        Array.from(all, ([each, { content, executable }]) => ({ path: each, size: content.length, executable })).filter(
          (file) => file.path !== SKILL_FILE
        )
      )
    }
  }
}
