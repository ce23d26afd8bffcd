/**
 * A skill made in code, its tools, and what their handlers know about a call.
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Tracer from "effect/Tracer"
import { sha256 } from "../internal/digest.js"
import type {
  Resource,
  SkillCategory,
  SkillDefinition,
  SkillDescriptor,
  SkillFields,
  ToolDescription
} from "./Skill.js"
import type { GetError, ListResourcesError, ReadResourceError } from "./SkillError.js"
import type { ApprovalError } from "./ToolError.js"

/** Who makes a call. The host vouches for these: they must never come from a model. */
export interface CallOrigin {
  /** The person or tenant. An approval given to one caller is no good to another. */
  readonly caller?: string | undefined
  readonly conversation?: string | undefined
  /** Made up when it is left out. */
  readonly callId?: string | undefined
}

/** Read access to skills. `SkillService` has this shape too. */
export interface SkillFiles {
  readonly get: (name: string) => Effect.Effect<SkillDefinition, GetError | ApprovalError>
  readonly listResources: (name: string) => Effect.Effect<ReadonlyArray<Resource>, ListResourcesError>
  readonly readResource: (name: string, path: string) => Effect.Effect<Uint8Array, ReadResourceError | ApprovalError>
}

/** What a handler, a policy and an approver know about a call. */
export interface CallContext extends CallOrigin {
  readonly callId: string
  /** The skills that this call's model may read, and no others. */
  readonly files: SkillFiles
  /** The skills that this call's conversation has loaded. Absent for a call outside a conversation. */
  readonly loaded?: ReadonlyArray<SkillDescriptor> | undefined
}

/** A call whose arguments have been decoded, and which has not run. */
export interface PreparedCall<Params = unknown, R = never> {
  readonly params: Params
  /** Gives the result as JSON. */
  readonly run: (context: CallContext) => Effect.Effect<unknown, unknown, R>
}

/** One of a skill's tools. Make one with `SkillTool.make`. */
export interface Tool<Name extends string = string, Params = unknown, R = never> extends ToolDescription {
  readonly name: Name
  /** Decodes JSON arguments, or fails with what is wrong with them. */
  readonly prepare: (input: unknown) => Effect.Effect<PreparedCall<Params, R>, string>
}

export type AnyTool = Tool<string, unknown, unknown>

/** The most that model providers allow in a tool's name. */
export const MAX_TOOL_NAME_LENGTH = 64

export const FIND_SKILLS = "find_skills"
export const LOAD_SKILL = "load_skill"
export const READ_RESOURCE = "read_skill_resource"

/** Whether it is one of the three tools that every agent has. */
export const isCoreToolName = (name: unknown): boolean =>
  name === FIND_SKILLS || name === LOAD_SKILL || name === READ_RESOURCE

/** Whether the name is, or could come to be, that of a tool that is not the host's. */
export const isReservedToolName = (name: string): boolean => isCoreToolName(name) || name.includes("__")

/** No skill's name has an underscore, so this splits one way. */
export const joinedToolName = (skill: string, tool: string): string => `${skill}__${tool}`

/**
 * The name under which providers accept a tool: ASCII, and for Gemini with no digit first. A name that they accept
 * stays as it is, so a call by either name leads to the same tool.
 */
export const acceptedToolName = (name: string): string => {
  if (/^[a-zA-Z_][\w-]*$/.test(name)) return name
  if (/^[\w-]+$/.test(name) && name.length < MAX_TOOL_NAME_LENGTH) return `_${name}`
  return `_${sha256(name).slice(0, 12)}${name.slice(name.indexOf("__"))}`.slice(0, MAX_TOOL_NAME_LENGTH)
}

/** The name under which a model sees a skill's tool. */
export const qualifiedToolName = (skill: string, tool: string): string => acceptedToolName(joinedToolName(skill, tool))

/** On a tool that runs another skill's scripts: which skill, for these decoded arguments. */
const ScriptsKey = Symbol.for("effect-skills/RunsScriptsOf")

/** Marks a tool, so that the gate asks whatever that skill's scripts need, and lets it read what they need. */
export const runningScriptsOf = <Name extends string, Params, R>(
  tool: Tool<Name, Params, R>,
  skillOf: (params: Params) => string
): Tool<Name, Params, R> => Object.assign({ [ScriptsKey]: skillOf }, tool)

