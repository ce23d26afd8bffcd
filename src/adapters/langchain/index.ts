/**
 * Skills for LangChain: a middleware that adds the catalog and the tools to each call of the model.
 * @module
 */
import "../../peers/effect-skills-needs-effect@3-and-langchain-core@1.js"
import { AIMessage, type BaseMessage, HumanMessage, type SystemMessage, ToolMessage } from "@langchain/core/messages"
import { DynamicStructuredTool } from "@langchain/core/tools"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { type ToolResult, textOf } from "../../agent/AgentTool.js"
import { type AgentOptions, type Conversation, stepRules } from "../../agent/Conversation.js"
import { checkOptions } from "../../internal/options.js"
import { SkillService } from "../../service/SkillService.js"
import type { ToolDescription } from "../../skill/Skill.js"
import { acceptedToolName, qualifiedToolName } from "../../skill/Tool.js"
import { contextOf, type SkillsClient } from "../promise/client.js"
import { runIn } from "../promise/Handle.js"
import { type Dialect, makeSteps, refuseClash } from "../steps.js"
import { addCatalog, providerOf, schemaFor, withinAllowance } from "./request.js"

/** What LangChain tells a middleware about the current run. */
export interface RunSettings {
  readonly context?: unknown
  readonly configurable?: Readonly<Record<string, unknown>> | undefined
}

interface ModelRequest {
  readonly model?: unknown
  readonly messages: Array<BaseMessage>
  readonly systemMessage: SystemMessage
  readonly tools: Array<unknown>
  readonly runtime: RunSettings
}

interface ToolRequest {
  readonly toolCall: { readonly name: string; readonly id?: string | undefined }
  readonly tool: unknown
  readonly state: { readonly messages: Array<BaseMessage> }
  readonly runtime: RunSettings
}

/** A middleware for `createAgent`. It is declared by its shape, so that it needs only `@langchain/core`. */
export interface SkillsMiddleware {
  readonly name: string
  readonly wrapModelCall: <R extends ModelRequest, A>(request: R, handler: (request: R) => A | Promise<A>) => Promise<A>
  readonly wrapToolCall: <R extends ToolRequest, A>(request: R, handler: (request: R) => A | Promise<A>) => Promise<A>
}

const dialect: Dialect<BaseMessage> = {
  user: (text) => new HumanMessage(text),
  read: (message) => {
    if (ToolMessage.isInstance(message)) return [{ role: "tool", tool: message.name ?? "", text: message.text }]
    if (!HumanMessage.isInstance(message)) return []
    return message.contentBlocks.flatMap((block) => (block.type === "text" ? [{ role: "user", text: block.text }] : []))
  }
}

const toMessage = (name: string, callId: string | undefined, result: ToolResult): ToolMessage =>
  new ToolMessage({
    name,
    tool_call_id: callId ?? "",
    status: result.isError ? "error" : "success",
    content: result.content.some(({ type }) => type === "image") ? [...result.content] : textOf(result)
  })

/**
 * Gives a LangChain agent the catalog and the tools. One agent can serve many threads: its state is in their messages.
 *
 * @example
 * ```ts
 * import { skillsMiddleware } from "effect-skills/langchain"
 * import { createSkills } from "effect-skills/promise"
 * import { createAgent } from "langchain"
 *
 * const skills = await createSkills({ roots: ["./skills"] })
 * const agent = createAgent({ model: "openai:gpt-5-mini", middleware: [skillsMiddleware(skills)] })
 * ```
 */
export const skillsMiddleware = (
  client: SkillsClient,
  options: AgentOptions | ((run: RunSettings) => AgentOptions) = {}
): SkillsMiddleware => {
  const context = contextOf(client)
  const run = runIn(context)
  const steps = makeSteps(Context.get(context, SkillService), dialect)
  const optionsFor = (settings: RunSettings): AgentOptions => {
    const given = typeof options === "function" ? options(settings) : options
    checkOptions("skillsMiddleware", given, stepRules)
    const thread = settings.configurable?.thread_id
    return { ...given, conversation: given.conversation ?? (thread === undefined ? undefined : String(thread)) }
  }

  // A reply's tool calls run in the state that the model saw. After an interrupt it is recovered again.
  const replies = new WeakMap<BaseMessage, Conversation>()

  const toTool = (conversation: Conversation, { name, description, parameters }: ToolDescription, callId?: string) =>
    new DynamicStructuredTool({
      name,
      description,
      schema: parameters,
      func: async (input, _run, config) =>
        toMessage(name, callId, await run(conversation.call(name, input, callId), config?.signal))
    })

  return {
    name: "SkillsMiddleware",
    wrapModelCall: async (request, handler) => {
      const given = optionsFor(request.runtime)
      const { conversation, messages } = await run(steps(request.messages, given))
      const [{ text }, tools] = await run(Effect.all([conversation.catalog, conversation.tools]))
      refuseClash(
        tools,
        request.tools.map((tool) => (Predicate.hasProperty(tool, "name") ? tool.name : undefined))
      )
      const provider = providerOf(request.model)
      const ours = tools.map((tool) =>
        toTool(conversation, { ...tool, parameters: schemaFor(provider, tool.parameters) })
      )
      const reply = await handler({
        ...request,
        ...addCatalog(request.systemMessage, withinAllowance(messages, provider, given.images), text),
        tools: [...request.tools, ...ours]
      })
      if (AIMessage.isInstance(reply)) replies.set(reply, conversation)
      return reply
    },
    wrapToolCall: async (request, handler) => {
      if (request.tool !== undefined) return handler(request)
      const { toolCall, state, runtime } = request
      const reply = state.messages.findLast(AIMessage.isInstance)
      const given = optionsFor(runtime)
      const conversation = (reply && replies.get(reply)) ?? (await run(steps(state.messages, given))).conversation
      const called = acceptedToolName(toolCall.name)
      const isOurs =
        (await run(conversation.tools)).some(({ name }) => name === called) ||
        (await client.list({ cwd: given.cwd, invoker: "model" })).some(
          ({ name, tools }) =>
            toolCall.name.startsWith(`${name}__`) || tools.some((tool) => qualifiedToolName(name, tool.name) === called)
        )
      // The gate checks the arguments, audits a refusal and says what is wrong, so LangChain is given nothing to check.
      const unchecked = { name: toolCall.name, description: "", parameters: { type: "object" } }
      return handler(isOurs ? { ...request, tool: toTool(conversation, unchecked, toolCall.id) } : request)
    }
  }
}
