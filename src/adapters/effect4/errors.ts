/**
 * The library's errors as tagged errors of Effect 4, which cannot run one of Effect 3. Each is the twin of one of the
 * core's, which checks its fields and words its message, and which goes back to the core in its place.
 * @module
 */
import * as Cause3 from "effect/Cause"
import * as Effect3 from "effect/Effect"
import type * as Cause from "effect-4/Cause"
import * as Data from "effect-4/Data"
import * as Record from "effect-4/Record"
import * as SkillError from "../../skill/SkillError.js"
import * as ToolError from "../../skill/ToolError.js"
import type { ErrorFields } from "./data.js"

const coreClasses = { ...SkillError, ...ToolError }

type Tag = keyof ErrorFields

/** The Effect 4 error with this tag. */
export type SkillsError<T extends Tag> = Cause.YieldableError & { readonly _tag: T } & ErrorFields[T]["held"]

type ErrorClass<T extends Tag> = new (fields: ErrorFields[T]["given"]) => SkillsError<T>

/** A failure of the core, as Effect 4 gets it. */
export type FromCore<E> = E extends { readonly _tag: infer T extends Tag } ? SkillsError<T> : E

/** A failure of Effect 4, as the core gets it. */
export type ToCore<E> = E extends { readonly _tag: infer T extends Tag } ? InstanceType<(typeof coreClasses)[T]> : E

const originals = new WeakMap<object, Error>()

const isCoreError = (value: unknown): value is Error => value instanceof Error && Effect3.isEffect(value)

/** Its constructor also takes the original itself, which is how the core's failures come out. */
const twinClass = (tag: string, make: (fields: never) => Error): (new (fields: never) => Error) =>
  class extends Data.TaggedError(tag)<{ readonly message: string }> {
    constructor(fields: never) {
      const original: Error = isCoreError(fields) ? fields : make(fields)
      super({
        ...original,
        message: original.message,
        ...("cause" in original && { cause: errorFromCore(original.cause) })
      })
      originals.set(this, original)
    }
  }

// The core's class takes these fields, and the twin copies what that holds.
const twinOf = <T extends Tag>(tag: T): ErrorClass<T> =>
  twinClass(tag, (fields) => new coreClasses[tag](fields)) as unknown as ErrorClass<T>

/** Every provider answered, and none lists this name. */
export class SkillNotFound extends twinOf("SkillNotFound") {}

/** The skill exists, and has no such file. */
export class ResourceNotFound extends twinOf("ResourceNotFound") {}

/** The path is malformed, or it or a link on it leaves the skill. */
export class InvalidResourcePath extends twinOf("InvalidResourcePath") {}

/** The provider cannot tell which files a skill has. It may well have some. */
export class ResourceListingNotSupported extends twinOf("ResourceListingNotSupported") {}

/** The provider cannot tell which skills it has. It may well have some. */
export class DiscoveryNotSupported extends twinOf("DiscoveryNotSupported") {}

/** A provider could not be reached, so the answer is unknown. Worth retrying, unless it is `permanent`. */
export class SkillUnavailable extends twinOf("SkillUnavailable") {}

/** The source refused the credentials, or the file's permissions forbid reading it. */
export class SkillAccessDenied extends twinOf("SkillAccessDenied") {}

/** What arrived is not what the source's index or the host's pin promised, and was discarded. */
export class SkillVerificationFailed extends twinOf("SkillVerificationFailed") {}

/** The skill is malformed. `reason` says how to mend it. */
export class InvalidSkill extends twinOf("InvalidSkill") {}

/** The options of a source or a built-in skill are wrong. It names each place, and never repeats a secret. */
export class InvalidOptions extends twinOf("InvalidOptions") {}

/** Something is larger than a limit allows. `limit` is the key in `Limits` that raises it. */
export class LimitExceeded extends twinOf("LimitExceeded") {}

/** A search query is longer than `maximum` characters. */
export class QueryTooLong extends twinOf("QueryTooLong") {}

/** No provider of that name is registered. */
export class ProviderNotFound extends twinOf("ProviderNotFound") {}

/** The host gave a provider a name that is in use or reserved. */
export class ProviderNameTaken extends twinOf("ProviderNameTaken") {}

/** A raw skill has no policy. */
export class UnsecuredRawSkill extends twinOf("UnsecuredRawSkill") {}

/** The skill has no such tool. */
export class ToolNotFound extends twinOf("ToolNotFound") {}

