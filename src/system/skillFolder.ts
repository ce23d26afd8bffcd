/**
 * Laying a skill from any provider out on disk, whole or not at all: in a folder of the caller's, or in a temporary
 * one.
 * @module
 */
import * as fs from "node:fs/promises"
import { chmod } from "node:fs/promises"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { checkKnownOptions, keysOnly } from "../internal/options.js"
import { describeCause } from "../internal/problems.js"
import { withTerms } from "../skill/files.js"
import { type Limits, resolveLimits } from "../skill/Limits.js"
import type { Resource } from "../skill/Skill.js"
import type { ListResourcesError, ReadResourceError } from "../skill/SkillError.js"
import type { SkillFiles } from "../skill/Tool.js"
import type { ApprovalError } from "../skill/ToolError.js"
import { readWholeSkill } from "../skill/wholeSkill.js"
import { temporaryFolder } from "./disk.js"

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
  const target = resolve(folder)
  const disk = <A>(step: () => Promise<A>): Effect.Effect<A, SkillWriteFailed> => onDisk(name, target, step)

  if ((yield* disk(() => fs.readdir(target).catch(() => []))).length > 0)
    return yield* new SkillWriteFailed({ skill: name, folder: target, reason: "the folder is not empty" })

  yield* disk(() => fs.mkdir(dirname(target), { recursive: true }))
  const staging = yield* Effect.acquireRelease(
    disk(() => fs.mkdtemp(join(dirname(target), ".writing-"))),
    (made) => Effect.ignoreLogged(disk(() => fs.rm(made, { recursive: true, force: true })))
  )
  // One level down, so that it gets the usual mode and not that of a temporary folder.
  const draft = join(staging, "skill")
  const written: ReadonlyArray<Resource> = yield* readWholeSkill(files, name, limits, ({ path, executable, content }) =>
    disk(async () => {
      await fs.mkdir(dirname(join(draft, path)), { recursive: true })
      await fs.writeFile(join(draft, path), content, { flag: "wx", mode: executable ? 0o755 : 0o644 })
      return { path, size: content.length, executable }
    })
  )
  yield* disk(() => fs.rename(draft, target))
  return written
}, Effect.scoped)

/** Lays a skill out in a temporary folder, with the `writable` bits added to read-only modes, whatever the umask. */
const layOut = Effect.fnUntraced(function* (
  files: SkillFiles,
  name: string,
  writable: number,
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
      await chmod(join(folder, path), (executable ? 0o555 : 0o444) | writable)
      for (let above = dirname(join(folder, path)); !folders.has(above); above = dirname(above)) folders.add(above)
    }
    for (const each of folders) await chmod(each, 0o555 | writable)
  })
  return folder
})

/**
 * Lays a skill from any provider out whole and read-only, and gives its folder, which goes when the Scope closes.
 * `files` is a `SkillService`, or a tool's `context.files`.
 */
export const materialize = (
  files: SkillFiles,
  name: string,
  options?: WriteOptions
): Effect.Effect<string, WriteSkillError, Scope.Scope> =>
  Effect.suspend(() => {
    checkKnownOptions("materialize", options, keysOnly("limits"))
    return layOut(files, name, 0, options)
  })

/** The same with the usual modes, for a sandbox. Scripts copy a template with its mode, and then edit the copy. */
export const layOutForCommands = (
  files: SkillFiles,
  name: string
): Effect.Effect<string, WriteSkillError, Scope.Scope> => layOut(files, name, 0o200)
