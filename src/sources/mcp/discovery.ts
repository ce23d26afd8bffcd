/**
 * Which skills an MCP server has: paging through `skills/list`, and giving each entry a name and a candidate.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { forEachInSlices } from "../../internal/slices.js"
import { type Candidate, OriginalNameKey } from "../../provider/Provider.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import type { Limits } from "../../skill/Limits.js"
import { compareText, slug } from "../../skill/names.js"
import { DiscoveryNotSupported, LimitExceeded, SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import { digestOf, hexDigestOf } from "../../system/digest.js"
import type { Absent, Connection } from "./connection.js"
import type { Settings } from "./options.js"
import { readEntry, type SkillEntry } from "./SkillEntry.js"

const MAX_PAGES = 10_000
const MAX_EMPTY_PAGES = 100

const Page = Schema.Struct({
  skills: Schema.Array(Schema.Unknown),
  nextCursor: Schema.optional(Schema.NullOr(Schema.String))
})

/** What is too deep to be measured is refused later, as an entry. */
const sizeOf = (value: unknown): number =>
  Either.getOrElse(
    Either.try(() => Buffer.byteLength(JSON.stringify(value))),
    () => 1024 * 1024
  )

/** Every entry of `skills/list`, unchecked. */
const listEntries = Effect.fnUntraced(function* (
  { request }: Connection,
  { indexBytes }: Limits
): Effect.fn.Return<Array<unknown>, SourceError> {
  const pages: Array<ReadonlyArray<unknown>> = []
  const cursors = new Set<string>()
  let params: Record<string, string> = {}
  let size = 0
  let emptyInARow = 0
  while (pages.length < MAX_PAGES && emptyInARow < MAX_EMPTY_PAGES) {
    const { skills, nextCursor }: typeof Page.Type = yield* Effect.catchTag(
      request("skills/list", params, Page),
      "Absent",
      () => new SkillUnavailable({ reason: "it refused to list a page of its skills" })
    )
    size = skills.reduce((sum: number, entry) => sum + sizeOf(entry), size + (nextCursor?.length ?? 0))
    if (size > indexBytes)
      return yield* new LimitExceeded({ subject: "The server's listing", limit: "indexBytes", maximum: indexBytes })
    pages.push(skills)
    if (typeof nextCursor !== "string") return pages.flat()
    if (cursors.has(nextCursor)) return yield* new SkillUnavailable({ reason: "its listing repeats a cursor" })
    cursors.add(nextCursor)
    params = { cursor: nextCursor }
    emptyInARow = skills.length === 0 ? emptyInARow + 1 : 0
  }
  return yield* new SkillUnavailable({ reason: `its listing had not ended after ${pages.length} pages` })
})

const Got = Schema.Struct({ skill: Schema.Unknown })

/** One entry by `skills/get`, unchecked. */
export const getEntry = ({ request }: Connection, uri: string): Effect.Effect<unknown, SourceError | Absent> =>
  Effect.map(request("skills/get", { uri }, Got), ({ skill }) => skill)

