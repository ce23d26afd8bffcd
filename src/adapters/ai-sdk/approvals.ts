/**
 * Linking the AI SDK's approval messages to the gate's pending requests.
 * @module
 */
import { isDeepEqualData, type ModelMessage } from "ai"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { sha256 } from "../../internal/digest.js"
import { ApprovalStore } from "../../security/ApprovalStore.js"
import { denyApproval, grantApproval } from "../../security/pending.js"
import { acceptedToolName, type CallOrigin, qualifiedToolName } from "../../skill/Tool.js"
import { ApprovalRequest } from "../../skill/ToolError.js"

// The SDK's approval id comes from the client and proves nothing. So the store holds `call-<digest>`, which leads
// from a tool call to the gate's request, and which can be taken once.

const Link = Schema.parseJson(
  Schema.Struct({
    format: Schema.Literal(1),
    request: ApprovalRequest,
    /** The tool call as the model made it. Without this, the request itself has its name and its input. */
    call: Schema.optional(Schema.Struct({ name: Schema.String, input: Schema.Unknown }))
  })
)

const keyOf = ({ caller, conversation, callId }: CallOrigin): string =>
  `call-${sha256(JSON.stringify([caller, conversation, callId]))}`

/** The yes or no for each tool call that the last message answers. The SDK resumes these and no others. */
export const answersIn = (messages: ReadonlyArray<ModelMessage>): ReadonlyMap<string, boolean> => {
  const last = messages.at(-1)
  const responses = last?.role === "tool" ? last.content.filter((part) => part.type === "tool-approval-response") : []
  const answers = new Map<string, boolean>()
  if (responses.length === 0) return answers
  const calls = new Map<string, string>()
  for (const { content } of messages)
    for (const part of typeof content === "string" ? [] : content)
      if (part.type === "tool-approval-request") calls.set(part.approvalId, part.toolCallId)
  for (const { approvalId, approved } of responses) {
    const callId = calls.get(approvalId)
    if (callId !== undefined && !answers.has(callId)) answers.set(callId, approved)
  }
  return answers
}

export const keepLink = Effect.fnUntraced(function* (
  origin: CallOrigin,
  request: ApprovalRequest,
  call: { readonly name: string; readonly input: unknown }
): Effect.fn.Return<void, unknown, ApprovalStore> {
  const text = yield* Schema.encode(Link)({ format: 1, request, call })
  yield* (yield* ApprovalStore).put(keyOf(origin), text, request.expiresAt, request)
})

/** Answers the request behind a tool call: yes if `approved` is the very call that was asked about, and else no. */
export const answer = (
  origin: CallOrigin,
  approved: { readonly name: string; readonly input: unknown } | undefined
): Effect.Effect<boolean, never, ApprovalStore> =>
  Effect.gen(function* () {
    const text = yield* (yield* ApprovalStore).take(keyOf(origin))
    if (typeof text !== "string") return false
    const { request, call } = yield* Schema.decode(Link)(text)
    const { id, skill, tool = "" } = request
    const { name, input } = call ?? { name: qualifiedToolName(skill, tool), input: request.input }
    const isSame =
      approved !== undefined &&
      acceptedToolName(approved.name) === acceptedToolName(name) &&
      isDeepEqualData(approved.input, input)
    return yield* (isSame ? grantApproval(id) : denyApproval(id)).pipe(
      Effect.as(isSame),
      Effect.catchTag("ApprovalNotFound", () => Effect.succeed(false))
    )
  }).pipe(Effect.catchAllCause((cause) => Effect.as(Effect.logWarning("The approval store failed", cause), false)))
