/**
 * `effect-skills-v4/promise`: the Promise API, for a project that has Effect 4 and writes no Effect code.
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