/** What the server has. Entries and candidates are by URI, which is the locator. */
export interface ServerIndex {
  readonly entries: ReadonlyMap<string, SkillEntry>
  readonly candidates: ReadonlyMap<string, Candidate>
  /** By the digest of what the server sent. The protocol has no way to list only changes, but only they are checked. */
  readonly checked: ReadonlyMap<string, SkillEntry>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** The host's label, since a server may call itself anything. */
export const sourceOf = ({ name }: Settings): string => `mcp:${name}`

const uriOf = (value: unknown): string | undefined =>
  Predicate.hasProperty(value, "uri") && Predicate.isString(value.uri) ? value.uri.slice(0, 500) : undefined

/** Nothing for what is too deep to be written out. */
const fingerprintOf = (value: unknown): string | undefined =>
  Either.getOrUndefined(Either.try(() => hexDigestOf(JSON.stringify(value))))

/** A name for an entry whose own is taken: its folders, or failing that a mark of its URI. */
const otherName = ({ folders, fields, uri }: SkillEntry, taken: ReadonlySet<string>): string => {
  const byFolders = slug(folders.join(" "))
  if (byFolders !== undefined && !taken.has(byFolders)) return byFolders
  return `${[...fields.name].slice(0, 50).join("").replace(/-$/, "")}-${digestOf(uri).slice(-8)}`
}

/** Lists the skills and reads no file. What is unchanged since `previous` is the same object. */
export const fetchIndex = Effect.fnUntraced(function* (
  settings: Settings,
  connection: Connection,
  previous: ServerIndex | undefined
): Effect.fn.Return<ServerIndex, SourceError | DiscoveryNotSupported> {
  if (!(yield* connection.hasExtension))
    return yield* new DiscoveryNotSupported({ reason: "the server does not have MCP's Skills extension" })
  const entries = new Map<string, SkillEntry>()
  const checked = new Map<string, SkillEntry>()
  const diagnostics: Array<Diagnostic> = []
  const skip = (path: string | undefined, reason: string): void =>
    void diagnostics.push(
      error("mcp-entry-skipped", `A skill of MCP server "${settings.name}" is skipped. ${reason}`, { path })
    )
  const admit = (value: unknown): void => {
    const fingerprint = fingerprintOf(value)
    const unchanged = fingerprint && previous?.checked.get(fingerprint)
    const read = unchanged ? Either.right(unchanged) : readEntry(value, settings.limits)
    if (Either.isLeft(read)) {
      skip(uriOf(value), read.left)
      return
    }
    const { uri, version } = read.right
    const earlier = entries.get(uri)
    const known = previous?.entries.get(uri)
    const entry = known?.version === version ? known : read.right
    if (fingerprint !== undefined) checked.set(fingerprint, entry)
    if (earlier === undefined) entries.set(uri, entry)
    else if (earlier.version !== version) skip(uri, "An earlier entry has its URI.")
  }
  yield* forEachInSlices(yield* listEntries(connection, settings.limits), admit)
  for (const uri of settings.uris ?? []) {
    if (entries.has(uri)) continue
    const got = yield* Effect.either(getEntry(connection, uri))
    if (Either.isRight(got)) admit(got.right)
    else if (got.left._tag === "Absent") skip(uri, "The server has no skill at this URI.")
    else return yield* Effect.fail(got.left)
  }

  // In the order of their URIs, so that the server's order does not decide who keeps a name.
  const sorted = [...entries.values()].sort((left, right) => compareText(left.uri, right.uri))
  const taken = new Set(sorted.map(({ fields }) => fields.name))
  const unclaimed = new Set(taken)
  const candidates = new Map<string, Candidate>()
  yield* forEachInSlices(sorted, (entry) => {
    const { uri, fields } = entry
    const name = unclaimed.delete(fields.name) ? fields.name : otherName(entry, taken)
    taken.add(name)
    diagnostics.push(...entry.diagnostics)
    if (name !== fields.name) {
      const message = `MCP server "${settings.name}" has several skills named "${fields.name}". This one loads as "${name}".`
      diagnostics.push(warning("mcp-name-duplicate", message, { path: uri }))
    }
    const known = previous?.entries.get(uri) === entry ? previous.candidates.get(uri) : undefined
    candidates.set(
      uri,
      known?.name === name
        ? known
        : Object.freeze({
            ...fields,
            name,
            locator: uri,
            path: uri,
            source: sourceOf(settings),
            ...(name !== fields.name && { [OriginalNameKey]: fields.name })
          })
    )
  })
  return { entries, candidates, checked, diagnostics }
})

const remarksOf = ({ diagnostics }: ServerIndex): string =>
  diagnostics
    .map(({ path, message }) => `${path} ${message}`)
    .sort()
    .join("\n")

export const isSameIndex = (left: ServerIndex, right: ServerIndex): boolean =>
  left.candidates.size === right.candidates.size &&
  [...left.candidates].every(([uri, candidate]) => right.candidates.get(uri) === candidate) &&
  remarksOf(left) === remarksOf(right)
