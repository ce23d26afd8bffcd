import * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import * as Option from "effect/Option"
import { type AuditEvent, AuditLog } from "../security/AuditLog.js"
import { type Subject, seekApproval, type Verdict } from "../security/approval.js"
import type { CallContext } from "../skill/CallContext.js"
import { ApprovalDenied, type ApprovalError, ApprovalPending } from "../skill/ToolError.js"
import * as metrics from "./metrics.js"

export const UNRECORDED = "the decision could not be written to the audit log"

type Decision = Pick<AuditEvent, "skill" | "tool" | "input" | "decision" | "reason" | "approval">

/** Records a decision, and tells whether every log took it. */
export type Audit = (decision: Decision, context: CallContext) => Effect.Effect<boolean>

/** Writes to the log that the service was built with, and to the caller's if that is another. */
export const makeAudit = (built: ReadonlyArray<Context.Tag.Service<AuditLog>>): Audit =>
  Effect.fnUntraced(function* ({ skill, tool, input, decision, reason, approval }, { caller, conversation, callId }) {
    const logs = new Set([...built, ...Option.toArray(yield* Effect.serviceOption(AuditLog))])
    const event = {
      time: yield* Clock.currentTimeMillis,
      caller,
      conversation,
      callId,
      skill,
      tool,
      input,
      decision,
      reason,
      approval
    }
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

/** Records a verdict, and fails unless it is a recorded yes. */
export const enforce = Effect.fnUntraced(function* (
  audit: Audit,
  verdict: Verdict,
  context: CallContext
): Effect.fn.Return<void, ApprovalError> {
  const { request, decision } = verdict
  const reason = verdict.decision === "denied" ? verdict.reason : undefined
  const recorded = yield* audit({ ...request, decision, reason, approval: request.id }, context)
  if (reason !== undefined || !recorded)
    return yield* new ApprovalDenied({ skill: request.skill, tool: request.tool, reason: reason ?? UNRECORDED })
  if (decision === "pending") return yield* new ApprovalPending({ request })
})

/** Asks for approval. An interruption is recorded as the no that it is. */
export const askAndAudit = (audit: Audit, subject: Subject, context: CallContext): Effect.Effect<Verdict> =>
  Effect.onInterrupt(seekApproval(subject, context), () =>
    audit({ ...subject, decision: "denied", reason: "the call was interrupted" }, context)
  )
