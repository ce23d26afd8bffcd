/**
 * A skill under the host's policy, which is the only way in which a raw one reaches a model.
 * @module
 */
import type { SkillCategory } from "../skill/Skill.js"
import type { AnyTool, CodeSkill, Tool, ToolSkill } from "../skill/Tool.js"
import { type Policy, PolicyKey, type Rule, type Secured } from "./Policy.js"

export type { Policy }

/** A skill with the host's policy. It is the only form in which a raw skill can be registered. */
export interface SecureSkill<T extends AnyTool = Tool> extends ToolSkill<SkillCategory, T>, Secured {}

/**
 * Puts a skill's tools under a policy. A tool that the policy does not name is `BLOCKED`.
 *
 * @example
 * ```ts
 * import { defineSkill, MemoryProvider, SecureSkill, type Tool } from "effect-skills"
 *
 * declare const restart: Tool<"restart", { readonly service: string }>
 *
 * const ops = defineSkill({ name: "ops", description: "Restart services.", body: "", category: "raw", tools: [restart] })
 * const secured = SecureSkill.make(ops, { restart: ({ service }) => (service === "cache" ? "SAFE" : "REQUIRES_HITL") })
 * const provider = MemoryProvider.layer([secured])
 * ```
 */
export const make = <T extends AnyTool = never>(
  skill: CodeSkill & { readonly category: SkillCategory; readonly tools?: ReadonlyArray<T> },
  policy: NoInfer<Policy<T>>
): SecureSkill<T> => ({
  ...skill,
  tools: skill.tools ?? [],
  // Each value is a Rule by `Policy`, and is checked again when the skill is registered.
  [PolicyKey]: new Map(Object.entries(policy as Record<string, Rule | undefined>))
})
