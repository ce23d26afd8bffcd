import * as Schema from "effect/Schema"
import { sha256 } from "../internal/digest.js"

/** What a conversation remembers, as JSON. It holds no text of a skill, and grants nothing that the gate refuses. */
export const ConversationState = Schema.Struct({
  format: Schema.Literal(1),
  loaded: Schema.Array(
    Schema.Struct({
      name: Schema.String,
      provider: Schema.String,
      instance: Schema.optional(Schema.String),
      invoker: Schema.Literal("model", "user"),
      digest: Schema.optional(Schema.String),
      heldTo: Schema.optional(Schema.String),
      arguments: Schema.optional(Schema.String)
    })
  ),
  /** A digest of the catalog that the model was last given. */
  catalog: Schema.optional(Schema.String)
})
export type ConversationState = typeof ConversationState.Type

/** Tells whether a text has changed since a model was given it. Half of SHA-256, since the model pays for each digit. */
export const fingerprintOf = (text: string): string => sha256(text).slice(0, 32)
