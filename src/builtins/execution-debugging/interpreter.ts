import { readFile, stat } from "node:fs/promises"
import { extname, join } from "node:path"
import * as Effect from "effect/Effect"
import { ResourceNotFound } from "../../skill/SkillError.js"
import { CommandNotStarted } from "./errors.js"

const BY_EXTENSION: Readonly<Record<string, string>> = {
  ".sh": "bash",
  ".bash": "bash",
  ".py": "python3",
  ".js": "node",
  ".mjs": "node",
  ".cjs": "node",
  ".rb": "ruby",
  ".pl": "perl"
}

/** What goes before a script's path. Its `#!` line is read here, since many sources lose the executable bit. */
export const interpreterOf = Effect.fnUntraced(function* (skill: string, folder: string, path: string) {
  const file = join(folder, path)
  const [bytes, { mode }] = yield* Effect.tryPromise({
    try: () => Promise.all([readFile(file), stat(file)]),
    catch: () => new ResourceNotFound({ skill, path })
  })
  const [, program, argument] = /^\uFEFF?#![ \t]*(\S+)(.*)/.exec(bytes.toString("utf8", 0, 256)) ?? []
  if (program !== undefined) return argument?.trim() ? [program, argument.trim()] : [program]
  const usual = BY_EXTENSION[extname(path).toLowerCase()]
  if (usual !== undefined) return [usual]
  if (mode & 0o100) return []
  const known = Object.keys(BY_EXTENSION).join(" ")
  return yield* new CommandNotStarted({
    reason: `"${path}" has no #! line, is not executable and ends in none of ${known}`
  })
})
