/**
 * Whether a file or a skill's folder is what the lock records. The loader, `sync` and `update` all ask here.
 * @module
 */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { makePace } from "../../../internal/slices.js"
import { listFew } from "../../../internal/text.js"
import { marksEnvironment, maxFilesWithClutter, omissionOf } from "../../../skill/files.js"
import type { Limits } from "../../../skill/Limits.js"
import { compareText } from "../../../skill/names.js"
import { digestOf } from "../../../system/digest.js"
import { lineageOf } from "../../../system/paths.js"
import { type Disk, DiskError, type Stamp } from "../Disk.js"
import { isRecent, isSameStamp } from "../scan/skillFiles.js"
import { fileAt, type LockedFile, type LockedFiles } from "./Lock.js"

/** Nothing if the bytes have no Windows line end, or are no text. */
const lfDigestOf = (bytes: Uint8Array): string | undefined => {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  if (!buffer.includes("\r\n") || buffer.includes(0)) return undefined
  return digestOf(Buffer.from(buffer.toString("latin1").replaceAll("\r\n", "\n"), "latin1"))
}

export const lockedFileOf = (bytes: Uint8Array, executable: boolean): LockedFile => {
  const lfDigest = lfDigestOf(bytes)
  return { digest: digestOf(bytes), ...(lfDigest && { lfDigest }), ...(executable && { executable }) }
}

/** Whether these are the file's bytes. Git may have changed a text's line ends either way. */
export const matches = (file: LockedFile, bytes: Uint8Array): boolean => {
  const digest = digestOf(bytes)
  return digest === file.digest || (lfDigestOf(bytes) ?? digest) === (file.lfDigest ?? file.digest)
}

/** Windows has no executable bit. */
export const hasSameMode = (file: LockedFile, executable: boolean | undefined): boolean =>
  process.platform === "win32" || (file.executable === true) === (executable === true)

/** One way in which a skill's folder differs from the lock. */
export interface Drift {
  /** In the skill. `.` is the folder itself. */
  readonly path: string
  /** `mode` is the executable bit. `irregular` is a link, a pipe or the like in the place of a file or folder. */
  readonly kind: "changed" | "missing" | "added" | "mode" | "irregular" | "unreadable" | "too-large"
}

const PHRASES: Readonly<Record<Drift["kind"], string>> = {
  changed: "has changed",
  missing: "is missing",
  added: "was added",
  mode: "has another executable bit",
  irregular: "is a link, or another kind of file",
  unreadable: "cannot be read",
  "too-large": "is over limits.resourceBytes or limits.filesPerSkill"
}

export const describeDrift = ({ path, kind }: Drift): string =>
  `${path === "." ? "its folder" : JSON.stringify(path)} ${PHRASES[kind]}`

export const describeDrifts = (differences: ReadonlyArray<Drift>): string => listFew(differences.map(describeDrift))

export const kindOfFailure = ({ isMissing, code }: DiskError): Drift["kind"] =>
  isMissing ? "missing" : code === "NOT_A_FILE" ? "irregular" : "unreadable"

export const maxFileBytes = ({ resourceBytes, skillFileBytes }: Limits): number =>
  Math.max(resourceBytes, skillFileBytes)

export interface Inspection {
  /** By path. */
  readonly differences: ReadonlyArray<Drift>
  /** Secrets and clutter, as files or whole folders. They are no drift, since running a script may leave some. */
  readonly ignored: ReadonlyArray<string>
}

/** The stamps of large files that have matched, so that each need not be read at every look. */
export type Matched = Map<string, Stamp>

const LARGE_BYTES = 64 * 1024

/** Compares a folder with the lock, following no link. */
export const inspect = Effect.fnUntraced(function* (
  disk: Disk,
  folder: string,
  files: LockedFiles,
  limits: Limits,
  matched?: Matched
): Effect.fn.Return<Inspection> {
  const whole = (kind: Drift["kind"]): Inspection => ({ differences: [{ path: ".", kind }], ignored: [] })
  const top = yield* Effect.merge(disk.lstat(folder))
  if (top instanceof DiskError) return whole(kindOfFailure(top))
  if (top.kind !== "directory") return whole("irregular")

  const maxBytes = maxFileBytes(limits)
  const compare = Effect.fnUntraced(function* (path: string, file: LockedFile) {
    const info = yield* disk.stat(join(folder, path))
    if (info.size > maxBytes) return "too-large"
    const before = matched?.get(path)
    if (before === undefined || !isSameStamp(before, info)) {
      const isSettled = !isRecent(info)
      if (!matches(file, (yield* disk.read(join(folder, path), maxBytes, maxBytes)).bytes)) return "changed"
      if (isSettled && info.size > LARGE_BYTES) matched?.set(path, info)
    }
    return hasSameMode(file, info.executable) ? undefined : "mode"
  })

  const unseen = new Set(Object.keys(files))
  const lockedFolders = new Set([...unseen].flatMap((path) => lineageOf(path).slice(1)))
  const [differences, ignored]: [Array<Drift>, Array<string>] = [[], []]
  const [pending, pace] = [["."], makePace()]
  let room = maxFilesWithClutter(limits)
  for (let inner = pending.pop(); inner !== undefined; inner = pending.pop()) {
    const entries = yield* Effect.merge(disk.readDirectory(join(folder, inner)))
    if (entries instanceof DiskError) differences.push({ path: inner, kind: kindOfFailure(entries) })
    else if (inner !== "." && !lockedFolders.has(inner) && entries.some(marksEnvironment)) ignored.push(inner)
    else {
      room -= entries.length
      if (room < 0) return whole("too-large")
      for (const { name, kind } of entries) {
        const path = inner === "." ? name : `${inner}/${name}`
        const file = fileAt(files, path)
        if (file !== undefined) {
          unseen.delete(path)
          const found = kind === "file" ? yield* Effect.merge(compare(path, file)) : "irregular"
          if (found) differences.push({ path, kind: found instanceof DiskError ? kindOfFailure(found) : found })
        } else if (!lockedFolders.has(path) && omissionOf(kind === "directory" ? `${name}/` : name)) ignored.push(path)
        else if (kind === "directory") pending.push(path)
        else differences.push({ path, kind: lockedFolders.has(path) ? "irregular" : "added" })
        yield* pace
      }
    }
  }
  for (const path of unseen) differences.push({ path, kind: "missing" })
  return { differences: differences.sort((left, right) => compareText(left.path, right.path)), ignored }
})
