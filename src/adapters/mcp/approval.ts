/**
 * Asking the client's person for approval. A call that needs it ends as a pending request, whose id goes to the client
 * with the question. The client then repeats the call with that id and the answer. For a 1.x client, the SDK does the
 * asking and the repeating.
 * @module
 */

import { acceptedContent, type InputRequiredResult, inputRequired } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { WrongCall } from "../../agent/AgentTool.js"
import { ApprovalStore } from "../../security/ApprovalStore.js"
import { type Answer, Approver, describeRequest } from "../../security/Approver.js"
import { denyApproval, isSameCall } from "../../security/pending.js"
import { ApprovalPending, type ApprovalRequest } from "../../skill/ToolError.js"

/** What one request tells about the person behind it. */
export interface Person {
  /** Why they cannot be asked, as a sentence. */
  readonly unreachable: string | undefined
  /** The id of the pending request that this call answers. */
  readonly answering: unknown
  readonly responses: Record<string, unknown> | undefined
}

const QUESTION = "approval"

const questionFor = (request: ApprovalRequest): InputRequiredResult =>
  inputRequired({
    requestState: request.id,
    inputRequests: {
      [QUESTION]: inputRequired.elicit({
        message: describeRequest(request),
        // A field to set, so that a client which accepts empty forms by itself approves nothing.
        requestedSchema: {
          type: "object",
          properties: { approve: { type: "boolean", title: "Allow this once" } },
          required: ["approve"]
        }
      })
    }
  })

/** The pending request is used up and never granted, so that no yes is left lying for a later call. */
const answerTo = (request: ApprovalRequest, person: Person): Effect.Effect<Answer, never, ApprovalStore> =>
  typeof person.answering === "string"
    ? Effect.match(denyApproval(person.answering), {
        onFailure: () => "pending",
        onSuccess: (asked) =>
          isSameCall(asked, request) ? acceptedContent(person.responses, QUESTION)?.approve === true : "pending"
      })
    : Effect.succeed("pending")

const MID_CALL = "A client cannot be asked while a tool runs, since the answer would start the tool again."

/** Runs a call with the client's person as its approver, unless the host has an `Approver` of its own. */
export const withApproval = Effect.fnUntraced(function* <A>(
  person: Person,
  subject: "load" | "tool",
  call: Effect.Effect<A, Error>
): Effect.fn.Return<A | InputRequiredResult, Error, ApprovalStore> {
  if (Option.isSome(yield* Effect.serviceOption(Approver))) return yield* call
  const store = yield* ApprovalStore
  let refusal: string | undefined
  const ask = (request: ApprovalRequest): Effect.Effect<Answer, string> => {
    refusal =
      subject === "tool" && request.tool === undefined && request.action !== "run" ? MID_CALL : person.unreachable
    return refusal === undefined
      ? Effect.provideService(answerTo(request, person), ApprovalStore, store)
      : Effect.fail(refusal)
  }
  return yield* call.pipe(
    Effect.provideService(Approver, { ask, expiresAfter: "10 minutes" }),
    Effect.catchAll((failure) =>
      failure instanceof ApprovalPending
        ? Effect.succeed(questionFor(failure.request))
        : Effect.fail(refusal === undefined ? failure : new WrongCall({ message: `${failure.message} ${refusal}` }))
    )
  )
})
