/**
 * The keys that a store lists, as folders and files. They stay one sorted list, so a folder costs nothing until it is
 * looked at, however deep a key is.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import { explainProblems } from "../../internal/problems.js"
import { forEachInSlices, makeSlicer, yieldToEventLoop } from "../../internal/slices.js"
import { lowerBound } from "../../internal/sorted.js"
import { percentDecoded, shorten } from "../../internal/text.js"
import { type Diagnostic, error } from "../../skill/Diagnostic.js"
import type { Limits } from "../../skill/Limits.js"
import { byName } from "../../skill/names.js"
import { normalizeResourcePath, pathSegments } from "../../skill/paths.js"
import { LimitExceeded, type SkillUnavailable } from "../../skill/SkillError.js"
import { type DirectoryEntry, type FileTree, IS_MISSING, type TreeError } from "../layout/FileTree.js"
import { FileEntry, misbehaves } from "./Store.js"

// A path here is a key in its plain spelling, with `/` between names. The top of the store is "".

export const below = (folder: string, name: string): string => (folder === "" ? name : `${folder}/${name}`)

export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1)

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")))

export const resolve = (folder: string, path: string): string => pathSegments(`${folder}/${path}`).join("/")

const CLIMBS = /(?:^|[\\/])\s*\.\.\s*(?:$|[\\/?#])/

/** Why a path is never passed to `read`, which may put it on a disk or in a URL. A URL also reads `%2e` as a dot. */
export const problemWithPath = (path: string): string | undefined => {
  if (CLIMBS.test(percentDecoded(path.replace(/[\t\n\r]/g, "")))) return 'it holds ".."'
  return Either.getOrUndefined(Either.flip(normalizeResourcePath(path)))?.reason
}

/** What consoles and Hadoop store in place of a folder. */
const FOLDER_MARKER = /(?:[\\/]|_\$folder\$)$/

const skipped = (key: string, reason: string): Diagnostic =>
  error("key-skipped", `The key was skipped, because ${reason}.`, {
    path: shorten(key, 200)
  })

const decodeEntry = ParseResult.decodeUnknownEither(FileEntry)

/** An entry that makes no sense may have been a sidecar, so the whole list is refused with it. */
const entryOf = (listed: unknown, index: number): Either.Either<FileEntry, SkillUnavailable> =>
  typeof listed === "string"
    ? Either.right({ path: listed })
    : Either.mapLeft(decodeEntry(listed), (issue) => {
        const problem = explainProblems(ParseResult.ArrayFormatter.formatIssueSync(issue))
        return misbehaves(
          `entry ${index + 1} of its list is no key or { path, size?, executable?, version? }: ${problem}`
        )
      })

const missing: TreeError = { isMissing: true, message: IS_MISSING }

export class Keys {
  /** By path. An entry's own `path` is the key as the store spells it. */
  readonly files = new Map<string, FileEntry>()
  /** The keys that were skipped. */
  readonly diagnostics: Array<Diagnostic> = []

  /** Each file's path, and each marked folder's with a `/` after it. */
  private readonly sorted: Array<string> = []

  private constructor() {}

  /** Checks what a store's `list` gave. */
  static readonly from = Effect.fnUntraced(function* (
    listed: unknown,
    { indexBytes }: Limits
  ): Effect.fn.Return<Keys, SkillUnavailable | LimitExceeded> {
    if (Predicate.isString(listed) || !Predicate.isIterable(listed)) return yield* misbehaves("its list is not a list")
    const keys = new Keys()
    const isSliceOver = makeSlicer()
    let [count, length] = [0, 0]
    for (const each of listed) {
      const entry = entryOf(each, count++)
      if (Either.isLeft(entry)) return yield* entry.left
      length += entry.right.path.length + 1
      if (length > indexBytes)
        return yield* new LimitExceeded({ subject: "The list of keys", limit: "indexBytes", maximum: indexBytes })
      keys.add(entry.right)
      if (isSliceOver()) yield* yieldToEventLoop
    }
    keys.sorted.sort()
    yield* forEachInSlices(keys.sorted, (path) => keys.preferFolder(path))
    return keys
  })

  isFolder(path: string): boolean {
    return path === "" || this.sorted[this.indexOf(`${path}/`)]?.startsWith(`${path}/`) === true
  }

  /** By name. */
  entriesOf(folder: string): Array<DirectoryEntry> {
    const prefix = below(folder, "")
    const entries: Array<DirectoryEntry> = []
    let at = this.indexOf(prefix)
    for (let path = this.sorted[at]; path?.startsWith(prefix); path = this.sorted[at]) {
      const end = path.indexOf("/", prefix.length)
      if (end >= 0) entries.push({ name: path.slice(prefix.length, end), kind: "directory" })
      else if (this.files.has(path)) entries.push({ name: path.slice(prefix.length), kind: "file" })
      // "0" follows "/", so this passes over all that is in the subfolder.
      at = end >= 0 ? this.indexOf(`${path.slice(0, end)}0`) : at + 1
    }
    return entries.sort(byName)
  }

  /** The keys as a tree with no links, whose top is called `name`. `read` is asked only for files that are listed. */
  tree(name: string, read: FileTree["read"] = () => Effect.fail(missing)): FileTree {
    const stat: FileTree["stat"] = (path) => {
      const file = this.files.get(path)
      if (file === undefined) return this.isFolder(path) ? Effect.succeed({ kind: "directory" }) : Effect.fail(missing)
      return Effect.succeed({ kind: "file", size: file.size ?? undefined, executable: file.executable ?? undefined })
    }
    return {
      resolve,
      basename: (path) => nameOf(path) || name,
      isWithin: (folder, path) => !/^\.\.(?:\/|$)/.test(path) && `${path}/`.startsWith(below(folder, "")),
      readDirectory: (path) => Effect.sync(() => this.entriesOf(path)),
      stat,
      realPath: (path) => Effect.as(stat(path), path),
      read: (path, maxSize) => (this.files.has(path) ? read(path, maxSize) : Effect.fail(missing))
    }
  }

  private indexOf(path: string): number {
    return lowerBound(this.sorted, (each) => each < path)
  }

  private add(entry: FileEntry): void {
    const key = entry.path
    const bare = key.replace(FOLDER_MARKER, "")
    const path = pathSegments(bare).join("/")
    const problem = /^\.?$/.test(bare) ? undefined : problemWithPath(bare.replace(/^[\\/]/, ""))
    if (problem !== undefined) this.diagnostics.push(skipped(key, problem))
    else if (path !== "" && bare !== key) this.sorted.push(`${path}/`)
    else if (path !== "") this.addFile(path, entry)
  }

  /** Of two spellings the plain one is kept, or else the first in order, so that the list's own order decides nothing. */
  private addFile(path: string, entry: FileEntry): void {
    const other = this.files.get(path)
    if (other === undefined) this.sorted.push(path)
    const isKept = other === undefined || entry.path === path || (other.path !== path && entry.path < other.path)
    if (isKept) this.files.set(path, entry)
    if (other !== undefined && other.path !== entry.path)
      this.diagnostics.push(skipped((isKept ? other : entry).path, "another key names the same file"))
  }

  /** Some stores list a folder by its bare name. Only one with bytes in it is a file that is lost. */
  private preferFolder(path: string): void {
    const file = this.files.get(path)
    if (file === undefined || !this.isFolder(path)) return
    this.files.delete(path)
    if (file.size) this.diagnostics.push(skipped(file.path, "other keys make a folder of it"))
  }
}
