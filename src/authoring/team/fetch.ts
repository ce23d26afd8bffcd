/**
 * Copying the skills of a lock's entries, as they were locked or as they are now. One version of one source is fetched
 * once, however many entries have it.
 * @module
 */
import { posix } from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { type Diagnostic, error } from "../../skill/Diagnostic.js"
import { pathSegments } from "../../skill/paths.js"
import type { LockEntry } from "../../sources/filesystem/lock/Lock.js"
import { type Copy, type Copying, copySkills, locate } from "./Copy.js"
import { type LockError, type LockRefused, refuse } from "./errors.js"
import { identityOf, type Origin, originOf } from "./Origin.js"
import type { Project } from "./Project.js"
import { latestOf, openCommit, openLatest, repositoryOf, type Upstream, type Version } from "./Upstream.js"

export interface Fetched {
  readonly entry: LockEntry
  readonly upstream: Upstream
  /** Nothing if the source has no such skill. */
  readonly copy: Copy | undefined
}

export interface Fetching extends Copying {
  /** `locked` is the recorded commit. A source without one can only be had as it is now. */
  readonly version: "locked" | "latest"
  readonly acceptsMovedTags?: boolean | undefined
}

/** The innermost folder that holds them all, so that little of a large repository is unpacked. */
const commonFolder = (entries: ReadonlyArray<LockEntry>): string =>
  entries
    .map(({ written }) => pathSegments(posix.dirname(written.skillPath ?? ".")))
    .reduce((common, names) => Arr.takeWhile(common, (name, at) => name === names[at]))
    .join("/")

/** Fails if the entry's tag points elsewhere than it did. */
export const checkTag = ({ name, written }: LockEntry, { commit }: Version): Effect.Effect<void, LockRefused> => {
  const { tag, commit: locked } = written.effectSkills ?? {}
  if (!tag || locked === undefined || locked === commit) return Effect.void
  const moved = `The tag "${written.ref}" of skill "${name}" has moved from ${locked.slice(0, 12)} to ${commit.slice(0, 12)}.`
  return refuse(
    "moved",
    `${moved} If that is meant, review it with "effect-skills update ${name} --force --dry-run".`,
    name
  )
}

const openFor = Effect.fnUntraced(function* (
  project: Project,
  origin: Origin,
  entries: Arr.NonEmptyArray<LockEntry>,
  { version: wanted, acceptsMovedTags }: Fetching
): Effect.fn.Return<Upstream, LockRefused, Scope.Scope> {
  if (origin.kind !== "git") return yield* openLatest(project, origin)
  const settings = yield* repositoryOf(project, origin)
  const { commit, tag: isTag = false } = entries[0].written.effectSkills ?? {}
  const locked = wanted === "locked" && commit !== undefined ? { commit, isTag } : undefined
  const version = locked ?? (yield* latestOf(settings, isTag))
  // A tag that is gone or out of reach does not change the commit, which the cache may have.
  const now = locked && isTag ? yield* Effect.orElseSucceed(latestOf(settings, true), () => locked) : version
  if (!acceptsMovedTags) for (const entry of entries) yield* checkTag(entry, now)

  const folder = commonFolder(entries)
  const narrow = yield* openCommit(project, settings, version, { path: folder, orWhole: true })
  const isMissing = (entry: LockEntry): Effect.Effect<boolean> =>
    Effect.map(locate(narrow, { entry }), (found) => !found)
  // A skill may have moved to another folder.
  const looksFurther = folder !== "" && (yield* Effect.exists(entries, isMissing))
  return looksFurther ? yield* openCommit(project, settings, version, { path: "" }) : narrow
})

/** In the order of `entries`. With them comes an error for each whose source is of no kind that is known here. */
export const fetchEntries = Effect.fnUntraced(function* (
  project: Project,
  entries: ReadonlyArray<LockEntry>,
  fetching: Fetching
): Effect.fn.Return<readonly [Array<Fetched>, Array<Diagnostic>], LockError, Scope.Scope> {
  const [foreign, known] = Arr.partitionMap(entries, (entry) =>
    Either.mapBoth(originOf(entry.written, project.folder), {
      onLeft: (why) =>
        error("lock-source-unknown", `"${entry.name}" cannot be fetched: ${why}.`, { path: project.path }),
      onRight: (origin) => ({ entry, origin })
    })
  )
  const groups = Arr.groupBy(known, ({ entry: { written }, origin }) => {
    const { commit, tag } = written.effectSkills ?? {}
    return JSON.stringify([origin.kind, identityOf(origin), written.ref, tag, fetching.version === "locked" && commit])
  })
  const fetched = new Map<LockEntry, Fetched>()
  for (const group of Object.values(groups)) {
    const members = Arr.map(group, ({ entry }) => entry)
    const upstream = yield* openFor(project, group[0].origin, members, fetching)
    const copies = yield* copySkills(
      project,
      upstream,
      members.map((entry) => ({ entry })),
      fetching
    )
    members.forEach((entry, at) => fetched.set(entry, { entry, upstream, copy: copies[at] }))
  }
  return [entries.flatMap((entry) => fetched.get(entry) ?? []), foreign]
})
