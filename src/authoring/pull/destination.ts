/**
 * The folder that skills are pulled into: staging drafts in it, comparing them with what is there, and swapping them
 * in.
 * @module
 */
import { existsSync, renameSync } from "node:fs"
import * as fs from "node:fs/promises"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { marksEnvironment, omissionOf } from "../../skill/files.js"
import type { Resource } from "../../skill/Skill.js"
import { hasStopped, heartbeat, isMarked, ownerMark } from "../../system/owner.js"
import { lineageOf } from "../../system/paths.js"
import { onDisk, type SkillWriteFailed } from "../../system/skillFolder.js"

const STAGING_PREFIX = ".pulling-"
/** Made once, beside the drafts. Without it they have been cleared since, and may lack files. */
const INTACT = "intact"

/** Some agents search hidden folders too, but none searches one of this name. */
const DRAFTS = "node_modules"
/** After a draft's name, for the folder that it replaces. No skill's name has a tilde. */
const ASIDE = "~old"

const remove = (path: string): Promise<void> => fs.rm(path, { recursive: true, force: true })

/** A process that is killed between the two renames of a swap leaves the skill's only copy among its drafts. */
const putBack = async (out: string, drafts: string): Promise<void> => {
  const names = new Set(await fs.readdir(drafts).catch(() => []))
  for (const name of names)
    if (names.has(name + ASIDE) && !existsSync(join(out, name)))
      await fs.rename(join(drafts, name + ASIDE), join(out, name))
}

const clearIfStopped = async (out: string, name: string): Promise<void> => {
  if (!name.startsWith(STAGING_PREFIX) || !isMarked(name) || !(await hasStopped(join(out, name)))) return
  // All at once, in case its owner was only frozen.
  const aside = join(out, STAGING_PREFIX + ownerMark())
  await fs.rename(join(out, name), aside).then(
    () => putBack(out, join(aside, DRAFTS)).then(() => remove(aside)),
    () => {}
  )
}

/** Clears the drafts that killed processes have left in `out`. */
export const clearStopped = async (out: string): Promise<void> => {
  await Promise.all((await fs.readdir(out)).map((name) => clearIfStopped(out, name)))
}

/**
 * A folder for drafts, inside `out` so that one rename moves each into place. It goes when the Scope closes, or with
 * the next pull if this process is killed.
 */
export const stagingIn = (out: string, skill: string): Effect.Effect<string, SkillWriteFailed, Scope.Scope> =>
  Effect.acquireRelease(
    onDisk(skill, out, async () => {
      const made = await fs.mkdir(out, { recursive: true })
      await clearStopped(out)
      const fresh = made === undefined ? [] : lineageOf(out).filter(({ length }) => length >= made.length)
      return { staging: join(out, STAGING_PREFIX + ownerMark()), fresh }
    }),
    ({ staging, fresh }) =>
      Effect.ignoreLogged(
        onDisk(skill, out, async () => {
          await remove(staging)
          for (const folder of fresh) await fs.rmdir(folder).catch(() => {})
        })
      )
  ).pipe(
    Effect.tap(({ staging }) => onDisk(skill, out, () => fs.mkdir(join(staging, INTACT), { recursive: true }))),
    Effect.tap(({ staging }) => heartbeat(staging)),
    Effect.map(({ staging }) => join(staging, DRAFTS))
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

const checkIntact = (draft: string): Promise<void> =>
  fs.access(join(draft, "..", "..", INTACT)).catch(() => {
    throw new Error("another pull cleared its drafts while this one stood still. Pull again")
  })

/** Moves a draft into place. What it replaces is moved aside first, so a link is replaced and never followed. */
export const swapIn = async (draft: string, folder: string, replaces: boolean): Promise<void> => {
  await checkIntact(draft)
  if (!replaces) return fs.rename(draft, folder)
  // Synchronous, so that nothing runs while the skill is absent.
  renameSync(folder, draft + ASIDE)
  try {
    renameSync(draft, folder)
  } catch (cause) {
    renameSync(draft + ASIDE, folder)
    throw cause
  }
}

/** Removes a folder in one step, by moving it among the drafts. */
export const moveAway = async (draft: string, folder: string): Promise<void> => {
  await checkIntact(draft)
  await fs.mkdir(dirname(draft), { recursive: true })
  await fs.rename(folder, draft)
}

export const putInPlace = async (draft: string, folder: string, occupant: Occupant): Promise<void> => {
  if (occupant === "same") return
  if (occupant !== "none") await checkIntact(draft).then(() => keepUsersFiles(folder, draft))
  await swapIn(draft, folder, occupant !== "none")
}
