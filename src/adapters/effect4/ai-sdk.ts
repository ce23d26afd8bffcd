/**
 * `effect-skills-v4/ai-sdk`: skills for the Vercel AI SDK.
 * @module
 */
import type { EmbeddingModel, embedMany, LanguageModel, ModelMessage, ToolSet } from "ai"
import type { SkillSettings } from "../ai-sdk/index.js"
import * as Core from "../ai-sdk/index.js"
import { type AgentOptions, agentOptionsToCore } from "./Conversation.js"
import { clientToCore, type SkillsClient } from "./client.js"
import type { EmbedderClient, Rerank } from "./data.js"

export type { SkillSettings }

/** What `withSkills` takes. */
export interface WithSkillsOptions<Own extends ToolSet> extends AgentOptions {
  /** Your own tools. Name them here, or `prepareStep` will leave them inactive. */
  readonly tools?: Own | undefined
  /** Shortens the messages before a step. `reinject` gives the loaded skills' text, to put back as a user message. */
  readonly compact?:
    | ((
        messages: Array<ModelMessage>,
        reinject: () => Promise<string | undefined>
      ) => Array<ModelMessage> | PromiseLike<Array<ModelMessage>>)
    | undefined
}

/**
 * Gives an AI SDK model the catalog and the tools. Call it for each request: it is cheap, and sees new skills' tools.
 *
 * @example
 * ```ts
 * import { generateText, type LanguageModel, stepCountIs } from "ai"
 * import { withSkills } from "effect-skills-v4/ai-sdk"
 * import { createSkills } from "effect-skills-v4/promise"
 *
 * declare const model: LanguageModel
 *
 * const settings = await withSkills(await createSkills({ roots: ["./skills"] }))
 * const { text } = await generateText({ model, prompt: "Review the outage.", stopWhen: stepCountIs(10), ...settings })
 * ```
 */
export const withSkills = <Own extends ToolSet = Record<never, never>>(
  client: SkillsClient,
  options?: WithSkillsOptions<Own>
): Promise<SkillSettings<NoInfer<Own>>> => Core.withSkills<Own>(clientToCore(client), agentOptionsToCore(options))

/** A reranker that asks a language model, once for each search. */
export const rerankWith: (model: LanguageModel) => Rerank = Core.rerankWith

type EmbedOptions = Partial<Omit<EmbedderClient, "embed">> & Pick<Parameters<typeof embedMany>[0], "providerOptions">

/** An embedder from an embedding model. Its `id` is made of the model's name and `providerOptions`. */
export const embedWith: (model: EmbeddingModel, options?: EmbedOptions) => EmbedderClient =
  // It only passes a `timeout` on, and `createSkills` converts that.
  Core.embedWith as never
