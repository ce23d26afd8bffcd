/**
 * A site's index, in any of the three layouts, from its bytes to checked entries. The checks are plain and not a
 * Schema, since they run for each of 100,000 entries or more.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { type ArchiveFiles, quoted } from "../../archive/Archive.js"
import { listedPath } from "../../archive/unpack.js"
import { forEachInSlices, yieldToEventLoop } from "../../internal/slices.js"
import type { Candidate } from "../../provider/Provider.js"
import { type Diagnostic, error } from "../../skill/Diagnostic.js"
import { toAsciiCompatible } from "../../skill/file/decodeText.js"
import { exceededFileLimit } from "../../skill/files.js"
import { overLimit } from "../../skill/Limits.js"
import { NAME_RULE, validName } from "../../skill/names.js"
import { SKILL_FILE } from "../../skill/paths.js"
import type { SkillOrigin } from "../../skill/Skill.js"
import { InvalidSkill } from "../../skill/SkillError.js"
import type { Settings } from "./options.js"
import { resolveUrl, shown } from "./site.js"
import { splitIndex } from "./splitIndex.js"
import { DIGEST_PATTERN, SCHEMA_0_2 } from "./wellKnown.js"

/** A skill in one download, which its digest names. */
export interface PackedEntry {
  readonly kind: "skill-md" | "archive"
  readonly name: string
  readonly url: string
  readonly digest: string
  readonly candidate: Candidate
  /** Its files, where it had to be fetched to be listed. */
  readonly content?: ArchiveFiles
}

/** A skill whose files each have a URL below `url`. The plain layout's index gives nothing but its name. */
export interface LooseEntry {
  readonly kind: "loose"
  readonly name: string
  readonly url: string
  readonly files?: ReadonlyArray<string> | undefined
  readonly candidate?: Candidate | undefined
}

export type IndexEntry = PackedEntry | LooseEntry

/** What an index's entries are read against. */
interface IndexContext {
  readonly url: URL
  readonly settings: Settings
}

type Fields = Readonly<Record<string, unknown>>

export const looseEntry = (name: string, base: URL): LooseEntry => ({
  kind: "loose",
  name,
  url: shown(new URL(`${encodeURIComponent(name)}/`, base))
})

export const originOf = ({ url }: LooseEntry, { site }: Settings): SkillOrigin => ({
  source: site.url.href,
  path: url + SKILL_FILE,
  resourceBase: { kind: "url", url }
})

const skipped = (name: unknown, problem: string, { url }: IndexContext): Either.Either<never, Diagnostic> =>
  Either.left(
    error("index-entry-invalid", `${Predicate.isString(name) ? quoted(name) : "An entry"} is skipped: ${problem}.`, {
      path: shown(url)
    })
  )

/** A flag that cannot be read closes its surface. */
const isOpen = (flag: unknown): boolean => flag === undefined || flag === true

const candidateOf = (name: string, description: string, fields: Fields, origin: SkillOrigin): Candidate =>
  Object.freeze({
    name,
    description: description.trim(),
    whenToUse: Predicate.isString(fields.whenToUse) ? fields.whenToUse : undefined,
    tags: Array.isArray(fields.tags) ? fields.tags.filter(Predicate.isString) : undefined,
    // Other publishers use this key for topics, which say nothing about power.
    category: Predicate.isString(fields.category) && fields.category.toLowerCase() === "raw" ? "raw" : "standard",
    modelInvocable: isOpen(fields.modelInvocable),
    userInvocable: isOpen(fields.userInvocable),
    ...origin,
    locator: name
  })

export const IN_ARCHIVE = Object.freeze({ kind: "opaque", description: "a download from the skill's site" } as const)

