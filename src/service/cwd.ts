import * as Either from "effect/Either"
import { isAbsolutePath, pathSegments } from "../skill/paths.js"

// Read through `globalThis`, since the root entry point also runs where there is no process.
const isWindows = (): boolean => globalThis.process?.platform === "win32"

/** The root, where there is no process or its directory has been deleted. */
export const processCwd = (): string =>
  Either.getOrElse(
    Either.try(() => globalThis.process.cwd()),
    () => "/"
  )

/** One spelling for each folder: absolute, with no `.`, `..`, or doubled or trailing separator. */
export const normalizeCwd = (cwd: string, base: () => string): string => {
  const windows = isWindows()
  const full = (windows ? isAbsolutePath(cwd) : cwd.startsWith("/")) ? cwd : `${base()}/${cwd}`
  const root = windows ? (/^(?:[a-zA-Z]:[\\/]|[\\/]{1,2})/.exec(full)?.[0] ?? "") : "/"
  const segments = pathSegments(full.slice(root.length), windows ? /[\\/]/ : "/").filter((segment) => segment !== "..")
  return root.toUpperCase().replaceAll("\\", "/") + segments.join("/")
}
