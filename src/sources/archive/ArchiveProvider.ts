/**
 * Packed skills on disk, such as `tides.skill`, as a provider. Each is unpacked in memory when it is listed.
 * @module
 */
import { readFile, stat } from "node:fs/promises"
import { basename } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Layer from "effect/Layer"
import { type ArchiveError, type ArchiveFiles, maxPackedBytes, tooLarge } from "../../archive/Archive.js"
import { packedResource, packedResources, parsePacked } from "../../archive/packedSkill.js"
import { unpack } from "../../archive/unpack.js"
import { type Candidate, providerLayer, type SkillContent, type SkillProvider } from "../../provider/Provider.js"
import { type Diagnostic, error } from "../../skill/Diagnostic.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { ARCHIVE_EXTENSION } from "../../skill/paths.js"
import { InvalidSkill, SkillNotFound } from "../../skill/SkillError.js"
import { errorCodeOf } from "../../system/network.js"

interface Unpacked {
  readonly content: SkillContent
  readonly files: ArchiveFiles
}

const IN_ARCHIVE = Object.freeze({ kind: "opaque", description: "an archive" } as const)

const onDisk = <A>(call: () => Promise<A>): Effect.Effect<A, InvalidSkill> =>
  Effect.tryPromise({
    try: call,
    catch: (cause) => new InvalidSkill({ reason: `it cannot be read (${errorCodeOf(cause) ?? "no reason given"})` })
  })

const filesAt = Effect.fnUntraced(function* (
  path: string,
  limits: Limits
): Effect.fn.Return<ArchiveFiles, ArchiveError> {
  if ((yield* onDisk(() => stat(path))).size > maxPackedBytes(limits)) return yield* tooLarge(limits)
  return yield* unpack(yield* onDisk(() => readFile(path)), limits)
})

/** The skills in these archives, one in each. A bad archive costs only itself. */
export const layer = (paths: ReadonlyArray<string>, given?: Partial<Limits>): Layer.Layer<SkillProvider> =>
  providerLayer(
    Effect.sync(() => {
      const limits = resolveLimits(given)
      let held: ReadonlyMap<string, Unpacked> = new Map()

      const discover = Effect.fnUntraced(function* () {
        const found = new Map<string, Unpacked>()
        const candidates: Array<Candidate> = []
        const diagnostics: Array<Diagnostic> = []
        for (const path of new Set(paths)) {
          const files = yield* Effect.either(filesAt(path, limits))
          if (Either.isLeft(files)) {
            diagnostics.push(error("archive-invalid", files.left.message, { path }))
            continue
          }
          const folder = basename(path).replace(ARCHIVE_EXTENSION, "")
          const { fields, body, diagnostics: own } = parsePacked(files.right, { path, folder, limits })
          diagnostics.push(...own)
          if (fields === undefined) continue
          const skill = { ...fields, source: "explicit", path, resourceBase: IN_ARCHIVE }
          found.set(path, { content: { ...skill, body }, files: files.right })
          candidates.push({ ...skill, locator: path })
        }
        held = found
        return { candidates, diagnostics, searched: paths }
      })

      const find = (path: string): Effect.Effect<Unpacked, SkillNotFound> =>
        Effect.suspend(() => Either.fromNullable(held.get(path), () => new SkillNotFound({ skill: path })))

      return {
        name: "archives",
        discover,
        get: (path) => Effect.map(find(path), ({ content }) => content),
        text: (path) => Effect.map(find(path), ({ content }) => content.body),
        listResources: (path) => Effect.flatMap(find(path), ({ files }) => packedResources(files)),
        readResource: (path, file) =>
          Effect.flatMap(find(path), ({ files }) =>
            Effect.map(packedResource(files, file, limits), (bytes) => new Uint8Array(bytes))
          )
      }
    })
  )