const packed = (name: string, description: string, fields: Fields, context: IndexContext) => {
  const { type: kind, digest } = fields
  const { site } = context.settings
  if (kind !== "skill-md" && kind !== "archive")
    return skipped(name, 'its type is neither "skill-md" nor "archive"', context)
  if (!Predicate.isString(digest) || !DIGEST_PATTERN.test(digest))
    return skipped(name, 'its digest is not "sha256:" and 64 lowercase hex digits', context)
  const url = Predicate.isString(fields.url) && fields.url !== "" ? resolveUrl(fields.url, context.url) : undefined
  if (url === undefined) return skipped(name, "its url is missing or malformed", context)
  const refusal = site.refusalOf(url)
  if (refusal !== undefined)
    return Either.left(error("origin-refused", `"${name}" is skipped: ${refusal}.`, { path: shown(context.url) }))
  const path = shown(url)
  const candidate = candidateOf(name, description, fields, { source: site.url.href, path, resourceBase: IN_ARCHIVE })
  return Either.right<IndexEntry>({ kind, name, url: path + url.search, digest, candidate })
}

/** A manifest's paths, normalised and without `SKILL.md`. The left says what is wrong with them. */
export const checkFiles = (listed: unknown, { limits }: Settings): Either.Either<ReadonlyArray<string>, string> => {
  if (!Array.isArray(listed) || !listed.every(Predicate.isString))
    return Either.left("its files are not a list of paths")
  const exceeded = exceededFileLimit(listed, limits)
  if (exceeded !== undefined)
    return Either.left(overLimit("the number of its files", "filesPerSkill", exceeded).slice(0, -1))
  return Either.map(
    Either.all(
      listed.map((path) =>
        Either.mapLeft(listedPath(path), (reason) => `the path ${quoted(path)} is refused, as ${reason}`)
      )
    ),
    (paths) => [...new Set(paths)].filter((path) => path !== SKILL_FILE)
  )
}

/** Some sites list a skill's files from the index's folder or the site's root, or as whole URLs. `SKILL.md` tells which. */
const fromSkillFolder = (listed: unknown, { name, url }: LooseEntry): unknown => {
  if (!Array.isArray(listed) || listed.includes(SKILL_FILE) || !listed.every(Predicate.isString)) return listed
  const prefix = [`${name}/`, `./${name}/`, new URL(url).pathname, url].find(
    (each) => listed.includes(each + SKILL_FILE) && listed.every((path) => path.startsWith(each))
  )
  return prefix === undefined ? listed : listed.map((path) => path.slice(prefix.length))
}

const loose = (name: string, description: string, fields: Fields, context: IndexContext) => {
  const entry = looseEntry(name, context.url)
  const files = checkFiles(fromSkillFolder(fields.files, entry), context.settings)
  if (Either.isLeft(files)) return skipped(name, files.left, context)
  const candidate = candidateOf(name, description, fields, originOf(entry, context.settings))
  return Either.right<IndexEntry>({ ...entry, files: files.right, candidate })
}

/** One element of an index's `skills`. Without a `$schema` it is a name (plain) or an object with `files` (0.1). */
export const decodeEntry = (
  value: unknown,
  hasDigests: boolean,
  context: IndexContext
): Either.Either<IndexEntry, Diagnostic> => {
  const isBare = !hasDigests && Predicate.isString(value)
  const fields = isBare ? { name: value } : value
  if (!Predicate.isRecord(fields)) return skipped(undefined, "it is not an object", context)
  const { name, description, whenToUse } = fields
  if (!Predicate.isString(name) || validName(name) !== name)
    return skipped(name, `its name must be ${NAME_RULE}`, context)
  if (isBare) return Either.right(looseEntry(name, context.url))
  if (!Predicate.isString(description) || description.trim() === "")
    return skipped(name, "it has no description", context)
  const { frontmatterBytes } = context.settings.limits
  if (description.length + (Predicate.isString(whenToUse) ? whenToUse.length : 0) > frontmatterBytes)
    return skipped(name, overLimit("its description", "frontmatterBytes", frontmatterBytes).slice(0, -1), context)
  // Some sites write the entries of 0.2 and leave out its `$schema`.
  const isPacked = hasDigests || (fields.files === undefined && fields.digest !== undefined)
  return (isPacked ? packed : loose)(name, description, fields, context)
}

