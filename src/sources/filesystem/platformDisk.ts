/**
 * The disk, through the platform's `FileSystem`.
 * @module
 */

import { join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import {
  type DirectoryEntry,
  type Disk,
  DiskError,
  type FileInfo,
  type FileStart,
  identityOf,
  type LinkInfo
} from "./Disk.js"
import { nodeDisk } from "./nodeDisk.js"

const codeOf = (failure: PlatformError): string => {
  if (Predicate.hasProperty(failure.cause, "code")) return String(failure.cause.code)
  if (failure._tag === "BadArgument") return "EINVAL"
  return failure.reason === "NotFound" ? "ENOENT" : failure.reason === "PermissionDenied" ? "EACCES" : failure.reason
}

const at = <A>(path: string, call: Effect.Effect<A, PlatformError>): Effect.Effect<A, DiskError> =>
  Effect.mapError(call, (failure) => new DiskError({ path, code: codeOf(failure) }))

export const platformDisk = (fs: FileSystem): Disk => {
  const stat = (path: string): Effect.Effect<FileInfo, DiskError> =>
    Effect.map(at(path, fs.stat(path)), ({ type, size, mode, ino, mtime }) => {
      const modifiedAt = Option.getOrUndefined(mtime)?.getTime() ?? Date.now()
      return {
        kind: type === "File" ? "file" : type === "Directory" ? "directory" : "other",
        size: Number(size),
        executable: (mode & 0o111) !== 0,
        inode: Option.getOrElse(ino, () => 0),
        modifiedAt,
        changedAt: modifiedAt
      }
    })

  // The platform has neither `lstat` nor entry types. A link is whatever `readLink` can read.
  const lstat = (path: string): Effect.Effect<LinkInfo, DiskError> =>
    fs.readLink(path).pipe(
      Effect.map((target): LinkInfo => ({ kind: "link", target, identity: `link ${target}` })),
      Effect.orElse(() =>
        Effect.map(stat(path), (info) => ({ kind: info.kind, identity: identityOf(info.kind, info) }))
      )
    )

  const entryOf = (folder: string, name: string): Effect.Effect<DirectoryEntry> =>
    Effect.match(lstat(join(folder, name)), {
      onSuccess: ({ kind }) => ({ name, kind }),
      // It may be a folder, and whoever tries to read it as one learns what is wrong.
      onFailure: () => ({ name, kind: "directory" })
    })

  const readBytes = Effect.fnUntraced(function* (path: string, length: number) {
    const file = yield* fs.open(path)
    const bytes = new Uint8Array(length)
    for (let filled = 0; filled < length; ) {
      const chunk = yield* file.readAlloc(length - filled)
      if (Option.isNone(chunk)) return bytes.slice(0, filled)
      bytes.set(chunk.value, filled)
      filled += chunk.value.length
    }
    return bytes
  }, Effect.scoped)

  return {
    readDirectory: (path) =>
      Effect.flatMap(
        at(path, fs.readDirectory(path)),
        Effect.forEach((name: string) => entryOf(path, name), { concurrency: 16 })
      ),
    stat,
    lstat,
    // The platform's own `watch` keeps the process alive, and does not tell when it has begun.
    watch: nodeDisk.watch,
    watchesRecursively: nodeDisk.watchesRecursively,
    // No call of its blocks.
    probe: () => Effect.void,
    realPath: (path) => at(path, fs.realPath(path)),
    read: Effect.fnUntraced(function* (path, length, maxSize): Effect.fn.Return<FileStart, DiskError> {
      const info = yield* stat(path)
      const { kind, size } = info
      if (kind !== "file") return yield* new DiskError({ path, code: "NOT_A_FILE" })
      if (size > maxSize) return { ...info, bytes: new Uint8Array() }
      const bytes = yield* at(path, size <= length ? fs.readFile(path) : readBytes(path, length))
      return { ...info, size: size <= length || bytes.length < length ? bytes.length : size, bytes }
    })
  }
}
