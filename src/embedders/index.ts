/**
 * Layers for the `Embedder` service that keep their vectors in the cache folder.
 * @module
 */
import "../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import * as Layer from "effect/Layer"
import { Embedder } from "../search/Embedder.js"
import type { InvalidOptions } from "../skill/SkillError.js"
import { layerWithOptions } from "../system/options.js"
import { type CachedEmbedder, withCache } from "./cached.js"
import { HttpEmbedderOptions, makeHttpEmbedder } from "./http.js"

/** An embedder from a function of your own. */
export const layer = (options: CachedEmbedder): Layer.Layer<Embedder> => Layer.effect(Embedder, withCache(options))

/**
 * An embedder at any OpenAI-compatible address.
 *
 * @example
 * ```ts
 * import { Layer } from "effect"
 * import { SkillService } from "effect-skills"
 * import { layerHttp } from "effect-skills/embedder"
 *
 * const EmbedderLive = layerHttp({ url: "http://localhost:11434/v1", model: "nomic-embed-text" })
 * const SkillsLive = Layer.provide(SkillService.layer(), EmbedderLive)
 * ```
 */
export const layerHttp = (options: HttpEmbedderOptions): Layer.Layer<Embedder, InvalidOptions> =>
  layerWithOptions("The embedder", HttpEmbedderOptions, options, (given) =>
    Layer.scoped(Embedder, makeHttpEmbedder(given))
  )
