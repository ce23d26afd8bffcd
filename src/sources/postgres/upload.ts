/**
 * One skill that a host hands over, as files or as an archive. It is served as a provider and read as `publish` reads
 * any source, so that it is stored as its folder would be.
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import { type ArchiveError, type Member, maxPackedBytes, quoted, tooLarge } from "../../archive/Archive.js"
import { packedResource, packedResources, packedSkillFile, parsePacked } from "../../archive/packedSkill.js"
import { assemble, type UnpackedFolder, unpackFolder } from "../../archive/unpack.js"
import { toStoredFile } from "../../provider/memoryStore.js"
import { providerLayer, type SkillProvider } from "../../provider/Provider.js"
import { SkillService } from "../../service/SkillService.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import type { Limits } from "../../skill/Limits.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { SkillNotFound } from "../../skill/SkillError.js"
import type { ResourceContent } from "../../skill/Tool.js"
import { PublishRefused } from "./errors.js"
import { type Bundle, readSource } from "./source.js"

/** A skill's files by their paths, or the bytes of a zip or tar.gz. Either may have one folder around them all. */
export type Upload = Readonly<Record<string, ResourceContent>> | Uint8Array

const invalid = (problem: string): PublishRefused => new PublishRefused({ reason: "invalid", problems: [problem] })

/** A `Map`, a `Blob` or an `ArrayBuffer` has no entries to `Object.entries`, and would pass for a skill with no files. */
const isFiles = (value: unknown): boolean => Object.prototype.toString.call(value) === "[object Object]"

/** All bytes are copied. Files are stored by their digest for all tenants, so none may change once it is hashed. */
const open = Effect.fnUntraced(function* (
  upload: Upload,
  limits: Limits
): Effect.fn.Return<UnpackedFolder, PublishRefused> {
  if (Predicate.isUint8Array(upload)) {
    const unpacking: Effect.Effect<UnpackedFolder, ArchiveError> =
      upload.length > maxPackedBytes(limits) ? tooLarge(limits) : unpackFolder(new Uint8Array(upload), limits)
    return yield* Effect.mapError(unpacking, ({ message }) => invalid(message))
  }
  if (!isFiles(upload))
    return yield* invalid("A skill must be an object from each path to its content, or an archive in a Uint8Array.")
  const members: Array<Member> = []
  for (const [name, given] of Object.entries(upload)) {
    const file = toStoredFile(given)
    if (file === undefined) return yield* invalid(`The file ${quoted(name)} must be text or a Uint8Array.`)
    members.push({ kind: "file", name, content: file.bytes, executable: file.executable })
  }
  // The checks are those of an archive, but the host sent none.
  return yield* Effect.mapError(assemble(members, limits), ({ message }) =>
    invalid(message.replace(/(?:unpacked )?archive/, "folder"))
  )
})

const providerOf = ({ files, wrapper }: UnpackedFolder, limits: Limits): Layer.Layer<SkillProvider> => {
  const path = wrapper === undefined ? SKILL_FILE : `${wrapper}/${SKILL_FILE}`
  const { fields, body, diagnostics } = parsePacked(files, { path, folder: wrapper ?? "", limits })
  return providerLayer({
    name: "upload",
    discover: () => Effect.succeed({ candidates: fields ? [{ ...fields, path, locator: path }] : [], diagnostics }),
    get: () => (fields ? Effect.succeed({ ...fields, path, body }) : new SkillNotFound({ skill: path })),
    listResources: () => packedResources(files),
    readResource: (_locator, file) =>
      file === SKILL_FILE ? packedSkillFile(files, limits) : packedResource(files, file, limits)
  })
}

/** Reads and checks the skill before the database is touched. */
export const readUpload = Effect.fnUntraced(function* (
  upload: Upload,
  limits: Limits
): Effect.fn.Return<{ readonly bundle: Bundle; readonly diagnostics: ReadonlyArray<Diagnostic> }, PublishRefused> {
  const providers = [providerOf(yield* open(upload, limits), limits)]
  return yield* Effect.gen(function* () {
    const { contents, bundles, diagnostics } = yield* readSource(yield* SkillService, { limits })
    const [bundle] = yield* bundles([...contents.keys()])
    return bundle ? { bundle, diagnostics } : yield* Effect.dieMessage("An empty source was not refused.")
  }).pipe(
    Effect.provide(SkillService.layer({ providers })),
    // These reads are no use of a skill, so none of the host's services hears of them.
    Effect.mapInputContext((_: Context.Context<never>) => Context.empty()),
    Effect.withTracerEnabled(false)
  )
})
