/**
 * The files in one skill's folder: listing them, and the refusals that a read of one may meet.
 * @module
 */
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as Option from "effect/Option"
import { yieldToEventLoop } from "../../internal/slices.js"
import {
  currentTerms,
  type ListedFile,
  MAY_HOLD_SECRETS,
  marksEnvironment,
  maxFilesWithClutter,
  omissionOf,
  type ReadTerms,
  type Refusal
} from "../../skill/files.js"
import type { Limits } from "../../skill/Limits.js"
import { compareText } from "../../skill/names.js"
import { BELONGS_TO_ANOTHER, isSkillFileName, LEAVES_THE_SKILL, matchPath, REPOSITORY_DATA } from "../../skill/paths.js"
import { LimitExceeded } from "../../skill/SkillError.js"
import type { FileTree, TreeError } from "./FileTree.js"

/** One skill's folder. */
export interface SkillFolder<E extends TreeError> {
  readonly tree: FileTree<E>
  readonly limits: Limits
  /** As it was found. */
  readonly path: string
  /** With links resolved. */
  readonly real: string
  /** Why the skill may not have a real path, if it may not. `isLink` tells whether its name may hide what it is. */
  readonly judge: (target: string, isLink: boolean, terms: ReadTerms) => Effect.Effect<Refusal | undefined>
}

export const REFUSALS: Readonly<Record<Refusal, string>> = {
  outside: LEAVES_THE_SKILL,
  repository: REPOSITORY_DATA,
  foreign: BELONGS_TO_ANOTHER,
  secret: MAY_HOLD_SECRETS,
  hidden: "a dot file outside the skill's folder is not shared"
}

/** Why a path inside a skill's folder is not the skill's. `lineage` is that path, and each folder between the two. */
export const refusalInside = (
  lineage: ReadonlyArray<string>,
  basename: (path: string) => string,
  isSkillFolder: (path: string) => boolean
): Refusal | undefined => {
  if (lineage.some((path) => basename(path) === ".git")) return "repository"
  return lineage.some(isSkillFolder) ? "foreign" : undefined
}

/**
 * Every file that a read would give, and each link that is left out, with the reason. Unless clutter is asked for,
 * one entry stands for all that is in a folder of it, which is neither walked nor counted.
 */
export const listFiles = Effect.fnUntraced(function* <E extends TreeError>(
  skill: SkillFolder<E>
): Effect.fn.Return<Array<ListedFile>, E | LimitExceeded> {
  const { tree, limits } = skill
  const terms = yield* FiberRef.get(currentTerms)
  const resources: Array<ListedFile> = []
  const leftOut: Array<ListedFile> = []
  const pending = [{ prefix: "", real: skill.real, above: [skill.real] }]
  const tooMany = (what: string, maximum = limits.filesPerSkill): LimitExceeded =>
    new LimitExceeded({
      subject: `The number of ${what} in ${skill.path}`,
      limit: "filesPerSkill",
      maximum
    })
  const maxLeftOut = maxFilesWithClutter(limits)
  let steps = 0
  let folders = 0
  for (let folder = pending.pop(); folder !== undefined; folder = pending.pop()) {
    const entries = yield* tree.readDirectory(folder.real)
    const marker = terms.listsClutter || folder.prefix === "" ? undefined : entries.find(marksEnvironment)
    if (marker !== undefined) leftOut.push({ path: folder.prefix + marker.name })
    for (const { name, kind } of marker === undefined ? entries : []) {
      if (++steps % 256 === 0) yield* yieldToEventLoop
      if (leftOut.length > maxLeftOut) return yield* tooMany("links and other files that are left out", maxLeftOut)
      if (folder.prefix === "" && isSkillFileName(name)) continue
      const path = folder.prefix + name
      if (!terms.listsClutter && omissionOf(name)?.reason === "clutter") {
        leftOut.push({ path })
        continue
      }
      const [own, isLink] = [tree.resolve(folder.real, name), kind === "link"]
      const real = isLink ? Option.getOrUndefined(yield* Effect.option(tree.realPath(own))) : own
      if (real === undefined) {
        leftOut.push({ path, leftOutAs: "broken" })
        continue
      }
      const isLoop = isLink && folder.above.some((above) => tree.isWithin(real, above))
      const leftOutAs = (yield* skill.judge(real, isLink, terms)) ?? (isLoop ? "loop" : undefined)
      if (leftOutAs !== undefined) {
        // Its own `.git` and the skills inside it were never meant as its files.
        if (isLink || !tree.isWithin(skill.real, own)) leftOut.push({ path, leftOutAs })
        continue
      }
      const info = yield* tree.stat(real).pipe(
        Effect.catchIf(
          (failure) => failure.isMissing,
          () => Effect.succeed(undefined)
        )
      )
      if (info?.kind === "file") resources.push({ path, size: info.size, executable: info.executable })
      if (info?.kind === "directory") {
        pending.push({ prefix: `${path}/`, real, above: [...folder.above, real] })
        if (++folders > limits.filesPerSkill) return yield* tooMany("folders")
      }
      if (resources.length > limits.filesPerSkill) return yield* tooMany("files")
    }
  }
  return resources.concat(leftOut).sort((left, right) => compareText(left.path, right.path))
})

/** The only file of the skill that differs from `path` in letter case alone. */
export const pathIgnoringCase = <E extends TreeError>(
  skill: SkillFolder<E>,
  path: string
): Effect.Effect<string | undefined> =>
  Effect.map(
    Effect.orElseSucceed(listFiles(skill), () => []),
    (listed) =>
      matchPath(
        path,
        listed.flatMap((file) => (file.leftOutAs === "broken" ? [] : [file.path]))
      )
  )
