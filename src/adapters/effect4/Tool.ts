/**
 * Skills made in code, their tools and their policies. At run time a tool and a secured skill are the core's own, so
 * that they pass into it unchanged. Their types only hide that.
 * @module
 */
import type * as Core from "../../index.js"
import type { MemorySkill as CoreSkill } from "../../provider/memoryStore.js"
import type { Rule as CoreRule } from "../../security/Policy.js"
import { answerToCore } from "./bridge.js"
import type * as Data from "./data.js"
import { replacing } from "./options.js"
import { type Awaited, type CallContext, callContextFromCore } from "./services.js"

declare const ToolTypeId: unique symbol
declare const SecureTypeId: unique symbol

/** One of a skill's tools. Make one with `SkillTool.make`, or with the Promise API's `defineTool`. */
export interface Tool<Name extends string = string, Params = unknown, R = never> extends Data.ToolDescription {
  readonly name: Name
  readonly [ToolTypeId]: { readonly params: Params; readonly requires: R }
}

export type AnyTool = Tool<string, unknown, unknown>

/** A skill with tools. It must state its category: there is no default. */
export interface ToolSkill<Category extends Data.SkillCategory = Data.SkillCategory, T extends AnyTool = Tool>
  extends Data.CodeSkill {
  readonly category: Category
  readonly tools: ReadonlyArray<T>
}

/** A skill with the host's policy. It is the only form in which a raw skill can be registered. */
export interface SecureSkill<T extends AnyTool = Tool> extends ToolSkill<Data.SkillCategory, T> {
  readonly [SecureTypeId]: true
}

/**
 * A skill made in code that may be served: one without tools, a standard one, or one with a policy.
 * A raw skill does not fit until `SecureSkill.make` has wrapped it.
 */
export type MemorySkill<T extends AnyTool = Tool> =
  | (Data.CodeSkill & { readonly category?: "standard" | undefined; readonly tools?: undefined })
  | ToolSkill<"standard", T>
  | SecureSkill<T>

/** What the handlers of these skills' tools require. */
export type ToolRequirements<S> = S extends { readonly tools: ReadonlyArray<infer T> }
  ? T extends Tool<string, unknown, infer R>
    ? R
    : never
  : never

/** A tool's level, or a function that decides it from the decoded arguments. One that fails means `BLOCKED`. */
export type Rule<Params = never> =
  Data.SecurityLevel | ((params: Params, context: CallContext) => Awaited<Data.SecurityLevel>)

/** A rule for each of these tools. A tool that it does not name is `BLOCKED`. */
export type Policy<T extends AnyTool> = {
  readonly [Each in T as Each["name"]]?:
    | Rule<Each extends Tool<string, infer Params, unknown> ? Params : never>
    | undefined
}

/** A policy for a built-in skill, from the arguments of each of its tools. */
export type PolicyFor<Params> = { readonly [Name in keyof Params]?: Rule<Params[Name]> | undefined }

/** Tools that any skill may ask for by name, under the host's policy. */
export interface HostTools<T extends AnyTool = Tool> {
  readonly tools: ReadonlyArray<T>
  /** A tool that it does not name is `BLOCKED`. */
  readonly policy: NoInfer<Policy<T>>
}

/** Gives a skill the exact type that `SecureSkill.make` needs to check a policy against its tools. */
export const defineSkill = <const Category extends Data.SkillCategory, T extends AnyTool>(
  skill: ToolSkill<Category, T>
): ToolSkill<Category, T> => skill

// These three only change the type, as the header says.

export const toolFromCore = <Name extends string, Params, R>(tool: Core.Tool<Name, Params>): Tool<Name, Params, R> =>
  tool as never

export const skillToCore = (skill: MemorySkill<AnyTool>): CoreSkill => skill as never

export const secureSkillFromCore = <T extends AnyTool>(skill: Core.SecureSkill.SecureSkill): SecureSkill<T> =>
  skill as never

const ruleToCore = (rule: Rule): CoreRule =>
  typeof rule === "function" ? (params, context) => answerToCore(rule(params, callContextFromCore(context))) : rule

/** The host's compiler has checked the rules against the tools, and the core checks each again. */
export const policyToCore = (policy: object): Readonly<Record<string, never>> =>
  (Array.isArray(policy)
    ? policy
    : Object.fromEntries(Object.entries(policy).map(([tool, rule]) => [tool, ruleToCore(rule)]))) as never

/** For `hostTools`, and for the options of a raw built-in skill. */
export const withPolicyToCore = <Core>(options: { readonly policy: object }): Core =>
  replacing(options, { policy: policyToCore })
