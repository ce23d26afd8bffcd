/**
 * An embedder whose vectors outlast the process.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { makeDiskStore } from "#runtime/embedders/diskStore"
import { anything, atLeast, checkOptions, text } from "../internal/options.js"
import { type Embedder, embedderRules } from "../search/Embedder.js"

/** What every ready embedder takes. */
export interface EmbedderOptions extends Pick<Embedder["Type"], "batchSize" | "timeout"> {
  /** Where vectors are kept: in the user's cache folder by default, up to 1 GiB. `false` keeps them in memory alone. */
  readonly cache?:
    | boolean
    | { readonly folder?: string | undefined; readonly maxBytes?: number | undefined }
    | undefined
}

export type CachedEmbedder = Pick<Embedder["Type"], "id" | "embed"> & EmbedderOptions

/** Checks the options, and adds the store that they ask for. */
export const withCache = (options: CachedEmbedder): Effect.Effect<Embedder["Type"]> =>
  Effect.suspend(() => {
    checkOptions("The embedder", options, { ...embedderRules, cache: anything })
    const { cache = true, ...embedder } = options
    if (!Predicate.isString(embedder.id) || embedder.embed === undefined)
      throw new TypeError('The embedder needs an "id" that names its model, and an "embed" function.')
    if (cache === false) return Effect.succeed(embedder)
    const place = cache === true ? {} : cache
    checkOptions("The embedder's cache", place, { folder: text, maxBytes: atLeast(1) })
    return Effect.map(makeDiskStore(place.folder, place.maxBytes), (store) => ({ store, ...embedder }))
  })
