/**
 * Checking a locked `SKILL.md` as the scan reads it, so that a listing reads and parses it once and not twice.
 * @module
 */
import * as Effect from "effect/Effect"
import { type Disk, DiskError, type FileStart, vouchers } from "../Disk.js"
import { matches } from "./drift.js"
import type { LockedFile } from "./Lock.js"

/** A disk that reads each locked file whole, and gives the bytes a voucher if they are the lock's. */
export const vouchingDisk = (
  disk: Disk,
  lockedAt: (path: string) => LockedFile | undefined,
  maxBytes: number
): Disk => {
  const lengthFor = (path: string, length: number): number => (lockedAt(path) ? Math.max(length, maxBytes) : length)
  const vouch = (path: string, start: FileStart): FileStart => {
    const locked = lockedAt(path)
    if (locked === undefined || start.bytes.length < start.size || !matches(locked, start.bytes)) return start
    // A view of its own, since the disk may use one buffer for many files.
    const bytes = start.bytes.subarray()
    vouchers.set(bytes, locked.digest)
    return { ...start, bytes }
  }
  const { immediate } = disk
  const readPlainFile = immediate?.readPlainFile
  return {
    ...disk,
    read: (path, length, maxSize) =>
      Effect.map(disk.read(path, lengthFor(path, length), maxSize), (start) => vouch(path, start)),
    immediate: immediate && {
      ...immediate,
      read: (path, length) => {
        const start = immediate.read(path, lengthFor(path, length))
        return start instanceof DiskError ? start : vouch(path, start)
      },
      readPlainFile:
        readPlainFile &&
        ((path, length) => {
          const start = readPlainFile(path, lengthFor(path, length))
          return start && vouch(path, start)
        })
    }
  }
}
