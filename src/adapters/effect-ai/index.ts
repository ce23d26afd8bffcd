/**
 * Skills for `@effect/ai`: a conversation that prepares each step's prompt and toolkit.
 * @module
 */
import "../../peers/effect-skills-needs-effect@3-and-effect-ai@0.37.js"
import * as Prompt from "@effect/ai/Prompt"
import * as Effect from "effect/Effect"
import { type Conversation, type ConversationOptions, makeAdapted } from "../../agent/Conversation.js"
import type { SkillService } from "../../service/SkillService.js"
import { type Dialect, type SystemMessages, withCatalog, withInvocations } from "../steps.js"
import { type Toolkits, toolkitsOf } from "./toolkit.js"

export { type EvaluateWithModelOptions, evaluateWithModel } from "./evaluate.js"
export { layerEmbedder, layerReranker } from "./models.js"

/** A conversation in the terms of `@effect/ai`. */
export interface SkillConversation extends Conversation, Toolkits {
  /** The prompt for one step: these messages with the catalog, invoked skills and suggestions. They also set the state. */
  readonly prepare: (history: Prompt.RawInput) => Effect.Effect<Prompt.Prompt>
}

const dialect: Dialect<Prompt.Message> = {
  user: (text) => Prompt.makeMessage("user", { content: [Prompt.makePart("text", { text })] }),
  read: (message) => {
    if (message.role === "user")
      return message.content.flatMap((part) => (part.type === "text" ? [{ role: "user", text: part.text }] : []))
    if (message.role !== "tool") return []
    return message.content.flatMap(({ name, result }) =>
      typeof result === "string" ? [{ role: "tool", tool: name, text: result }] : []
    )
  }
}

const system: SystemMessages<Prompt.Message> = {
  is: ({ role }) => role === "system",
  isMarked: ({ options }) => Object.keys(options).length > 0,
  make: (content) => Prompt.makeMessage("system", { content }),
  append: (message, text) => (message.role === "system" ? { ...message, content: message.content + text } : message)
}

const prepare = Effect.fnUntraced(function* (
  conversation: Conversation,
  history: Prompt.RawInput
): Effect.fn.Return<Prompt.Prompt> {
  const messages = yield* withInvocations(conversation, dialect, Prompt.make(history).content)
  const { text } = yield* conversation.catalog
  return Prompt.fromMessages(withCatalog(messages, text, system))
})

/**
 * Starts a conversation with the skills in context. A tool's result in `@effect/ai` cannot hold an image.
 *
 * @example
 * ```ts
 * import { LanguageModel, Prompt } from "@effect/ai"
 * import { Effect } from "effect"
 * import { skillConversation } from "effect-skills/effect-ai"
 *
 * const firstStep = Effect.gen(function* () {
 *   const { prepare, toolkit } = yield* skillConversation()
 *   return yield* LanguageModel.generateText({ prompt: yield* prepare(Prompt.make("Review the outage.")), toolkit })
 * })
 * ```
 */
export const skillConversation = (
  options: Omit<ConversationOptions, "images"> = {}
): Effect.Effect<SkillConversation, never, SkillService> =>
  Effect.map(makeAdapted({ ...options, images: false }, { isPortable: true }), (conversation) => ({
    ...conversation,
    ...toolkitsOf(conversation),
    prepare: (history) => prepare(conversation, history)
  }))
