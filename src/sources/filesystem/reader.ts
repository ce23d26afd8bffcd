/**
 * Reading a skill that a scan has found. Nothing here is cached, and no path or link leaves the skill's folder.
 * @module
 */

import { basename, dirname, join, relative, sep } from "node:path"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as Option from "effect/Option"
import { yieldToEventLoop } from "../../internal/slices.js"
import type { ProviderMembers } from "../../provider/Provider.js"
import { bodyOf, type ParseOptions, readSkillFile } from "../../skill/file/parse.js"
import {
  parseSidecar,
  SIDECAR_FOLDER,
  SIDECAR_PATH,
  type SidecarPolicy,
  underSidecar,
  unreadableSidecar
} from "../../skill/file/sidecar.js"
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
import {
  BELONGS_TO_ANOTHER,
  isSkillFileName,
  LEAVES_THE_SKILL,
  matchPath,
  REPOSITORY_DATA,
  SKILL_FILE
} from "../../skill/paths.js"
import {
  type GetError,
  InvalidResourcePath,
  LimitExceeded,
  ResourceNotFound,
  SkillNotFound
} from "../../skill/SkillError.js"
import { isWithin } from "../../system/paths.js"
import { type Disk, type DiskError, unreadable } from "./Disk.js"

// A locator is the path of the skill's file, as it was found.

/** The skill's own folder. A flat `<name>.md` has none. */
export const folderOf = (file: string): string | undefined =>
  isSkillFileName(basename(file)) ? dirname(file) : undefined

export const parseOptionsFor = (file: string, limits: Limits): ParseOptions => ({
  path: file,
  folder: basename(folderOf(file) ?? file.slice(0, -".md".length)),
  limits
})

/** A sidecar that is missing has no policy. One that cannot be read closes its skill. */
export const policyAfter = (path: string, failure: DiskError): SidecarPolicy | undefined =>
  failure.isMissing ? undefined : unreadableSidecar(path, failure.message)

export const readSidecar = (disk: Disk, folder: string, limits: Limits): Effect.Effect<SidecarPolicy | undefined> => {
  // Most skills have none, and a read that fails costs far more than this look.
  if (disk.immediate?.exists(join(folder, SIDECAR_FOLDER)) === false) return Effect.succeed(undefined)
  const path = join(folder, SIDECAR_PATH)
  return Effect.match(disk.read(path, limits.frontmatterBytes, limits.frontmatterBytes), {
    onFailure: (failure) => policyAfter(path, failure),
    onSuccess: ({ bytes, size }) => parseSidecar(bytes, path, limits, size)
  })
}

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

/** The members that read a skill which a scan has found. */
export const makeReader = (
  disk: Disk,
  limits: Limits,
  isSkillFolder: SkillFolder["isSkillFolder"]
): Pick<ProviderMembers, "get" | "readResource" | "listResources" | "text"> => {
  const orGone = <A>(file: string, read: Effect.Effect<A, DiskError>): Effect.Effect<A, GetError> =>
    Effect.mapError(read, (failure) => (failure.isMissing ? new SkillNotFound({ skill: file }) : unreadable(failure)))

  const ownBytes = (file: string): Effect.Effect<Uint8Array, GetError> =>
    Effect.flatMap(orGone(file, disk.read(file, limits.skillFileBytes, limits.skillFileBytes)), ({ bytes, size }) =>
      size > limits.skillFileBytes
        ? new LimitExceeded({ subject: file, limit: "skillFileBytes", maximum: limits.skillFileBytes })
        : Effect.succeed(bytes)
    )

  const parse = (file: string): ReturnType<ProviderMembers["get"]> =>
    Effect.flatMap(ownBytes(file), (bytes) => readSkillFile(bytes, parseOptionsFor(file, limits)))

  const openFolder = Effect.fnUntraced(function* (file: string): Effect.fn.Return<SkillFolder | undefined, GetError> {
    yield* orGone(file, disk.stat(file))
    const path = folderOf(file)
    return path === undefined
      ? undefined
      : { disk, limits, path, real: yield* orGone(file, disk.realPath(path)), isSkillFolder }
  })

  return {
    get: Effect.fnUntraced(function* (file) {
      const skill = yield* parse(file)
      const folder = folderOf(file)
      return underSidecar(skill, folder === undefined ? undefined : yield* readSidecar(disk, folder, limits))
    }),
    text: (file) =>
      Effect.flatMap(ownBytes(file), (bytes) => {
        const body = bodyOf(bytes, limits)
        return body === undefined ? Effect.map(parse(file), (skill) => skill.body) : Effect.succeed(body)
      }),
    listResources: Effect.fnUntraced(function* (file) {
      const folder = yield* openFolder(file)
      return folder
        ? yield* Effect.catchTag(listFiles(folder), "DiskError", (failure) => Effect.fail(unreadable(failure)))
        : []
    }),
    readResource: Effect.fnUntraced(function* (file, path) {
      if (path === SKILL_FILE) return yield* ownBytes(file)
      const folder = yield* openFolder(file)
      if (folder === undefined) return yield* new ResourceNotFound({ path })
      return yield* Effect.catchTag(readFile(folder, path), "DiskError", (failure) => Effect.fail(unreadable(failure)))
    })
  }
}
