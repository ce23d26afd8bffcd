import { chmod } from "node:fs/promises"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { withTerms } from "../skill/files.js"
import type { SkillFiles } from "../skill/Tool.js"
import { temporaryFolder } from "./temporaryFolder.js"
import {
  onDisk,
  SkillWriteFailed,
  type WriteOptions,
  type WriteSkillError,
  writeSkillFolder
} from "./writeSkillFolder.js"

/**
 * Lays a skill from any provider out whole and read-only, and gives its folder, which goes when the Scope closes.
 * `files` is a `SkillService`, or a tool's `context.files`.
 */
export const materialize = Effect.fnUntraced(function* (
  files: SkillFiles,
  name: string,
  options?: WriteOptions
): Effect.fn.Return<string, WriteSkillError, Scope.Scope> {
  const parent = yield* temporaryFolder(
    (cause) => new SkillWriteFailed({ skill: name, folder: tmpdir(), reason: String(cause) })
  )
  const folder = join(parent, name.replace(/[^\p{L}\p{N}-]/gu, "-").slice(-64) || "skill")
  const write = writeSkillFolder(files, name, folder, options)
  // A script may need its installed packages, but they never put its skill over a limit.
  const written = yield* Effect.catchTag(withTerms(write, { listsClutter: true }), "LimitExceeded", ({ message }) =>
    Effect.tap(
      write,
      Effect.logWarning(`Skill "${name}" is laid out without its installed packages and caches. ${message}`)
    )
  )
  yield* onDisk(name, folder, async () => {
    const folders = new Set([folder])
    for (const { path, executable } of written) {
      await chmod(join(folder, path), executable ? 0o555 : 0o444)
      for (let above = dirname(join(folder, path)); !folders.has(above); above = dirname(above)) folders.add(above)
    }
    for (const each of folders) await chmod(each, 0o555)
  })
  return folder
})
