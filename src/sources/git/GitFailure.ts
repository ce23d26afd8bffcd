/**
 * How an update of a git source can fail, and what the service is told of it.
 * @module
 */
import * as Cause from "effect/Cause"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { describeCause } from "../../internal/problems.js"
import { overLimit } from "../../skill/Limits.js"
import { SkillAccessDenied, SkillUnavailable } from "../../skill/SkillError.js"
import { errorCodeOf } from "../../system/network.js"
import type { GitLimits } from "./options.js"

/** Why an update failed. `unusable` is the commit's own fault, so fetching that commit again cannot help. */
export class GitFailure extends Data.TaggedError("GitFailure")<{
  readonly kind: "unavailable" | "denied" | "unusable"
  readonly reason: string
  readonly isPermanent?: boolean
}> {}

export const unavailable = (reason: string): GitFailure => new GitFailure({ kind: "unavailable", reason })

/** An outage that lasts until somebody mends its cause. */
export const misconfigured = (reason: string): GitFailure =>
  new GitFailure({ kind: "unavailable", reason, isPermanent: true })

export const lasts = ({ kind, isPermanent }: GitFailure): boolean => kind === "unusable" || isPermanent === true

export const tooLarge = (subject: string, limit: keyof GitLimits, limits: GitLimits): GitFailure =>
  new GitFailure({ kind: "unusable", reason: overLimit(subject, limit, limits[limit]) })

export const toSourceError = (failure: GitFailure): SkillAccessDenied | SkillUnavailable =>
  failure.kind === "denied"
    ? new SkillAccessDenied({ reason: failure.reason })
    : new SkillUnavailable({ reason: failure.reason, permanent: lasts(failure) })

export const cacheFailure = (cause: unknown): GitFailure =>
  new GitFailure({
    kind: "unavailable",
    reason: `the cache cannot be used (${describeCause(Cause.fail(cause))}). Mend that, or set cache.folder`,
    isPermanent: ["EACCES", "EROFS", "ENOTDIR"].includes(errorCodeOf(cause) ?? "")
  })

/** Runs one step in the cache to its end, so that a clean-up never races with it. */
export const inCache = <A>(step: () => Promise<A>): Effect.Effect<A, GitFailure> =>
  Effect.uninterruptible(Effect.tryPromise({ try: step, catch: cacheFailure }))