export interface RemoteIndex {
  /** By name, in the index's order. */
  readonly entries: ReadonlyMap<string, IndexEntry>
  /** Of the entries that have a description. */
  readonly candidates: ReadonlyArray<Candidate>
  /** The entries that have only a name. */
  readonly bare: ReadonlyArray<LooseEntry>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const MAX_DIAGNOSTICS = 1000

/** An entry that is not the pinned one keeps its name, so that no other takes it, and is shown to nobody. */
export const underPin = (
  entry: PackedEntry,
  { url, settings }: IndexContext,
  report: (diagnostic: Diagnostic) => void
): PackedEntry => {
  const { name, digest, candidate } = entry
  const pin = settings.pins.get(name)
  if (pin === undefined || pin === digest) return entry
  report(error("pin-mismatch", `"${name}" is pinned to ${pin}, but the site has ${digest}.`, { path: shown(url) }))
  return { ...entry, candidate: Object.freeze({ ...candidate, modelInvocable: false, userInvocable: false }) }
}

const isSame = (left: IndexEntry, right: IndexEntry): boolean => JSON.stringify(left) === JSON.stringify(right)

/** Reads an index of any layout. A bad entry spares the others, and one that `previous` has is the same object again. */
export const decodeIndex = (
  bytes: Uint8Array,
  context: IndexContext,
  previous?: RemoteIndex
): Effect.Effect<RemoteIndex, InvalidSkill> => {
  const path = shown(context.url)
  return Effect.gen(function* () {
    const { outline, marker, batches } = yield* splitIndex(toAsciiCompatible(bytes))
    const { $schema: schema, skills } = Predicate.isRecord(outline)
      ? outline
      : { $schema: undefined, skills: undefined }
    if (schema !== undefined && schema !== SCHEMA_0_2) {
      const named = Predicate.isString(schema) ? ` ${quoted(schema)}` : ""
      return yield* Effect.fail(`its $schema${named} is unknown. This version reads ${SCHEMA_0_2}`)
    }
    if (!Array.isArray(skills)) return yield* Effect.fail('it has no list of "skills"')

    if (marker !== undefined && skills[0] !== marker) return yield* Effect.fail('it has "skills" twice')

    const entries = new Map<string, IndexEntry>()
    const candidates: Array<Candidate> = []
    const bare: Array<LooseEntry> = []
    const diagnostics: Array<Diagnostic> = []
    let unreported = 0
    const report = (diagnostic: Diagnostic): void =>
      void (diagnostics.length < MAX_DIAGNOSTICS ? diagnostics.push(diagnostic) : unreported++)
    const admit = (value: unknown): void => {
      const decoded = decodeEntry(value, schema !== undefined, context)
      if (Either.isLeft(decoded)) return void report(decoded.left)
      let entry = decoded.right
      const { name } = entry
      if (entries.has(name))
        return void report(error("index-entry-invalid", `"${name}" is listed twice. The first is used.`, { path }))
      if (entry.kind !== "loose") entry = underPin(entry, context, report)
      const earlier = previous?.entries.get(name)
      if (earlier !== undefined && isSame(earlier, entry)) entry = earlier
      entries.set(name, entry)
      if (entry.candidate !== undefined) candidates.push(entry.candidate)
      else if (entry.kind === "loose") bare.push(entry)
    }

    // The outline has entries only where the key is spelt with escapes.
    for (const batch of marker === undefined ? [() => Either.right(skills)] : batches) {
      yield* forEachInSlices(yield* batch(), admit)
      if (batches.length > 1) yield* yieldToEventLoop
    }
    if (unreported > 0)
      diagnostics.push(error("index-entry-invalid", `${unreported} more entries cannot be used.`, { path }))
    return { entries, candidates, bare, diagnostics }
  }).pipe(Effect.mapError((problem) => new InvalidSkill({ path, reason: `the index is refused, because ${problem}` })))
}
