/**
 * The configuration's embedder.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { HttpEmbedderOptions, makeHttpEmbedder } from "../embedders/http.js"
import { Embedder } from "../search/Embedder.js"
import { type ConfigurationError, decodeAt, type ProviderContext } from "./Configuration.js"

export const embedderLayer = (
  json: unknown,
  { resolve }: ProviderContext
): Effect.Effect<Layer.Layer<Embedder>, ConfigurationError> =>
  Effect.map(decodeAt(["embedder"], HttpEmbedderOptions, json), ({ cache, ...options }) => {
    const placed = typeof cache === "object" && cache.folder ? { ...cache, folder: resolve(cache.folder) } : cache
    return Layer.scoped(Embedder, makeHttpEmbedder({ ...options, cache: placed }))
  })
