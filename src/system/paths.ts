/**
 * Paths on this machine's disk.
 * @module
 */
import { homedir } from "node:os"
import { dirname, isAbsolute, relative, sep } from "node:path"
import * as Either from "effect/Either"

/** Nothing for a user with an empty `HOME`, or with none and no passwd entry, as in many containers. */
export const homeFolder = (): string | undefined => Either.getOrUndefined(Either.try(() => homedir())) || undefined

/** Whether `path` is `folder` or lies below it. Both are absolute. To confine a read, resolve their links first. */
export const isWithin = (folder: string, path: string): boolean => {
  const way = relative(folder, path)
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way)
}

/** A path and each folder above it, nearest first. The last is the disk's top, or `.` for a relative path. */
export const lineageOf = (path: string): Array<string> => {
  const lineage = [path]
  for (let above = dirname(path); above !== lineage.at(-1); above = dirname(above)) lineage.push(above)
  return lineage
}
