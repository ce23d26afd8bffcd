import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { CallOptions, Lookup } from "../service/Skills.js"
import type { SkillFiles } from "../skill/CallContext.js"
import { type Invoker, permittedTools, type SkillDescriptor } from "../skill/Skill.js"
import type { GetError } from "../skill/SkillError.js"
import { qualifiedToolName } from "../skill/Tool.js"
import type { Access } from "./Access.js"
import type { AgentTool } from "./AgentTool.js"
import { forgetful, type Memory } from "./coreTools.js"
import { contained, count, cut, note, visible } from "./markup.js"
import { perListing } from "./perListing.js"
import { settle, type ToolResult, textResult } from "./result.js"

/** A result cannot be paged, since asking again would run the tool again. */
const MAX_RESULT = 400_000

const resultOf = (value: unknown): ToolResult => {
  const text = contained(Predicate.isString(value) && value !== "" ? value : JSON.stringify(value ?? null))
  if (text.length <= MAX_RESULT) return textResult(text)
  const rest = count(text.length - MAX_RESULT, "more character")
  return textResult(`${cut(text, MAX_RESULT)}\n${note(`The tool ran, and its result is cut here, before ${rest}.`)}`)
}

/** A handler reads what its model could: nothing outside the filter, and a manual-only skill once it is invoked. */
const filesFor = ({ skills, lookup, admit }: Access, { standing }: Memory, callId: string): SkillFiles => {
  const read = <A, E>(name: string, use: (as: Lookup) => Effect.Effect<A, E>): Effect.Effect<A, E | GetError> =>
    Effect.flatMap(standing(name), ({ invoker, heldTo }) =>
      Effect.zipRight(admit(name, invoker), use({ ...lookup(invoker, callId), heldTo }))
    )
  return {
    get: (name) => read(name, (as) => skills.get(name, as)),
    listResources: (name) => read(name, (as) => skills.listResources(name, as)),
    readResource: (name, path) => read(name, (as) => skills.readResource(name, path, as))
  }
}

/** A skill's permitted tools. Each call goes through the gate, bound to the skill that the model was shown. */
export const toolsOfSkill = (
  access: Access,
  skill: SkillDescriptor,
  invoker: Invoker,
  memory: Memory = forgetful
): ReadonlyArray<AgentTool> =>
  permittedTools(skill).map(({ level: _level, name, description, parameters, ...hints }) => {
    const { skills, lookup } = access
    const options = (callId: string = crypto.randomUUID()): CallOptions => ({
      ...lookup(invoker, callId),
      shown: skill,
      files: filesFor(access, memory, callId)
    })
    return {
      ...hints,
      name: qualifiedToolName(skill.name, name),
      description: contained(description),
      parameters: JSON.parse(visible(JSON.stringify(parameters))),
      skill: skill.name,
      run: (input, callId) => settle(Effect.map(skills.callTool(skill.name, name, input, options(callId)), resultOf)),
      // A call that the gate refuses needs no approval: running it gives the model the reason.
      requestApproval: (input, callId) =>
        Effect.orElseSucceed(skills.requestApproval(skill.name, name, input, options(callId)), () => undefined)
    }
  })

const withTools = perListing<ReadonlyArray<SkillDescriptor>>()

/** The skills that have a tool which this invoker could call. */
export const toolBearing = (access: Access, invoker: Invoker): Effect.Effect<ReadonlyArray<SkillDescriptor>> =>
  Effect.map(access.list(invoker), (all) =>
    withTools(all, "", () => all.filter((skill) => permittedTools(skill).length > 0))
  )
