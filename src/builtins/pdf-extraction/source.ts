/**
 * Getting a PDF's bytes from an allowed folder or from base64, and the error for a PDF that is not read.
 * @module
 */

import { constants } from "node:fs"
import * as fs from "node:fs/promises"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { codeOf } from "../../internal/problems.js"
import { isWithin } from "../../system/paths.js"
import { readCapped } from "../../system/streams.js"

/** Why a PDF was not read. */
export class PdfError extends Schema.TaggedError<PdfError>()("PdfError", {
  reason: Schema.Literal(
    "InvalidSource",
    "NotAllowed",
    "Unreadable",
    "TooLarge",
    "NotPdf",
    "Encrypted",
    "Damaged",
    "ImageOnly",
    "InvalidPages",
    "TimedOut",
    "MissingPackage",
    "OutOfMemory",
    "Crashed"
  ),
  message: Schema.String
}) {}

/** How a model says which PDF. */
export const Source = Schema.Struct({
  path: Schema.optional(
    Schema.String.pipe(Schema.minLength(1), Schema.maxLength(4096)).annotations({
      description: "A file in an allowed folder: absolute, or relative to that folder."
    })
  ),
  base64: Schema.optional(
    Schema.String.pipe(Schema.minLength(1)).annotations({ description: "The file's bytes, instead of path." })
  )
})

interface Bounds {
  /** Absolute. */
  readonly folders: ReadonlyArray<string>
  readonly maxBytes: number
}

const tooLarge = (maxBytes: number): PdfError =>
  new PdfError({
    reason: "TooLarge",
    message: `The file is over the limit of ${maxBytes} bytes. Ask for a part of it.`
  })

const unreadable = (path: string, why: string): PdfError =>
  new PdfError({ reason: "Unreadable", message: `${JSON.stringify(path)} ${why}.` })

const onDisk = <A>(path: string, action: () => Promise<A>): Effect.Effect<A, PdfError> =>
  Effect.tryPromise({
    try: action,
    catch: (cause) => unreadable(path, `cannot be read (${codeOf(cause) ?? cause})`)
  })

const isInAny = (folders: ReadonlyArray<string>, path: string): boolean =>
  folders.some((folder) => isWithin(folder, path))

const realPaths = (paths: ReadonlyArray<string>): Effect.Effect<Array<string>> =>
  Effect.allSuccesses(paths.map((path) => Effect.tryPromise(() => fs.realpath(path))))

/** Where the file really is. A path outside the folders is not looked at, so its refusal says nothing of the disk. */
const find = (path: string, folders: ReadonlyArray<string>): Effect.Effect<string, PdfError> =>
  Effect.gen(function* () {
    const refusal = new PdfError({
      reason: "NotAllowed",
      message:
        folders.length === 0
          ? "The host allows no folder. Send the file as base64."
          : `${JSON.stringify(path)} leads outside the allowed folders: ${folders.join(", ")}.`
    })
    const realFolders = yield* realPaths(folders)
    const candidates = folders
      .map((folder) => resolve(folder, path))
      .filter((candidate) => isInAny([...folders, ...realFolders], candidate))
    if (candidates.length === 0) return yield* refusal
    const found = yield* realPaths(candidates)
    if (found.length === 0) return yield* unreadable(path, `was not found in ${folders.join(", ")}`)
    return found.find((real) => isInAny(realFolders, real)) ?? (yield* refusal)
  })

const fromPath = (path: string, { folders, maxBytes }: Bounds): Effect.Effect<Uint8Array, PdfError> =>
  Effect.gen(function* () {
    const real = yield* find(path, folders)
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const file = yield* Effect.acquireRelease(
      onDisk(path, () => fs.open(real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW)),
      (opened) => Effect.promise(() => opened.close())
    )
    const stats = yield* onDisk(path, () => file.stat())
    if (!stats.isFile()) return yield* unreadable(path, "is not a file")
    if (stats.size > maxBytes) return yield* tooLarge(maxBytes)
    const bytes = yield* onDisk(path, () => readCapped(file.createReadStream({ autoClose: false }), maxBytes))
    return bytes ?? (yield* tooLarge(maxBytes))
  }).pipe(Effect.scoped)

const invalid = (message: string) => Effect.fail(new PdfError({ reason: "InvalidSource", message }))

const fromBase64 = (base64: string, { maxBytes }: Bounds): Effect.Effect<Uint8Array, PdfError> => {
  const text = base64.replace(/^data:[^,]{0,100};base64,/, "")
  if (/[^\w+/=\s-]/.test(text)) return invalid("base64 holds characters that are not base64.")
  const bytes = Buffer.from(text, "base64")
  return bytes.length > maxBytes ? Effect.fail(tooLarge(maxBytes)) : Effect.succeed(bytes)
}

export const readSource = (
  { path, base64 }: typeof Source.Type,
  bounds: Bounds
): Effect.Effect<Uint8Array, PdfError> => {
  if (path !== undefined && base64 === undefined) return fromPath(path, bounds)
  if (base64 !== undefined && path === undefined) return fromBase64(base64, bounds)
  return invalid("Give exactly one of path and base64.")
}
