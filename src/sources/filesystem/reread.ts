import * as Effect from "effect/Effect"
import { DiskError, type Stamp } from "./Disk.js"
import type { Pass, Steps } from "./Pass.js"
import type { Place } from "./Place.js"
import type { Reading } from "./Reading.js"

const HEAD_BYTES = 4096

export interface FileFormat<A> extends Pick<Reading<A>, "path" | "root"> {
  readonly maxSize: number
  /** Gives nothing when it needs more of the file's `size` bytes, which it may not once that is over `maxSize`. */
  readonly parse: (bytes: Uint8Array, size: number) => A | undefined
}

const isSameStamp = (left: Stamp, right: Stamp): boolean =>
  left.changedAt === right.changedAt &&
  left.modifiedAt === right.modifiedAt &&
  left.size === right.size &&
  left.inode === right.inode

/** File times move in steps: of a few milliseconds, or of up to two seconds on a disk that keeps no fractions. */
const isRecent = ({ changedAt }: Stamp): boolean =>
  Math.abs(Date.now() - changedAt) < (changedAt % 1000 === 0 ? 2050 : 50)

/** Reads as little of a file as its format needs, and keeps the `known` value if the file proves to be unchanged. */
export function* reread<A>(
  { disk, startedAt }: Pass,
  place: Place,
  known: Reading<A> | undefined,
  { path, root, maxSize, parse }: FileFormat<A>
): Steps<Reading<A> | DiskError> {
  const { real } = place
  // An event about this very file outweighs its stamp, which a copy that keeps times may leave as it was.
  const wasNamed = known !== undefined && place.changedAt > Math.max(known.readAt, place.replacedAt)
  const knownBytes = known?.recentBytes
  if (known !== undefined && knownBytes === undefined && !wasNamed) {
    const info = disk.immediate?.stat(real) ?? (yield* Effect.merge(disk.stat(real)))
    if (info instanceof DiskError) return info
    if (isSameStamp(info, known)) return { ...known, readAt: startedAt }
  }
  for (let length = HEAD_BYTES; ; ) {
    const start =
      disk.immediate?.read(real, length) ?? (yield* Effect.merge(disk.read(real, length, Number.POSITIVE_INFINITY)))
    if (start instanceof DiskError) return start
    const { bytes, size, inode, modifiedAt, changedAt } = start
    const keepsBytes = size <= maxSize && isRecent(start)
    if (bytes.length < size && (keepsBytes || knownBytes?.length === size)) {
      length = size
      continue
    }
    const isSame = knownBytes?.length === size && Buffer.compare(knownBytes, bytes) === 0
    const value = isSame ? known?.value : parse(bytes, size)
    if (value !== undefined) {
      const recentBytes = keepsBytes ? new Uint8Array(bytes) : undefined
      return { value, path, root, recentBytes, readAt: startedAt, size, inode, modifiedAt, changedAt }
    }
    length *= 16
  }
}
