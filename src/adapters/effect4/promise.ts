/**
 * `effect-skills-v4/promise`: the Promise API, for a project that has Effect 4 and writes no Effect code.
 *
 * @example
 * ```ts
 * import { layerNode } from "effect-skills-v4/git"
 * import { createSkills } from "effect-skills-v4/promise"
 *
 * await using skills = await createSkills({ roots: ["./skills"], providers: [layerNode({ git: "../team-skills" })] })
 * console.log(await skills.prompt())
 * ```
 * @module
 */
export type { Handle } from "../promise/Handle.js"
export {
  createSkills,
  defineTool,
  type FilesOptions,
  filesProvider,
  parseSkill,
  type SkillsClient,
  type SkillsOptions
} from "./client.js"
export type { ConversationClient, HandlerContext } from "./data.js"
