/**
 * A host's callbacks for approvals, auditing and usage, as the services that the library asks.
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { callback, hasMethod, type Rules } from "../../internal/options.js"
import { ApprovalStore, makeMemoryApprovalStore, type PendingFilter } from "../../security/ApprovalStore.js"
import { type Answer, Approver, type ApproverOptions, checkApproverOptions } from "../../security/Approver.js"
import { type AuditEvent, AuditLog } from "../../security/AuditLog.js"
import { type UsageEvent, UsageLog } from "../../service/UsageLog.js"
import type { ApprovalRequest } from "../../skill/ToolError.js"
import { attempt } from "./Handle.js"

/** How calls are approved and recorded. A child uses its parent's where it names none. */
export interface SecurityOptions {
  /** Answers for `REQUIRES_HITL`: `true`, `false` or `"pending"`. Without it the answer is no. */
  readonly approve?: ((request: ApprovalRequest) => Answer | PromiseLike<Answer>) | undefined
  readonly approval?: ApproverOptions | undefined
  /** Holds pending approvals; in this process's memory by default. `take` must remove and return atomically. */
  readonly approvalStore?:
    | {
        readonly put: (key: string, value: string, expiresAt: number, request?: ApprovalRequest) => unknown
        readonly take: (key: string) => string | null | undefined | PromiseLike<string | null | undefined>
        /** For `pendingApprovals`: the texts whose keys begin with `pending-`. It may ignore the filter. */
        readonly pending?:
          | ((filter: PendingFilter) => ReadonlyArray<string> | PromiseLike<ReadonlyArray<string>>)
          | undefined
      }
    | undefined
  /** Receives every decision, a child's too. If it throws, the call does not run. */
  readonly audit?: ((event: AuditEvent) => unknown) | undefined
  /** Receives each search, suggestion, load, read and call once it has ended, a child's too. Nobody waits for it. */
  readonly onEvent?: ((event: UsageEvent) => unknown) | undefined
}

export const securityRules: Rules<SecurityOptions> = {
  approve: callback,
  approval: [Predicate.isRecord, "an object, such as { timeout }"],
  approvalStore: [(value) => hasMethod(value, "put") && hasMethod(value, "take"), "an object with put and take"],
  audit: callback,
  onEvent: callback
}

/** The services that a client's calls run with. */
export const securityContext = (
  { approve, approval, approvalStore: store, audit, onEvent }: SecurityOptions,
  parent: Context.Context<ApprovalStore> | undefined
): Context.Context<ApprovalStore> => {
  checkApproverOptions(approval)
  let context = parent ?? Context.make(ApprovalStore, makeMemoryApprovalStore())
  if (store) {
    const pending = typeof store.pending === "function" ? store.pending.bind(store) : undefined
    context = Context.add(context, ApprovalStore, {
      // Only a store that lists has a use for the request. Another's `put` may mean something else by a fourth argument.
      put: (key, value, expiresAt, request) =>
        Effect.asVoid(
          attempt(() => (pending ? store.put(key, value, expiresAt, request) : store.put(key, value, expiresAt)))
        ),
      take: (key) =>
        Effect.map(
          attempt(() => store.take(key)),
          (value) => value ?? undefined
        ),
      pending: pending && ((filter) => attempt(() => pending(filter)))
    })
  }
  if (approve)
    context = Context.add(context, Approver, { ...approval, ask: (request) => attempt(() => approve(request)) })
  if (audit) context = Context.add(context, AuditLog, { record: (event) => Effect.asVoid(attempt(() => audit(event))) })
  if (onEvent)
    context = Context.add(context, UsageLog, { record: (event) => Effect.asVoid(attempt(() => onEvent(event))) })
  return context
}
