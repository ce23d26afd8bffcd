/**
 * The disk, through Node's own calls.
 * @module
 */
import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import {
  type DirectoryEntry,
  type Disk,
  DiskError,
  type FileInfo,
  type FileStart,
  type Kind,
  type LinkInfo
} from "./Disk.js"

// Synchronous calls, which cost several times less than concurrent ones. The scanner yields between them.
const caught =
  <A, B = void>(call: (path: string, argument: B) => A) =>
  (path: string, argument: B): A | DiskError => {
    try {
      return call(path, argument)
    } catch (cause) {
      return new DiskError({ path, code: Predicate.hasProperty(cause, "code") ? String(cause.code) : "UNKNOWN" })
    }
  }

const asEffect =
  <A>(call: (path: string) => A) =>
  (path: string): Effect.Effect<A, DiskError> =>
    Effect.suspend(() => {
      const result = caught(call)(path)
      return result instanceof DiskError ? Effect.fail(result) : Effect.succeed(result)
    })

const kindOf = (entry: fs.Dirent | fs.Stats): Kind =>
  entry.isFile() ? "file" : entry.isDirectory() ? "directory" : "other"

const entryOf = (entry: fs.Dirent): DirectoryEntry => ({
  name: entry.name,
  kind: entry.isSymbolicLink() ? "link" : kindOf(entry)
})

const readDirectory = (path: string): Array<DirectoryEntry> =>
  fs.readdirSync(path, { withFileTypes: true }).map(entryOf)

const stat = (path: string): FileInfo => {
  const stats = fs.statSync(path)
  const { size, ino: inode, mtimeMs: modifiedAt, ctimeMs: changedAt } = stats
  return { kind: kindOf(stats), executable: (stats.mode & 0o111) !== 0, size, inode, modifiedAt, changedAt }
}

const lstat = (path: string): LinkInfo => {
  const stats = fs.lstatSync(path)
  return stats.isSymbolicLink() ? { kind: "link", target: fs.readlinkSync(path) } : { kind: kindOf(stats) }
}

// Without O_NONBLOCK, opening a pipe waits for a writer.
const READ_FLAGS = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK

const readStart = (path: string, length: number, maxSize: number, scratch?: Uint8Array): FileStart => {
  const descriptor = fs.openSync(path, READ_FLAGS)
  try {
    const stats = fs.fstatSync(descriptor)
    if (!stats.isFile()) throw new DiskError({ path, code: "NOT_A_FILE" })
    let { size } = stats
    const wanted = size > maxSize ? 0 : Math.min(length, size)
    const buffer = scratch !== undefined && wanted <= scratch.length ? scratch : new Uint8Array(wanted)
    let filled = 0
    while (filled < wanted && filled < size) {
      const count = fs.readSync(descriptor, buffer, filled, wanted - filled, filled)
      if (count === 0) size = filled
      filled += count
    }
    const bytes = filled === buffer.length ? buffer : buffer.subarray(0, filled)
    return { size, inode: stats.ino, modifiedAt: stats.mtimeMs, changedAt: stats.ctimeMs, bytes }
  } finally {
    fs.closeSync(descriptor)
  }
}

/** Windows ends a watch so when its folder is removed. One function for all, since there may be 100,000 watches. */
function onWatchError(this: fs.FSWatcher): void {
  this.emit("change", "rename", null)
}

const scratch = new Uint8Array(4096)

export const nodeDisk: Disk = {
  readDirectory: asEffect(readDirectory),
  stat: asEffect(stat),
  lstat: asEffect(lstat),
  realPath: asEffect((path) => fs.realpathSync.native(path)),
  read: (path, length, maxSize) => asEffect(() => readStart(path, length, maxSize))(path),
  watch: caught((folder, listener) => fs.watch(folder, { persistent: false }, listener).on("error", onWatchError)),
  immediate: {
    readDirectory: caught(readDirectory),
    stat: caught(stat),
    read: caught((path, length) => readStart(path, length, Number.POSITIVE_INFINITY, scratch))
  }
}
