import type * as Effect from "effect/Effect"
import type { ToolDescription } from "../skill/Skill.js"
import type { ApprovalRequest } from "../skill/ToolError.js"
import type { ToolResult } from "./result.js"

/** A tool as a model gets it, in no framework's terms. */
export interface AgentTool extends ToolDescription {
  /** The skill that it belongs to. Absent for the three tools. */
  readonly skill?: string | undefined
  /** Takes the model's arguments unchecked. Whatever goes wrong is a result with `isError`. */
  readonly run: (input: unknown, callId?: string) => Effect.Effect<ToolResult>
  /** Stores a pending request if this call needs approval, and runs nothing. Only a skill's own tools have it. */
  readonly requestApproval?:
    | ((input: unknown, callId?: string) => Effect.Effect<ApprovalRequest | undefined>)
    | undefined
}
