/**
 * One model's dealings with the skills, in Effect 4.
 * @module
 */
import * as Effect from "effect-4/Effect"
import * as Core from "../../index.js"
import { callbackToCore } from "./bridge.js"
import type * as Data from "./data.js"
import { filterToCore, replacing } from "./options.js"
import { runWithService, type SkillService } from "./SkillService.js"
import { type Awaited, run } from "./services.js"

/** What a model gets in a conversation. A filter binds the tools as well as the catalog. */
export interface AgentOptions extends Data.AgentSettings {
  /** Gives the text that the model gets instead of a skill's, or `undefined` to let the load be. */
  readonly onLoad?: ((loading: Data.Loading) => Awaited<string | undefined>) | undefined
}

/** How a conversation starts. */
export interface ConversationOptions extends AgentOptions {
  /** An earlier `state`, to go on from. */
  readonly state?: Data.ConversationState | undefined
}

/** A tool as a model gets it, in no framework's terms. */
export interface AgentTool extends Data.ToolDescription {
  /** The skill that it belongs to, or that asked the host for it. Absent for the three tools. */
  readonly skill?: string | undefined
  /** Takes the model's arguments unchecked. Whatever goes wrong is a result with `isError`. */
  readonly run: (input: unknown, callId?: string) => Effect.Effect<Data.ToolResult>
  /** Stores a pending request if this call needs approval, and runs nothing. The three tools lack it. */
  readonly requestApproval?:
    | ((input: unknown, callId?: string) => Effect.Effect<Data.ApprovalRequest | undefined>)
    | undefined
}

/** One model's dealings with the skills. Make one for each conversation. */
export interface Conversation {
  /** The catalog and then the preloaded skills, for the system prompt. */
  readonly catalog: Effect.Effect<Data.RenderedCatalog>
  /** A message with the new catalog, only if it has changed since the model was last given one. */
  readonly catalogUpdate: Effect.Effect<string | undefined>
  /** The three tools, then those of the loaded skills. None while there are no skills. Ask before each step. */
  readonly tools: Effect.Effect<ReadonlyArray<AgentTool>>
  /** Runs a model's call by the tool's name. */
  readonly call: (tool: string, input: unknown, callId?: string) => Effect.Effect<Data.ToolResult>
  /** Loads what a user's message invokes with `/name` or `$name`, and gives the text to add to that message. */
  readonly invoke: (message: string) => Effect.Effect<string | undefined>
  /** The text to add after a user's message, if skills that are not loaded yet clearly fit it. */
  readonly suggest: (message: string) => Effect.Effect<string | undefined>
  /** Makes the state what these messages show. Gives, for each, the text that `invoke` and `suggest` add and it lacks. */
  readonly recover: (messages: ReadonlyArray<Data.PastMessage>) => Effect.Effect<ReadonlyArray<string | undefined>>
  /** The loaded skills, read afresh, as a user message to put back after compaction. */
  readonly reinject: Effect.Effect<string | undefined>
  readonly state: Effect.Effect<Data.ConversationState>
}

export const agentOptionsToCore = <Options>(options: AgentOptions | undefined): Options =>
  replacing(filterToCore<AgentOptions>(options), { onLoad: callbackToCore })

const toolFromCore = ({ requestApproval, ...tool }: Core.AgentTool): AgentTool => ({
  ...tool,
  run: (input, callId) => run(() => tool.run(input, callId)),
  ...(requestApproval && { requestApproval: (input, callId) => run(() => requestApproval(input, callId)) })
})

const conversationFromCore = (core: Core.Conversation): Conversation =>
  ({
    catalog: run(() => core.catalog),
    catalogUpdate: run(() => core.catalogUpdate),
    tools: Effect.map(
      run(() => core.tools),
      (tools) => tools.map(toolFromCore)
    ),
    call: (tool, input, callId) => run(() => core.call(tool, input, callId)),
    invoke: (message) => run(() => core.invoke(message)),
    suggest: (message) => run(() => core.suggest(message)),
    recover: (messages) => run(() => core.recover(messages)),
    reinject: run(() => core.reinject),
    state: run(() => core.state)
  }) satisfies Conversation & Record<keyof Core.Conversation, unknown>

/**
 * Starts a conversation with the service in context.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { makeConversation } from "effect-skills-v4"
 *
 * const program = Effect.gen(function* () {
 *   const conversation = yield* makeConversation({ caller: "ann" })
 *   console.log((yield* conversation.catalog).text)
 *   return yield* conversation.call("load_skill", { name: "tides" })
 * })
 * ```
 */
export const makeConversation = (options?: ConversationOptions): Effect.Effect<Conversation, never, SkillService> =>
  Effect.map(
    runWithService(() => Core.makeConversation(agentOptionsToCore(options))),
    conversationFromCore
  )

/** The catalog of these skills, for a system prompt, within a budget. */
export const renderCatalog = (
  skills: ReadonlyArray<Data.SkillDescriptor>,
  options?: Data.CatalogOptions & { readonly complete?: boolean | undefined }
): Data.RenderedCatalog => Core.renderCatalog(skills, agentOptionsToCore(options))
