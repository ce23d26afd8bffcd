/**
 * The AI SDK's models as the `rerank` and `embedder` options of `createSkills`.
 * @module
 */
import { type EmbeddingModel, embedMany, generateText, type LanguageModel } from "ai"
import { namesIn, questionFor } from "../../agent/rerankPrompt.js"
import type { EmbedderClient, Rerank } from "../promise/models.js"

/** A reranker that asks a language model, once for each search. */
export const rerankWith =
  (model: LanguageModel): Rerank =>
  async (query, skills, { signal }) => {
    // A search has no time for the SDK's waits between tries.
    const { text } = await generateText({ model, ...questionFor(query, skills), maxRetries: 0, abortSignal: signal })
    return namesIn(text, skills)
  }

type EmbedOptions = Partial<Omit<EmbedderClient, "embed">> & Pick<Parameters<typeof embedMany>[0], "providerOptions">

/** An embedder from an embedding model. Its `id` is made of the model's name and `providerOptions`. */
export const embedWith = (
  model: EmbeddingModel,
  { providerOptions, ...options }: EmbedOptions = {}
): EmbedderClient => {
  const name = typeof model === "string" ? model : `${model.provider}/${model.modelId}`
  return {
    ...options,
    id: options.id ?? (providerOptions ? `${name} ${JSON.stringify(providerOptions)}` : name),
    embed: async (values, { signal }) =>
      (await embedMany({ model, values, abortSignal: signal, ...(providerOptions && { providerOptions }) })).embeddings
  }
}
