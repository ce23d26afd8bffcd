/**
 * Writing a commit's files to disk, leaving out what is not safe to put there.
 * @module
 */

import * as fs from "node:fs"
import { dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { codeOf } from "../../internal/problems.js"
import { forEachInSlices } from "../../internal/slices.js"
import { MAX_PATH_LENGTH } from "../../skill/paths.js"
import { isLfsPointer } from "../../skill/standIns.js"
import { cacheFailure, GitFailure, inCache, tooLarge } from "./GitFailure.js"
import type { Settings } from "./options.js"
import { type Gap, MANIFEST_FILE, type Manifest } from "./store.js"
import { followLinks, listTree, neededFor, type Objects, readBlobs, type TreeEntry } from "./tree.js"

/** A tree can be made by hand, with names that git itself would never check out. U+FFFD marks one that is not UTF-8. */
const UNSAFE_NAME = /^(?:[. ]*|\.git[. ]*|git~1)$|[\\\0\uFFFD]/i
const isSafe = (path: string): boolean =>
  !(process.platform === "win32" && path.includes(":")) &&
  path
    .replace(/\p{Cf}/gu, "")
    .split("/")
    .every((name) => !UNSAFE_NAME.test(name))

/** What a disk says to a name that it cannot hold, such as one that differs from another in letter case alone. */
const NAME_REFUSALS = new Set(["EEXIST", "ENOTDIR", "EISDIR", "ENAMETOOLONG", "EINVAL", "EILSEQ", "EPERM"])

/** A repository that is itself one skill takes its folder's name from here, as a clone would. */
const folderNameOf = (url: string): string =>
  /([\w-][\w.-]{0,99}?)(?:\/?\.git)?\/*$/.exec(url.slice(-200))?.[1] ?? "repository"

/** For synchronous calls, which cost several times less than concurrent ones. */
const forEachOnDisk = <A>(items: ReadonlyArray<A>, step: (item: A) => void): Effect.Effect<void, GitFailure> =>
  Effect.catchAllDefect(forEachInSlices(items, step), cacheFailure)

/**
 * Writes what `path` needs of a commit into the new folder `draft`. Git checks nothing out, so nothing that the
 * repository or the user has configured can run or change a byte.
 */
export const unpack = Effect.fnUntraced(function* (
  objects: Objects,
  commit: string,
  draft: string,
  { address, path, limits }: Settings
): Effect.fn.Return<void, GitFailure> {
  const subject = `commit ${commit.slice(0, 12)} of ${address.url}`
  const checkSize = (entries: ReadonlyArray<TreeEntry>): Effect.Effect<void, GitFailure> => {
    if (entries.length > limits.checkoutFiles)
      return tooLarge(`The number of files in ${subject}`, "checkoutFiles", limits)
    const bytes = entries.reduce((sum, { size }) => sum + size, 0)
    return bytes > limits.checkoutBytes ? tooLarge(`The size of ${subject}`, "checkoutBytes", limits) : Effect.void
  }

  const all = yield* listTree(objects, commit, limits)
  const allLinks = all.filter(({ kind, size }) => kind === "link" && size <= MAX_PATH_LENGTH)
  yield* checkSize(allLinks)
  const links = new Map<string, string>()
  yield* readBlobs(objects, allLinks, (blobs) =>
    Effect.sync(() => {
      for (const [link, bytes] of blobs) links.set(link.path, bytes.toString())
    })
  )
  const root = followLinks(links, path)
  if (root === undefined || (root !== "" && !(isSafe(root) && all.some((each) => each.path.startsWith(`${root}/`)))))
    return yield* new GitFailure({ kind: "unusable", reason: `${subject} has no folder "${path}"` })
  const targets = new Map<string, string | undefined>()
  yield* forEachInSlices([...links.keys()], (link) => targets.set(link, followLinks(links, link)))
  const needed = neededFor(root, all, targets)
  yield* checkSize(needed)

  const files = `files/${folderNameOf(address.url)}`
  const diskPathOf = (inside: string): string => join(draft, files, inside)
  const gaps: Array<Gap> = []
  const create = ({ path }: TreeEntry, step: (onDisk: string) => void): void => {
    try {
      step(diskPathOf(path))
    } catch (cause) {
      if (!NAME_REFUSALS.has(codeOf(cause) ?? "")) throw cause
      gaps.push({ path, kind: "name" })
    }
  }

  const kept = needed.filter(({ path, kind }) => {
    const target = kind === "link" ? targets.get(path) : ""
    const isLost = target === undefined || (target !== "" && !isSafe(target))
    const gap = !isSafe(path) ? "name" : kind === "submodule" ? kind : isLost ? "link" : undefined
    if (gap !== undefined) gaps.push({ path, kind: gap })
    return gap === undefined
  })
  const folders = new Set<string>()
  const makeFolderOf = (onDisk: string): void => {
    if (!folders.has(dirname(onDisk))) fs.mkdirSync(dirname(onDisk), { recursive: true })
    folders.add(dirname(onDisk))
  }
  const linked = new Set(targets.values())
  const blobIds: Array<readonly [path: string, id: string]> = []
  const writeFile = ([entry, bytes]: readonly [TreeEntry, Buffer]): void =>
    create(entry, (onDisk) => {
      makeFolderOf(onDisk)
      fs.writeFileSync(onDisk, bytes, { flag: "wx", mode: entry.kind === "executable" ? 0o555 : 0o444 })
      if (/\.md$/i.test(entry.path) || linked.has(entry.path)) blobIds.push([entry.path, entry.id])
      if (isLfsPointer(bytes)) gaps.push({ path: entry.path, kind: "lfs" })
    })
  const writeLink = (link: TreeEntry): void =>
    create(link, (onDisk) =>
      fs.symlinkSync(relative(dirname(onDisk), diskPathOf(targets.get(link.path) ?? "")) || ".", onDisk)
    )

  yield* inCache(() => fs.promises.mkdir(diskPathOf(root), { recursive: true }))
  yield* readBlobs(
    objects,
    kept.filter(({ kind }) => kind !== "link"),
    (blobs) => forEachOnDisk(blobs, writeFile)
  )
  // Links come after every file and folder, so that nothing is ever written through one.
  const placed: Array<TreeEntry> = []
  yield* forEachOnDisk(
    kept.filter(({ kind }) => kind === "link"),
    (link) =>
      create(link, (onDisk) => {
        makeFolderOf(onDisk)
        placed.push(link)
      })
  )
  yield* forEachOnDisk(placed, writeLink)
  const manifest: Manifest = {
    files,
    root,
    gaps,
    blobs: blobIds,
    links: placed.map(({ path }) => [path, targets.get(path) ?? ""])
  }
  yield* inCache(() => fs.promises.writeFile(join(draft, MANIFEST_FILE), JSON.stringify(manifest)))
})
