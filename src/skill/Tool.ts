import type * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { CallContext } from "./CallContext.js"
import type { ToolDescription } from "./Skill.js"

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

/** The name under which a model sees a skill's tool. No skill's name has an underscore, so it splits one way. */
export const qualifiedToolName = (skill: string, tool: string): string => `${skill}__${tool}`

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
