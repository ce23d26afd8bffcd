/**
 * Finding an optional peer that a child process is to load.
 * @module
 */

import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { isServed, needs, type PeerName } from "../peers/versions.js"

const Manifest = Schema.parseJson(Schema.Struct({ name: Schema.String, version: Schema.String }))

const manifestIn = Option.liftThrowable((folder: string) =>
  Schema.decodeSync(Manifest)(readFileSync(join(folder, "package.json"), "utf8"))
)

/** Goes up from a file of the package, since few packages export their manifest. */
const versionAbove = (path: string): string | undefined => {
  const folder = dirname(path)
  if (folder === path) return undefined
  return Option.getOrUndefined(manifestIn(folder))?.version ?? versionAbove(folder)
}

/** The peer's main file, or else why it cannot be used and what to install: all of `group`, so that one command mends it. */
export const locatePeer = (name: PeerName, group: ReadonlyArray<PeerName> = [name]): Either.Either<string, string> =>
  Either.flatMap(
    Either.try({
      try: () => createRequire(import.meta.url).resolve(name),
      catch: () => `the optional package "${name}" is missing: ${needs(...group)}`
    }),
    (path) => {
      const [version, node] = [versionAbove(path), process.versions.node]
      return version === undefined || isServed(name, version, node)
        ? Either.right(path)
        : Either.left(`"${name}" is version ${version}, on Node ${node}: ${needs(...group)}`)
    }
  )
