/**
 * Reading a skill's files from an MCP server, each verified against the skill's entry.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { PinKey, type SkillContent, type SourceMembers } from "../../provider/Provider.js"
import { readSkillFile } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, underSidecar } from "../../skill/file/sidecar.js"
import { matchPath, SKILL_FILE } from "../../skill/paths.js"
import {
  changedSince,
  type GetError,
  InvalidSkill,
  LimitExceeded,
  ResourceNotFound,
  SkillNotFound,
  SkillVerificationFailed,
  type SourceError
} from "../../skill/SkillError.js"
import { digestOf } from "../../system/digest.js"
import type { Connection } from "./connection.js"
import { getEntry } from "./discovery.js"
import type { Settings } from "./options.js"
import { differingKey, isSameUri, readEntry, type SkillEntry } from "./SkillEntry.js"

const Contents = Schema.Struct({
  contents: Schema.Array(
    Schema.Union(
      Schema.Struct({ uri: Schema.String, text: Schema.String }),
      Schema.Struct({ uri: Schema.String, blob: Schema.String })
    )
  )
})

const mismatch = (reason: string): SkillVerificationFailed => new SkillVerificationFailed({ reason })

const changed = (): SkillVerificationFailed => changedSince("it was loaded")

/** A locator is a skill's URI, after the digest of its entry if it is pinned to that. */
const splitLocator = (locator: string): { readonly uri: string; readonly version: string | undefined } => {
  const version = /^sha256:[\da-f]{64}(?= )/.exec(locator)?.[0]
  return { version, uri: version === undefined ? locator : locator.slice(version.length + 1) }
}

/** The entries that reads are checked against. */
interface KnownEntries {
  readonly get: (uri: string) => SkillEntry | undefined
  readonly replace: (uri: string, entry: SkillEntry | undefined) => void
}

export const makeReader = (
  { limits }: Settings,
  connection: Connection,
  known: KnownEntries
): Pick<SourceMembers, "get" | "readResource" | "listResources" | typeof PinKey> => {
  const download = Effect.fnUntraced(function* (
    entry: SkillEntry,
    path: string
  ): Effect.fn.Return<Uint8Array, SourceError> {
    const file = entry.files.get(path)
    if (file === undefined) return yield* mismatch(`its entry does not list ${path}`)
    const limit = path === SKILL_FILE ? "skillFileBytes" : "resourceBytes"
    if (file.size > limits[limit]) return yield* new LimitExceeded({ subject: path, limit, maximum: limits[limit] })
    const { contents } = yield* Effect.catchTag(
      connection.request("resources/read", { uri: file.uri }, Contents),
      "Absent",
      () => Effect.succeed({ contents: [] })
    )
    const content = contents.find(({ uri }) => isSameUri(uri, file.uri))
    if (content === undefined) return yield* mismatch(`its entry lists ${path}, which the server does not give`)
    const bytes =
      "text" in content ? new TextEncoder().encode(content.text) : new Uint8Array(Buffer.from(content.blob, "base64"))
    if (bytes.length !== file.size)
      return yield* mismatch(`the size of ${path} is ${bytes.length} bytes, and its entry says ${file.size}`)
    return digestOf(bytes) === file.digest ? bytes : yield* mismatch(`the digest of ${path} is not its entry's`)
  })

  const skillFile = Effect.fnUntraced(function* (
    entry: SkillEntry
  ): Effect.fn.Return<{ readonly bytes: Uint8Array; readonly skill: SkillContent }, SourceError> {
    const bytes = yield* download(entry, SKILL_FILE)
    const skill = yield* Effect.catchTag(
      readSkillFile(bytes, { path: entry.uri, folder: entry.folders.at(-1) ?? "", limits }),
      "InvalidSkill",
      ({ reason }) => mismatch(`its frontmatter is not its entry's. ${reason}`)
    )
    const key = differingKey(entry.frontmatter, skill.frontmatter ?? {})
    if (key === undefined) return { bytes, skill }
    return yield* mismatch(`its frontmatter differs from its entry's in ${JSON.stringify(key.slice(0, 80))}`)
  })

  const refresh = Effect.fnUntraced(function* (uri: string): Effect.fn.Return<SkillEntry, GetError> {
    const value = yield* Effect.catchTag(getEntry(connection, uri), "Absent", () => {
      known.replace(uri, undefined)
      return new SkillNotFound({ skill: uri })
    })
    const entry = yield* Either.mapLeft(readEntry(value, limits), (reason) => new InvalidSkill({ reason, path: uri }))
    if (!isSameUri(entry.uri, uri)) return yield* mismatch("the server answered with another skill's entry")
    known.replace(uri, entry)
    return entry
  })

  const entryAt = (uri: string): Effect.Effect<SkillEntry, GetError> =>
    Effect.suspend(() => Effect.orElse(Effect.fromNullable(known.get(uri)), () => refresh(uri)))

  const entryFor = (locator: string): Effect.Effect<SkillEntry, GetError> => {
    const { uri, version } = splitLocator(locator)
    return Effect.filterOrFail(entryAt(uri), (entry) => entry.version === (version ?? entry.version), changed)
  }

  /** A mismatch may only mean that the skill has changed, so it is read once more if its entry has. */
  const verified = Effect.fnUntraced(function* <A, E extends { readonly _tag: string }>(
    locator: string,
    read: (entry: SkillEntry) => Effect.Effect<A, E>
  ): Effect.fn.Return<A, E | GetError> {
    const { uri, version } = splitLocator(locator)
    const entry = yield* entryFor(locator)
    const first = yield* Effect.either(read(entry))
    if (Either.isRight(first) || first.left._tag !== "SkillVerificationFailed") return yield* first
    const fresh = yield* Effect.catchIf(
      refresh(uri),
      ({ _tag }) => _tag !== "SkillNotFound",
      () => Effect.succeed(entry)
    )
    if (fresh.version === entry.version) return yield* first
    return yield* version === undefined ? read(fresh) : changed()
  })

  const definition = Effect.fnUntraced(function* (entry: SkillEntry): Effect.fn.Return<SkillContent, SourceError> {
    const { skill } = yield* skillFile(entry)
    const size = entry.files.get(SIDECAR_PATH)?.size
    if (size === undefined) return skill
    const bytes = size > limits.frontmatterBytes ? new Uint8Array() : yield* download(entry, SIDECAR_PATH)
    return underSidecar(skill, parseSidecar(bytes, SIDECAR_PATH, limits, size))
  })

  const resource = (entry: SkillEntry, wanted: string): Effect.Effect<Uint8Array, SourceError | ResourceNotFound> => {
    const path = entry.files.has(wanted) ? wanted : matchPath(wanted, [...entry.files.keys()])
    if (path === undefined) return new ResourceNotFound({ path: wanted })
    return path === SKILL_FILE ? Effect.map(skillFile(entry), ({ bytes }) => bytes) : download(entry, path)
  }

  return {
    [PinKey]: (uri) => Effect.map(entryAt(uri), ({ version }) => ({ digest: version, locator: `${version} ${uri}` })),
    get: (locator) => verified(locator, definition),
    readResource: (locator, path) => verified(locator, (entry) => resource(entry, path)),
    listResources: (locator) =>
      Effect.map(entryFor(locator), ({ files }) =>
        [...files].flatMap(([path, { size }]) => (path === SKILL_FILE ? [] : [{ path, size }]))
      )
  }
}
