/**
 * `why`: the reason that a name is or is not in the catalog.
 * @module
 */
import { dirname, isAbsolute, sep } from "node:path"
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import type { Lookup, Skills } from "../../service/Skills.js"
import { behind, type Snapshot } from "../../service/Snapshot.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { lookupKey, nearNames } from "../../skill/names.js"
import { qualifiedNameOf } from "../../skill/Skill.js"
import { refusalByLock } from "../../sources/filesystem/lock/LockedSkill.js"
import { doubledSkillFiles, statOf } from "../disk.js"
import { leftOutSightings, listedSightings } from "./listed.js"
import { nearbySightings } from "./nearby.js"
import { errorsAbout, type Matcher, matcherFor, type Sighting } from "./Sighting.js"
import { findUnlisted, skippedBy } from "./unlisted.js"

/** Where a name was looked for, and what became of all that it could have meant. */
export interface Explanation {
  readonly name: string
  /** A skill of exactly this name is listed, though it may be hidden or withheld. */
  readonly listed: boolean
  /** `false` when a provider could not be reached, so that the skill may yet exist. */
  readonly complete: boolean
  readonly sightings: ReadonlyArray<Sighting>
  /** Near names, when this one is not listed. */
  readonly suggestions: ReadonlyArray<string>
  /** `place` is absent for a provider that names none. `missing` marks a folder that does not exist. */
  readonly searched: ReadonlyArray<{ readonly provider: string; readonly place?: string; readonly missing: boolean }>
  /** What kept whole roots or providers from being searched. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const withDoubledFiles = (sighting: Sighting): Sighting =>
  sighting.path !== undefined && isAbsolute(sighting.path)
    ? { ...sighting, diagnostics: [...sighting.diagnostics, ...doubledSkillFiles(sighting.path)] }
    : sighting

const underLock = (sighting: Sighting, skills: Skills, lookup?: Pick<Lookup, "cwd">): Effect.Effect<Sighting> => {
  const { fate, name, path } = sighting
  if (name === undefined || !isAbsolute(path ?? "") || (fate !== "won" && fate !== "hidden"))
    return Effect.succeed(sighting)
  return Effect.map(refusalByLock(skills, name, lookup?.cwd), (reason) =>
    reason === undefined ? sighting : { ...sighting, fate: "withheld", reason }
  )
}

/** The folders that the git sources' files lie in, each with its final separator. */
const checkoutsOf = (snapshot: Snapshot): Set<string> =>
  new Set(
    [...snapshot.skills, ...snapshot.shadowed, ...behind(snapshot).leftOut()].flatMap(({ path, repositoryPath }) =>
      path && repositoryPath ? [path.slice(0, -repositoryPath.length)] : []
    )
  )

/** A path in the git cache would tell nobody what to mend. */
const inRepository = (sighting: Sighting, checkouts: ReadonlyArray<string>): Sighting => {
  const reason = checkouts.reduce((text, folder) => text.replaceAll(folder, ""), sighting.reason)
  const own = checkouts.find((folder) => sighting.path?.startsWith(folder))
  const repositoryPath = own && sighting.path?.slice(own.length).replaceAll(sep, "/")
  return { ...sighting, reason, ...(repositoryPath && { repositoryPath }) }
}

/** Explains why a name is or is not in the catalog of the service in context. `plugin:name` works too. */
export const why = Effect.fn("Authoring.why")(function* (
  name: string,
  lookup?: Pick<Lookup, "cwd">
): Effect.fn.Return<Explanation, never, SkillService> {
  const skills = yield* SkillService
  const snapshot = yield* skills.snapshot(lookup)
  const key = lookupKey(name)
  const colon = key.lastIndexOf(":")
  const bare = key.slice(colon + 1)
  const listed = [...snapshot.skills, ...snapshot.shadowed].some(
    (skill) => skill.name === bare && (colon < 0 || qualifiedNameOf(skill) === key)
  )
  const [isWhole, isBare] = [matcherFor(name), matcherFor(bare)]
  const matches: Matcher = (text) => isWhole(text) || (colon >= 0 && isBare(text))

  const unlisted = yield* findUnlisted(snapshot, matches)
  const sightings = [
    ...(yield* Effect.forEach(listedSightings(snapshot, bare, matches), (each) => underLock(each, skills, lookup))),
    ...leftOutSightings(snapshot, matches),
    ...unlisted.sightings
  ]
  const explained = new Set(sightings.flatMap(({ path, diagnostics }) => [path, ...diagnostics]))
  for (const cause of errorsAbout(snapshot, matches)) {
    if (explained.has(cause) || (cause.path !== undefined && explained.has(cause.path))) continue
    explained.add(cause)
    sightings.push({ ...skippedBy(cause), path: cause.path })
  }
  if (!listed) sightings.push(...(yield* nearbySightings(snapshot, lookup?.cwd, matches, sightings)))

  const searched = snapshot.providers.flatMap(({ name: provider, searched }): Explanation["searched"] =>
    searched.length === 0
      ? [{ provider, missing: false }]
      : searched.map((place) => ({ provider, place, missing: isAbsolute(place) && statOf(place) === undefined }))
  )
  const places = new Set(searched.map(({ place }) => place))
  const clientFolders = new Set([...places].map((place) => place && dirname(place)))
  const isGeneral = ({ code, path }: Diagnostic): boolean =>
    code !== "shadowed" &&
    code !== "withheld" &&
    (path === undefined ||
      places.has(path) ||
      /^(?:root-|plugin-|too-many-folders)/.test(code) ||
      (code === "link-as-text" && clientFolders.has(path)))
  const meant = sightings.flatMap((each) => (/^(?:won|hidden|withheld)$/.test(each.fate) ? (each.name ?? []) : []))
  const others = [...snapshot.skills.map((skill) => skill.name), ...unlisted.names].filter((each) => !matches(each))
  const checkouts = [...checkoutsOf(snapshot)]
  return {
    name,
    listed,
    complete: snapshot.complete,
    sightings: sightings.map((each) => inRepository(withDoubledFiles(each), checkouts)),
    suggestions: listed ? [] : [...new Set([...meant, ...nearNames(bare, new Set(others))])],
    searched,
    diagnostics: [
      ...snapshot.diagnostics.filter((each) => isGeneral(each) && !explained.has(each)),
      ...unlisted.diagnostics
    ]
  }
})
