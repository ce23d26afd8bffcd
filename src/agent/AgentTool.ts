/**
 * A tool as a model gets it, and the result that the model is told, in no framework's terms.
 * @module
 */
import * as Cause from "effect/Cause"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { shorten } from "../internal/text.js"
import type { ToolDescription } from "../skill/Skill.js"
import { fitForModel } from "../skill/SkillError.js"
import { ApprovalPending, type ApprovalRequest } from "../skill/ToolError.js"
import { contained } from "./markup.js"

/** A piece of a result. An image's `data` is base64. */
export type ContentPart =
  | { readonly type: "text"; readonly text: string }
  | { readonly type: "image"; readonly data: string; readonly mimeType: string }

/** What a model is told about a call. */
export interface ToolResult {
  readonly content: ReadonlyArray<ContentPart>
  readonly isError: boolean
  /** For the host: nothing ran, and this request waits for `grantApproval`. */
  readonly pending?: ApprovalRequest | undefined
}

/** A call that cannot be answered as it was made. The message says what to do instead. */
export class WrongCall extends Data.TaggedError("WrongCall")<{ readonly message: string }> {}

const MAX_MESSAGE = 20_000

export const textResult = (text: string): ToolResult => ({ content: [{ type: "text", text }], isError: false })

export const errorResult = (failure: Error): ToolResult => ({
  content: [{ type: "text", text: contained(shorten(failure.message, MAX_MESSAGE)) }],
  isError: true,
  ...(failure instanceof ApprovalPending && { pending: failure.request })
})

/** The text parts of a result, joined. */
export const textOf = ({ content }: ToolResult): string =>
  content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

/** No failure ends a model's turn. A defect's text was not written for a model, so it goes to the log. */
export const settle = (call: Effect.Effect<ToolResult, Error>): Effect.Effect<ToolResult> =>
  call.pipe(
    Effect.catchAll((failure) => Effect.succeed(errorResult(fitForModel(failure)))),
    Effect.catchAllDefect((defect) =>
      Effect.as(
        Effect.logError("A call for a model died", Cause.die(defect)),
        errorResult(new Error("The call failed with an internal error. Go on without it, or tell the user."))
      )
    )
  )

/** A tool as a model gets it, in no framework's terms. */
export interface AgentTool extends ToolDescription {
  /** The skill that it belongs to, or that asked the host for it. Absent for the three tools. */
  readonly skill?: string | undefined
  /** Takes the model's arguments unchecked. Whatever goes wrong is a result with `isError`. */
  readonly run: (input: unknown, callId?: string) => Effect.Effect<ToolResult>
  /** Stores a pending request if this call needs approval, and runs nothing. The three tools lack it. */
  readonly requestApproval?:
    | ((input: unknown, callId?: string) => Effect.Effect<ApprovalRequest | undefined>)
    | undefined
}
