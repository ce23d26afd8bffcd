/**
 * The tools that a host offers to any skill, and which of them one skill gets. A skill only asks: the host's policy
 * decides each call, and the host decides which sources may ask at all.
 * @module
 */
import type * as Context from "effect/Context"
import { checkOptions, list, record } from "../internal/options.js"
import { listFew } from "../internal/text.js"
import { problemWithToolset } from "../provider/validate.js"
import { type Policy, type Rule, summarize } from "../security/Policy.js"
import { type Diagnostic, warning } from "../skill/Diagnostic.js"
import {
  isBare,
  isSameSkill,
  permittedTools,
  type SkillDescriptor,
  shownPathOf,
  type ToolSummary
} from "../skill/Skill.js"
import {
  type AnyTool,
  bindTool,
  HOST_TOOL_KEYS,
  isReservedToolName,
  MAX_TOOL_NAME_LENGTH,
  qualifiedToolName,
  runnersAmong,
  type Tool,
  toolsAskedBy
} from "../skill/Tool.js"
import type { Entry } from "./Entry.js"
import { allowsHostTool } from "./HostWord.js"
import type { Behind } from "./Snapshot.js"

/** Tools that any skill may ask for by name, under the host's policy. */
export interface HostTools<T extends AnyTool = Tool> {
  readonly tools: ReadonlyArray<T>
  /** A tool that it does not name is `BLOCKED`. */
  readonly policy: NoInfer<Policy<T>>
}

export interface HostTool {
  readonly tool: Tool
  readonly rule: Rule
  readonly summary: ToolSummary
}

/** By name. */
export type Toolset = ReadonlyMap<string, HostTool>

export const NO_TOOLS: Toolset = new Map()

const problemWithName = (name: string): string | undefined => {
  if (isReservedToolName(name))
    return `"${name}" clashes with the library's own tools, or has the "__" of a skill's. Rename it`
  return name.length > MAX_TOOL_NAME_LENGTH ? `"${name}" is longer than ${MAX_TOOL_NAME_LENGTH} characters` : undefined
}

/** Checks what the host gave, and throws if it is wrong. Handlers get these services. */
export const makeToolset = <T extends AnyTool>(given: HostTools<T>, services: Context.Context<never>): Toolset => {
  checkOptions("hostTools", given, { tools: list, policy: record })
  // Each value is a Rule by `Policy`, and is checked just below.
  const rules = new Map(Object.entries((given.policy ?? {}) as Record<string, Rule | undefined>))
  const problem =
    given.tools === undefined || given.policy === undefined
      ? 'it needs "tools", and a "policy" that gives each allowed tool a level'
      : problemWithToolset(given.tools, rules, problemWithName)
  if (problem !== undefined) throw new TypeError(`hostTools is refused: ${problem}.`)
  return new Map(
    given.tools.map((tool) => {
      const rule = rules.get(tool.name) ?? "BLOCKED"
      return [tool.name, { tool: bindTool(tool, services), rule, summary: summarize(tool, rule) }]
    })
  )
}

/** The tools that a skill asks for and its source may have, blocked ones too. A tool of its own hides one of that name. */
export const hostToolsOf = (toolset: Toolset, { provider }: Entry, skill: SkillDescriptor): Array<HostTool> =>
  toolset.size === 0 || skill.withheld
    ? []
    : toolsAskedBy(skill)
        .filter((name) => allowsHostTool(provider, name) && !skill.tools.some((own) => own.name === name))
        .flatMap((name) => toolset.get(name) ?? [])

/** As far as its listing tells. An index that has only names and descriptions cannot. */
export const stillAsksFor = (skill: SkillDescriptor, tool: string): boolean =>
  !skill.withheld && (isBare(skill) || toolsAskedBy(skill).includes(tool))

const isPermitted = ({ rule }: HostTool): boolean => rule !== "BLOCKED"

/** What the agent's side may know of tools. No handler and no rule leaves with it. */
export const toolsBehind = (
  toolset: Toolset,
  find: (name: string) => Entry | undefined
): Pick<Behind, "hostTools" | "runnersOf"> => {
  const entryOf = (skill: SkillDescriptor): Entry | undefined => {
    const entry = find(skill.name)
    return entry && isSameSkill(entry.descriptor, skill) ? entry : undefined
  }
  const permittedTo = (skill: SkillDescriptor): Array<HostTool> => {
    const entry = entryOf(skill)
    return entry ? hostToolsOf(toolset, entry, skill).filter(isPermitted) : []
  }
  return {
    hostTools: (skill) =>
      (skill ? permittedTo(skill) : [...toolset.values()].filter(isPermitted)).map(({ summary }) => summary),
    runnersOf: (skill) => {
      const permitted = new Set(permittedTools(skill).map(({ name }) => name))
      const own = entryOf(skill)?.candidate.tools?.filter(({ name }) => permitted.has(name)) ?? []
      return runnersAmong([
        ...own.map((tool) => [qualifiedToolName(skill.name, tool.name), tool] as const),
        ...permittedTo(skill).map(({ tool }) => [tool.name, tool] as const)
      ])
    }
  }
}

const quoted = (names: ReadonlyArray<string>): string => listFew(names.map((name) => JSON.stringify(name.slice(0, 80))))

/** Why a skill does not get tools that it asks for. One that the policy blocks is the host's own choice. */
export const reportHostTools = (toolset: Toolset, { name, descriptor, provider }: Entry): Array<Diagnostic> => {
  if (!HOST_TOOL_KEYS.some((key) => key in descriptor.metadata)) return []
  const at = { path: shownPathOf(descriptor) }
  const names = toolsAskedBy(descriptor)
  const unknown = names.filter((each) => !toolset.has(each))
  const refused = names.filter((each) => toolset.has(each) && !allowsHostTool(provider, each))
  const cure = `To allow that, set "hostTools" on the entry of provider "${provider.name}".`
  return [
    ...(unknown.length > 0
      ? [warning("host-tool-unknown", `"${name}" asks for ${quoted(unknown)}, which the host does not offer.`, at)]
      : []),
    ...(refused.length > 0
      ? [
          warning(
            "host-tool-refused",
            `"${name}" asks for ${quoted(refused)}, which its source may not have. ${cure}`,
            at
          )
        ]
      : [])
  ]
}
