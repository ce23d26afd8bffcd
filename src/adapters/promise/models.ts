/**
 * A host's callbacks for reranking and embedding, as the services that a search asks.
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { type EmbedderOptions, withCache } from "../../embedders/cached.js"
import {
  atLeast,
  callback,
  checkKnownOptions,
  checkOptions,
  duration,
  hasMethod,
  keysOnly,
  type Rules
} from "../../internal/options.js"
import { Embedder } from "../../search/Embedder.js"
import { Reranker } from "../../search/Reranker.js"
import type { SkillDescriptor } from "../../skill/Skill.js"
import { attempt } from "./Handle.js"

type Vectors = ReadonlyArray<ArrayLike<number>>

/** Gives the names of these skills, best first. */
export type Rerank = (
  query: string,
  skills: ReadonlyArray<SkillDescriptor>,
  call: { readonly signal: AbortSignal }
) => ReadonlyArray<string> | PromiseLike<ReadonlyArray<string>>

/** An `Embedder`, with Promises. */
export interface EmbedderClient extends EmbedderOptions {
  /** Names the model and its settings. Stored vectors are kept apart by it. */
  readonly id: string
  /** One vector for each text, in order. */
  readonly embed: (
    texts: Array<string>,
    call: { readonly kind: "query" | "document"; readonly signal: AbortSignal }
  ) => Vectors | PromiseLike<Vectors>
}

/** The models that help a search. A child uses its parent's where it names none. */
export interface ModelOptions {
  /** Reorders the best matches of each search. */
  readonly rerank?: Rerank | (Omit<Reranker["Type"], "rerank"> & { readonly rerank: Rerank }) | undefined
  /** Lets a search find a skill by its meaning. */
  readonly embedder?: EmbedderClient | undefined
}

export const modelRules: Rules<ModelOptions> = {
  rerank: [
    (value) => Predicate.isFunction(value) || hasMethod(value, "rerank"),
    "a function, or { rerank, candidates, timeout }"
  ],
  embedder: [(value) => hasMethod(value, "embed"), "an object with an id and an embed function"]
}

const toReranker = (given: NonNullable<ModelOptions["rerank"]>): Reranker["Type"] => {
  const options = Predicate.isFunction(given) ? { rerank: given } : given
  checkOptions("rerank", options, { rerank: callback, candidates: atLeast(0), timeout: duration })
  return { ...options, rerank: (query, skills) => attempt((signal) => options.rerank(query, skills, { signal })) }
}

/** It may be a class's instance, with methods and state of its own. */
const toEmbedder = (client: EmbedderClient): Effect.Effect<Embedder["Type"]> => {
  checkKnownOptions("The embedder", client, keysOnly("id", "embed", "batchSize", "timeout", "cache"))
  const { id, batchSize, timeout, cache } = client
  const embed: Embedder["Type"]["embed"] = (texts, kind) =>
    attempt((signal) => client.embed([...texts], { kind, signal }))
  return withCache({ id, embed, batchSize, timeout, cache })
}

/** The services for a client's Layer. */
export const modelContext = Effect.fnUntraced(function* ({
  rerank,
  embedder
}: ModelOptions): Effect.fn.Return<Context.Context<never>> {
  return Context.merge(
    rerank ? Context.make(Reranker, toReranker(rerank)) : Context.empty(),
    embedder ? Context.make(Embedder, yield* toEmbedder(embedder)) : Context.empty()
  )
})
