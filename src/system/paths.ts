/**
 * Paths on this machine's disk.
 * @module
 */
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, isAbsolute, join, relative, sep } from "node:path"
import * as Either from "effect/Either"

/** Nothing for a user with an empty `HOME`, or with none and no passwd entry, as in many containers. */
export const homeFolder = (): string | undefined => Either.getOrUndefined(Either.try(() => homedir())) || undefined

export const startsAtHome = (path: string): boolean => /^~(?:[\\/]|$)/.test(path)

/** The path with its `~` as the home folder, for where no shell has done that. A path that exists as written stays. */
export const expandHome = (path: string, home?: string): string =>
  startsAtHome(path) && !existsSync(path) ? join(home ?? homeFolder() ?? "~", path.slice(1)) : path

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

/** The same for a path within `top`, as far as `top`, which is left out. */
export const lineageBelow = (top: string, path: string): Array<string> =>
  lineageOf(path).filter(({ length }) => length > top.length)
