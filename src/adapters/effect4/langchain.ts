/**
 * `effect-skills-v4/langchain`: skills for a LangChain agent.
 *
 * @example
 * ```ts
 * const agent = createAgent({ model, middleware: [skillsMiddleware(skills)] })
 * ```
 * @module
 */
import type { RunSettings, SkillsMiddleware } from "../langchain/index.js"
import * as Core from "../langchain/index.js"
import { type AgentOptions, agentOptionsToCore } from "./Conversation.js"
import { clientToCore, type SkillsClient } from "./client.js"

export type { RunSettings, SkillsMiddleware }

/** Gives a LangChain agent the catalog and the tools. One agent can serve many threads: its state is in their messages. */
export const skillsMiddleware = (
  client: SkillsClient,
  options: AgentOptions | ((run: RunSettings) => AgentOptions) = {}
): SkillsMiddleware =>
  Core.skillsMiddleware(
    clientToCore(client),
    typeof options === "function" ? (run) => agentOptionsToCore(options(run)) : agentOptionsToCore(options)
  )
