import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { Lru } from "../../internal/Lru.js"
import { decodeText, toAsciiCompatible } from "../../skill/file/decodeText.js"
import { SIDECAR_PATH } from "../../skill/file/sidecar.js"
import type { Limits } from "../../skill/Limits.js"
import { matchPath, SKILL_FILE } from "../../skill/paths.js"
import {
  type GetError,
  InvalidSkill,
  ResourceListingNotSupported,
  ResourceNotFound,
  SkillNotFound,
  SkillVerificationFailed
} from "../../skill/SkillError.js"
import type { Copy } from "./copies.js"
import { checkFiles, type LooseEntry, originOf } from "./entries.js"
import type { Freshness, LooseFiles } from "./looseFiles.js"
import type { Reader } from "./Reader.js"
import type { Remote } from "./Remote.js"
import { INDEX_FILE } from "./wellKnown.js"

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
