/**
 * `createSkills`: the skill service behind methods that give Promises.
 * @module
 */

import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { folderProvider, warnOfMissingFolders } from "#runtime/adapters/promise/folders"
import {
  type AgentOptions,
  type ConversationOptions,
  makeConversation,
  openConversation,
  stepRules
} from "../../agent/Conversation.js"
import { checkOptions, list, type Rules } from "../../internal/options.js"
import type { MemorySkill } from "../../provider/memoryStore.js"
import type { ApprovalStore, PendingFilter } from "../../security/ApprovalStore.js"
import { denyApproval, grantApproval } from "../../security/pending.js"
import { pendingApprovals, runApproved } from "../../service/inbox.js"
import type { ProviderEntry } from "../../service/ProviderEntry.js"
import { type ServiceOptions, SkillService, serviceRules } from "../../service/SkillService.js"
import type { CallOptions, Lookup, Skills } from "../../service/Skills.js"
import type { Snapshot } from "../../service/Snapshot.js"
import type { SearchHit, SearchOptions, SuggestOptions } from "../../service/search.js"
import type { Resource, SkillDefinition, SkillDescriptor } from "../../skill/Skill.js"
import type { Tool } from "../../skill/Tool.js"
import type { ApprovalRequest } from "../../skill/ToolError.js"
import type * as FileSystemProvider from "../../sources/filesystem/FileSystemProvider.js"
import { optionRules } from "../../sources/filesystem/Options.js"
import type { Options as HttpOptions } from "../../sources/http/options.js"
import { type ConversationClient, conversationClient } from "./conversation.js"
import { type Handle, handleOf, open, runIn } from "./Handle.js"
import { type ModelOptions, modelContext, modelRules } from "./models.js"
import { type SecurityOptions, securityContext, securityRules } from "./security.js"

/** Where skills come from. With no source named, they come from the default roots. */
export interface SkillsOptions<T extends Tool = Tool>
  extends Omit<FileSystemProvider.Options, "name">,
    SecurityOptions,
    ModelOptions,
    ServiceOptions<ProviderEntry<unknown>, T> {
  /** Static sites of skills. `watch: false` also stops their polling. */
  readonly urls?: ReadonlyArray<string | HttpOptions> | undefined
}

/** The skill service, with Promises. Rejections are the same tagged errors. */
export interface SkillsClient extends Handle {
  readonly list: (lookup?: Lookup) => Promise<ReadonlyArray<SkillDescriptor>>
  readonly snapshot: (lookup?: Pick<Lookup, "cwd">) => Promise<Snapshot>
  readonly get: (name: string, lookup?: Lookup) => Promise<SkillDefinition>
  readonly listResources: (name: string, lookup?: Lookup) => Promise<ReadonlyArray<Resource>>
  readonly readResource: (name: string, path: string, lookup?: Lookup) => Promise<Uint8Array>
  readonly discover: (provider: string, lookup?: Lookup) => Promise<ReadonlyArray<SkillDescriptor>>
  readonly search: (query: string, options?: SearchOptions) => Promise<ReadonlyArray<SearchHit>>
  /** The few skills that clearly fit a user's message, best first, or none. */
  readonly suggest: (message: string, options?: SuggestOptions) => Promise<ReadonlyArray<SearchHit>>
  readonly callTool: (
    skill: string,
    tool: string,
    input: unknown,
    options?: CallOptions & { readonly signal?: AbortSignal | undefined }
  ) => Promise<unknown>
  /** Says yes to a pending request. The same call by the same caller then runs, once. */
  readonly grantApproval: (id: string) => Promise<ApprovalRequest>
  readonly denyApproval: (id: string) => Promise<ApprovalRequest>
  /** The requests that wait for a person, in this service and its children. */
  readonly pendingApprovals: (filter?: PendingFilter) => Promise<ReadonlyArray<ApprovalRequest>>
  /** Runs the call that a granted request holds, once, and gives the tool's result. */
  readonly runApproved: (
    id: string,
    options?: Pick<CallOptions, "cwd" | "files"> & { readonly signal?: AbortSignal | undefined }
  ) => Promise<unknown>
  /** Rejects if any raw skill has no policy. */
  readonly assertSecured: (lookup?: Pick<Lookup, "cwd">) => Promise<void>
  /** The catalog, for a system prompt. */
  readonly prompt: (options?: AgentOptions) => Promise<string>
  /** Starts a conversation, for a loop of your own. */
  readonly conversation: (options?: ConversationOptions) => Promise<ConversationClient>
  readonly register: (skill: MemorySkill) => Promise<Handle>
  readonly registerProvider: (entry: ProviderEntry<unknown>) => Promise<Handle>
  readonly refresh: () => Promise<void>
  /** Calls `listener` with the new revision after each change. */
  readonly onChange: (listener: (revision: number) => unknown) => Promise<Handle>
  /** These skills with a tenant's own on top. It closes with its parent at the latest. */
  readonly child: <T extends Tool = Tool>(options?: SkillsOptions<T>) => Promise<SkillsClient>
}

const rules: Rules<SkillsOptions> = {
  ...optionRules,
  ...serviceRules,
  urls: list,
  ...securityRules,
  ...modelRules
}

