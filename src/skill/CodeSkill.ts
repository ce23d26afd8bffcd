import type { SkillCategory, SkillFields } from "./Skill.js"
import type { AnyTool, Tool } from "./Tool.js"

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