/** The skill whose scripts a call would run, if it runs any. */
export const scriptsRunBy = (tool: Tool, params: unknown): string | undefined =>
  Predicate.hasProperty(tool, ScriptsKey) && Predicate.isFunction(tool[ScriptsKey])
    ? tool[ScriptsKey](params)
    : undefined

/** Where a command finds a loaded skill, by that skill's name. */
type FolderOf = (skill: string) => string

/** On a tool whose commands may see the loaded skills: where, which depends on the services that it runs with. */
const MountsKey = Symbol.for("effect-skills/MountsSkills")

interface Mounting {
  readonly [MountsKey]?: (services: Context.Context<never>) => FolderOf | undefined
}

/** Marks a tool, so that a model is told the folders that its commands see. */
export const mountingSkills = <T extends AnyTool>(tool: T, folderOf: NonNullable<Mounting[typeof MountsKey]>): T => ({
  ...tool,
  [MountsKey]: folderOf
})

/** The tools that can run a skill's scripts, by the names that a model calls them. */
export interface Runners {
  readonly commands?: { readonly tool: string; readonly folderOf: FolderOf } | undefined
  readonly scripts?: string | undefined
}

export const runnersAmong = (tools: ReadonlyArray<readonly [calledAs: string, tool: AnyTool & Mounting]>): Runners => {
  const [commands] = tools.flatMap(([name, tool]) => {
    const folderOf = tool[MountsKey]?.(Context.empty())
    return folderOf ? [{ tool: name, folderOf }] : []
  })
  return { commands, scripts: tools.find(([, tool]) => ScriptsKey in tool)?.[0] }
}

/** Provides a handler with the services that were at hand when its tool was added. */
export const bindTool = (tool: AnyTool & Mounting, services: Context.Context<never>): Tool => {
  // The types of `layer` and `register` demand every requirement of the tool from this context.
  const provided = Context.omit(Tracer.ParentSpan)(services) as Context.Context<unknown>
  const folderOf = tool[MountsKey]?.(services)
  const bound: Tool = {
    ...tool,
    prepare: (input) =>
      Effect.map(tool.prepare(input), ({ params, run }) => ({
        params,
        run: (context) => Effect.provide(run(context), provided)
      }))
  }
  return folderOf ? mountingSkills(bound, () => folderOf) : bound
}

/** A file's text or bytes. */
export type ResourceContent =
  string | Uint8Array | { readonly content: string | Uint8Array; readonly executable?: boolean }

/** A skill made in code. */
export interface CodeSkill extends SkillFields {
  readonly body: string
  /** Files by their relative paths. */
  readonly resources?: Readonly<Record<string, ResourceContent>> | undefined
}

/** A skill with tools. It must state its category: there is no default. */
export interface ToolSkill<Category extends SkillCategory = SkillCategory, T extends AnyTool = Tool> extends CodeSkill {
  readonly category: Category
  readonly tools: ReadonlyArray<T>
}

/** What the handlers of these skills' tools require. */
export type ToolRequirements<S> = S extends { readonly tools: ReadonlyArray<infer T> }
  ? T extends Tool<string, unknown, infer R>
    ? R
    : never
  : never

/** Gives a skill the exact type that `SecureSkill.make` needs to check a policy against its tools. */
export const defineSkill = <const Category extends SkillCategory, T extends AnyTool>(
  skill: ToolSkill<Category, T>
): ToolSkill<Category, T> => skill

/** The keys of deepagents and of Google's ADK. Each is read as a list, or as text with spaces or commas. */
export const HOST_TOOL_KEYS = ["include_tools", "adk_additional_tools"]

/** The names of the host's tools that a skill asks for. */
export const toolsAskedBy = ({ metadata = {} }: Pick<SkillFields, "metadata">): Array<string> => {
  const texts = HOST_TOOL_KEYS.flatMap((key) => metadata[key] ?? []).filter(Predicate.isString)
  return [...new Set(texts.flatMap((text) => text.match(/[^\s,"'[\]]+/g) ?? []))]
}
