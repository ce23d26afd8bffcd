/**
 * Checking what a provider or a plugin hands over as a skill, which plain JavaScript lets be anything.
 * @module
 */
import * as Predicate from "effect/Predicate"
import { finite, flag, isSlipFor, oneOf, type Rule, record, text, texts } from "../internal/options.js"
import { isSecurityLevel, PolicyKey } from "../security/Policy.js"
import { isAsciiName, NAME_RULE, validName } from "../skill/names.js"
import { joinedToolName, MAX_TOOL_NAME_LENGTH } from "../skill/Tool.js"

/** What is wrong with some tools or their policy, if anything. `problemWithName` adds what their owner asks of a name. */
export const problemWithToolset = (
  tools: ReadonlyArray<unknown>,
  policy: ReadonlyMap<string, unknown>,
  problemWithName: (name: string) => string | undefined
): string | undefined => {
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
    const problem = /^[a-zA-Z][\w-]*$/.test(tool.name)
      ? problemWithName(tool.name)
      : `the name of its tool "${tool.name}" must be letters, digits, "_" and "-"`
    if (problem !== undefined) return problem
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

const problemWithTools = (skill: Record<PropertyKey, unknown>, skillName: string): string | undefined => {
  const { tools = [], [PolicyKey]: policy = new Map() } = skill
  if (!Array.isArray(tools) || !(policy instanceof Map)) return "its tools must be a list"
  if (tools.length > 0 && skill.category === undefined)
    return 'it has tools, so it must state its category, "standard" or "raw"'
  if (tools.length > 0 && !isAsciiName(skillName))
    return "it has tools, so its name must be ASCII, as models want of a tool's name"
  return problemWithToolset(tools, policy, (name) =>
    joinedToolName(skillName, name).length > MAX_TOOL_NAME_LENGTH
      ? `the name of its tool "${name}" must be at most ${MAX_TOOL_NAME_LENGTH} characters with the skill's`
      : undefined
  )
}

const isResourceBase = (value: unknown): boolean =>
  Predicate.isRecord(value) &&
  Predicate.isString(
    value.kind === "directory"
      ? value.path
      : value.kind === "url"
        ? value.url
        : value.kind === "opaque" && value.description
  )

const optionalFields = new Map<string, Rule>([
  ["whenToUse", text],
  ["whenNotToUse", text],
  ["category", oneOf("standard", "raw")],
  ["modelInvocable", flag],
  ["userInvocable", flag],
  ["allowedTools", texts],
  ["argumentHint", text],
  ["version", text],
  ["tags", texts],
  ["license", text],
  ["compatibility", text],
  ["metadata", record],
  ["frontmatter", record],
  ["source", text],
  ["path", text],
  ["repositoryPath", text],
  ["resourceBase", [isResourceBase, "a directory, URL or opaque base"]],
  ["plugin", text],
  ["instance", text],
  ["rank", finite]
])

/** Misspelt and ignored, each of these would leave a skill open. */
const RESTRICTING_KEYS = ["category", "modelInvocable", "userInvocable"]
const OTHER_KEYS = new Set(["name", "description", "locator", "body"])

const meantBy = (key: string, skill: Record<string, unknown>): string | undefined =>
  RESTRICTING_KEYS.find((real) => skill[real] === undefined && isSlipFor(key, real))

/** What is wrong with a candidate (which needs a `locator`) or a skill (which needs a `body`), if anything. */
export const problemWithFields = (value: unknown, required: "locator" | "body"): string | undefined => {
  if (!Predicate.isRecord(value)) return "it is not an object"
  if (typeof value.name !== "string" || validName(value.name) === undefined) return `its name must be ${NAME_RULE}`
  if (typeof value.description !== "string" || value.description.trim() === "")
    return "its description must be text, and not blank"
  if (typeof value[required] !== "string") return `its ${required} must be text`
  for (const key in value) {
    const field = value[key]
    if (field === undefined) continue
    const rule = optionalFields.get(key)
    if (rule !== undefined && !rule[0](field)) return `its ${key} must be ${rule[1]}`
    const meant = rule !== undefined || OTHER_KEYS.has(key) ? undefined : meantBy(key, value)
    if (meant !== undefined) return `it has "${key}", which would be ignored. Write "${meant}"`
  }
  return value.tools === undefined ? undefined : problemWithTools(value, value.name)
}

const GUARDS = ["include", "exclude", "load", "category"]

/** Refuses a guard among options where it would have no effect. */
export const refuseGuards = (owner: string, options: unknown): void => {
  const key = Predicate.isRecord(options) ? GUARDS.find((each) => options[each] !== undefined) : undefined
  if (key !== undefined)
    throw new TypeError(
      `${owner} has no option "${key}". Put it on a provider's entry: providers: [{ layer, ${key} }].`
    )
}
