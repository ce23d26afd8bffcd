/**
 * A host's store of files: what it gives, and the checked calls through which the provider reaches it.
 * @module
 */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { describeCause } from "../../internal/problems.js"
import { bytesOf } from "../../skill/file/content.js"
import { SkillAccessDenied, SkillUnavailable } from "../../skill/SkillError.js"

/** A file that a store lists, with what the store knows of it. */
export interface FileEntry {
  /** Its key. `read` gets it exactly as it is here. */
  readonly path: string
  /** In bytes. A file that is over its limit is then refused unread. */
  readonly size?: number | null | undefined
  readonly executable?: boolean | null | undefined
  /** Changes whenever the file does, as an ETag does. A listing does not read the same version twice. */
  readonly version?: string | number | null | undefined
}

const optional = <A>(schema: Schema.Schema<A>): Schema.optional<Schema.NullOr<Schema.Schema<A>>> =>
  Schema.optional(Schema.NullOr(schema))

export const FileEntry: Schema.Schema<FileEntry> = Schema.Struct({
  path: Schema.String,
  size: optional(Schema.NonNegativeInt),
  executable: optional(Schema.Boolean),
  version: optional(Schema.Union(Schema.String, Schema.Number))
})

/** Neither of these ever means that there is no such file. */
export type StoreError = SkillUnavailable | SkillAccessDenied

/** Gives a file's bytes, which may still be the store's own, or nothing if there is no such file. */
export type Read = (key: string) => Effect.Effect<Uint8Array | undefined, StoreError>

/** A mistake in the host's functions, which no retry will mend. */
export const misbehaves = (reason: string): SkillUnavailable => new SkillUnavailable({ reason, permanent: true })

/** Any failure or defect is an outage. One that the host has put in the library's terms stays as it is. */
export const storeErrorOf = (what: string, cause: Cause.Cause<unknown>): StoreError => {
  const failure = Cause.squash(cause)
  return failure instanceof SkillUnavailable || failure instanceof SkillAccessDenied
    ? failure
    : new SkillUnavailable({ reason: `${what} failed: ${describeCause(cause)}` })
}

/** Calls one of the host's functions. What that acquires is released when it has answered. */
export const callStore = (what: string, call: () => unknown): Effect.Effect<unknown, StoreError> =>
  Effect.suspend(() => {
    const effect = call()
    // The options' types put every requirement but the Scope on the Layer, which provides them around this call.
    if (Effect.isEffect(effect)) return Effect.scoped(effect as Effect.Effect<unknown, unknown>)
    // Nobody waits for it, and its rejection must not end the process.
    if (Predicate.isPromise(effect)) effect.catch(() => undefined)
    return misbehaves(`${what} gave no Effect. For async functions, take filesProvider from effect-skills/promise`)
  }).pipe(Effect.catchAllCause((cause) => Effect.fail(storeErrorOf(what, cause))))

/** The host's `read`, with its answers checked. */
export const readerOf =
  (read: (key: string) => unknown): Read =>
  (key) =>
    Effect.flatMap(
      callStore(`reading "${key}"`, () => read(key)),
      (content) => {
        const bytes = bytesOf(content)
        return bytes !== undefined || Predicate.isNullable(content)
          ? Effect.succeed(bytes)
          : misbehaves(`reading "${key}" gave neither text nor bytes`)
      }
    )
