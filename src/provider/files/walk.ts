/**
 * The walk of a store's keys, which finds the files that may be skills. It decides nothing itself: each step asks
 * `layout/`, as the walk of a disk does.
 * @module
 */
import * as Effect from "effect/Effect"
import { makeSlicer, yieldToEventLoop } from "../../internal/slices.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import {
  endsAtSkill,
  isDeadEnd,
  isLooseFile,
  isSubfolder,
  isTrash,
  mayBeFlatSkill,
  mayBeTextLink,
  ownEntry,
  packedSkillsIn,
  tooDeep,
  tooManyFolders,
  type WalkSettings
} from "../layout/entries.js"
import type { DirectoryEntry } from "../layout/FileTree.js"
import { heedsManifests, type PluginFolder, placeNamed } from "../layout/manifests.js"
import { holdsFixtures, type Place } from "../layout/precedence.js"
import { below, type Keys, nameOf } from "./Keys.js"

/** A file that may be a skill. A flat one has no folder. */
export interface SkillFile {
  readonly _tag: "SkillFile"
  readonly path: string
  readonly folder: string | undefined
  readonly root: Place
}

/** What a walk meets: a file to read, or something to report. */
export type Sighting =
  | SkillFile
  | { readonly _tag: "TextLink"; readonly path: string }
  | { readonly _tag: "Note"; readonly diagnostic: Diagnostic }

/** Gives the sightings in the order of a disk's walk. `namedIn` tells which folders a folder's manifests name. */
export const walk = Effect.fnUntraced(function* (
  keys: Keys,
  settings: WalkSettings,
  namedIn: (folder: string) => Effect.Effect<ReadonlyArray<PluginFolder>>
): Effect.fn.Return<Array<Sighting>> {
  const { limits } = settings
  const sightings: Array<Sighting> = []
  const note = (diagnostic: Diagnostic): void => void sightings.push({ _tag: "Note", diagnostic })
  const named = new Map<string, Place>()
  const asNamed = (path: string, place: Place): Place => (named.has(path) ? { ...place, ...named.get(path) } : place)

  /** The place with what the folder's name and its manifests tell about the skills below it. */
  function* survey(path: string, given: Place, entries: ReadonlyArray<DirectoryEntry>): Effect.fn.Return<Place> {
    const way = (): Array<string> => path.split("/")
    const place = holdsFixtures(given, nameOf(path), entries, way) ? { ...given, isFixture: true } : given
    for (const folder of heedsManifests(place, entries, way) ? yield* namedIn(path) : [])
      if (!named.has(folder.path)) named.set(folder.path, placeNamed(folder, path === "" ? named.size : undefined))
    return asNamed(path, place)
  }

  const isSliceOver = makeSlicer()
  const pending: Array<readonly [path: string, depth: number, above: Place]> = [["", 0, {}]]
  let folders = 0
  for (let next = pending.pop(); next !== undefined && folders <= limits.foldersPerRoot; next = pending.pop()) {
    if (isSliceOver()) yield* yieldToEventLoop
    const [path, depth, above] = next
    if (isTrash(nameOf(path), true)) continue
    const refusal = tooDeep({ path }, depth, limits)
    if (refusal !== undefined) note(refusal)
    if (refusal !== undefined || ++folders > limits.foldersPerRoot) continue

    const entries = keys.entriesOf(path)
    const own = ownEntry(entries)
    const isSkill = own !== undefined
    if (!isSkill && isDeadEnd(nameOf(path), entries, depth)) continue
    const isLeaf = isSkill && endsAtSkill(settings, depth)
    const root = isLeaf ? asNamed(path, above) : yield* survey(path, asNamed(path, above), entries)
    if (isSkill) sightings.push({ _tag: "SkillFile", path: below(path, own.name), folder: path, root })
    if (isLeaf) continue

    if (!isSkill) packedSkillsIn(entries, depth === 0, (name) => below(path, name)).forEach(note)
    for (const { name } of entries.filter((entry) => isLooseFile(entry, isSkill))) {
      const file = below(path, name)
      if (mayBeFlatSkill(name, depth + 1)) sightings.push({ _tag: "SkillFile", path: file, folder: undefined, root })
      else if (!isSkill && mayBeTextLink(path, name, depth + 1)) sightings.push({ _tag: "TextLink", path: file })
    }
    for (const entry of entries.toReversed())
      if (isSubfolder(entry, isSkill)) pending.push([below(path, entry.name), depth + 1, root])
  }
  if (folders > limits.foldersPerRoot) note(tooManyFolders({}, limits))
  return sightings
})
