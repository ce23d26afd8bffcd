/**
 * Reading a skill that a scan has found. Nothing here is cached, and nothing is read that is out of the skill's reach.
 * @module
 */

import { basename, dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import { flatNameOf } from "../../provider/layout/listedSkill.js"
import { listFiles, pathIgnoringCase, REFUSALS, type SkillFolder } from "../../provider/layout/skillFolder.js"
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
import { currentTerms, type Refusal } from "../../skill/files.js"
import type { Limits } from "../../skill/Limits.js"
import { isSkillFileName, SKILL_FILE } from "../../skill/paths.js"
import { isPluginFile } from "../../skill/pluginFiles.js"
import {
  type GetError,
  InvalidResourcePath,
  LimitExceeded,
  ResourceNotFound,
  SkillNotFound
} from "../../skill/SkillError.js"
import { type Disk, type DiskError, treeOf, unreadable } from "./Disk.js"
import { type Reach, reachOf, type Surroundings } from "./reach.js"

// A locator is the path of the skill's file, as it was found.

/** The skill's own folder. A flat `<name>.md` has none. */
export const folderOf = (file: string): string | undefined =>
  isSkillFileName(basename(file)) ? dirname(file) : undefined

const parseOptionsFor = (file: string, limits: Limits): ParseOptions => ({
  path: file,
  folder: basename(folderOf(file) ?? flatNameOf(file)),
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

/** One skill's folder, and what it may reach. */
interface OpenFolder extends Reach, SkillFolder<DiskError> {
  readonly disk: Disk
}

/** The folder of the skill whose own file is `file`. */
export const openFolder = (
  disk: Disk,
  limits: Limits,
  file: string,
  surroundings: Surroundings
): Effect.Effect<OpenFolder, DiskError> =>
  Effect.map(reachOf(disk, file, surroundings), (reach) => ({
    ...reach,
    disk,
    tree: treeOf(disk),
    limits,
    path: dirname(file)
  }))

/** The real path of the only file that differs from `path` in letter case alone. */
const realPathIgnoringCase = Effect.fnUntraced(function* (skill: OpenFolder, path: string) {
  const match = yield* pathIgnoringCase(skill, path)
  return match === undefined
    ? yield* new ResourceNotFound({ path })
    : yield* skill.disk.realPath(join(skill.real, match))
})

/** A missing file is judged like any other, so that no answer tells which files a closed folder has. */
const resolveAsFarAsItExists = (disk: Disk, path: string): Effect.Effect<string, DiskError> =>
  Effect.catchIf(
    disk.realPath(path),
    (failure) => failure.isMissing && dirname(path) !== path,
    () => Effect.map(resolveAsFarAsItExists(disk, dirname(path)), (folder) => join(folder, basename(path)))
  )

/** The real path of a file that the skill may have. A `path` that begins with `..` asks for a plugin's shared file. */
const locate = Effect.fnUntraced(function* (
  skill: OpenFolder,
  path: string
): Effect.fn.Return<string, DiskError | InvalidResourcePath | ResourceNotFound> {
  const refuse = (refusal: Refusal, target: string): InvalidResourcePath =>
    new InvalidResourcePath({ path, reason: REFUSALS[refusal], ...(refusal !== "secret" && { target }) })
  if (isPluginFile(path)) {
    const named = join(skill.path, path)
    const target = yield* resolveAsFarAsItExists(skill.disk, named)
    const refusal = yield* skill.judgeShared(target)
    return refusal === undefined ? target : yield* refuse(refusal, named)
  }
  const target = yield* Effect.catchIf(
    skill.disk.realPath(join(skill.real, path)),
    (failure) => failure.isMissing,
    () => realPathIgnoringCase(skill, path)
  )
  const refusal = yield* skill.judge(target, true, yield* FiberRef.get(currentTerms))
  // Spelt from the folder as it was listed, since that is how the service knows the other skills.
  return refusal === undefined ? target : yield* refuse(refusal, join(skill.path, relative(skill.real, target)))
})

const readFile = Effect.fnUntraced(function* (
  skill: OpenFolder,
  path: string
): Effect.fn.Return<Uint8Array, DiskError | InvalidResourcePath | LimitExceeded | ResourceNotFound> {
  const { disk, limits } = skill
  const real = yield* Effect.mapError(locate(skill, path), (failure) =>
    failure._tag === "DiskError" && failure.code === "ELOOP"
      ? new InvalidResourcePath({ path, reason: failure.message })
      : failure
  )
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
  surroundings: Omit<Surroundings, "plugin">
): { readonly [Key in "get" | "readResource" | "listResources" | "text"]-?: NonNullable<ProviderMembers[Key]> } => {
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

  const open = Effect.fnUntraced(function* (file: string): Effect.fn.Return<OpenFolder | undefined, GetError> {
    yield* orGone(file, disk.stat(file))
    if (folderOf(file) === undefined) return undefined
    const { pluginRoot: plugin } = yield* FiberRef.get(currentTerms)
    return yield* orGone(file, openFolder(disk, limits, file, { ...surroundings, plugin }))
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
      const folder = yield* open(file)
      return folder
        ? yield* Effect.catchTag(listFiles(folder), "DiskError", (failure) => Effect.fail(unreadable(failure)))
        : []
    }),
    readResource: Effect.fnUntraced(function* (file, path) {
      if (path === SKILL_FILE) return yield* ownBytes(file)
      const folder = yield* open(file)
      if (folder === undefined) return yield* new ResourceNotFound({ path })
      return yield* Effect.catchTag(readFile(folder, path), "DiskError", (failure) => Effect.fail(unreadable(failure)))
    })
  }
}
