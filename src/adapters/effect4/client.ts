/**
 * The core's Promise API, taking this package's Layers and tools, and rejecting with its errors.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import type { Handle } from "../promise/Handle.js"
import * as Core from "../promise/index.js"
import type { ToolDefinition as CoreToolDefinition, StandardSchema } from "../promise/tool.js"
import { type AgentOptions, agentOptionsToCore, type ConversationOptions } from "./Conversation.js"
import type * as Data from "./data.js"
import { rejectingFromCore, throwingFromCore, throwingToCore } from "./errors.js"
import { filterToCore, optionsToCore, replacing } from "./options.js"
import { entryToCore, layerFromCore, type ProviderEntry, type SkillProvider } from "./Provider.js"
import { type ServiceOptions, serviceOptionsToCore } from "./SkillService.js"
import { type CallOptions, callOptionsToCore } from "./Skills.js"
import { type MemorySkill, skillToCore, type Tool, toolFromCore } from "./Tool.js"

/** Where skills come from. With no source named, they come from the default roots. */
export interface SkillsOptions<T extends Tool = Tool>
  extends Data.ClientSettings,
    Pick<ServiceOptions<ProviderEntry<unknown>, T>, "providers" | "hostTools"> {}

interface Abortable {
  readonly signal?: AbortSignal | undefined
}

/** The skill service, with Promises. Rejections are the root entry point's tagged errors. */
export interface SkillsClient extends Handle, Data.ClientMethods {
  readonly callTool: (
    skill: string,
    tool: string,
    input: unknown,
    options?: CallOptions & Abortable
  ) => Promise<unknown>
  /** Runs the call that a granted request holds, once, and gives the tool's result. */
  readonly runApproved: (id: string, options?: Pick<CallOptions, "cwd" | "files"> & Abortable) => Promise<unknown>
  /** The catalog, for a system prompt. */
  readonly prompt: (options?: AgentOptions) => Promise<string>
  /** Starts a conversation, for a loop of your own. */
  readonly conversation: (options?: ConversationOptions) => Promise<Data.ConversationClient>
  readonly register: (skill: MemorySkill) => Promise<Handle>
  readonly registerProvider: (entry: ProviderEntry<unknown>) => Promise<Handle>
  /** Calls `listener` with the new revision after each change. */
  readonly onChange: (listener: (revision: number) => unknown) => Promise<Handle>
  /** These skills with a tenant's own on top. It closes with its parent at the latest. */
  readonly child: <T extends Tool = Tool>(options?: SkillsOptions<T>) => Promise<SkillsClient>
}

const coreClients = new WeakMap<SkillsClient, Core.SkillsClient>()

/** For the adapters. Anything else is left for the core to refuse. */
export const clientToCore = (client: SkillsClient): Core.SkillsClient => coreClients.get(client) ?? (client as never)

const clientFromCore = (core: Core.SkillsClient): SkillsClient => {
  const client = rejectingFromCore<SkillsClient>({
    ...core,
    callTool: (skill, tool, input, options) => core.callTool(skill, tool, input, callOptionsToCore(options)),
    runApproved: (id, options) => core.runApproved(id, callOptionsToCore(options)),
    search: (query, options) => core.search(query, filterToCore(options)),
    suggest: (message, options) => core.suggest(message, filterToCore(options)),
    prompt: (options) => core.prompt(agentOptionsToCore(options)),
    conversation: (options) => core.conversation(agentOptionsToCore(options)).then(rejectingFromCore),
    register: (skill) => core.register(skillToCore(skill)),
    registerProvider: (entry) => core.registerProvider(entryToCore(entry)),
    child: (options) => core.child(serviceOptionsToCore(options)).then(clientFromCore)
  })
  coreClients.set(client, core)
  return client
}

/**
 * Opens a skill service for a program that runs no Effect. Close it when you are done.
 *
 * @example
 * ```ts
 * import { layerNode } from "effect-skills-v4/git"
 * import { createSkills } from "effect-skills-v4/promise"
 *
 * await using skills = await createSkills({ roots: ["./skills"], providers: [layerNode({ git: "../team-skills" })] })
 * console.log(await skills.prompt())
 * ```
 */
export const createSkills = <T extends Tool = Tool>(options?: SkillsOptions<T>): Promise<SkillsClient> =>
  throwingFromCore(() => Core.createSkills(serviceOptionsToCore(options)).then(clientFromCore))

/** What `defineTool` takes. */
export interface ToolDefinition<Name extends string, Params> extends Data.ToolSettings {
  readonly name: Name
  readonly parameters: StandardSchema<Params>
  /** Gives anything that JSON can hold. The message of what it throws goes to the model. */
  readonly handler: (params: Params, context: Data.HandlerContext) => unknown
}

/** A tool from a Standard Schema and an async handler. */
export const defineTool = <const Name extends string, Params>(
  definition: ToolDefinition<Name, Params>
): Tool<Name, Params> => {
  const crossed: CoreToolDefinition<Name, Params> = replacing(definition, {
    handler: (handler) => (params: Params, context: Data.HandlerContext) =>
      throwingToCore(() => handler(params, { ...context, files: rejectingFromCore(context.files) }))
  })
  return toolFromCore(Core.defineTool(crossed))
}

/** A store of files. A throw from `list` or `read` means that it is out of reach, and never that a file is absent. */
export type FilesOptions = Data.PromiseFilesOptions

/** A whole provider from a store of files, for `providers`. It reads them by the rules of a folder. */
export const filesProvider = (options: FilesOptions): Layer.Layer<SkillProvider> => {
  const knowingErrors =
    (call: (...args: never) => unknown) =>
    (...args: never) =>
      throwingToCore(() => call.apply(options, args))
  const crossed = replacing(options, { read: knowingErrors, list: knowingErrors, changes: knowingErrors })
  return layerFromCore(Core.filesProvider(optionsToCore(crossed)))
}

/** Reads one `SKILL.md` with the names, repairs and limits that it would have in a folder. No content makes it reject. */
export const parseSkill: (content: Data.FileContent, options?: Data.ParseSkillOptions) => Promise<Data.ParsedSkill> =
  Core.parseSkill
