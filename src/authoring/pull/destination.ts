/**
 * The folder that skills are pulled into: staging drafts in it, comparing them with what is there, and swapping them
 * in.
 * @module
 */
import * as fs from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { marksEnvironment, omissionOf } from "../../skill/files.js"
import type { Resource } from "../../skill/Skill.js"
import { hasStopped, heartbeat, isMarked, ownerMark } from "../../system/owner.js"
import { onDisk, type SkillWriteFailed } from "../../system/skillFolder.js"

const STAGING_PREFIX = ".pulling-"
/** Made once, beside the drafts. Without it they have been cleared since, and may lack files. */
const INTACT = "intact"

const remove = (path: string): Promise<void> => fs.rm(path, { recursive: true, force: true })

const clearIfStopped = async (out: string, name: string): Promise<void> => {
  if (!name.startsWith(STAGING_PREFIX) || !isMarked(name) || !(await hasStopped(join(out, name)))) return
  // All at once, in case its owner was only frozen.
  const aside = join(out, STAGING_PREFIX + ownerMark())
  await fs.rename(join(out, name), aside).then(
    () => remove(aside),
    () => {}
  )
}

/**
 * A folder for drafts, inside `out` so that one rename moves each into place. It goes when the Scope closes, or with
 * the next pull if this process is killed.
 */
export const stagingIn = (out: string, skill: string): Effect.Effect<string, SkillWriteFailed, Scope.Scope> =>
  Effect.acquireRelease(
    onDisk(skill, out, async () => {
      const made = await fs.mkdir(out, { recursive: true })
      await Promise.all((await fs.readdir(out)).map((name) => clearIfStopped(out, name)))
      return { staging: join(out, STAGING_PREFIX + ownerMark()), isNew: made !== undefined }
    }),
    ({ staging, isNew }) =>
      Effect.ignoreLogged(
        onDisk(skill, out, async () => {
          await remove(staging)
          if (isNew) await fs.rmdir(out).catch(() => {})
        })
      )
  ).pipe(
    Effect.tap(({ staging }) => onDisk(skill, out, () => fs.mkdir(join(staging, INTACT), { recursive: true }))),
    Effect.tap(({ staging }) => heartbeat(staging)),
    // Some agents search hidden folders too, but none searches one of this name.
    Effect.map(({ staging }) => join(staging, "node_modules"))
  )

/** How what stands at a skill's place compares with its draft. */
export type Occupant = "none" | "same" | "differs" | "repository"

/** What is in a folder, following no link: the skill's own files, and the secrets and clutter that only the user has. */
const contentsOf = async (folder: string): Promise<{ readonly own: Array<string>; readonly users: Array<string> }> => {
  const [own, users]: [Array<string>, Array<string>] = [[], []]
  const pending = [""]
  for (let prefix = pending.pop(); prefix !== undefined; prefix = pending.pop()) {
    const entries = await fs.readdir(join(folder, prefix), { withFileTypes: true })
    if (prefix !== "" && entries.some(marksEnvironment)) users.push(prefix.slice(0, -1))
    else
      for (const entry of entries) {
        const path = prefix + entry.name
        if (omissionOf(entry.isDirectory() ? `${path}/` : path) !== undefined) users.push(path)
        else if (entry.isDirectory()) pending.push(`${path}/`)
        else own.push(path)
      }
  }
  return { own, users }
}

/** Stops at the first difference. */
const holdsOnly = async (folder: string, draft: string, files: ReadonlyArray<Resource>): Promise<boolean> => {
  const { own } = await contentsOf(folder)
  const wanted = new Map(files.map((file) => [file.path, file]))
  if (own.length !== wanted.size) return false
  for (const path of own) {
    const [found, file] = [await fs.lstat(join(folder, path)), wanted.get(path)]
    if (!found.isFile() || found.size !== file?.size) return false
    if (process.platform !== "win32" && (found.mode & 0o100) > 0 !== file.executable) return false
    if (!(await fs.readFile(join(folder, path))).equals(await fs.readFile(join(draft, path)))) return false
  }
  return true
}

/** No draft has secrets or installed packages, so those of the folder that it replaces are copied into it. */
const keepUsersFiles = async (folder: string, draft: string): Promise<void> => {
  if (!(await fs.lstat(folder)).isDirectory()) return
  for (const path of (await contentsOf(folder)).users)
    await fs.cp(join(folder, path), join(draft, path), { recursive: true, verbatimSymlinks: true, force: false })
}

export const occupantOf = async (folder: string, draft: string, files: ReadonlyArray<Resource>): Promise<Occupant> => {
  const found = await fs.lstat(folder).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== "ENOENT") throw cause
  })
  if (found === undefined) return "none"
  if (!found.isDirectory()) return "differs"
  const names = await fs.readdir(folder)
  if (names.length === 0) return "none"
  if (names.includes(".git")) return "repository"
  return (await holdsOnly(folder, draft, files)) ? "same" : "differs"
}

/** Moves a draft into place. What it replaces is moved aside first, so a link is replaced and never followed. */
export const putInPlace = async (draft: string, folder: string, occupant: Occupant): Promise<void> => {
  if (occupant === "same") return
  await fs.access(join(draft, "..", "..", INTACT)).catch(() => {
    throw new Error("another pull cleared its drafts while this one stood still. Pull again")
  })
  if (occupant === "none") return fs.rename(draft, folder)
  await keepUsersFiles(folder, draft)
  const aside = `${draft}.old`
  await fs.rename(folder, aside)
  await fs.rename(draft, folder).catch(async (cause) => {
    await fs.rename(aside, folder)
    throw cause
  })
}
