import { dirname, join, relative, sep } from "node:path"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as Option from "effect/Option"
import { yieldToEventLoop } from "../../internal/slices.js"
import {
  currentTerms,
  isSecret,
  type ListedFile,
  MAY_HOLD_SECRETS,
  marksEnvironment,
  omissionOf,
  type ReadTerms
} from "../../skill/files.js"
import type { Limits } from "../../skill/Limits.js"
import { compareText } from "../../skill/names.js"
import { BELONGS_TO_ANOTHER, isSkillFileName, LEAVES_THE_SKILL, matchPath, REPOSITORY_DATA } from "../../skill/paths.js"
import { InvalidResourcePath, LimitExceeded, ResourceNotFound } from "../../skill/SkillError.js"
import { isWithin } from "../../system/paths.js"
import type { Disk, DiskError } from "./Disk.js"

/** One skill's folder, and what must be known to stay inside it. */
export interface SkillFolder {
  readonly disk: Disk
  readonly limits: Limits
  readonly path: string
  readonly real: string
  readonly isSkillFolder: (real: string) => boolean
}

/** Why a real path is not among the skill's own files, if it is not. */
const refusalOf = (skill: SkillFolder, real: string): string | undefined => {
  if (!isWithin(skill.real, real)) return LEAVES_THE_SKILL
  if (relative(skill.real, real).split(sep).includes(".git")) return REPOSITORY_DATA
  for (let folder = real; folder !== skill.real; folder = dirname(folder)) {
    if (skill.isSkillFolder(folder)) return BELONGS_TO_ANOTHER
  }
  return undefined
}

const isLinkToSecret = (skill: SkillFolder, real: string, { audience }: ReadTerms): boolean =>
  audience === "shared" && isSecret(relative(skill.real, real))

/**
 * Every file that `readFile` would read. A link to a folder that is being walked is a loop, and is left out. Unless
 * clutter is asked for, one entry stands for all that is in a folder of it, which is neither walked nor counted.
 */
export const listFiles = Effect.fnUntraced(function* (
  skill: SkillFolder
): Effect.fn.Return<Array<ListedFile>, DiskError | LimitExceeded> {
  const { disk, limits } = skill
  const terms = yield* FiberRef.get(currentTerms)
  const resources: Array<ListedFile> = []
  const leftOut: Array<ListedFile> = []
  const pending = [{ prefix: "", real: skill.real, above: [skill.real] }]
  const tooMany = (what: string): LimitExceeded =>
    new LimitExceeded({
      subject: `The number of ${what} in ${skill.path}`,
      limit: "filesPerSkill",
      maximum: limits.filesPerSkill
    })
  let steps = 0
  let folders = 0
  for (let folder = pending.pop(); folder !== undefined; folder = pending.pop()) {
    const entries = yield* disk.readDirectory(folder.real)
    const marker = terms.listsClutter || folder.prefix === "" ? undefined : entries.find(marksEnvironment)
    if (marker !== undefined) leftOut.push({ path: folder.prefix + marker.name })
    for (const { name, kind } of marker === undefined ? entries : []) {
      if (++steps % 256 === 0) yield* yieldToEventLoop
      if (folder.prefix === "" && isSkillFileName(name)) continue
      const path = folder.prefix + name
      if (!terms.listsClutter && omissionOf(name)?.reason === "clutter") {
        leftOut.push({ path })
        continue
      }
      const own = join(folder.real, name)
      const real = kind === "link" ? Option.getOrUndefined(yield* Effect.option(disk.realPath(own))) : own
      if (real === undefined || refusalOf(skill, real) !== undefined) continue
      if (kind === "link" && isLinkToSecret(skill, real, terms)) {
        leftOut.push({ path, linksToSecret: true })
        continue
      }
      const info = yield* disk.stat(real).pipe(
        Effect.catchIf(
          (failure) => failure.isMissing,
          () => Effect.succeed(undefined)
        )
      )
      if (info?.kind === "file") resources.push({ path, size: info.size, executable: info.executable })
      if (info?.kind === "directory" && !folder.above.includes(real)) {
        pending.push({ prefix: `${path}/`, real, above: [...folder.above, real] })
        if (++folders > limits.filesPerSkill) return yield* tooMany("folders")
      }
      if (resources.length > limits.filesPerSkill) return yield* tooMany("files")
    }
  }
  return resources.concat(leftOut).sort((left, right) => compareText(left.path, right.path))
})

/** The real path of the only file that differs from `path` in letter case alone. */
const realPathIgnoringCase = Effect.fnUntraced(function* (skill: SkillFolder, path: string) {
  const match = matchPath(
    path,
    (yield* Effect.orElseSucceed(listFiles(skill), () => [])).map((file) => file.path)
  )
  return match === undefined
    ? yield* new ResourceNotFound({ path })
    : yield* skill.disk.realPath(join(skill.real, match))
})

export const readFile = Effect.fnUntraced(function* (
  skill: SkillFolder,
  path: string
): Effect.fn.Return<Uint8Array, DiskError | InvalidResourcePath | LimitExceeded | ResourceNotFound> {
  const { disk, limits } = skill
  const real = yield* disk.realPath(join(skill.real, path)).pipe(
    Effect.catchIf(
      (failure) => failure.isMissing,
      () => realPathIgnoringCase(skill, path)
    ),
    Effect.mapError((failure) =>
      failure._tag === "DiskError" && failure.code === "ELOOP"
        ? new InvalidResourcePath({ path, reason: failure.message })
        : failure
    )
  )
  const reason = refusalOf(skill, real)
  if (reason !== undefined) {
    // Spelt from the folder as it was listed, since that is how the service knows the other skills.
    return yield* new InvalidResourcePath({ path, reason, target: join(skill.path, relative(skill.real, real)) })
  }
  if (isLinkToSecret(skill, real, yield* FiberRef.get(currentTerms)))
    return yield* new InvalidResourcePath({ path, reason: MAY_HOLD_SECRETS })
  const { bytes, size } = yield* disk
    .read(real, limits.resourceBytes, limits.resourceBytes)
    .pipe(
      Effect.mapError((failure) =>
        failure.isMissing || failure.code === "NOT_A_FILE" ? new ResourceNotFound({ path }) : failure
      )
    )
  if (size <= limits.resourceBytes) return bytes
  return yield* new LimitExceeded({
    subject: `The file "${path}"`,
    limit: "resourceBytes",
    maximum: limits.resourceBytes
  })
})
