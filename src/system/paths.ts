/**
 * Paths on this machine's disk.
 * @module
 */
import { isAbsolute, relative, sep } from "node:path"

/** Whether `path` is `folder` or lies below it. Both are absolute. To confine a read, resolve their links first. */
export const isWithin = (folder: string, path: string): boolean => {
  const way = relative(folder, path)
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way)
}
