/**
 * How using the database and writing a release can fail.
 * @module
 */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { SkillAccessDenied, SkillUnavailable } from "../../skill/SkillError.js"
import { postgresTlsProblemOf } from "../../system/network.js"

/** The database cannot be used. `unmigrated`: nothing was ever published to it. `newer`: a later version wrote it. */
export class DatabaseError extends Schema.TaggedError<DatabaseError>()("DatabaseError", {
  reason: Schema.Literal("unreachable", "denied", "unmigrated", "newer", "failed"),
  message: Schema.String
}) {}

/** One that lasts until somebody changes the URL or the server. */
class Misconfigured extends DatabaseError {}

/** The source is not fit to replace a namespace, which is as it was. `problems` names each skill or provider at fault. */
export class PublishRefused extends Schema.TaggedError<PublishRefused>()("PublishRefused", {
  reason: Schema.Literal("invalid", "incomplete", "empty", "changed"),
  problems: Schema.Array(Schema.String)
}) {
  override get message(): string {
    const why = {
      invalid: "the source has errors",
      incomplete: "the source could not list all of its skills",
      empty: "the source has no skills to publish",
      changed: "the source changed while it was read"
    }[this.reason]
    return [`Nothing was published: ${why}.`, ...this.problems].join("\n  ")
  }
}

/** The namespace never had that release, or it has been pruned. */
export class ReleaseNotFound extends Schema.TaggedError<ReleaseNotFound>()("ReleaseNotFound", {
  namespace: Schema.String,
  release: Schema.optional(Schema.Number)
}) {
  override get message(): string {
    const which = this.release === undefined ? "earlier release" : `release ${this.release}`
    return `Namespace "${this.namespace}" has no ${which}. Its history lists those that are kept.`
  }
}

/** The namespace is no longer at the release that `ifRelease` named, and is as it was. 0 stands for no release. */
export class ReleaseConflict extends Schema.TaggedError<ReleaseConflict>()("ReleaseConflict", {
  namespace: Schema.String,
  expected: Schema.Number,
  actual: Schema.Number
}) {
  override get message(): string {
    return `Nothing was changed: namespace "${this.namespace}" is at release ${this.actual}, and not ${this.expected}. Read it again, and repeat the edit.`
  }
}

const NO_SUCH_DATABASE = "3D000"

const textAt = (value: unknown, key: string): string =>
  Predicate.hasProperty(value, key) && Predicate.isString(value[key]) ? value[key] : ""

/** Whether the driver's error says that a statement named a table or a schema that is not there. */
export const isMissingTable = (cause: unknown): boolean => ["42P01", "3F000"].includes(textAt(cause, "code"))

/** Keeps only the words of the driver's error, since its other fields may lead to the connection's settings. */
export const fromDriver = (address: string, cause: unknown): DatabaseError => {
  const code = textAt(cause, "code")
  const words = textAt(cause, "message") || code || "no reason was given"
  if (/^(?:28|42501)/.test(code) || words.startsWith("SASL"))
    return new DatabaseError({ reason: "denied", message: `The database at ${address} refused access: ${words}.` })
  const tlsProblem = postgresTlsProblemOf(cause)
  if (tlsProblem !== undefined)
    return new Misconfigured({
      reason: "unreachable",
      message: `The database at ${address} cannot be used: ${tlsProblem}.`
    })
  if (textAt(cause, "syscall") === "open")
    return new Misconfigured({
      reason: "unreachable",
      message: `A file that the URL of ${address} names cannot be read: ${words}.`
    })
  if (code === NO_SUCH_DATABASE)
    return new Misconfigured({ reason: "failed", message: `The database at ${address} reported an error: ${words}.` })
  // SQLSTATE classes 08, 53 and 57 are lost connections, exhausted resources and shutdowns.
  return textAt(cause, "severity") === "" || /^(?:08|53|57)/.test(code)
    ? new DatabaseError({ reason: "unreachable", message: `The database at ${address} does not answer: ${words}.` })
    : new DatabaseError({ reason: "failed", message: `The database at ${address} reported an error: ${words}.` })
}

export const toSourceError = (failure: DatabaseError): SkillUnavailable | SkillAccessDenied => {
  const { reason, message } = failure
  return reason === "denied"
    ? new SkillAccessDenied({ reason: message })
    : new SkillUnavailable({ reason: message, permanent: failure instanceof Misconfigured || reason === "newer" })
}
