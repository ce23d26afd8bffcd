/**
 * The Promise API, for programs that do not use Effect.
 * @module
 */
import "../../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"

export { createSkills, type SkillsClient, type SkillsOptions } from "./client.js"
export type { ConversationClient } from "./conversation.js"
export { type FilesOptions, filesProvider, parseSkill } from "./files.js"
export type { Handle } from "./Handle.js"
export { defineTool, type HandlerContext } from "./tool.js"
