/**
 * An embedder at any address that speaks OpenAI's embeddings API.
 * @module
 */

import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Embedder } from "../search/Embedder.js"
import { endpointFields, openEndpoint, refusePlainHttp } from "../system/endpoint.js"
import { makeRetrier } from "../system/network.js"
import { Cache, count, Time } from "../system/options.js"
import { withCache } from "./cached.js"

export const HttpEmbedderOptions = Schema.Struct({
  ...endpointFields,
  /** For a model that can give shorter vectors. */
  dimensions: Schema.optional(count()),
  batchSize: Schema.optional(count()),
  timeout: Schema.optional(Time),
  cache: Schema.optional(Cache)
}).pipe(Schema.filter((options) => refusePlainHttp(options)))

/** Where an OpenAI-compatible embedder is, and which model it runs. */
export type HttpEmbedderOptions = typeof HttpEmbedderOptions.Encoded

const decodeAnswer = Schema.decode(
  Schema.parseJson(
    Schema.Struct({
      // The numbers are checked with every embedder's.
      data: Schema.Array(Schema.Struct({ index: Schema.optional(Schema.Int), embedding: Schema.Unknown }))
    })
  )
)

const RETRIES = 2
const MAX_BYTES_PER_TEXT = 512 * 1024

export const makeHttpEmbedder = Effect.fnUntraced(function* (
  options: typeof HttpEmbedderOptions.Type
): Effect.fn.Return<Embedder["Type"], never, Scope.Scope> {
  const { model, dimensions, batchSize, timeout, cache } = options
  const { url, post } = yield* openEndpoint(options, "/embeddings")
  const retrying = makeRetrier(RETRIES)

  const embed: Embedder["Type"]["embed"] = (input) =>
    post({ model, input, dimensions }, input.length * MAX_BYTES_PER_TEXT).pipe(
      retrying,
      Effect.flatMap((json) => Effect.mapError(decodeAnswer(json), () => ({ reason: "sent no list of embeddings" }))),
      Effect.mapBoth({
        onFailure: ({ reason }) => `${url.host} ${reason}`,
        onSuccess: ({ data }) =>
          data
            .toSorted((left, right) => (left.index ?? 0) - (right.index ?? 0))
            .map(({ embedding }) => (Array.isArray(embedding) ? embedding : []))
      })
    )

  // Two servers may give one name to different models. A port is left out, since a local one often changes.
  const id = `${model}${dimensions === undefined ? "" : `/${dimensions}`} at ${url.hostname}${url.pathname}`
  return yield* withCache({ id, embed, batchSize, timeout, cache })
})
