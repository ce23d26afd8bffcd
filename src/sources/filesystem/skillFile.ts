import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { fileTooLarge, type ParsedHead, type ParseOptions, parseSkillHead } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, type SidecarPolicy, unreadableSidecar } from "../../skill/file/sidecar.js"
import type { Limits } from "../../skill/Limits.js"
import { isSkillFileName } from "../../skill/resourcePath.js"
import type { Disk, DiskError } from "./Disk.js"

// A locator is the path of the skill's file, as it was found.

const HEAD_BYTES = 4096

/** The skill's own folder. A flat `<name>.md` has none. */
export const folderOf = (file: string): string | undefined =>
  isSkillFileName(basename(file)) ? dirname(file) : undefined

export const parseOptionsFor = (file: string, limits: Limits): ParseOptions => ({
  path: file,
  folder: basename(folderOf(file) ?? file.slice(0, -".md".length)),
  limits
})

/** Reads as little of a skill's file as its frontmatter needs. */
export const readHead = Effect.fnUntraced(function* (
  disk: Disk,
  file: string,
  limits: Limits
): Effect.fn.Return<ParsedHead, DiskError> {
  const options = parseOptionsFor(file, limits)
  for (let length = HEAD_BYTES; ; length *= 16) {
    const { bytes, size } = yield* disk.read(file, length, limits.skillFileBytes)
    if (size > limits.skillFileBytes) return { fields: undefined, diagnostics: [fileTooLarge(file, limits)] }
    const parsed = parseSkillHead(bytes, bytes.length >= size, options)
    if (parsed !== undefined) return parsed
  }
})

const open: SidecarPolicy = { modelInvocable: true, diagnostics: [] }

export const readSidecar = (disk: Disk, folder: string, { frontmatterBytes }: Limits): Effect.Effect<SidecarPolicy> => {
  const path = join(folder, SIDECAR_PATH)
  return Effect.match(disk.read(path, frontmatterBytes, frontmatterBytes), {
    onFailure: (failure) => (failure.isMissing ? open : unreadableSidecar(path, failure.message)),
    onSuccess: ({ bytes, size }) =>
      size > frontmatterBytes
        ? unreadableSidecar(path, "it is over limits.frontmatterBytes")
        : parseSidecar(bytes, path)
  })
}
