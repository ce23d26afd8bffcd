/**
 * All that an evaluation needs of a language model. `@effect/ai` and the OpenAI-compatible client each implement it,
 * so one loop serves both.
 * @module
 */
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ToolDescription } from "../../skill/Skill.js"
import type { Unanswered } from "../../system/network.js"

/** One answer of a model. It is also what the cache stores, so a change here needs a new version there. */
export const Reply = Schema.Struct({
  text: Schema.String,
  calls: Schema.Array(Schema.Struct({ id: Schema.String, name: Schema.String, input: Schema.Unknown })),
  /** As the provider counted them, if it did. */
  tokens: Schema.optional(Schema.Struct({ input: Schema.Number, output: Schema.Number })),
  /** The message as its provider wrote it, since some want their signed reasoning back at the next step. */
  native: Schema.optional(Schema.Unknown)
})
export type Reply = typeof Reply.Type

export type Call = Reply["calls"][number]

export type Message =
  | { readonly role: "user"; readonly text: string }
  | { readonly role: "assistant"; readonly reply: Reply }
  | { readonly role: "tool"; readonly call: Call; readonly text: string; readonly isError: boolean }

export interface Request {
  readonly system: string
  readonly messages: ReadonlyArray<Message>
  /** With their parameters as the skills give them. */
  readonly tools: ReadonlyArray<ToolDescription>
}

export interface Model {
  /** For the report. */
  readonly name: string
  /** Keeps its cached answers apart from any other model's. */
  readonly id: string
  /** One attempt. */
  readonly answer: (request: Request) => Effect.Effect<Reply, Unanswered>
}

/** For a reply that stopped at the model's limit or at a filter. Half an answer would be judged as a wrong one. */
export const CUT_SHORT: Unanswered = { reason: "was cut short, by its length limit or a filter", isPermanent: true }

export const BROKE_OFF: Unanswered = { reason: "failed while it answered", isPermanent: false }

/** A run gave nothing to judge, so its query or case neither passes nor fails. */
export class RunFailed extends Data.TaggedError("RunFailed")<{ readonly message: string }> {}
