import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { quoted } from "../../archive/Archive.js"
import { listedPath } from "../../archive/unpack.js"
import type { Candidate } from "../../provider/Provider.js"
import { type Diagnostic, error } from "../../skill/Diagnostic.js"
import { overLimit } from "../../skill/Limits.js"
import { NAME_RULE, validName } from "../../skill/names.js"
import { SKILL_FILE } from "../../skill/paths.js"
import type { SkillOrigin } from "../../skill/Skill.js"
import type { Settings } from "./settings.js"
import { resolveUrl, shown } from "./site.js"
import { DIGEST_PATTERN } from "./wellKnown.js"

// Plain checks and not a Schema: this runs for each of 100,000 entries or more.

/** A skill in one download, which its digest names. */
export interface PackedEntry {
  readonly kind: "skill-md" | "archive"
  readonly name: string
  readonly url: string
  readonly digest: string
  readonly candidate: Candidate
}

/** A skill whose files each have a URL below `url`. The plain layout's index gives nothing but its name. */
export interface LooseEntry {
  readonly kind: "loose"
  readonly name: string
  readonly url: string
  readonly files?: ReadonlyArray<string> | undefined
  readonly candidate?: Candidate | undefined
}

export type Entry = PackedEntry | LooseEntry

/** What an index's entries are read against. */
export interface IndexPlace {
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

const skipped = (name: unknown, problem: string, { url }: IndexPlace): Either.Either<never, Diagnostic> =>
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

const IN_ARCHIVE = Object.freeze({ kind: "opaque", description: "a download from the skill's site" } as const)

const packed = (name: string, description: string, fields: Fields, place: IndexPlace) => {
  const { type: kind, digest } = fields
  const { site } = place.settings
  if (kind !== "skill-md" && kind !== "archive")
    return skipped(name, 'its type is neither "skill-md" nor "archive"', place)
  if (!Predicate.isString(digest) || !DIGEST_PATTERN.test(digest))
    return skipped(name, 'its digest is not "sha256:" and 64 lowercase hex digits', place)
  const url = Predicate.isString(fields.url) && fields.url !== "" ? resolveUrl(fields.url, place.url) : undefined
  if (url === undefined) return skipped(name, "its url is missing or malformed", place)
  const refusal = site.refusalOf(url)
  if (refusal !== undefined)
    return Either.left(error("origin-refused", `"${name}" is skipped: ${refusal}.`, { path: shown(place.url) }))
  const path = shown(url)
  const candidate = candidateOf(name, description, fields, { source: site.url.href, path, resourceBase: IN_ARCHIVE })
  return Either.right<Entry>({ kind, name, url: path + url.search, digest, candidate })
}

/** A manifest's paths, normalised and without `SKILL.md`. The left says what is wrong with them. */
export const checkFiles = (listed: unknown, { limits }: Settings): Either.Either<ReadonlyArray<string>, string> => {
  if (!Array.isArray(listed) || !listed.every(Predicate.isString))
    return Either.left("its files are not a list of paths")
  if (listed.length > limits.filesPerSkill + 1)
    return Either.left(overLimit("the number of its files", "filesPerSkill", limits.filesPerSkill).slice(0, -1))
  return Either.map(
    Either.all(
      listed.map((path) =>
        Either.mapLeft(listedPath(path), (reason) => `the path ${quoted(path)} is refused, as ${reason}`)
      )
    ),
    (paths) => [...new Set(paths)].filter((path) => path !== SKILL_FILE)
  )
}

const loose = (name: string, description: string, fields: Fields, place: IndexPlace) => {
  const files = checkFiles(fields.files, place.settings)
  if (Either.isLeft(files)) return skipped(name, files.left, place)
  const entry = looseEntry(name, place.url)
  const candidate = candidateOf(name, description, fields, originOf(entry, place.settings))
  return Either.right<Entry>({ ...entry, files: files.right, candidate })
}

/** One element of an index's `skills`. Without a `$schema` it is a name (plain) or an object with `files` (0.1). */
export const decodeEntry = (
  value: unknown,
  hasDigests: boolean,
  place: IndexPlace
): Either.Either<Entry, Diagnostic> => {
  const isBare = !hasDigests && Predicate.isString(value)
  const fields = isBare ? { name: value } : value
  if (!Predicate.isRecord(fields)) return skipped(undefined, "it is not an object", place)
  const { name, description, whenToUse } = fields
  if (!Predicate.isString(name) || validName(name) !== name)
    return skipped(name, `its name must be ${NAME_RULE}`, place)
  if (isBare) return Either.right(looseEntry(name, place.url))
  if (!Predicate.isString(description) || description.trim() === "")
    return skipped(name, "it has no description", place)
  const { frontmatterBytes } = place.settings.limits
  if (description.length + (Predicate.isString(whenToUse) ? whenToUse.length : 0) > frontmatterBytes)
    return skipped(name, overLimit("its description", "frontmatterBytes", frontmatterBytes).slice(0, -1), place)
  return (hasDigests ? packed : loose)(name, description, fields, place)
}
