/**
 * A conversation behind methods that give Promises.
 * @module
 */
import type * as Context from "effect/Context"
import * as Predicate from "effect/Predicate"
import type { ToolResult } from "../../agent/AgentTool.js"
import type { Conversation } from "../../agent/Conversation.js"
import type { RenderedCatalog } from "../../agent/catalog.js"
import type { ConversationState, PastMessage } from "../../agent/state.js"
import { checkText } from "../../internal/options.js"
import type { ToolDescription } from "../../skill/Skill.js"
import { runIn } from "./Handle.js"

/** A `Conversation`, with Promises. */
export interface ConversationClient {
  readonly catalog: () => Promise<RenderedCatalog>
  readonly catalogUpdate: () => Promise<string | undefined>
  readonly tools: () => Promise<ReadonlyArray<ToolDescription>>
  readonly call: (
    tool: string,
    input: unknown,
    options?: { readonly callId?: string | undefined; readonly signal?: AbortSignal | undefined }
  ) => Promise<ToolResult>
  readonly invoke: (message: string) => Promise<string | undefined>
  readonly suggest: (message: string) => Promise<string | undefined>
  readonly recover: (messages: ReadonlyArray<PastMessage>) => Promise<ReadonlyArray<string | undefined>>
  readonly reinject: () => Promise<string | undefined>
  readonly state: () => Promise<ConversationState>
}

const isPastMessage = (message: unknown): boolean =>
  Predicate.isRecord(message) &&
  Predicate.isString(message.text) &&
  (message.role === "user" || (message.role === "tool" && Predicate.isString(message.tool)))

export const conversationClient = <R>(conversation: Conversation, context: Context.Context<R>): ConversationClient => {
  const run = runIn(context)
  return {
    catalog: () => run(conversation.catalog),
    catalogUpdate: () => run(conversation.catalogUpdate),
    tools: async () =>
      (await run(conversation.tools)).map(({ run: _run, requestApproval: _ask, skill: _skill, ...tool }) => tool),
    call: (tool, input, options) => run(conversation.call(tool, input, options?.callId), options?.signal),
    invoke: async (message) => {
      checkText("message", message)
      return run(conversation.invoke(message))
    },
    suggest: (message) => run(conversation.suggest(message)),
    recover: async (messages) => {
      if (!Array.isArray(messages) || !messages.every(isPastMessage))
        throw new TypeError('recover takes a list of { role: "user", text } and { role: "tool", tool, text }.')
      return run(conversation.recover(messages))
    },
    reinject: () => run(conversation.reinject),
    state: () => run(conversation.state)
  }
}
