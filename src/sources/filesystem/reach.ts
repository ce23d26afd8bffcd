/**
 * What a skill on disk can reach. Each file, link and shared file is judged here by its resolved target, for every
 * route. docs/skill-files.md has the rule in words.
 * @module
 */

import { basename, dirname, join, relative, sep } from "node:path"
import * as Effect from "effect/Effect"
import { refusalInside } from "../../provider/layout/skillFolder.js"
import { isSecret, type ReadTerms, type Refusal } from "../../skill/files.js"
import { isHidden, isSkillFileName, SKILL_FILE } from "../../skill/paths.js"
import { homeFolder, isWithin, lineageBelow } from "../../system/paths.js"
import { type Disk, type DiskError, repositoryAt } from "./Disk.js"

/** What a skill's source knows of the folders around it. */
export interface Surroundings {
  /** Whether a real path is the folder or the own file of a skill that the source has found. */
  readonly skillAt: (real: string) => "folder" | "file" | undefined
  /** The folder of the plugin that ships it. */
  readonly plugin?: string | undefined
  /** The repository that holds it, where no `.git` marks that. */
  readonly repository?: string | undefined
}

/** Each judge takes a real path, and tells why the skill may not have it, if it may not. */
export interface Reach {
  /** The skill's own folder, with links resolved. */
  readonly real: string
  /** For what lies in the skill's folder. `isLink` tells whether its name there may hide what it is. */
  readonly judge: (target: string, isLink: boolean, terms: ReadTerms) => Effect.Effect<Refusal | undefined>
  /** For a plugin's shared file, which is asked for by a path that leaves the skill's folder. */
  readonly judgeShared: (target: string) => Effect.Effect<Refusal | undefined>
}

/** Many people keep their home folder in git for its dot files. That is no leave to read all that they own. */
const repositoryOf = Effect.fnUntraced(function* (disk: Disk, folder: string): Effect.fn.Return<string | undefined> {
  const top = yield* repositoryAt(disk, folder)
  if (top === undefined || top === dirname(top)) return undefined
  return top === (yield* resolved(disk, homeFolder())) ? undefined : top
})

const resolved = (disk: Disk, path: string | undefined): Effect.Effect<string | undefined> =>
  path === undefined ? Effect.succeed(undefined) : Effect.orElseSucceed(disk.realPath(path), () => undefined)

// Listing a folder to find any spelling would make reading each of its files cost as much as the folder is long.
const SKILL_FILE_SPELLINGS = [SKILL_FILE, "skill.md", "Skill.md", "SKILL.MD"]

/** The disk is asked too, since a skill may belong to another source, or be too broken to be listed. */
export const holdsSkillFile = (disk: Disk, folder: string): Effect.Effect<boolean> =>
  Effect.exists(SKILL_FILE_SPELLINGS, (name) =>
    Effect.match(disk.lstat(join(folder, name)), { onSuccess: () => true, onFailure: ({ isMissing }) => !isMissing })
  )

const refusalByName = (bound: string, target: string): Refusal | undefined => {
  const path = relative(bound, target)
  if (isSecret(path)) return "secret"
  return path.split(sep).some(isHidden) ? "hidden" : undefined
}

/** The reach of the skill whose own file is `file`. Nothing outside its folder is looked at until a link leads there. */
export const reachOf = Effect.fnUntraced(function* (
  disk: Disk,
  file: string,
  surroundings: Surroundings
): Effect.fn.Return<Reach, DiskError> {
  const { skillAt } = surroundings
  const [real, realFile] = [yield* disk.realPath(dirname(file)), yield* disk.realPath(file)]
  // A link to a file of another name says nothing about that file's folder, which may be any at all.
  const original = isSkillFileName(basename(realFile)) ? dirname(realFile) : undefined
  const plugin = yield* resolved(disk, surroundings.plugin)
  const repository = yield* Effect.cached(
    surroundings.repository === undefined ? repositoryOf(disk, real) : resolved(disk, surroundings.repository)
  )
  const known = new Map<string, boolean>()

  const isAnothers = Effect.fnUntraced(function* (paths: ReadonlyArray<string>): Effect.fn.Return<boolean> {
    for (const path of paths) {
      if (path === realFile) continue
      const isSkill = known.get(path) ?? (skillAt(path) !== undefined || (yield* holdsSkillFile(disk, path)))
      if (isSkill) return true
      known.set(path, isSkill)
    }
    return false
  })

  const judgeOwn = (target: string): Refusal | undefined =>
    refusalInside(lineageBelow(real, target), basename, (path) => skillAt(path) === "folder")

  /** Names count from the innermost bound, so a plugin or a `skills` folder may itself lie in a dot folder. */
  const judgeWithin = Effect.fnUntraced(function* (
    bounds: ReadonlyArray<string | undefined>,
    target: string
  ): Effect.fn.Return<Refusal | undefined> {
    const around = bounds.flatMap((bound) => (bound !== undefined && isWithin(bound, target) ? [bound] : []))
    const [inner, ...outer] = around.sort((left, right) => right.length - left.length)
    if (inner === undefined) return "outside"
    if (target.split(sep).includes(".git")) return "repository"
    const top = outer.at(-1) ?? inner
    const holders = top === original ? lineageBelow(top, target) : [...lineageBelow(top, target), top]
    return refusalByName(inner, target) ?? ((yield* isAnothers(holders)) ? "foreign" : undefined)
  })

  const judgeLinked = Effect.fnUntraced(function* (target: string): Effect.fn.Return<Refusal | undefined> {
    if (original !== undefined && isWithin(original, target)) return yield* judgeWithin([original], target)
    const top = yield* repository
    const collection = top && lineageBelow(top, dirname(real)).find((folder) => basename(folder) === "skills")
    return yield* judgeWithin([top, collection, plugin], target)
  })

  return {
    real,
    judge: (target, isLink, { audience }) => {
      if (!isWithin(real, target)) return judgeLinked(target)
      const hidesSecret = isLink && audience === "shared" && isSecret(relative(real, target))
      return Effect.succeed(judgeOwn(target) ?? (hidesSecret ? "secret" : undefined))
    },
    judgeShared: (target) => judgeWithin([plugin], target)
  }
})
