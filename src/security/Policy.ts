/**
 * The host's rules on which of a skill's tools may run.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { awaited } from "../internal/concurrency.js"
import { SecurityLevel, type SkillCategory, type ToolSummary } from "../skill/Skill.js"
import type { AnyTool, CallContext, Tool } from "../skill/Tool.js"

/** A tool's level, or a function that decides it from the decoded arguments. One that fails means `BLOCKED`. */
export type Rule<Params = never> =
  | SecurityLevel
  | ((
      params: Params,
      context: CallContext
    ) => SecurityLevel | PromiseLike<SecurityLevel> | Effect.Effect<SecurityLevel, unknown>)

/** A rule for each of these tools. A tool that it does not name is `BLOCKED`. */
export type Policy<T extends AnyTool> = {
  readonly [Each in T as Each["name"]]?:
    | Rule<Each extends Tool<string, infer Params, unknown> ? Params : never>
    | undefined
}

/** A symbol, so that no file, index or message can claim to have a policy. */
export const PolicyKey: unique symbol = Symbol.for("effect-skills/Policy")

export interface Secured {
  readonly [PolicyKey]: ReadonlyMap<string, Rule | undefined>
}

export const isSecurityLevel = Schema.is(SecurityLevel)

/** The rule for one tool of a skill. Without a policy, a standard skill's tools are safe and a raw one's are blocked. */
export const ruleFor = (skill: Partial<Secured>, category: SkillCategory, tool: string): Rule => {
  const policy = skill[PolicyKey]
  if (policy === undefined) return category === "standard" ? "SAFE" : "BLOCKED"
  return policy.get(tool) ?? "BLOCKED"
}

/** A tool as a descriptor has it. */
export const summarize = (
  { name, description, parameters, readOnly, destructive, openWorld }: AnyTool,
  rule: Rule
): ToolSummary => ({
  name,
  level: typeof rule === "function" ? "CONDITIONAL" : rule,
  description,
  parameters,
  readOnly,
  destructive,
  openWorld
})

/** The level of one call. */
export const levelOf = (rule: Rule, params: unknown, context: CallContext): Effect.Effect<SecurityLevel> =>
  Effect.gen(function* () {
    // `Policy` typed the rule by the tool whose decoder made these.
    const level = yield* awaited(() => (typeof rule === "function" ? rule(params as never, context) : rule))
    return isSecurityLevel(level) ? level : "BLOCKED"
  }).pipe(
    Effect.catchAllCause((cause) => Effect.as(Effect.logWarning("A policy's rule failed", cause), "BLOCKED" as const))
  )
