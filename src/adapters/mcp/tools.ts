/**
 * `tools/list` and `tools/call`: the three tools that reach skills, and the skills' own.
 * @module
 */

import type { CallToolResult, InputRequiredResult, ListToolsResult, Tool } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import { type Access, perListing } from "../../agent/Access.js"
import { type AgentTool, errorResult, type ToolResult, textOf, WrongCall } from "../../agent/AgentTool.js"
import { coreTools, hostToolsIn, type Memory, toolsOfSkill } from "../../agent/tools/index.js"
import { firstNamed } from "../../internal/sorted.js"
import { shorten } from "../../internal/text.js"
import type { ApprovalStore } from "../../security/ApprovalStore.js"
import { missingSkill } from "../../service/Snapshot.js"
import { compareText } from "../../skill/names.js"
import { permittedTools, type SkillDescriptor } from "../../skill/Skill.js"
import { SkillUnavailable } from "../../skill/SkillError.js"
import { acceptedToolName, qualifiedToolName } from "../../skill/Tool.js"
import { ApprovalPending } from "../../skill/ToolError.js"
import { type Person, withApproval } from "./approval.js"
import { pageAfter } from "./protocol.js"

/** A hint that the tool does not give is left out, and the protocol then assumes the worst. */
const describeTool = ({ name, description, parameters, readOnly, destructive, openWorld }: AgentTool): Tool => ({
  name,
  description,
  inputSchema: { ...parameters, type: "object" },
  annotations: {
    readOnlyHint: readOnly ?? false,
    ...(destructive !== undefined && { destructiveHint: destructive }),
    ...(openWorld !== undefined && { openWorldHint: openWorld })
  }
})

/** A skill's tool by its qualified name, before it is made. */
interface ToolName {
  readonly name: string
  readonly skill: SkillDescriptor
}

const namesIn = perListing<ReadonlyArray<ToolName>>()

/** Every tool of a skill that the model may call, in order of name. */
const toolNames = (access: Access): Effect.Effect<ReadonlyArray<ToolName>> =>
  Effect.map(access.list("model"), (all) =>
    namesIn(all, "", () =>
      all
        .flatMap((skill) =>
          permittedTools(skill).map(({ name }) => ({ name: qualifiedToolName(skill.name, name), skill }))
        )
        .sort((left, right) => compareText(left.name, right.name))
    )
  )

/** Makes only the tools of the skills that have these. */
const toolsNamed = (access: Access, wanted: ReadonlyArray<ToolName>, memory?: Memory): ReadonlyArray<AgentTool> => {
  const names = new Set(wanted.map(({ name }) => name))
  return [...new Set(wanted.map(({ skill }) => skill))]
    .flatMap((skill) => toolsOfSkill(access, skill, "model", memory))
    .filter(({ name }) => names.has(name))
    .sort((left, right) => compareText(left.name, right.name))
}

/** `tools/list` while a source is still being listed. */
export const listCoreTools = (access: Access): ListToolsResult => ({ tools: coreTools(access).map(describeTool) })

/** `tools/list`. The three tools and the host's lead the first page, for clients that read no other. */
export const listTools = Effect.fnUntraced(function* (
  access: Access,
  memory: Memory,
  cursor: string | undefined
): Effect.fn.Return<ListToolsResult, Error> {
  const { items, next } = yield* pageAfter(yield* toolNames(access), cursor)
  const core = cursor === undefined ? [...coreTools(access), ...(yield* hostToolsIn(access, memory))] : []
  return { tools: [...core, ...toolsNamed(access, items)].map(describeTool), ...next }
})

const toCallResult = ({ content, isError }: ToolResult): CallToolResult => ({ content: [...content], isError })

const failIfError = (result: ToolResult): Effect.Effect<CallToolResult, Error> => {
  if (result.pending !== undefined) return new ApprovalPending({ request: result.pending })
  return result.isError ? new WrongCall({ message: textOf(result) }) : Effect.succeed(toCallResult(result))
}

const findTool = Effect.fnUntraced(function* (
  access: Access,
  memory: Memory,
  name: string
): Effect.fn.Return<AgentTool, Error> {
  const isNamed = (tool: { readonly name: string }): boolean => tool.name === name
  const core = coreTools(access, memory).find(isNamed) ?? (yield* hostToolsIn(access, memory)).find(isNamed)
  if (core !== undefined) return core
  const found = firstNamed(yield* toolNames(access), acceptedToolName(name))
  const [tool] = found ? toolsNamed(access, [found], memory) : []
  if (tool !== undefined) return tool
  const shown = shorten(name, 80)
  if ((yield* access.hostTools()).some(isNamed))
    return yield* new WrongCall({ message: `There is no tool "${shown}" until a skill that names it is loaded.` })
  const missing = missingSkill(yield* access.skills.snapshot({ cwd: access.options.cwd }), shown, [])
  return yield* missing._tag === "SkillNotFound"
    ? new WrongCall({ message: `There is no tool "${shown}". List the tools again.` })
    : new SkillUnavailable({ reason: `it may have the tool "${shown}", and is not answering` })
})

/** `tools/call`. Only an unknown tool is the protocol's error: any other failure is a result for the model. */
export const callTool = Effect.fnUntraced(function* (
  access: Access,
  memory: Memory,
  person: Person,
  name: string,
  input: unknown
): Effect.fn.Return<CallToolResult | InputRequiredResult, Error, ApprovalStore> {
  const tool = yield* findTool(access, memory, name)
  const call = Effect.flatMap(tool.run(input), failIfError)
  return yield* Effect.catchAll(withApproval(person, tool.skill === undefined ? "load" : "tool", call), (failure) =>
    Effect.succeed(toCallResult(errorResult(failure)))
  )
})
