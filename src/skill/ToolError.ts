/**
 * How a call to a tool can fail, and the request that a person is asked to approve.
 * @module
 */
import * as Schema from "effect/Schema"

/** What is asked of a skill besides a load or a call: to `run` its scripts, or to `read` it across MCP servers. */
const action = Schema.optional(Schema.Literal("run", "read"))

/** What a person is asked to approve. It is plain JSON, so it can be stored and sent. */
export const ApprovalRequest = Schema.Struct({
  id: Schema.String,
  skill: Schema.String,
  provider: Schema.String,
  instance: Schema.optional(Schema.String),
  /** Absent when the request is to load the skill's text, or has an `action`. */
  tool: Schema.optional(Schema.String),
  action,
  /** Of the skill as it is now. The approval is no good once that changes. */
  digest: Schema.optional(Schema.String),
  /** The `name` of the service that asked. */
  tenant: Schema.optional(Schema.String),
  /** Which service asked. Only the library reads it. */
  service: Schema.optional(
    Schema.Struct({
      /** The name of each service from the root down. An unnamed child is its number in `process`. */
      path: Schema.Array(Schema.Union(Schema.String, Schema.Number)),
      process: Schema.optional(Schema.String),
      /** A digest of the skill's `source`, which may be an address. */
      source: Schema.optional(Schema.String)
    })
  ),
  /** The exact arguments. */
  input: Schema.Unknown,
  /** The skills that the conversation had loaded. They are for the approver to see, and bind nothing. */
  loaded: Schema.optional(
    Schema.Array(Schema.Struct({ name: Schema.String, allowedTools: Schema.optional(Schema.Array(Schema.String)) }))
  ),
  caller: Schema.optional(Schema.String),
  conversation: Schema.optional(Schema.String),
  callId: Schema.String,
  /** Milliseconds since 1970. */
  expiresAt: Schema.Number
})
export type ApprovalRequest = typeof ApprovalRequest.Type

/** "Calling x of y" or "Loading y", for the start of a sentence. */
export const actionOf = ({ skill, tool, action }: Pick<ApprovalRequest, "skill" | "tool" | "action">): string => {
  if (tool !== undefined) return `Calling "${tool}" of skill "${skill}"`
  return `${action === "run" ? "Running the scripts of" : action === "read" ? "Reading a file of" : "Loading"} skill "${skill}"`
}

/** A raw skill has no policy. */
export class UnsecuredRawSkill extends Schema.TaggedError<UnsecuredRawSkill>()("UnsecuredRawSkill", {
  skills: Schema.Array(Schema.String)
}) {
  override get message(): string {
    return `No policy covers these raw skills: ${this.skills.join(", ")}. Wrap each with SecureSkill.make or, if it has no tools, give it a "load" level on its provider.`
  }
}

/** The skill has no such tool. */
export class ToolNotFound extends Schema.TaggedError<ToolNotFound>()("ToolNotFound", {
  skill: Schema.String,
  tool: Schema.String,
  available: Schema.Array(Schema.String)
}) {
  override get message(): string {
    const next =
      this.available.length > 0 ? `Use one of: ${this.available.join(", ")}.` : "It has no tools that can be called."
    return `Skill "${this.skill}" has no tool "${this.tool}". ${next}`
  }
}

/** The gate refused the call without asking anyone. Nothing ran. */
export class ToolBlocked extends Schema.TaggedError<ToolBlocked>()("ToolBlocked", {
  skill: Schema.String,
  tool: Schema.String,
  reason: Schema.String
}) {
  override get message(): string {
    return `${actionOf(this)} is refused: ${this.reason}. Do not repeat the call; find another way or tell the user.`
  }
}

/** The arguments do not fit the tool's schema. Nothing ran. */
export class InvalidToolInput extends Schema.TaggedError<InvalidToolInput>()("InvalidToolInput", {
  skill: Schema.String,
  tool: Schema.String,
  reason: Schema.String
}) {
  override get message(): string {
    return `The arguments for "${this.tool}" are wrong: ${this.reason}. Correct them and call it again.`
  }
}

/** The handler ran and failed. `reason` is fit for a model; `cause` is the handler's own error, for the host. */
export class ToolFailed extends Schema.TaggedError<ToolFailed>()("ToolFailed", {
  skill: Schema.String,
  tool: Schema.String,
  reason: Schema.String,
  cause: Schema.Defect
}) {
  override get message(): string {
    return `${actionOf(this)} failed: ${this.reason}`
  }
}

/** It needed approval and did not get it. Nothing ran. */
export class ApprovalDenied extends Schema.TaggedError<ApprovalDenied>()("ApprovalDenied", {
  skill: Schema.String,
  tool: Schema.optional(Schema.String),
  action,
  reason: Schema.String
}) {
  override get message(): string {
    return `${actionOf(this)} needs a person's approval, and ${this.reason}. Do not repeat it unless the user asks.`
  }
}

/** It waits for approval. Once `request` is granted, the same call by the same caller runs, once. */
export class ApprovalPending extends Schema.TaggedError<ApprovalPending>()("ApprovalPending", {
  request: ApprovalRequest
}) {
  override get message(): string {
    return `${actionOf(this.request)} waits for a person's approval, and has not run. Once it is approved, make the same call again.`
  }
}

/** A pending request cannot be answered. */
export class ApprovalNotFound extends Schema.TaggedError<ApprovalNotFound>()("ApprovalNotFound", {
  id: Schema.String,
  /** Set when it is the grant that `runApproved` has not found. */
  wanted: Schema.optional(Schema.Literal("grant"))
}) {
  override get message(): string {
    return this.wanted === "grant"
      ? `No granted call to a tool has the id "${this.id}" in this service. Grant it first, and run it in the service that asked. It may also have expired, or have run already.`
      : `The approval request "${this.id}" is unknown, has expired or was already answered. Make the call again for a new one.`
  }
}

/** The store cannot tell which requests wait. That does not mean that there are none. */
export class ApprovalListingNotSupported extends Schema.TaggedError<ApprovalListingNotSupported>()(
  "ApprovalListingNotSupported",
  {}
) {
  override get message(): string {
    return 'The approval store cannot list its requests. Give it a "pending" function, or use a store that has one.'
  }
}

/** How asking for approval can end, other than with a yes. */
export type ApprovalError = ApprovalDenied | ApprovalPending
