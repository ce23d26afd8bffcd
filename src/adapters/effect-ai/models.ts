/**
 * The models of `@effect/ai` as the reranker and the embedder of a search.
 * @module
 */
import { EmbeddingModel } from "@effect/ai/EmbeddingModel"
import { LanguageModel } from "@effect/ai/LanguageModel"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { namesIn, questionFor } from "../../agent/rerankPrompt.js"
import { type CachedEmbedder, withCache } from "../../embedders/cached.js"
import { Embedder } from "../../search/Embedder.js"
import { Reranker } from "../../search/Reranker.js"

/** A reranker that asks the `LanguageModel` in context, once for each search. */
export const layerReranker = (
  options: Omit<Reranker["Type"], "rerank"> = {}
): Layer.Layer<Reranker, never, LanguageModel> =>
  Layer.effect(
    Reranker,
    Effect.map(LanguageModel, (model): Reranker["Type"] => ({
      ...options,
      rerank: (query, skills) => {
        const { system, prompt } = questionFor(query, skills)
        const answer = model.generateText({
          prompt: [
            { role: "system", content: system },
            { role: "user", content: [{ type: "text", text: prompt }] }
          ]
        })
        return Effect.map(answer, ({ text }) => namesIn(text, skills))
      }
    }))
  )

/** An embedder from the `EmbeddingModel` in context. That does not tell its name, so give it as `id`. */
export const layerEmbedder = (options: Omit<CachedEmbedder, "embed">): Layer.Layer<Embedder, never, EmbeddingModel> =>
  Layer.effect(
    Embedder,
    Effect.flatMap(EmbeddingModel, (model) => withCache({ ...options, embed: (texts) => model.embedMany(texts) }))
  )
