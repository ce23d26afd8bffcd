/**
 * Skill files as an author has them on disk: read as the loader reads them, with their text and lines kept to point
 * at.
 * @module
 */

import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import * as Either from "effect/Either"
import { codeOf } from "../internal/problems.js"
import { type Diagnostic, error, warning } from "../skill/Diagnostic.js"
import { decodeText, toAsciiCompatible } from "../skill/file/decodeText.js"
import { fileTooLarge, LEADING_COMMENTS, type ParsedSkillFile, parseSkillFile } from "../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, type SidecarPolicy, unreadableSidecar } from "../skill/file/sidecar.js"
import type { Limits } from "../skill/Limits.js"
import { isSkillFileName, SKILL_FILE } from "../skill/paths.js"

const orNothing = <A>(call: () => A): A | undefined => Either.getOrUndefined(Either.try(call))

export const statOf = (path: string): fs.Stats | undefined =>
  orNothing(() => fs.statSync(path, { throwIfNoEntry: false }))

export const realPathOf = (path: string): string => orNothing(() => fs.realpathSync.native(path)) ?? path

export const entriesOf = (folder: string): Array<fs.Dirent> =>
  orNothing(() => fs.readdirSync(folder, { withFileTypes: true })) ?? []

/** A regular file within `limits.skillFileBytes`. Anything else is refused unopened, so a pipe cannot block. */
export const readBytes = (path: string, limits: Limits): Either.Either<Uint8Array, Diagnostic> => {
  const unreadable = (reason: string): Either.Either<never, Diagnostic> =>
    Either.left(error("unreadable", `It was skipped, because ${reason}.`, { path }))
  try {
    const stats = fs.statSync(path)
    if (!stats.isFile()) return unreadable("it is not a regular file")
    if (stats.size > limits.skillFileBytes) return Either.left(fileTooLarge(path, limits))
    return Either.right(fs.readFileSync(path))
  } catch (cause) {
    return unreadable(`the system reports ${codeOf(cause) ?? cause}`)
  }
}

export const textOf = (bytes: Uint8Array): string => decodeText(toAsciiCompatible(bytes)).text

/** The name that a skill's file has by its path: its folder's, or a flat file's own. */
export const nameFromPath = (file: string): string =>
  isSkillFileName(basename(file)) ? basename(dirname(file)) : basename(file).replace(/\.md$/i, "")

/** A warning for each other spelling of a skill's file in its folder. The loader opens `SKILL.md` without looking. */
export const doubledSkillFiles = (file: string): Array<Diagnostic> => {
  if (!isSkillFileName(basename(file))) return []
  const folder = dirname(file)
  const names = entriesOf(folder)
    .map(({ name }) => name)
    .filter((name) => isSkillFileName(name) && statOf(join(folder, name))?.isDirectory() !== true)
  if (names.length < 2) return []
  const own = names.includes(SKILL_FILE) ? SKILL_FILE : basename(file)
  return names
    .filter((name) => name !== own)
    .map((name) =>
      warning("skill-file-doubled", `${name} is ignored beside ${own}. Remove one of them.`, {
        path: join(folder, name)
      })
    )
}

/** A file as the loader reads it, with what it takes to point at its lines. */
export interface SkillSource extends ParsedSkillFile {
  readonly path: string
  readonly bytes: Uint8Array
  readonly text: string
}

export const readSource = (path: string, limits: Limits): SkillSource =>
  Either.match(readBytes(path, limits), {
    onLeft: (cause) => ({ path, bytes: new Uint8Array(), text: "", body: "", fields: undefined, diagnostics: [cause] }),
    onRight: (bytes) => ({
      ...parseSkillFile(bytes, { path, folder: nameFromPath(path), limits }),
      path,
      bytes,
      text: textOf(bytes)
    })
  })

/** The policy in a skill's sidecar, if it has one. */
export const readSidecar = (folder: string, limits: Limits): SidecarPolicy | undefined => {
  const path = join(folder, SIDECAR_PATH)
  const size = statOf(path)?.size
  if (size === undefined) return undefined
  const bytes = size > limits.frontmatterBytes ? new Uint8Array() : Either.getOrUndefined(readBytes(path, limits))
  return bytes ? parseSidecar(bytes, path, limits, size) : unreadableSidecar(path, "it cannot be opened")
}

export interface KeyLine {
  readonly line: number
  /** The rest of the line, unparsed. */
  readonly value: string
}

/** Where each top-level key of the frontmatter stands. It reads lines and not YAML, so it works on a broken file too. */
export const keyLines = (text: string): ReadonlyMap<string, KeyLine> => {
  const keys = new Map<string, KeyLine>()
  let isOpen = false
  const uncommented = text.replace(LEADING_COMMENTS, (comments) => comments.replace(/[^\n]/g, ""))
  for (const [index, content] of uncommented.split("\n").entries()) {
    if (content.trimEnd() === "---") {
      if (isOpen) break
      isOpen = true
    } else if (isOpen) {
      const [, key, value = ""] = /^["']?(\w[\w -]{0,63})["']?:(.*)/.exec(content) ?? []
      if (key !== undefined) keys.set(key.trimEnd(), { line: index + 1, value: value.trim() })
    } else if (content.trim() !== "") break
  }
  return keys
}
