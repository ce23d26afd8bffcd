/**
 * The disk port: all that the filesystem provider asks of a disk, how that can fail, and a disk that is confined to
 * one folder.
 * @module
 */

import { basename, join, resolve } from "node:path"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import {
  type DirectoryEntry,
  type FileTree,
  IS_MISSING,
  IS_NO_FILE,
  type Kind
} from "../../provider/layout/FileTree.js"
import { InvalidSkill, SkillAccessDenied, SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import { isWithin, lineageOf } from "../../system/paths.js"

export type { DirectoryEntry, Kind }

/** What tells one state of a file from the next without reading it. Times are in milliseconds. */
export interface Stamp {
  /** Of the whole file. */
  readonly size: number
  readonly inode: number
  readonly modifiedAt: number
  /** The time that no tool can set back, where the disk tells it. */
  readonly changedAt: number
}

export interface FileInfo extends Stamp {
  readonly kind: Kind
  readonly executable: boolean
}

/** What a path itself is, before any link is followed. `identity` changes when the path is replaced, or its file edited. */
export type LinkInfo = ({ readonly kind: Kind } | { readonly kind: "link"; readonly target: string }) & {
  readonly identity: string
}

export const identityOf = (kind: Kind, { inode, size, changedAt }: Stamp): string =>
  kind === "directory" ? `${kind} ${inode}` : `${kind} ${inode} ${size} ${changedAt}`

export interface FileStart extends Stamp {
  readonly bytes: Uint8Array
}

/** For bytes that a lock has vouched for, and for the candidate that a scan makes of those very bytes: the lock's digest. */
export const vouchers: WeakMap<object, string> = new WeakMap()

const PERMANENT_CODES = new Set(["ELOOP", "NOT_A_FILE", "OUTSIDE"])

/** `code` is the system's, such as `ENOENT`, or else `NOT_A_FILE` or `OUTSIDE`. */
export class DiskError extends Data.TaggedError("DiskError")<{ readonly code: string; readonly path: string }> {
  get isMissing(): boolean {
    return this.code === "ENOENT" || this.code === "ENOTDIR" || this.code === "ENAMETOOLONG"
  }

  get isDenied(): boolean {
    return this.code === "EACCES" || this.code === "EPERM"
  }

  /** The disk or the process is at fault and not the file, so trying again may help. */
  get isTransient(): boolean {
    return !this.isMissing && !this.isDenied && !PERMANENT_CODES.has(this.code)
  }

  override get message(): string {
    if (this.isMissing) return IS_MISSING
    if (this.isDenied) return "its permissions forbid reading it"
    if (this.code === "ELOOP") return "its links form a loop"
    if (this.code === "OUTSIDE") return "a link leads out of the source's folder"
    return this.code === "NOT_A_FILE" ? IS_NO_FILE : `the system reports ${this.code}`
  }
}

export interface Watcher {
  readonly close: () => void
}

/**
 * With `rename` the name now means something else, or nothing. Without a name, anything in the folder may have changed.
 * With `error` the watch has ended, and the name is the system's code for why.
 */
export type WatchListener = (event: "rename" | "change" | "error", name: string | null) => void

/** The calls that a scan makes for every skill, without an Effect's cost. */
export interface ImmediateCalls {
  readonly readDirectory: (path: string) => Array<DirectoryEntry> | DiskError
  readonly stat: (path: string) => FileInfo | DiskError
  /** The bytes are good only until the next call. */
  readonly read: (path: string, length: number) => FileStart | DiskError
  /** `read` for a regular file that is no link, and else nothing. Absent where a disk cannot tell that in one call. */
  readonly readPlainFile?: ((path: string, length: number) => FileStart | undefined) | undefined
  readonly exists: (path: string) => boolean
}

/** All that the scanner asks of a disk. Everything but `lstat` and `readDirectory`'s kinds follows links. */
export interface Disk {
  readonly readDirectory: (path: string) => Effect.Effect<ReadonlyArray<DirectoryEntry>, DiskError>
  readonly stat: (path: string) => Effect.Effect<FileInfo, DiskError>
  readonly lstat: (path: string) => Effect.Effect<LinkInfo, DiskError>
  readonly realPath: (path: string) => Effect.Effect<string, DiskError>
  /** Up to `length` bytes of a regular file, and none of one larger than `maxSize`. Never blocks on a pipe or device. */
  readonly read: (path: string, length: number, maxSize: number) => Effect.Effect<FileStart, DiskError>
  /** Waits, without blocking the thread, until the disk under a path answers. Then it is safe to call it at once. */
  readonly probe: (path: string) => Effect.Effect<void>
  /** Hears of one folder's own entries or, if `isRecursive`, of every path below it. It keeps no process alive. */
  readonly watch: (folder: string, listener: WatchListener, isRecursive: boolean) => Watcher | DiskError
  /** Whether the system is better at one recursive watch than at many plain ones, as macOS and Windows are. */
  readonly watchesRecursively: boolean
  readonly immediate?: ImmediateCalls | undefined
}

/** The disk, for the rules that it shares with other stores of files. */
export const treeOf = (disk: Disk): FileTree<DiskError> => ({
  resolve,
  basename,
  isWithin,
  readDirectory: disk.readDirectory,
  stat: disk.stat,
  realPath: disk.realPath,
  read: (path, maxSize) => disk.read(path, maxSize, maxSize)
})

/** The tagged error for a file that is there and cannot be read. */
export const unreadable = (failure: DiskError): SourceError => {
  const reason = `${failure.path} cannot be read, because ${failure.message}`
  if (failure.isDenied) return new SkillAccessDenied({ reason })
  return failure.isTransient ? new SkillUnavailable({ reason }) : new InvalidSkill({ reason })
}

/** Asked for on each use, since the folder may be made after the provider. */
export const boundaryOf = (disk: Disk, folder: string): Effect.Effect<string> =>
  Effect.orElseSucceed(disk.realPath(folder), () => folder)

/** A disk that reads nothing outside `folder`. Each call checks anew, since a link may have changed after the scan. */
export const confinedDisk = (disk: Disk, folder: string): Disk => {
  const inside = Effect.fnUntraced(function* (path: string): Effect.fn.Return<string, DiskError> {
    const real = yield* disk.realPath(path)
    return isWithin(yield* boundaryOf(disk, folder), real) ? real : yield* new DiskError({ path, code: "OUTSIDE" })
  })
  return {
    ...disk,
    immediate: undefined,
    readDirectory: (path) => Effect.flatMap(inside(path), disk.readDirectory),
    stat: (path) => Effect.flatMap(inside(path), disk.stat),
    read: (path, length, maxSize) => Effect.flatMap(inside(path), (real) => disk.read(real, length, maxSize))
  }
}

/** The nearest folder with a `.git`, from `folder` up. */
export const repositoryAt = (disk: Disk, folder: string): Effect.Effect<string | undefined> =>
  Effect.map(
    Effect.findFirst(lineageOf(folder), (above) => Effect.isSuccess(disk.stat(join(above, ".git")))),
    Option.getOrUndefined
  )
