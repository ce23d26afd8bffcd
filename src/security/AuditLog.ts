/**
 * The host's record of each decision that the gate makes.
 * @module
 */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { CallOrigin } from "../skill/Tool.js"
import type { ApprovalRequest } from "../skill/ToolError.js"

/** One decision of the gate, made before anything runs. */
export interface AuditEvent extends CallOrigin {
  /** Milliseconds since 1970. */
  readonly time: number
  readonly callId: string
  readonly skill: string
  /** Absent when the decision is about loading the skill's text, or has an `action`. */
  readonly tool?: string | undefined
  readonly action?: ApprovalRequest["action"]
  /** The `name` of the service that decided. */
  readonly tenant?: string | undefined
  readonly input: unknown
  /** `allowed` and `approved` go on to run. `blocked` is a refusal for which nobody was asked. */
  readonly decision: "allowed" | "approved" | "denied" | "pending" | "blocked"
  readonly reason?: string | undefined
  /** The id of the approval request. */
  readonly approval?: string | undefined
}

/** Optional: receives every decision. A call whose decision cannot be recorded does not run. */
export class AuditLog extends Context.Tag("effect-skills/AuditLog")<
  AuditLog,
  { readonly record: (event: AuditEvent) => Effect.Effect<void, unknown> }
>() {}
