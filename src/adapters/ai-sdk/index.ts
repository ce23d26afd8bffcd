/**
 * Skills for the AI SDK: `withSkills` gives the tools and a `prepareStep` that adds the catalog.
 * @module
 */
import "../../peers/effect-skills-needs-effect@3-and-ai@6-or-7.js"
import {
  jsonSchema,
  type LanguageModel,
  type ModelMessage,
  type SystemModelMessage,
  type Tool,
  type ToolSet,
  wrapLanguageModel
} from "ai"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { makeAccess, toolBearing } from "../../agent/Access.js"
import { errorResult } from "../../agent/AgentTool.js"
import { type AgentOptions, type Conversation, stepRules } from "../../agent/Conversation.js"
import { canBeStrict, strictSchema } from "../../agent/portable.js"
import { coreTools, shownTool, toolsOfSkill } from "../../agent/tools/index.js"
import { callback, checkOptions, type Rules } from "../../internal/options.js"
import type { ApprovalStore } from "../../security/ApprovalStore.js"
import { Approver } from "../../security/Approver.js"
import { SkillService } from "../../service/SkillService.js"
import type { Skills } from "../../service/Skills.js"
import { permittedTools, type ToolDescription } from "../../skill/Skill.js"
import { acceptedToolName, isCoreToolName, joinedToolName } from "../../skill/Tool.js"
import { contextOf, type SkillsClient } from "../promise/client.js"
import { runIn } from "../promise/Handle.js"
import { afterSystem, makeSteps } from "../steps.js"
import { answer, answersIn, keepLink } from "./approvals.js"
import { dialect, type Output, toModelOutput, toOutput, withImagesAsFiles } from "./messages.js"
import { fitting } from "./request.js"

export { embedWith, rerankWith } from "./models.js"

/** What `withSkills` takes. */
export interface WithSkillsOptions<Own extends ToolSet> extends AgentOptions {
  /** Your own tools. Name them here, or `prepareStep` will leave them inactive. */
  readonly tools?: Own | undefined
  /** Shortens the messages before a step. `reinject` gives the loaded skills' text, to put back as a user message. */
  readonly compact?:
    | ((
        messages: Array<ModelMessage>,
        reinject: () => Promise<string | undefined>
      ) => Array<ModelMessage> | PromiseLike<Array<ModelMessage>>)
    | undefined
}

/** Settings to spread into `generateText`, `streamText` or a `ToolLoopAgent`. */
export interface SkillSettings<Own extends ToolSet> {
  readonly tools: Own & ToolSet
  readonly prepareStep: (step: {
    readonly messages: Array<ModelMessage>
    readonly model?: LanguageModel
    /** Version 7 gives this, and takes the catalog as `instructions`. */
    readonly initialInstructions?: string | SystemModelMessage | Array<SystemModelMessage> | undefined
  }) => Promise<{
    messages: Array<ModelMessage>
    activeTools: Array<string>
    model?: LanguageModel
    instructions?: Array<SystemModelMessage>
  }>
}

const NOT_GRANTED = new Error(
  "The call has not run: its approval was already used, has expired, or was for another call. Make it again to ask anew."
)

/**
 * The SDK fixes its tools when a run starts, so these are all that a conversation could come to have. A tool that was
 * renamed for the providers' sake is there under both names.
 */
const everyTool = Effect.fnUntraced(function* (
  skills: Skills,
  options: AgentOptions
): Effect.fn.Return<ReadonlyMap<string, ToolDescription>> {
  // The predicate may let a skill in at a later step.
  const access = makeAccess(skills, { ...options, filter: undefined })
  const bearing = new Set([...(yield* toolBearing(access, "model")), ...(yield* toolBearing(access, "user"))])
  const tools = [
    ...coreTools(access),
    ...[...bearing].flatMap((skill) => toolsOfSkill(access, skill, "model")),
    ...(yield* access.hostTools()).map(shownTool)
  ]
  const byName = new Map(tools.map((tool) => [tool.name, tool]))
  for (const skill of bearing)
    for (const name of permittedTools(skill).map((tool) => joinedToolName(skill.name, tool.name))) {
      const tool = byName.get(acceptedToolName(name))
      if (tool !== undefined) byName.set(name, tool)
    }
  return byName
})

const systemMessage = (given: string | SystemModelMessage): SystemModelMessage =>
  typeof given === "string" ? { role: "system", content: given } : given

const rules: Rules<WithSkillsOptions<ToolSet>> = {
  ...stepRules,
  tools: [Predicate.isRecord, "an object of tools by name"],
  compact: callback
}

