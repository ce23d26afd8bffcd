/**
 * A walk over every folder below a root. The loader skips those where no skill may be, but a missing skill is often in
 * one of them.
 * @module
 */
import { basename, join } from "node:path"
import * as Effect from "effect/Effect"
import { yieldToEventLoop } from "../internal/slices.js"
import { isTrash } from "../provider/layout/entries.js"
import { marksEnvironment, SKIPPED_FOLDERS } from "../skill/files.js"
import { compareText } from "../skill/names.js"
import { isSkillFileName, SKILL_FILE } from "../skill/paths.js"
import { entriesOf, realPathOf, statOf } from "./disk.js"

export interface Folder {
  readonly path: string
  readonly depth: number
  /** The names of all that is not a folder. */
  readonly files: ReadonlyArray<string>
  readonly skillFile: string | undefined
  /** The file of the nearest skill above it, unless that skill is the root. */
  readonly insideSkill: string | undefined
  /** The folder of dependencies, history or trash that it is, or is in. */
  readonly insideIgnored: string | undefined
}

type QueuedFolder = Omit<Folder, "files" | "skillFile"> & { readonly real: string }

const FOLDERS_PER_SLICE = 64

/** Whether a file's name is a likely slip for `SKILL.md`. */
export const isMisnamed = (name: string): boolean =>
  !isSkillFileName(name) &&
  /^\s?skil{1,3}s?(?:\.(?:mdx?|markdown|txt|rtf))*\s?$|^skill\.md\.|[-_. ]skill\.md$/i.test(name)

/**
 * Visits the folders below a root, level by level, for as long as `visit` asks to go on below them.
 * Gives `false` if it stopped at `maxFolders`.
 */
export const survey = Effect.fnUntraced(function* (
  root: string,
  maxFolders: number,
  visit: (folder: Folder) => boolean
): Effect.fn.Return<boolean> {
  const queue: Array<QueuedFolder> = [
    { path: root, real: realPathOf(root), depth: 0, insideSkill: undefined, insideIgnored: undefined }
  ]
  // Last come links, so that a folder is met by its own path first, and then what is large and seldom the answer.
  const links: Array<QueuedFolder> = []
  const ignored: Array<QueuedFolder> = []
  const seen = new Set<string>()
  for (let index = 0; ; index++) {
    const next = queue[index] ?? links.pop() ?? ignored.pop()
    if (next === undefined) return true
    queue[index] = next
    if (index >= maxFolders) return false
    if (index % FOLDERS_PER_SLICE === 0) yield* yieldToEventLoop

    const files: Array<string> = []
    const below: Array<{ readonly name: string; readonly isLink: boolean }> = []
    const entries = entriesOf(next.path).sort((left, right) => compareText(left.name, right.name))
    for (const entry of entries) {
      const isLink = entry.isSymbolicLink()
      if ((isLink ? statOf(join(next.path, entry.name)) : entry)?.isDirectory())
        below.push({ name: entry.name, isLink })
      else files.push(entry.name)
    }
    const own = files.includes(SKILL_FILE) ? SKILL_FILE : files.find(isSkillFileName)
    const skillFile = own === undefined ? undefined : join(next.path, own)
    const isIgnored =
      (next.depth > 0 &&
        (SKIPPED_FOLDERS.has(basename(next.path)) || isTrash(basename(next.path), own !== undefined))) ||
      (own === undefined && entries.some(marksEnvironment))
    const insideIgnored = next.insideIgnored ?? (isIgnored ? next.path : undefined)
    if (!visit({ ...next, files, skillFile, insideIgnored }) || seen.has(next.real)) continue
    seen.add(next.real)

    const insideSkill = (next.depth > 0 ? skillFile : undefined) ?? next.insideSkill
    for (const { name, isLink } of below) {
      const path = join(next.path, name)
      const real = isLink ? realPathOf(path) : join(next.real, name)
      const line = SKIPPED_FOLDERS.has(name) ? ignored : isLink ? links : queue
      line.push({ path, real, depth: next.depth + 1, insideSkill, insideIgnored })
    }
  }
})