/** The gate refused the call without asking anyone. Nothing ran. */
export class ToolBlocked extends twinOf("ToolBlocked") {}

/** The arguments do not fit the tool's schema. Nothing ran. */
export class InvalidToolInput extends twinOf("InvalidToolInput") {}

/** The handler ran and failed. `reason` is fit for a model; `cause` is the handler's own error, for the host. */
export class ToolFailed extends twinOf("ToolFailed") {}

/** It needed approval and did not get it. Nothing ran. */
export class ApprovalDenied extends twinOf("ApprovalDenied") {}

/** It waits for approval. Once `request` is granted, the same call by the same caller runs, once. */
export class ApprovalPending extends twinOf("ApprovalPending") {}

/** A pending request cannot be answered. */
export class ApprovalNotFound extends twinOf("ApprovalNotFound") {}

/** The store cannot tell which requests wait. That does not mean that there are none. */
export class ApprovalListingNotSupported extends twinOf("ApprovalListingNotSupported") {}

const classes: Readonly<Record<string, new (fields: never) => Error>> = {
  SkillNotFound,
  ResourceNotFound,
  InvalidResourcePath,
  ResourceListingNotSupported,
  DiscoveryNotSupported,
  SkillUnavailable,
  SkillAccessDenied,
  SkillVerificationFailed,
  InvalidSkill,
  InvalidOptions,
  LimitExceeded,
  QueryTooLong,
  ProviderNotFound,
  ProviderNameTaken,
  UnsecuredRawSkill,
  ToolNotFound,
  ToolBlocked,
  InvalidToolInput,
  ToolFailed,
  ApprovalDenied,
  ApprovalPending,
  ApprovalNotFound,
  ApprovalListingNotSupported
} satisfies Record<Tag, unknown>

/** Anything else stays as it is. An error with no class here, such as a built-in skill's, keeps its tag and fields. */
export const errorFromCore = (thrown: unknown): unknown => {
  // Effect 3 wraps a failure in a Proxy that knows its span.
  const error = Cause3.originalError(thrown)
  if (!isCoreError(error)) return error
  const tag = "_tag" in error ? String(error._tag) : error.name
  const Twin = classes[tag] ?? twinClass(tag, () => error)
  return new Twin(error as never)
}

/** Anything but one of the library's errors stays as it is. */
export const errorToCore = (error: unknown): unknown => (error instanceof Error && originals.get(error)) || error

/** Runs a function of the core that throws, or whose Promise rejects, so that it does so with Effect 4's errors. */
export const throwingFromCore = <A>(call: () => A): A => rethrowing(errorFromCore, call)

/** Runs a function of the host's, so that the core knows the library's errors when it throws them. */
export const throwingToCore = <A>(call: () => A): A => rethrowing(errorToCore, call)

/** The same methods, each of which rejects with Effect 4's errors. */
export const rejectingFromCore = <Methods extends object>(methods: Methods): Methods => ({
  ...methods,
  // Each member is a function.
  ...Record.map(
    methods as Record<string, (...args: Array<unknown>) => unknown>,
    (method) =>
      (...args: Array<unknown>) =>
        throwingFromCore(() => method(...args))
  )
})

const rethrowing = <A>(convert: (thrown: unknown) => unknown, call: () => A): A => {
  const rethrow = (thrown: unknown): never => {
    throw convert(thrown)
  }
  try {
    const result = call()
    // The new Promise has the same value.
    return result instanceof Promise ? (result.catch(rethrow) as A) : result
  } catch (thrown) {
    return rethrow(thrown)
  }
}

/** How any call to a provider can fail. */
export type SourceError = SkillUnavailable | SkillAccessDenied | SkillVerificationFailed | InvalidSkill | LimitExceeded

/** How reading a skill can fail. */
export type GetError = SkillNotFound | SourceError

/** How listing a skill's files can fail. */
export type ListResourcesError = GetError | ResourceListingNotSupported

/** How reading one of a skill's files can fail. */
export type ReadResourceError = GetError | ResourceNotFound | InvalidResourcePath

/** How asking for approval can end, other than with a yes. */
export type ApprovalError = ApprovalDenied | ApprovalPending

/** Why the gate refuses a call before anyone is asked. */
export type Refusal = GetError | UnsecuredRawSkill | ToolNotFound | ToolBlocked | InvalidToolInput

/** How a call to a tool can fail. Only after `ToolFailed` has anything run. */
export type CallToolError = Refusal | ApprovalError | ToolFailed