const sitesOf = async ({ urls = [], watch }: SkillsOptions): Promise<Array<ProviderEntry<unknown>>> => {
  if (urls.length === 0) return []
  const { layerFetch } = await import("../../sources/http/HttpProvider.js")
  const defaults = watch === false ? { poll: false as const } : {}
  return urls.map((site) => layerFetch({ ...defaults, ...(typeof site === "string" ? { url: site } : site) }))
}

const serviceOptions = async (
  options: SkillsOptions,
  isRoot: boolean
): Promise<ServiceOptions<ProviderEntry<unknown>>> => {
  const others = [...(await sitesOf(options)), ...(options.providers ?? [])]
  const folders = folderProvider(options, !isRoot || others.length > 0)
  return { ...options, providers: folders ? [folders, ...others] : others }
}

const follow = (skills: Skills, listener: (revision: number) => unknown): Effect.Effect<void, never, Scope.Scope> =>
  Stream.runForEach(skills.changes, (revision) =>
    Effect.tryPromise(async () => listener(revision)).pipe(
      Effect.catchAll((failure) => Effect.logWarning("An onChange listener failed", failure.error))
    )
  ).pipe(Effect.forkScoped, Effect.zipRight(Effect.yieldNow()))

/** What a client's calls run with. */
type ClientContext = Context.Context<SkillService | ApprovalStore>

interface Parent {
  readonly context: ClientContext
  readonly scope: Scope.Scope
}

const contexts = new WeakMap<SkillsClient, ClientContext>()

/** For adapters, which do their work in Effect. */
export const contextOf = (client: SkillsClient): ClientContext => {
  const context = contexts.get(client)
  if (context === undefined)
    throw new TypeError("Expected the result of createSkills() or child(). Is an await missing?")
  return context
}

// The tools' exact type only serves to check the policy against them, which the caller's compiler has done.
const untyped = <T extends Tool>(options: SkillsOptions<T>): SkillsOptions => options as SkillsOptions

const connect = async (options: SkillsOptions, parent?: Parent): Promise<SkillsClient> => {
  checkOptions(parent ? "child" : "createSkills", options, rules)
  const security = securityContext(options, parent?.context)
  const layer = parent
    ? Layer.provide(
        SkillService.layerChild(await serviceOptions(options, false)),
        Layer.succeed(SkillService, Context.get(parent.context, SkillService))
      )
    : SkillService.layer(await serviceOptions(options, true))
  const build = Effect.flatMap(modelContext(options), (models) => Effect.provide(Layer.build(layer), models))
  const [built, scope] = await runIn(security)(open(parent?.scope, build))
  // A tenant often has no folder yet. Not awaited, since a stalled disk must not hold up the client.
  if (!parent) void warnOfMissingFolders(options)
  const context = Context.merge(security, built)
  const run = runIn(context)
  const skills = Context.get(context, SkillService)
  const hold = async <E>(acquire: Effect.Effect<unknown, E, Scope.Scope>): Promise<Handle> =>
    handleOf((await run(open(scope, acquire)))[1])
  const client: SkillsClient = {
    ...handleOf(scope),
    list: (lookup) => run(skills.list(lookup)),
    snapshot: (lookup) => run(skills.snapshot(lookup)),
    get: (name, lookup) => run(skills.get(name, lookup)),
    listResources: (name, lookup) => run(skills.listResources(name, lookup)),
    readResource: (name, path, lookup) => run(skills.readResource(name, path, lookup)),
    discover: (provider, lookup) => run(skills.discover(provider, lookup)),
    search: (query, options) => run(skills.search(query, options)),
    suggest: (message, options) => run(skills.suggest(message, options)),
    callTool: (skill, tool, input, options) => run(skills.callTool(skill, tool, input, options), options?.signal),
    grantApproval: (id) => run(grantApproval(id)),
    denyApproval: (id) => run(denyApproval(id)),
    pendingApprovals: (filter) => run(pendingApprovals(filter)),
    runApproved: (id, options) => run(runApproved(id, options), options?.signal),
    assertSecured: (lookup) => run(skills.assertSecured(lookup)),
    prompt: async (options = {}) => {
      // A host may keep one object for its prompt and its conversations.
      checkOptions("prompt", options, stepRules)
      return (await run(openConversation(skills, options).catalog)).text
    },
    conversation: async (options) => conversationClient(await run(makeConversation(options)), context),
    register: (skill) => hold(skills.register(skill)),
    registerProvider: (entry) => hold(skills.registerProvider(entry)),
    refresh: () => run(skills.refresh),
    onChange: (listener) => hold(follow(skills, listener)),
    child: (options = {}) => connect(untyped(options), { context, scope })
  }
  contexts.set(client, context)
  return client
}

/**
 * Opens a skill service for a program without Effect. Close it when you are done.
 *
 * @example
 * ```ts
 * import { createSkills } from "effect-skills/promise"
 *
 * const skills = await createSkills({ roots: ["./skills"] })
 * console.log(await skills.prompt())
 * await skills.close()
 * ```
 */
export const createSkills = <T extends Tool = Tool>(options: SkillsOptions<T> = {}): Promise<SkillsClient> =>
  connect(untyped(options))
