/**
 * Reading every file of a skill under limits, for all that copy one: `build`, `publish`, `pull`, the sandbox and MCP.
 * @module
 */
import * as Effect from "effect/Effect"
import { omissionOf } from "./files.js"
import type { Limits } from "./Limits.js"
import { normalizeResourcePath, REPOSITORY_DATA, SKILL_FILE } from "./paths.js"
import type { Resource } from "./Skill.js"
import {
  InvalidResourcePath,
  InvalidSkill,
  LimitExceeded,
  type ListResourcesError,
  type ReadResourceError
} from "./SkillError.js"
import type { SkillFiles } from "./Tool.js"
import type { ApprovalError } from "./ToolError.js"

/** One file with its bytes. */
export interface WholeFile {
  readonly path: string
  readonly executable: boolean
  readonly content: Uint8Array
}

/** `archiveBytes` bounds the size of all the files together. */
type WholeLimits = Pick<Limits, "archiveBytes" | "filesPerSkill">

export type ReadWholeError = ListResourcesError | ReadResourceError | ApprovalError

const FILES_AT_ONCE = 8

/** A provider's list is not trusted: it may come from a remote index. */
const checkPaths = Effect.fnUntraced(function* (skill: string, listed: ReadonlyArray<Resource>) {
  const files = new Map<string, Resource>()
  for (const file of listed) {
    const refuse = (reason: string): InvalidResourcePath => new InvalidResourcePath({ skill, path: file.path, reason })
    const path = yield* Effect.mapError(normalizeResourcePath(file.path), ({ reason }) => refuse(reason))
    if (omissionOf(path)?.reason === "repository") return yield* refuse(REPOSITORY_DATA)
    if (files.has(path)) return yield* new InvalidSkill({ skill, reason: `it has two files at "${path}"` })
    if (path !== SKILL_FILE) files.set(path, { ...file, path })
  }
  return [...files.values()]
})

/** Hands `SKILL.md` and then each other file to `use`, and gives the results in that order. */
export const readWholeSkill = Effect.fnUntraced(function* <A, E>(
  files: SkillFiles,
  name: string,
  limits: WholeLimits,
  use: (file: WholeFile) => Effect.Effect<A, E>
): Effect.fn.Return<readonly [A, ...Array<A>], ReadWholeError | E> {
  const over = (what: string, limit: keyof WholeLimits): LimitExceeded =>
    new LimitExceeded({ subject: `The ${what} of skill "${name}"`, limit, maximum: limits[limit] })
  const listed = yield* files.listResources(name)
  if (listed.length > limits.filesPerSkill) return yield* over("number of files", "filesPerSkill")
  const others = yield* checkPaths(name, listed)
  if (others.reduce((sum, { size = 0 }) => sum + size, 0) > limits.archiveBytes)
    return yield* over("total size", "archiveBytes")
  let total = 0
  const read = Effect.fnUntraced(function* ({ path, executable = false }: Resource) {
    const content = yield* files.readResource(name, path)
    total += content.length
    if (total > limits.archiveBytes) return yield* over("total size", "archiveBytes")
    return yield* use({ path, executable, content })
  })
  // The first read is alone, since it may ask a person whether the skill may be loaded.
  const first = yield* read({ path: SKILL_FILE })
  return [first, ...(yield* Effect.forEach(others, read, { concurrency: FILES_AT_ONCE }))]
})