const makeSettings = async <Own extends ToolSet>(
  client: SkillsClient,
  asked: WithSkillsOptions<Own>
): Promise<SkillSettings<Own>> => {
  const context = contextOf(client)
  checkOptions("withSkills", asked, rules)
  const { tools: own, compact, ...options } = asked
  const [run, skills] = [runIn(context), Context.get(context, SkillService)]
  const hostApproves = Option.isSome(Context.getOption(context, Approver))
  const declared = await run(everyTool(skills, options))
  const taken = Object.keys(own ?? {}).find((name) => declared.has(name))
  if (taken !== undefined) throw new TypeError(`The tool name "${taken}" belongs to the skills. Rename yours.`)

  const earlierNames = [...declared].flatMap(([name, tool]) => (name === tool.name ? [] : [name]))
  const stepFor = makeSteps(skills, dialect, (name) => declared.has(name))
  const originOf = (callId: string) => ({ caller: options.caller, conversation: options.conversation, callId })
  // Version 6 hands one array to all that happens in a step, and version 7 another to its tools. An approved call
  // resumes before any `prepareStep`.
  const steps = new WeakMap<ReadonlyArray<ModelMessage>, Promise<Conversation>>()
  const conversationOf = (messages: ReadonlyArray<ModelMessage>): Promise<Conversation> => {
    const conversation = steps.get(messages) ?? run(stepFor(messages, options)).then((step) => step.conversation)
    steps.set(messages, conversation)
    return conversation
  }

  const toTool = ({ name, description, parameters }: ToolDescription): Tool<unknown, Output> => ({
    description,
    inputSchema: jsonSchema(strictSchema(parameters)),
    ...(!canBeStrict(parameters) && { strict: false }),
    toModelOutput,
    needsApproval: async (input, { toolCallId, messages }) => {
      if (isCoreToolName(name) || hostApproves) return false
      // The SDK asks again when it resumes. A second request would let replayed messages run the call twice.
      if (answersIn(messages).has(toolCallId)) return true
      const tool = (await run((await conversationOf(messages)).tools)).find((each) => each.name === name)
      const request = tool?.requestApproval && (await run(tool.requestApproval(input, toolCallId)))
      return request !== undefined && run(Effect.isSuccess(keepLink(originOf(toolCallId), request, { name, input })))
    },
    execute: async (input, { toolCallId, messages, abortSignal }) => {
      const conversation = await conversationOf(messages)
      const isResumed = answersIn(messages).has(toolCallId)
      if (isResumed && !(await run(answer(originOf(toolCallId), { name, input }))))
        return toOutput(errorResult(NOT_GRANTED))
      return toOutput(await run(conversation.call(name, input, toolCallId), abortSignal))
    }
  })

  /** Closes the requests that were just refused, so that the same messages with a yes put in do not run. */
  const closeRefused = (messages: ReadonlyArray<ModelMessage>): Effect.Effect<void, never, ApprovalStore> =>
    Effect.forEach(
      // By now the SDK has added a message with the results.
      answersIn(messages.slice(0, -1)),
      ([callId, approved]) => (approved ? Effect.void : answer(originOf(callId), undefined)),
      { discard: true }
    )

  return {
    // `own` is absent only where `Own` is empty.
    tools: { ...Object.fromEntries([...declared].map(([name, tool]) => [name, toTool(tool)])), ...(own as Own) },
    prepareStep: async (step) => {
      const { messages: given, model, initialInstructions = [] } = step
      await run(closeRefused(given))
      const reinject = (): Promise<string | undefined> =>
        run(Effect.flatMap(stepFor(given, options), ({ conversation }) => conversation.reinject))
      const { conversation, messages } = await run(stepFor(compact ? await compact(given, reinject) : given, options))
      const [{ text }, tools] = await run(Effect.all([conversation.catalog, conversation.tools]))
      steps.set(given, Promise.resolve(conversation))
      const active = new Set(tools.map(({ name }) => name).filter((name) => declared.has(name)))
      const isResolved = typeof model === "object" && model.specificationVersion !== "v2"
      const unlisted = new Set(isResolved ? earlierNames.filter((name) => active.has(acceptedToolName(name))) : [])
      const middleware = fitting({ catalog: text, unlisted, images: options.images })
      const catalog = text === "" ? [] : [systemMessage(text)]
      return {
        activeTools: [...active, ...unlisted, ...Object.keys(own ?? {})],
        ...(isResolved && { model: wrapLanguageModel({ model, middleware }) }),
        // Version 7 carries `instructions` on to the next step, so they are made anew from the first.
        ...("initialInstructions" in step
          ? {
              messages: messages.map(withImagesAsFiles),
              instructions: [...[initialInstructions].flat().map(systemMessage), ...catalog]
            }
          : {
              messages: messages.toSpliced(
                afterSystem(messages, ({ role }) => role === "system"),
                0,
                ...catalog
              )
            })
      }
    }
  }
}

/**
 * Gives an AI SDK model the catalog and the tools. Call it for each request: it is cheap, and sees new skills' tools.
 *
 * @example
 * ```ts
 * import { generateText, type LanguageModel, stepCountIs } from "ai"
 * import { withSkills } from "effect-skills/ai-sdk"
 * import { createSkills } from "effect-skills/promise"
 *
 * declare const model: LanguageModel
 *
 * const settings = await withSkills(await createSkills({ roots: ["./skills"] }))
 * const { text } = await generateText({ model, prompt: "Review the outage.", stopWhen: stepCountIs(10), ...settings })
 * ```
 */
export const withSkills = <Own extends ToolSet = Record<never, never>>(
  client: SkillsClient,
  options: WithSkillsOptions<Own> = {}
): Promise<SkillSettings<NoInfer<Own>>> =>
  // Spreading a Promise compiles and adds nothing, so the model would run without skills and nobody would know.
  Object.assign(makeSettings(client, options), {
    prepareStep: () => {
      throw new TypeError("withSkills gives a Promise. Write ...(await withSkills(skills)).")
    }
  })
