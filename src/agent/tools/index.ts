/**
 * The tools that a model gets: the three that every agent has, and each skill's own.
 * @module
 */
import * as Effect from "effect/Effect"
import * as JSONSchema from "effect/JSONSchema"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { perObject } from "../../internal/frozen.js"
import { errorsToCollect, explainProblems } from "../../internal/problems.js"
import { counted, cut } from "../../internal/text.js"
import type { CallOptions, Lookup } from "../../service/Skills.js"
import { type ReadTerms, withTerms } from "../../skill/files.js"
import { type JsonSchema, withoutReferences } from "../../skill/parameters.js"
import {
  type Invoker,
  permittedTools,
  SkillCategory,
  type SkillDescriptor,
  type ToolDescription,
  type ToolSummary
} from "../../skill/Skill.js"
import type { GetError } from "../../skill/SkillError.js"
import { FIND_SKILLS, LOAD_SKILL, qualifiedToolName, READ_RESOURCE, type SkillFiles } from "../../skill/Tool.js"
import type { Access } from "../Access.js"
import { type AgentTool, settle, type ToolResult, textResult, WrongCall } from "../AgentTool.js"
import { contained, note, visible } from "../markup.js"
import { findSkills, MAX_FOUND } from "./find.js"
import { type Load, type LoadRequest, loadSkill } from "./load.js"
import { readResource } from "./read.js"

/** How a conversation's earlier loads bear on reading one skill. */
export interface Standing
  extends Pick<LoadRequest, "invoker" | "arguments" | "heldTo">,
    Pick<ReadTerms, "otherServers"> {}

/** A loaded skill as it is listed now, and in whose name it is read. */
export interface Active {
  readonly skill: SkillDescriptor
  readonly invoker: Invoker
}

/** What a conversation adds to the three tools. */
export interface Memory {
  /** In whose name a skill is read: the user's, once they have invoked it. */
  readonly standing: (name: string) => Effect.Effect<Standing>
  /** The loaded skills that are still listed and open. */
  readonly active: Effect.Effect<ReadonlyArray<Active>>
  /** Records a load, and gives the text for the model. */
  readonly record: (load: Load) => string
  readonly isOffered?: LoadRequest["isOffered"]
}

export const forgetful: Memory = {
  standing: () => Effect.succeed({ invoker: "model" }),
  active: Effect.succeed([]),
  record: ({ text }) => text
}

export const loadedIn = ({ active }: Memory): Effect.Effect<ReadonlyArray<SkillDescriptor>> =>
  Effect.map(active, (all) => all.map(({ skill }) => skill))

const text = (description: string): typeof Schema.String => Schema.String.annotations({ description })
const whole = (description: string): Schema.Schema<number> =>
  Schema.Number.pipe(
    Schema.filter((value) => (Number.isSafeInteger(value) && value >= 1) || "must be a whole number from 1", {
      jsonSchema: { type: "integer", minimum: 1, description }
    })
  )

// A name is no enum: that would grow with the catalog, and an invented name would fail the whole generation.
const name = text("The skill's name, as listed.")
const page = Schema.optional(whole("Which page, when a result says that it has more."))

/** Models send a section or a query that is all digits as a number, and a page or a limit as text. */
const retyped = (key: string, value: unknown): unknown => {
  if (key === "section" || key === "query") return Predicate.isNumber(value) ? String(value) : value
  const isCount = (key === "page" || key === "limit") && Predicate.isString(value) && /^\s*\d+(?:\.0+)?\s*$/.test(value)
  return isCount ? Number(value) : value
}

/** Models send `null` or `""` for an argument that they mean to leave out. */
const tidy = (input: unknown): unknown =>
  Predicate.isRecord(input)
    ? Object.fromEntries(
        Object.entries(input)
          .filter(([, value]) => value !== null && !(Predicate.isString(value) && value.trim() === ""))
          .map(([key, value]) => [key, retyped(key, value)])
      )
    : (input ?? {})

const define = <A>(
  tool: string,
  description: string,
  schema: Schema.Schema<A>,
  answer: (
    params: A & { readonly callId: string | undefined },
    access: Access,
    memory: Memory
  ) => Effect.Effect<ToolResult, Error>
): ((access: Access, memory: Memory) => AgentTool) => {
  // Some clients add keys of their own to every call. They are dropped here, so none reaches `answer`.
  const decode = Schema.decodeUnknown(schema, { onExcessProperty: "ignore" })
  const refuse = (failure: ParseResult.ParseError): WrongCall => {
    const reason = !Predicate.isRecord(failure.issue.actual)
      ? "they must be an object, and not text or a list"
      : explainProblems(ParseResult.ArrayFormatter.formatErrorSync(failure))
    return new WrongCall({
      message: `The arguments for "${tool}" are wrong: ${reason}. Correct them and call it again.`
    })
  }
  const { $schema: _dialect, ...parameters } = JSONSchema.make(schema, { target: "jsonSchema2020-12" })
  return (access, memory) => ({
    name: tool,
    description,
    parameters,
    readOnly: true,
    run: (input, callId) =>
      Effect.suspend(() => decode(tidy(input), { errors: errorsToCollect(input) })).pipe(
        Effect.mapError(refuse),
        Effect.flatMap((params) => answer({ ...params, callId }, access, memory)),
        settle,
        Effect.withSpan(tool, { captureStackTrace: false })
      )
  })
}

