/**
 * The optional services that a host gives the library, and `run`, which calls the core with those in context.
 * @module
 */
import * as Effect3 from "effect/Effect"
import * as Scope3 from "effect/Scope"
import * as Context from "effect-4/Context"
import * as Effect from "effect-4/Effect"
import * as Layer from "effect-4/Layer"
import type * as Scope from "effect-4/Scope"
import * as Core from "../../index.js"
import { makeMemoryApprovalStore } from "../../security/ApprovalStore.js"
import { checkApproverOptions } from "../../security/Approver.js"
import { fromCore, scopeToCore, toCore } from "./bridge.js"
import type * as Data from "./data.js"
import type { ApprovalError, FromCore, GetError, ListResourcesError, ReadResourceError } from "./errors.js"
import { optionsToCore } from "./options.js"
import { makePort, makeTwins, mergePorts, type Twins } from "./Port.js"

/** Read access to skills. `SkillService` has this shape too. */
export interface SkillFiles {
  readonly get: (name: string) => Effect.Effect<Data.SkillDefinition, GetError | ApprovalError>
  readonly listResources: (name: string) => Effect.Effect<ReadonlyArray<Data.Resource>, ListResourcesError>
  readonly readResource: (name: string, path: string) => Effect.Effect<Uint8Array, ReadResourceError | ApprovalError>
}

/** What a handler, a policy and an approver know about a call. */
export interface CallContext extends Data.CallFacts {
  /** The skills that this call's model may read, and no others. */
  readonly files: SkillFiles
}

/** What a host's callback may give: a value, at once or later. */
export type Awaited<A> = A | PromiseLike<A> | Effect.Effect<A, unknown>

interface Approves extends Data.ApproverOptions {
  /** Only `true` is a yes. `"pending"` ends the call with a request that can be granted later. */
  readonly ask: (request: Data.ApprovalRequest, context: CallContext) => Effect.Effect<Data.Answer, unknown>
}

/** Answers for `REQUIRES_HITL`. It is taken from the caller's context; where there is none, the answer is no. */
export class Approver extends Context.Service<Approver, Approves>()("effect-skills/Approver") {
  /** Asks a function of the host's. */
  static layerCallback(
    ask: (request: Data.ApprovalRequest, context: CallContext) => Awaited<Data.Answer>,
    options: Data.ApproverOptions = {}
  ): Layer.Layer<Approver> {
    checkApproverOptions(optionsToCore(options))
    return Layer.succeed(Approver, {
      ...options,
      ask: (request, context) =>
        Effect.suspend(() => {
          const answer = ask(request, context)
          return Effect.isEffect(answer) ? answer : Effect.promise(async () => answer)
        })
    })
  }
}

interface StoresApprovals {
  /** Keeps a text under a key. It may be dropped after `expiresAt`, in milliseconds since 1970. */
  readonly put: (
    key: string,
    value: string,
    expiresAt: number,
    request?: Data.ApprovalRequest
  ) => Effect.Effect<void, unknown>
  /** Removes a key and gives its text. Of all who ask at once, in any process, only one may get it. */
  readonly take: (key: string) => Effect.Effect<string | undefined, unknown>
  /** For `pendingApprovals`: the texts whose keys begin with `pending-`. It may ignore the filter. */
  readonly pending?: ((filter: Data.PendingFilter) => Effect.Effect<ReadonlyArray<string>, unknown>) | undefined
}

/** Holds pending requests and their grants. Its atomic `take` is what makes an approval good only once. */
export class ApprovalStore extends Context.Service<ApprovalStore, StoresApprovals>()("effect-skills/ApprovalStore") {
  /** For one process. */
  static readonly layerMemory: Layer.Layer<ApprovalStore> = Layer.sync(ApprovalStore, () =>
    stores.fromCore(makeMemoryApprovalStore())
  )
}

/** Optional: receives every decision. A call whose decision cannot be recorded does not run. */
export class AuditLog extends Context.Service<
  AuditLog,
  { readonly record: (event: Data.AuditEvent) => Effect.Effect<void, unknown> }
>()("effect-skills/AuditLog") {}

/** Optional: receives each use of a service that was built with it, and of its children. Nobody waits for it. */
export class UsageLog extends Context.Service<
  UsageLog,
  { readonly record: (event: Data.UsageEvent) => Effect.Effect<void, unknown> }
