import * as Effect from "effect/Effect"
import type { ProviderMembers } from "../../provider/Provider.js"
import { readSkillFile } from "../../skill/file/parse.js"
import { underSidecar } from "../../skill/file/sidecar.js"
import type { Limits } from "../../skill/Limits.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { type GetError, LimitExceeded, ResourceNotFound, SkillNotFound } from "../../skill/SkillError.js"
import type { Disk, DiskError } from "./Disk.js"
import { unreadable } from "./diskErrors.js"
import { listFiles, readFile, type SkillFolder } from "./resources.js"
import { folderOf, parseOptionsFor, readSidecar } from "./skillFile.js"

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
    text: (file) => Effect.map(parse(file), ({ body }) => body),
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
