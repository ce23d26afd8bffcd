import * as Predicate from "effect/Predicate"
import { isSecurityLevel, PolicyKey } from "../security/Policy.js"
import { isAsciiName } from "../skill/names.js"
import { MAX_TOOL_NAME_LENGTH, qualifiedToolName } from "../skill/Tool.js"

/** What is wrong with a skill's tools or its policy, if anything. */
export const problemWithTools = (skill: Record<PropertyKey, unknown>, skillName: string): string | undefined => {
  const { tools = [], [PolicyKey]: policy = new Map() } = skill
  if (!Array.isArray(tools) || !(policy instanceof Map)) return "its tools must be a list"
  if (tools.length > 0 && skill.category === undefined)
    return 'it has tools, so it must state its category, "standard" or "raw"'
  if (tools.length > 0 && !isAsciiName(skillName))
    return "it has tools, so its name must be ASCII, as models want of a tool's name"
  const names = new Set<string>()
  for (const tool of tools) {
    if (
      !Predicate.isRecord(tool) ||
      typeof tool.name !== "string" ||
      typeof tool.description !== "string" ||
      typeof tool.prepare !== "function"
    ) {
      return "its tools must be made with SkillTool.make or defineTool"
    }
    if (!/^[a-zA-Z][\w-]*$/.test(tool.name) || qualifiedToolName(skillName, tool.name).length > MAX_TOOL_NAME_LENGTH) {
      return `the name of its tool "${tool.name}" must be letters, digits, "_" and "-", and at most ${MAX_TOOL_NAME_LENGTH} characters with the skill's`
    }
    if (!Predicate.isRecord(tool.parameters) || tool.parameters.type !== "object")
      return `the parameters of its tool "${tool.name}" must be an object`
    if (names.has(tool.name)) return `it has two tools named "${tool.name}"`
    names.add(tool.name)
  }
  for (const [name, rule] of policy) {
    if (!names.has(name)) return `its policy names "${name}", which is not one of its tools (${[...names].join(", ")})`
    if (rule !== undefined && typeof rule !== "function" && !isSecurityLevel(rule)) {
      return `its policy for "${name}" must be "SAFE", "REQUIRES_HITL", "BLOCKED" or a function`
    }
  }
  return undefined
}
