/**
 * A fetched commit's tree, read without a checkout: its entries, their bytes, and where its links lead.
 * @module
 */
import { posix } from "node:path"
import * as Effect from "effect/Effect"
import { isAbsolutePath, isSkillFileName, MAX_PATH_LENGTH, pathSegments } from "../../skill/paths.js"
import { type GitFailure, tooLarge, unavailable } from "./GitFailure.js"
import type { GitLimits } from "./options.js"
import { type RunGit, runLocally } from "./runGit.js"

/** A fetched repository. */
export interface Objects {
  readonly run: RunGit
  readonly gitDir: string
}

export interface TreeEntry {
  readonly kind: "file" | "executable" | "link" | "submodule"
  readonly id: string
  readonly size: number
  readonly path: string
}

const kindOf = (mode: number): TreeEntry["kind"] =>
  mode === 0o160000 ? "submodule" : mode === 0o120000 ? "link" : mode & 0o100 ? "executable" : "file"

export const listTree = (
  objects: Objects,
  commit: string,
  limits: GitLimits
): Effect.Effect<Array<TreeEntry>, GitFailure> =>
  runLocally(objects.run, {
    gitDir: objects.gitDir,
    args: ["ls-tree", "-r", "-l", "-z", "--full-tree", commit],
    cap: { bytes: limits.indexBytes, failure: tooLarge("The list of the repository's files", "indexBytes", limits) }
  }).pipe(
    Effect.map((listing) =>
      Array.from(
        listing.toString().matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g),
        ([, mode = "", id = "", size, path = ""]) => ({
          kind: kindOf(Number.parseInt(mode, 8)),
          id,
          size: Number(size) || 0,
          path
        })
      )
    )
  )

// The ids must fit on a Windows command line.
const BATCH_FILES = 400
const BATCH_BYTES = 16 * 1024 * 1024

/** Hands over the entries' bytes as they were committed, a batch at a time. No attribute or filter has a say. */
export const readBlobs = Effect.fnUntraced(function* (
  { run, gitDir }: Objects,
  entries: ReadonlyArray<TreeEntry>,
  use: (blobs: ReadonlyArray<readonly [TreeEntry, Buffer]>) => Effect.Effect<void, GitFailure>
): Effect.fn.Return<void, GitFailure> {
  const batches: Array<{ entries: Array<TreeEntry>; bytes: number }> = []
  for (const entry of entries) {
    const last = batches.at(-1)
    if (last && last.entries.length < BATCH_FILES && last.bytes + entry.size <= BATCH_BYTES) {
      last.entries.push(entry)
      last.bytes += entry.size
    } else batches.push({ entries: [entry], bytes: entry.size })
  }
  const failure = unavailable("git gave files of other sizes than it had listed")
  for (const { entries, bytes } of batches) {
    const args = ["show", "--no-textconv", ...entries.map(({ id }) => id), "--"]
    const joined = yield* runLocally(run, { gitDir, args, cap: { bytes, failure } })
    if (joined.length !== bytes) return yield* failure
    let end = 0
    yield* use(
      entries.map((entry) => {
        end += entry.size
        return [entry, joined.subarray(end - entry.size, end)]
      })
    )
  }
})

const MAX_HOPS = 40

/**
 * Where a path leads once the repository's links are followed. Nothing if it leaves the repository, loops, or is
 * longer than a path may be with its links spelt out, which also bounds the work.
 */
export const followLinks = (links: ReadonlyMap<string, string>, path: string): string | undefined => {
  const pending = path.split("/").reverse()
  let [reached, hops, length] = ["", 0, path.length]
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (length > MAX_PATH_LENGTH || (name === ".." && reached === "")) return undefined
    if (name === "" || name === ".") continue
    if (name === "..") {
      reached = reached.slice(0, Math.max(reached.lastIndexOf("/"), 0))
      continue
    }
    const next: string = reached === "" ? name : `${reached}/${name}`
    const target = links.get(next)
    if (target === undefined) reached = next
    else if (++hops > MAX_HOPS || isAbsolutePath(target)) return undefined
    else {
      length += target.length
      pending.push(...target.split("/").reverse())
    }
  }
  return reached
}

/** A set of folders, as a tree of their names. Looking up each start of a deep path would take quadratic time. */
interface Folders {
  isMember: boolean
  readonly inner: Map<string, Folders>
}

const noFolders = (): Folders => ({ isMember: false, inner: new Map() })

/** Gives whether it is new. */
const addFolder = (folders: Folders, path: string): boolean => {
  let reached = folders
  for (const name of path === "" ? [] : path.split("/")) {
    const next = reached.inner.get(name) ?? noFolders()
    reached.inner.set(name, next)
    reached = next
  }
  const isNew = !reached.isMember
  reached.isMember = true
  return isNew
}

const isBelowAny = (folders: Folders, path: string): boolean => {
  let reached: Folders | undefined = folders
  for (const name of path.split("/")) {
    if (reached === undefined || reached.isMember) break
    reached = reached.inner.get(name)
  }
  return reached?.isMember === true
}

/** Some folders of a repository, with all that their links lead to. */
export interface Region {
  readonly holds: (path: string) => boolean
  /** Whether a folder is one of them, or lies on the way to one. */
  readonly leadsTo: (folder: string) => boolean
}

/** `targets` has where each link ends. */
export const regionOf = (
  roots: ReadonlyArray<string>,
  targets: ReadonlyMap<string, string | undefined> = new Map()
): Region => {
  const folders = noFolders()
  for (const root of roots) addFolder(folders, root)
  for (let round = 0, hasGrown = true; round < MAX_HOPS && hasGrown; round++) {
    hasGrown = false
    for (const [link, target] of targets)
      if (target !== undefined && isBelowAny(folders, link) && addFolder(folders, target)) hasGrown = true
  }
  return {
    holds: (path) => isBelowAny(folders, path),
    leadsTo: (folder) =>
      pathSegments(folder, "/").reduce<Folders | undefined>((above, name) => above?.inner.get(name), folders) !==
      undefined
  }
}

/** The entries below `root` and those that its links lead to, with each `SKILL.md` that makes one another skill's. */
export const neededFor = (
  root: string,
  entries: ReadonlyArray<TreeEntry>,
  targets: ReadonlyMap<string, string | undefined>
): Array<TreeEntry> => {
  const { holds, leadsTo } = regionOf([root], targets)
  return entries.filter(
    ({ path }) => holds(path) || (isSkillFileName(posix.basename(path)) && leadsTo(posix.dirname(path)))
  )
}
