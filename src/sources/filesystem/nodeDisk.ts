import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { type Disk, DiskError, type FileStart, type Kind } from "./Disk.js"

// Synchronous calls, which cost several times less than concurrent ones. The scanner yields between them.
const attempt = <A>(path: string, call: () => A): Effect.Effect<A, DiskError> =>
  Effect.try({
    try: call,
    catch: (cause) =>
      new DiskError({ path, code: Predicate.hasProperty(cause, "code") ? String(cause.code) : "UNKNOWN" })
  })

const kindOf = (entry: fs.Dirent | fs.Stats): Kind =>
  entry.isFile() ? "file" : entry.isDirectory() ? "directory" : "other"

const readStart = (path: string, length: number, maxSize: number): FileStart => {
  // Without O_NONBLOCK, opening a pipe waits for a writer.
  const descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK)
  try {
    const stats = fs.fstatSync(descriptor)
    if (!stats.isFile()) throw new DiskError({ path, code: "NOT_A_FILE" })
    const bytes = new Uint8Array(stats.size > maxSize ? 0 : Math.min(length, stats.size))
    for (let filled = 0; filled < bytes.length; ) {
      const count = fs.readSync(descriptor, bytes, filled, bytes.length - filled, filled)
      if (count === 0) return { size: filled, bytes: bytes.slice(0, filled) }
      filled += count
    }
    return { size: stats.size, bytes }
  } finally {
    fs.closeSync(descriptor)
  }
}

export const nodeDisk: Disk = {
  readDirectory: (path) =>
    attempt(path, () =>
      fs
        .readdirSync(path, { withFileTypes: true })
        .map((entry) => ({ name: entry.name, kind: entry.isSymbolicLink() ? "link" : kindOf(entry) }))
    ),
  stat: (path) =>
    attempt(path, () => {
      const stats = fs.statSync(path)
      return { kind: kindOf(stats), size: stats.size, executable: (stats.mode & 0o111) !== 0 }
    }),
  realPath: (path) => attempt(path, () => fs.realpathSync.native(path)),
  read: (path, length, maxSize) => attempt(path, () => readStart(path, length, maxSize))
}
