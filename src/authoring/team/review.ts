/**
 * What a person reads before a skill is installed or replaced: how each file differs, and the facts.
 * @module
 */
import * as fs from "node:fs/promises"
import { join } from "node:path"
import { structuredPatch } from "diff"
import type * as Effect from "effect/Effect"
import { compareText } from "../../skill/names.js"
import type { WholeFile } from "../../skill/wholeSkill.js"
import { fileAt, type LockedFiles } from "../../sources/filesystem/lock/Lock.js"
import { type Fact, Facts, readableText } from "../facts.js"
import { type LockRefused, tryOnDisk } from "./errors.js"

/** How one file differs between two versions of a skill. */
export interface FileChange {
  readonly path: string
  readonly kind: "added" | "removed" | "changed"
  /** Its new executable bit, if that has changed or the file is a new executable. */
  readonly executable?: boolean | undefined
  /** The hunks of a unified diff, or one line that says why there are none. It is the skill's own text, unguarded. */
  readonly diff: string
}

/** A folder that holds one version of a skill. */
export interface Version {
  readonly folder: string
  readonly files: LockedFiles
}

/** The search costs the square of the lines that differ. Past this many, all of both versions is shown instead. */
const MAX_EDITS = 2000

const linesOf = (text: string): Array<string> => (text === "" ? [] : text.replace(/\n$/, "").split("\n"))

const wholeOf = (before: string, after: string): string => {
  const [removed, added] = [linesOf(before), linesOf(after)]
  const range = ({ length }: Array<string>): string => `${Math.min(length, 1)},${length}`
  const lines = removed.map((line) => `-${line}`).concat(added.map((line) => `+${line}`))
  return `@@ -${range(removed)} +${range(added)} @@\n${lines.join("\n")}`
}

const diffOf = (before: WholeFile | undefined, after: WholeFile | undefined): string => {
  const [old, next] = [before ? readableText(before) : "", after ? readableText(after) : ""]
  if (next === undefined || (old === undefined && after === undefined))
    return `Binary, from ${before?.content.length ?? 0} to ${after?.content.length ?? 0} bytes`
  if (old === next) return before && after ? "Only its line ends or its encoding differ" : "Empty"
  const patch = old && next && structuredPatch("", "", old, next, "", "", { context: 3, maxEditLength: MAX_EDITS })
  if (!patch) return wholeOf(old ?? "", next)
  return patch.hunks
    .map(
      (hunk) => `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@\n${hunk.lines.join("\n")}`
    )
    .join("\n")
}

const read = async (version: Version | undefined, path: string): Promise<WholeFile | undefined> => {
  const file = version && fileAt(version.files, path)
  return file && { path, executable: file.executable === true, content: await fs.readFile(join(version.folder, path)) }
}

/** With no version before, there are only the facts. It holds two files in memory at a time. */
export const compare = (
  before: Version | undefined,
  after: Version
): Effect.Effect<{ readonly changes: Array<FileChange>; readonly facts: Array<Fact> }, LockRefused> =>
  tryOnDisk(after.folder, async () => {
    const [oldFacts, facts] = [before && new Facts(), new Facts()]
    const changes: Array<FileChange> = []
    for (const path of Object.keys({ ...before?.files, ...after.files }).sort(compareText)) {
      const [old, next] = [await read(before, path), await read(after, path)]
      if (old) oldFacts?.add(old)
      if (next) facts.add(next)
      if (before === undefined) continue
      const isSame = fileAt(before.files, path)?.digest === fileAt(after.files, path)?.digest
      const hasNewMode = next !== undefined && next.executable !== (old?.executable ?? false)
      if (isSame && !hasNewMode) continue
      const kind = old === undefined ? "added" : next === undefined ? "removed" : "changed"
      changes.push({
        path,
        kind,
        ...(hasNewMode && { executable: next.executable }),
        diff: isSame ? "" : diffOf(old, next)
      })
    }
    return { changes, facts: facts.list(oldFacts) }
  })
