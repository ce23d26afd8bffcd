import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { forEachInSlices } from "../../internal/slices.js"
import type { Candidate } from "../../provider/Provider.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { compareText, slug } from "../../skill/names.js"
import { DiscoveryNotSupported, type SourceError } from "../../skill/SkillError.js"
import type { Connection } from "./connection.js"
import { digestOf, type Entry, readEntry } from "./entries.js"
import { getEntry, listEntries } from "./pages.js"
import type { Settings } from "./settings.js"

/** What the server has. Entries and candidates are by URI, which is the locator. */
export interface Listing {
  readonly entries: ReadonlyMap<string, Entry>
  readonly candidates: ReadonlyMap<string, Candidate>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** The host's label, since a server may call itself anything. */
export const sourceOf = ({ name }: Settings): string => `mcp:${name}`

const uriOf = (value: unknown): string | undefined =>
  Predicate.hasProperty(value, "uri") && Predicate.isString(value.uri) ? value.uri.slice(0, 500) : undefined

/** A name for an entry whose own is taken: its folders, or failing that a mark of its URI. */
const otherName = ({ folders, fields, uri }: Entry, taken: ReadonlySet<string>): string => {
  const byFolders = slug(folders.join(" "))
  if (byFolders !== undefined && !taken.has(byFolders)) return byFolders
  return `${[...fields.name].slice(0, 50).join("").replace(/-$/, "")}-${digestOf(uri).slice(-8)}`
}

/** Lists the skills and reads no file. What is unchanged since `previous` is the same object. */
export const fetchListing = Effect.fnUntraced(function* (
  settings: Settings,
  connection: Connection,
  previous: Listing | undefined
): Effect.fn.Return<Listing, SourceError | DiscoveryNotSupported> {
  if (!(yield* connection.hasExtension))
    return yield* new DiscoveryNotSupported({ reason: "the server does not have MCP's Skills extension" })
  const entries = new Map<string, Entry>()
  const diagnostics: Array<Diagnostic> = []
  const skip = (path: string | undefined, reason: string): void =>
    void diagnostics.push(
      error("mcp-entry-skipped", `A skill of MCP server "${settings.name}" is skipped. ${reason}`, { path })
    )
  const admit = (value: unknown): void => {
    const read = readEntry(value, settings.limits)
    if (Either.isLeft(read)) {
      skip(uriOf(value), read.left)
      return
    }
    const { uri, version } = read.right
    const earlier = entries.get(uri)
    const known = previous?.entries.get(uri)
    if (earlier === undefined) entries.set(uri, known?.version === version ? known : read.right)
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
        : Object.freeze({ ...fields, name, locator: uri, path: uri, source: sourceOf(settings) })
    )
  })
  return { entries, candidates, diagnostics }
})

const remarksOf = ({ diagnostics }: Listing): string =>
  diagnostics
    .map(({ path, message }) => `${path} ${message}`)
    .sort()
    .join("\n")

export const isSameListing = (left: Listing, right: Listing): boolean =>
  left.candidates.size === right.candidates.size &&
  [...left.candidates].every(([uri, candidate]) => right.candidates.get(uri) === candidate) &&
  remarksOf(left) === remarksOf(right)