>()("effect-skills/UsageLog") {}

interface Embeds extends Data.EmbedderSettings {
  /** One vector for each text, in order. */
  readonly embed: (
    texts: ReadonlyArray<string>,
    kind: "query" | "document"
  ) => Effect.Effect<ReadonlyArray<ArrayLike<number>>, unknown>
}

/** Optional: lets a search find a skill by its meaning. The vectors are kept in memory. */
export class Embedder extends Context.Service<Embedder, Embeds>()("effect-skills/Embedder") {}

interface Reranks extends Data.RerankerSettings {
  /** Gives names, best first. The skills that it leaves out follow in the order that they had. */
  readonly rerank: (
    query: string,
    skills: ReadonlyArray<Data.SkillDescriptor>
  ) => Effect.Effect<ReadonlyArray<string>, unknown>
}

/** Optional: reorders the best matches of a search. It cannot add or remove one. */
export class Reranker extends Context.Service<Reranker, Reranks>()("effect-skills/Reranker") {}

export const files: Twins<SkillFiles, Core.SkillFiles> = makeTwins<SkillFiles, Core.SkillFiles>({
  toCore: (outer) => ({
    get: (name) => toCore(() => outer.get(name)),
    listResources: (name) => toCore(() => outer.listResources(name)),
    readResource: (name, path) => toCore(() => outer.readResource(name, path))
  }),
  fromCore: (core) => ({
    get: (name) => run(() => core.get(name)),
    listResources: (name) => run(() => core.listResources(name)),
    readResource: (name, path) => run(() => core.readResource(name, path))
  })
})

export const callContextFromCore = (context: Core.CallContext): CallContext => ({
  ...context,
  files: files.fromCore(context.files)
})

const stores = makeTwins<StoresApprovals, Core.ApprovalStore["Type"]>({
  toCore: (store) => {
    const pending = store.pending?.bind(store)
    return {
      put: (...args) => toCore(() => store.put(...args)),
      take: (key) => toCore(() => store.take(key)),
      pending: pending && ((filter) => toCore(() => pending(filter)))
    }
  },
  fromCore: ({ put, take, pending }) => ({
    put: (...args) => run(() => put(...args)),
    take: (key) => run(() => take(key)),
    pending: pending && ((filter) => run(() => pending(filter)))
  })
})

// Each method is called through its owner, which may be an instance of a class.
const ports = mergePorts(
  makePort(Approver, Core.Approver, {
    toCore: (approver) => ({
      timeout: optionsToCore(approver.timeout),
      expiresAfter: optionsToCore(approver.expiresAfter),
      ask: (request, context) => toCore(() => approver.ask(request, callContextFromCore(context)))
    })
  }),
  makePort(ApprovalStore, Core.ApprovalStore, stores),
  makePort(AuditLog, Core.AuditLog, { toCore: (log) => ({ record: (event) => toCore(() => log.record(event)) }) }),
  makePort(UsageLog, Core.UsageLog, { toCore: (log) => ({ record: (event) => toCore(() => log.record(event)) }) }),
  makePort(Embedder, Core.Embedder, {
    toCore: (embedder) => ({
      id: embedder.id,
      batchSize: embedder.batchSize,
      timeout: optionsToCore(embedder.timeout),
      embed: (texts, kind) => toCore(() => embedder.embed(texts, kind))
    })
  }),
  makePort(Reranker, Core.Reranker, {
    toCore: (reranker) => ({
      candidates: reranker.candidates,
      timeout: optionsToCore(reranker.timeout),
      rerank: (query, skills) => toCore(() => reranker.rerank(query, skills))
    })
  })
)

/** Calls the core with the services in context. What the call requires, its caller's signature must demand. */
export const run = <A, E>(call: () => Effect3.Effect<A, E, unknown>): Effect.Effect<A, FromCore<E>> =>
  Effect.contextWith((context: Context.Context<never>) =>
    fromCore(Effect3.provide(Effect3.suspend(call) as Effect3.Effect<A, E>, ports.toCore(context)))
  )

/** `run`, with the caller's Scope as the call's own. */
export const runScoped = <A, E>(
  call: () => Effect3.Effect<A, E, unknown>
): Effect.Effect<A, FromCore<E>, Scope.Scope> =>
  Effect.flatMap(scopeToCore, (scope) => run(() => Scope3.extend(call(), scope)))
