import * as fs from "node:fs/promises"
import { dirname, join, resolve } from "node:path"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { SkillFiles } from "../skill/CallContext.js"
import { describeCause } from "../skill/describeCause.js"
import { type Limits, resolveLimits } from "../skill/Limits.js"
import { normalizeResourcePath, SKILL_FILE } from "../skill/resourcePath.js"
import type { Resource } from "../skill/Skill.js"
import {
  InvalidResourcePath,
  InvalidSkill,
  LimitExceeded,
  type ListResourcesError,
  type ReadResourceError
} from "../skill/SkillError.js"
import type { ApprovalError } from "../skill/ToolError.js"

/** The disk refused a skill's files. None of them is left behind. */
export class SkillWriteFailed extends Schema.TaggedError<SkillWriteFailed>()("SkillWriteFailed", {
  skill: Schema.String,
  folder: Schema.String,
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot write skill "${this.skill}" to ${this.folder}: ${this.reason}.`
  }
}

/** How laying a skill out on disk can fail. */
export type WriteSkillError = ListResourcesError | ReadResourceError | ApprovalError | SkillWriteFailed

/** `archiveBytes` bounds the size of all the files together. */
export interface WriteOptions {
  readonly limits?: Partial<Pick<Limits, "archiveBytes" | "filesPerSkill">> | undefined
}

/** Runs one step on the disk to its end, so that a clean-up never races with it. */
export const onDisk = <A>(skill: string, folder: string, step: () => Promise<A>): Effect.Effect<A, SkillWriteFailed> =>
  Effect.uninterruptible(
    Effect.tryPromise({
      try: step,
      catch: (cause) => new SkillWriteFailed({ skill, folder, reason: describeCause(Cause.fail(cause)) })
    })
  )

/** A provider's list is not trusted: it may come from a remote index. */
const checkPaths = Effect.fnUntraced(function* (skill: string, listed: ReadonlyArray<Resource>) {
  const files = new Map<string, Resource>([[SKILL_FILE, { path: SKILL_FILE }]])
  for (const file of listed) {
    const refuse = (reason: string): InvalidResourcePath => new InvalidResourcePath({ skill, path: file.path, reason })
    const path = yield* Effect.mapError(normalizeResourcePath(file.path), ({ reason }) => refuse(reason))
    // Git would run what such a folder's configuration names.
    if (/(?:^|\/)\.git[. ]*(?:\/|$)/i.test(path)) return yield* refuse("a repository's own data is not part of a skill")
    if (path === SKILL_FILE) continue
    if (files.has(path)) return yield* new InvalidSkill({ skill, reason: `it has two files at "${path}"` })
    files.set(path, { ...file, path })
  }
  return [...files.values()]
})

/**
 * Writes a skill's `SKILL.md` and all its files into `folder`, which must be absent or empty, and gives what it wrote.
 * The folder appears whole or not at all.
 */
export const writeSkillFolder = Effect.fnUntraced(function* (
  files: SkillFiles,
  name: string,
  folder: string,
  options: WriteOptions = {}
) {
  const limits = resolveLimits(options.limits)
  const over = (what: string, limit: keyof Limits): LimitExceeded =>
    new LimitExceeded({ subject: `The ${what} of skill "${name}"`, limit, maximum: limits[limit] })
  const target = resolve(folder)
  const disk = <A>(step: () => Promise<A>): Effect.Effect<A, SkillWriteFailed> => onDisk(name, target, step)

  const listed = yield* files.listResources(name)
  if (listed.length > limits.filesPerSkill) return yield* over("number of files", "filesPerSkill")
  const wanted = yield* checkPaths(name, listed)
  if (wanted.reduce((sum, { size = 0 }) => sum + size, 0) > limits.archiveBytes)
    return yield* over("total size", "archiveBytes")
  if ((yield* disk(() => fs.readdir(target).catch(() => []))).length > 0)
    return yield* new SkillWriteFailed({ skill: name, folder: target, reason: "the folder is not empty" })

  yield* disk(() => fs.mkdir(dirname(target), { recursive: true }))
  const staging = yield* Effect.acquireRelease(
    disk(() => fs.mkdtemp(join(dirname(target), ".writing-"))),
    (made) => Effect.ignoreLogged(disk(() => fs.rm(made, { recursive: true, force: true })))
  )
  // One level down, so that it gets the usual mode and not that of a temporary folder.
  const draft = join(staging, "skill")
  let total = 0
  const write = Effect.fnUntraced(function* ({ path, executable = false }: Resource) {
    const bytes = yield* files.readResource(name, path)
    total += bytes.length
    if (total > limits.archiveBytes) return yield* over("total size", "archiveBytes")
    yield* disk(async () => {
      await fs.mkdir(dirname(join(draft, path)), { recursive: true })
      await fs.writeFile(join(draft, path), bytes, { flag: "wx", mode: executable ? 0o755 : 0o644 })
    })
    return { path, size: bytes.length, executable }
  })
  // The first read is alone, since it may ask a person whether the skill may be loaded.
  const first = yield* Effect.forEach(wanted.slice(0, 1), write)
  const rest = yield* Effect.forEach(wanted.slice(1), write, { concurrency: 8 })
  yield* disk(() => fs.rename(draft, target))
  const written: ReadonlyArray<Resource> = [...first, ...rest]
  return written
}, Effect.scoped)