const definitions = [
  define(
    FIND_SKILLS,
    "Search the skills: instructions for particular kinds of task. Use it when no skill that you were shown fits, " +
      "since there may be many more. Without a query it lists them. Each row has a name, a category and a description.",
    Schema.Struct({
      query: Schema.optional(text("The task, or a few words about it. Leave it out to list.")),
      category: Schema.optional(
        SkillCategory.annotations({
          description: "Only this category. Raw skills are powerful, and may need approval."
        })
      ),
      limit: Schema.optional(whole(`How many rows, up to ${MAX_FOUND}.`)),
      page
    }),
    (params, access) => findSkills(access, params)
  ),
  define(
    LOAD_SKILL,
    "Get a skill's instructions, with its files and tools. When a task fits a skill's description, load the skill " +
      "before you start, and follow it. A long skill comes with an outline of sections.",
    Schema.Struct({
      name,
      section: Schema.optional(text("A heading's title or number, to get that part alone.")),
      page
    }),
    Effect.fnUntraced(function* (params, access, memory) {
      const { standing, record, isOffered } = memory
      const reader = yield* standing(params.name)
      const load = yield* loadSkill(access, { ...params, ...reader, isOffered, loaded: yield* loadedIn(memory) })
      return textResult(typeof load === "string" ? load : record(load))
    })
  ),
  define(
    READ_RESOURCE,
    "Read a file that a skill lists or mentions, or list one of its folders. It does not run scripts.",
    Schema.Struct({ name, path: text("Relative to the skill's folder, such as references/guide.md."), page }),
    Effect.fnUntraced(function* (params, access, memory) {
      const { invoker, heldTo, otherServers } = yield* memory.standing(params.name)
      const request = { ...params, invoker, heldTo, loaded: yield* loadedIn(memory) }
      return yield* withTerms(readResource(access, request), { otherServers })
    })
  )
]

/** `find_skills`, `load_skill` and `read_skill_resource`. */
export const coreTools = (access: Access, memory: Memory = forgetful): ReadonlyArray<AgentTool> =>
  definitions.map((make) => make(access, memory))

/** A result cannot be paged, since asking again would run the tool again. */
const MAX_RESULT = 400_000

const resultOf = (value: unknown): ToolResult => {
  const text = contained(Predicate.isString(value) && value !== "" ? value : JSON.stringify(value ?? null))
  if (text.length <= MAX_RESULT) return textResult(text)
  const rest = counted(text.length - MAX_RESULT, "more character")
  return textResult(`${cut(text, MAX_RESULT)}\n${note(`The tool ran, and its result is cut here, before ${rest}.`)}`)
}

/** A handler reads what its model could: nothing outside the filter, and a manual-only skill once it is invoked. */
const filesFor = (
  { skills, lookup, admit }: Access,
  { standing }: Memory,
  call: Pick<Lookup, "callId" | "loaded">
): SkillFiles => {
  const read = <A, E>(name: string, use: (as: Lookup) => Effect.Effect<A, E>): Effect.Effect<A, E | GetError> =>
    Effect.flatMap(standing(name), ({ invoker, heldTo }) =>
      Effect.zipRight(admit(name, invoker), use({ ...lookup(invoker), ...call, heldTo }))
    )
  return {
    get: (name) => read(name, (as) => skills.get(name, as)),
    listResources: (name) => read(name, (as) => skills.listResources(name, as)),
    readResource: (name, path) => read(name, (as) => skills.readResource(name, path, as))
  }
}

const shownSchema: (parameters: JsonSchema) => JsonSchema = perObject((parameters) =>
  JSON.parse(visible(JSON.stringify(withoutReferences(parameters))))
)

/** A tool as a model is shown it. */
export const shownTool = ({ level: _level, description, parameters, ...rest }: ToolSummary): ToolDescription => ({
  ...rest,
  description: contained(description),
  parameters: shownSchema(parameters)
})

/** Each call goes through the gate, bound to the skill that the model was shown. */
const gated = (access: Access, { skill, invoker }: Active, memory: Memory, tool: ToolSummary): AgentTool => {
  const { skills, lookup } = access
  const options = (callId: string = crypto.randomUUID()): Effect.Effect<CallOptions> =>
    Effect.map(loadedIn(memory), (loaded) => ({
      ...lookup(invoker, callId),
      loaded,
      shown: skill,
      files: filesFor(access, memory, { callId, loaded })
    }))
  return {
    ...shownTool(tool),
    skill: skill.name,
    run: (input, callId) =>
      options(callId).pipe(
        Effect.flatMap((given) => skills.callTool(skill.name, tool.name, input, given)),
        Effect.map(resultOf),
        settle
      ),
    // A call that the gate refuses needs no approval: running it gives the model the reason.
    requestApproval: (input, callId) =>
      options(callId).pipe(
        Effect.flatMap((given) => skills.requestApproval(skill.name, tool.name, input, given)),
        Effect.orElseSucceed(() => undefined)
      )
  }
}

/** A skill's own permitted tools. */
export const toolsOfSkill = (
  access: Access,
  skill: SkillDescriptor,
  invoker: Invoker,
  memory: Memory = forgetful
): ReadonlyArray<AgentTool> =>
  permittedTools(skill).map((tool) => ({
    ...gated(access, { skill, invoker }, memory, tool),
    name: qualifiedToolName(skill.name, tool.name)
  }))

/** The host's tools that the loaded skills ask for. Each is called for the first skill that does. */
export const hostToolsIn = Effect.fnUntraced(function* (
  access: Access,
  memory: Memory
): Effect.fn.Return<ReadonlyArray<AgentTool>> {
  const tools = new Map<string, AgentTool>()
  for (const each of yield* memory.active)
    for (const tool of yield* access.hostTools(each.skill))
      if (!tools.has(tool.name)) tools.set(tool.name, gated(access, each, memory, tool))
  return [...tools.values()]
})
