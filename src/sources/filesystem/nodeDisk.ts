/**
 * The disk, through Node's own calls.
 * @module
 */

import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import { codeOf } from "../../internal/problems.js"
import {
  type DirectoryEntry,
  type Disk,
  DiskError,
  type FileInfo,
  type FileStart,
  identityOf,
  type Kind,
  type LinkInfo,
  type Stamp
} from "./Disk.js"

// Synchronous calls, which cost several times less than concurrent ones. The scanner yields between them.
const errorOf = (path: string, cause: unknown): DiskError => new DiskError({ path, code: codeOf(cause) ?? "UNKNOWN" })

const caught =
  <A, B = void>(call: (path: string, argument: B) => A) =>
  (path: string, argument: B): A | DiskError => {
    try {
      return call(path, argument)
    } catch (cause) {
      return errorOf(path, cause)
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

const stampOf = ({ size, ino, mtimeMs, ctimeMs }: fs.Stats): Stamp => ({
  size,
  inode: ino,
  modifiedAt: mtimeMs,
  changedAt: ctimeMs
})

const stat = (path: string): FileInfo => {
  const stats = fs.statSync(path)
  return { kind: kindOf(stats), executable: (stats.mode & 0o111) !== 0, ...stampOf(stats) }
}

const lstat = (path: string): LinkInfo => {
  const stats = fs.lstatSync(path)
  if (!stats.isSymbolicLink()) return { kind: kindOf(stats), identity: identityOf(kindOf(stats), stampOf(stats)) }
  const target = fs.readlinkSync(path)
  return { kind: "link", target, identity: `link ${target}` }
}

// Without O_NONBLOCK, opening a pipe waits for a writer.
const READ_FLAGS = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK

const readStart = (
  path: string,
  length: number,
  maxSize: number,
  scratch?: Uint8Array,
  flags = READ_FLAGS
): FileStart => {
  const descriptor = fs.openSync(path, flags)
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

/** One function for all, since there may be 100,000 watches. */
function onWatchError(this: fs.FSWatcher, { code = "UNKNOWN" }: NodeJS.ErrnoException): void {
  this.emit("change", "error", code)
}

const scratch = new Uint8Array(4096)

const readPlainFile = (path: string, length: number): FileStart | undefined => {
  try {
    return readStart(path, length, Number.POSITIVE_INFINITY, scratch, READ_FLAGS | fs.constants.O_NOFOLLOW)
  } catch {
    return undefined
  }
}

/** A probe of a frozen mount holds one of Node's few threads until the mount answers, so each path has at most one. */
const probes = new Map<string, Promise<unknown>>()

/** `statfs`, since a network disk answers `stat` from its cache for a while after its server has gone. */
const probe = (path: string): Effect.Effect<void> =>
  Effect.promise(async () => {
    const end = (): boolean => probes.delete(path)
    const running = probes.get(path) ?? fs.promises.statfs(path).then(end, end)
    probes.set(path, running)
    await running
  })

const [PLAIN_WATCH, RECURSIVE_WATCH] = [{ persistent: false }, { persistent: false, recursive: true }]

const watch: Disk["watch"] = (folder, listener, isRecursive) => {
  try {
    // A listener hears of errors too, from `onWatchError`.
    return fs.watch(folder, isRecursive ? RECURSIVE_WATCH : PLAIN_WATCH, listener).on("error", onWatchError)
  } catch (cause) {
    return errorOf(folder, cause)
  }
}

export const nodeDisk: Disk = {
  readDirectory: asEffect(readDirectory),
  stat: asEffect(stat),
  lstat: asEffect(lstat),
  realPath: asEffect((path) => fs.realpathSync.native(path)),
  read: (path, length, maxSize) => asEffect(() => readStart(path, length, maxSize))(path),
  probe,
  watch,
  watchesRecursively: process.platform === "darwin" || process.platform === "win32",
  immediate: {
    readDirectory: caught(readDirectory),
    stat: caught(stat),
    exists: fs.existsSync,
    // Elsewhere disks ignore letter case, so a file that opens may have another name.
    readPlainFile: process.platform === "linux" ? readPlainFile : undefined,
    read: caught((path, length) => readStart(path, length, Number.POSITIVE_INFINITY, scratch))
  }
}
