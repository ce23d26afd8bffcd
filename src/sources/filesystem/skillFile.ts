import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type { ParseOptions } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, type SidecarPolicy, unreadableSidecar } from "../../skill/file/sidecar.js"
import type { Limits } from "../../skill/Limits.js"
import { isSkillFileName } from "../../skill/paths.js"
import type { Disk, DiskError } from "./Disk.js"

// A locator is the path of the skill's file, as it was found.

/** The skill's own folder. A flat `<name>.md` has none. */
export const folderOf = (file: string): string | undefined =>
  isSkillFileName(basename(file)) ? dirname(file) : undefined

export const parseOptionsFor = (file: string, limits: Limits): ParseOptions => ({
  path: file,
  folder: basename(folderOf(file) ?? file.slice(0, -".md".length)),
  limits
})

/** A sidecar that is missing has no policy. One that cannot be read closes its skill. */
export const policyAfter = (path: string, failure: DiskError): SidecarPolicy | undefined =>
  failure.isMissing ? undefined : unreadableSidecar(path, failure.message)

export const readSidecar = (disk: Disk, folder: string, limits: Limits): Effect.Effect<SidecarPolicy | undefined> => {
  const path = join(folder, SIDECAR_PATH)
  return Effect.match(disk.read(path, limits.frontmatterBytes, limits.frontmatterBytes), {
    onFailure: (failure) => policyAfter(path, failure),
    onSuccess: ({ bytes, size }) => parseSidecar(bytes, path, limits, size)
  })
}
