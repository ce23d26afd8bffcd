/**
 * `effect-skills-v4/langchain`: skills for a LangChain agent.
 * @module
 */
import type { RunSettings, SkillsMiddleware } from "../langchain/index.js"
import * as Core from "../langchain/index.js"
import { type AgentOptions, agentOptionsToCore } from "./Conversation.js"
import { clientToCore, type SkillsClient } from "./client.js"

export type { RunSettings, SkillsMiddleware }

/**
 * Gives a LangChain agent the catalog and the tools. One agent can serve many threads: its state is in their messages.
 *
 * @example
 * ```ts
 * import { skillsMiddleware } from "effect-skills-v4/langchain"
 * import { createSkills } from "effect-skills-v4/promise"
 * import { createAgent } from "langchain"
 *
 * const skills = await createSkills({ roots: ["./skills"] })
 * const agent = createAgent({ model: "openai:gpt-5-mini", middleware: [skillsMiddleware(skills)] })
 * ```
 */
export const skillsMiddleware = (
  client: SkillsClient,
  options: AgentOptions | ((run: RunSettings) => AgentOptions) = {}
): SkillsMiddleware =>
  Core.skillsMiddleware(
    clientToCore(client),
    typeof options === "function" ? (run) => agentOptionsToCore(options(run)) : agentOptionsToCore(options)
  )
