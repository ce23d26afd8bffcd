/**
 * A service's decisions on who may do what: each is audited, a person is asked where the host wants that, and a yes
 * to loading a skill or running its scripts is remembered.
 * @module
 */
import * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { makeAfterFirst } from "../internal/concurrency.js"
import { sha256 } from "../internal/digest.js"
import { Lru } from "../internal/Lru.js"
import { type AuditEvent, AuditLog } from "../security/AuditLog.js"
import {
  type Approvals,
  makeApprovals,
  type ServicePath,
  type Subject,
  tenantOf,
  type Verdict
} from "../security/approval.js"
import type { CallContext } from "../skill/Tool.js"
import { ApprovalDenied, type ApprovalError, ApprovalPending, type ApprovalRequest } from "../skill/ToolError.js"
import * as metrics from "./metrics.js"

export const UNRECORDED = "the decision could not be written to the audit log"

type Decision = Pick<AuditEvent, "skill" | "tool" | "action" | "input" | "decision" | "reason" | "approval">

type Seek = <E = never>(
  subject: Subject,
  context: CallContext,
  beforeYes?: Effect.Effect<void, E>,
  grant?: ApprovalRequest
) => Effect.Effect<void, ApprovalError | E>

export interface Decisions {
  /** Records a decision, and tells whether every log took it. */
  readonly audit: (decision: Decision, context: CallContext) => Effect.Effect<boolean>

  readonly defer: Approvals["defer"]
  /** Records a verdict, and fails unless it is a recorded yes. */
  readonly enforce: (verdict: Verdict, context: CallContext) => Effect.Effect<void, ApprovalError>
  /** Whether a yes to this was remembered. It lasts for the conversation or, without one, for the call. */
  readonly hasConsent: (subject: Subject, context: CallContext) => boolean
  /** Asks and enforces. `beforeYes` may still refuse, so that the log has no yes that led to nothing. */
  readonly seekApproval: Seek
  /** The same, unless a yes was remembered, and remembers one. Calls that come together are asked about once. */
  readonly seekConsent: Seek
}

const MAX_CONSENTS = 10_000

const consentKey = (subject: Subject, { caller, conversation, callId }: CallContext): string =>
  sha256(JSON.stringify([caller, conversation ?? { callId }, subject]))

/** Writes to the logs that the service and its parents were built with, and to the caller's if that is another. */
export const makeDecisions = (
  path: ServicePath,
  built: ReadonlyArray<Context.Tag.Service<AuditLog>>,
  scope: Scope.Scope
): Decisions => {
  const approvals = makeApprovals(path, scope)
  const consents = new Lru<true>(MAX_CONSENTS)

  const audit: Decisions["audit"] = Effect.fnUntraced(function* (
    { skill, tool, action, input, decision, reason, approval },
    { caller, conversation, callId }
  ) {
    const logs = new Set([...built, ...Option.toArray(yield* Effect.serviceOption(AuditLog))])
    const origin = { time: yield* Clock.currentTimeMillis, tenant: tenantOf(path), caller, conversation, callId }
    const event = { ...origin, skill, tool, action, input, decision, reason, approval }
    yield* Metric.increment(Metric.tagged(metrics.gateDecisions, "decision", decision))
    const results = yield* Effect.forEach(logs, (log) =>
      Effect.suspend(() => log.record(structuredClone(event))).pipe(
        Effect.disconnect,
        Effect.interruptible,
        Effect.timeout("10 seconds"),
        Effect.matchCauseEffect({
          onFailure: (cause) => Effect.as(Effect.logError("The audit log failed", cause), false),
          onSuccess: () => Effect.succeed(true)
        })
      )
    )
    return results.every(Boolean)
  })

  const enforce: Decisions["enforce"] = Effect.fnUntraced(function* (verdict, context) {
    const { request, decision } = verdict
    const { skill, tool, action } = request
    const reason = verdict.decision === "denied" ? verdict.reason : undefined
    const recorded = yield* audit({ ...request, decision, reason, approval: request.id }, context)
    if (reason !== undefined || !recorded)
      return yield* new ApprovalDenied({ skill, tool, action, reason: reason ?? UNRECORDED })
    if (decision === "pending") return yield* new ApprovalPending({ request })
  })

  const seekApproval: Seek = (subject, context, beforeYes = Effect.void, grant = undefined) =>
    approvals.seek(subject, context, grant).pipe(
      Effect.onInterrupt(() => audit({ ...subject, decision: "denied", reason: "the call was interrupted" }, context)),
      Effect.tap(({ decision }) => (decision === "approved" ? beforeYes : Effect.void)),
      Effect.flatMap((verdict) => enforce(verdict, context))
    )

  const afterFirst = makeAfterFirst()
  return {
    audit,
    defer: approvals.defer,
    enforce,
    hasConsent: (subject, context) => consents.get(consentKey(subject, context)) === true,
    seekApproval,
    seekConsent: (subject, context, beforeYes) => {
      const key = consentKey(subject, context)
      const seek = Effect.map(seekApproval(subject, context, beforeYes), () => consents.set(key, true, 1))
      return afterFirst(
        key,
        Effect.suspend(() => (consents.get(key) ? Effect.void : seek))
      )
    }
  }
}
