/**
 * One model's dealings with the skills: what it was shown, what it has loaded, and which tools it has by now.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { anything, checkOptions, type Rules } from "../internal/options.js"
import { SkillService } from "../service/SkillService.js"
import type { Skills } from "../service/Skills.js"
import { lookupKey } from "../skill/names.js"
import { type Invoker, isSameSkill, type SkillDescriptor, serverOf } from "../skill/Skill.js"
import { fitForModel } from "../skill/SkillError.js"
import { acceptedToolName } from "../skill/Tool.js"
import { type Access, agentRules, makeAccess, type ToolOptions } from "./Access.js"
import { type AgentTool, errorResult, type ToolResult } from "./AgentTool.js"
import { type CatalogOptions, currentCatalog, type RenderedCatalog } from "./catalog.js"
import { invocationsIn } from "./invocation.js"
import { note, shorten, wrap } from "./markup.js"
import { takingPortable } from "./portable.js"
import { ConversationState, fingerprintOf, type LoadedSkill, loadsIn, type PastMessage } from "./state.js"
import { coreTools, type Memory, toolsOfSkill } from "./tools/index.js"
import { identityOf, type Load, type LoadRequest, loadSkill } from "./tools/load.js"

/** Which skills one conversation has loaded. */
interface Ledger extends Memory {
  readonly loaded: () => ReadonlyArray<LoadedSkill>
  /** With the skills of MCP servers whose names went to later loads. Adding these in order gives the same ledger. */
  readonly all: () => ReadonlyArray<LoadedSkill>
  readonly add: (skill: LoadedSkill) => void
  readonly clear: () => void
  /** The skill as it is listed now, if it is still the one that was loaded and is still open. */
  readonly current: (
    name: string
  ) => Effect.Effect<{ readonly skill: SkillDescriptor; readonly invoker: Invoker } | undefined>
}

/** By provider and bare name: `server:name` leads to the skill too, and its bare name may have gone to another. */
const isLoadOf = (load: LoadedSkill, skill: SkillDescriptor): boolean =>
  load.name.slice(load.name.lastIndexOf(":") + 1) === skill.name && isSameSkill(load, identityOf(skill))

const makeLedger = (access: Access): Ledger => {
  const loaded = new Map<string, LoadedSkill>()
  // Their text is still before the model, so their holds last.
  let displaced: ReadonlyArray<LoadedSkill> = []
  const all: Ledger["all"] = () => [...displaced, ...loaded.values()]

  const add: Ledger["add"] = (skill) => {
    const before = loaded.get(skill.name)
    const kept = before && isSameSkill(before, skill) ? before : undefined
    displaced = displaced.filter((each) => each.name !== skill.name || !isSameSkill(each, skill))
    if (before?.heldTo !== undefined && kept === undefined) displaced = [...displaced, before]
    const { invoker, arguments: given } = kept?.invoker === "user" && skill.invoker === "model" ? kept : skill
    loaded.set(skill.name, { ...skill, invoker, arguments: given, digest: skill.digest ?? kept?.digest })
  }

  const current: Ledger["current"] = Effect.fnUntraced(function* (name) {
    const entry = loaded.get(lookupKey(name))
    if (entry === undefined) return undefined
    for (const invoker of new Set<Invoker>([entry.invoker, "model"])) {
      const skill = yield* access.find(entry.name, invoker)
      if (skill !== undefined && isSameSkill(identityOf(skill), entry)) return { skill, invoker }
    }
    return undefined
  })

  const standing: Ledger["standing"] = Effect.fnUntraced(function* (name) {
    const now = yield* current(name)
    const entry = loaded.get(lookupKey(name))
    const reader = { invoker: now?.invoker ?? "model", arguments: now && entry?.arguments }
    const held = all().filter(({ heldTo }) => heldTo !== undefined)
    if (held.length === 0) return reader
    const find = yield* access.finder
    const asListed = (each: string): SkillDescriptor | undefined => find(each, "model") ?? find(each, "user")
    const wanted = asListed(name)
    const hold = entry?.heldTo !== undefined ? entry : wanted && held.findLast((each) => isLoadOf(each, wanted))
    const heldTo = hold?.heldTo
    if (wanted === undefined || serverOf(wanted) === undefined || (hold && isLoadOf(hold, wanted)))
      return { ...reader, heldTo }
    const others = held.filter(({ provider }) => provider !== identityOf(wanted).provider)
    const labels = others.map((each) => {
      const listed = asListed(each.name)
      return (listed && isLoadOf(each, listed) ? serverOf(listed) : undefined) ?? each.provider
    })
    return { ...reader, heldTo, otherServers: [...new Set(labels)] }
  })
  return {
    add,
    current,
    loaded: () => [...loaded.values()],
    all,
    clear: () => {
      loaded.clear()
      displaced = []
    },
    standing,
    record: ({ skill, text }) => {
      const before = loaded.get(skill.name)
      const isRepeat = skill.digest !== undefined && before?.digest === skill.digest && isSameSkill(before, skill)
      add(skill)
      return isRepeat
        ? note(`The skill "${skill.name}" is already loaded and has not changed. Follow its text above.`)
        : text
    }
  }
}

/** What a model gets in a conversation. A filter binds the tools as well as the catalog. */
export interface AgentOptions extends ToolOptions, CatalogOptions {
  /** The conversation's id, for policies, approvals and the audit log. Made up when it is left out. */
  readonly conversation?: string | undefined
}

/** How a conversation starts. */
export interface ConversationOptions extends AgentOptions {
  /** An earlier `state`, to go on from. */
  readonly state?: ConversationState | undefined
}

/** One model's dealings with the skills. Make one for each conversation. */
export interface Conversation {
  /** The catalog, for the system prompt. */
  readonly catalog: Effect.Effect<RenderedCatalog>
  /** A message with the new catalog, only if it has changed since the model was last given one. */
  readonly catalogUpdate: Effect.Effect<string | undefined>
  /** The three tools, then those of the loaded skills. None while there are no skills. Ask before each step. */
  readonly tools: Effect.Effect<ReadonlyArray<AgentTool>>
  /** Runs a model's call by the tool's name. */
  readonly call: (tool: string, input: unknown, callId?: string) => Effect.Effect<ToolResult>
  /** Loads what a user's message invokes with `/name` or `$name`, and gives the text to add to that message. */
  readonly invoke: (message: string) => Effect.Effect<string | undefined>
  /** Makes the state what these messages show. Gives, for each, the text that `invoke` adds and they lack. */
  readonly recover: (messages: ReadonlyArray<PastMessage>) => Effect.Effect<ReadonlyArray<string | undefined>>
  /** The loaded skills, read afresh, as a user message to put back after compaction. */
  readonly reinject: Effect.Effect<string | undefined>
  readonly state: Effect.Effect<ConversationState>
}

const conversationRules: Rules<ConversationOptions> = { ...agentRules, state: anything }

/** A message that is a list of names must not fill the context. */
const MAX_INVOKED = 10

const joined = (texts: ReadonlyArray<string>): string | undefined => {
  // Loads go first, because only the leading blocks of a message are recovered.
  const isLoad = (text: string): boolean => text.startsWith("<skill_content")
  return [...texts.filter(isLoad), ...texts.filter((text) => !isLoad(text))].join("\n\n") || undefined
}

/** What an adapter knows that a host need not. */
export interface Adapting {
  readonly isOffered?: LoadRequest["isOffered"]
  /** Whether the model is shown the schemas of `portable.ts`, and writes its arguments for those. */
  readonly isPortable?: boolean
  /** What `recover` loaded for each message: each step gets the same text, and a refusal is not asked about again. */
  readonly answered?: Map<string, ReadonlyArray<Load | string>>
}

export const openConversation = (
  skills: Skills,
  options: ConversationOptions,
  { isOffered, isPortable, answered = new Map() }: Adapting = {}
): Conversation => {
  const access = makeAccess(skills, options, options.conversation ?? crypto.randomUUID())
  const ledger = makeLedger(access)
  const core = coreTools(access, { ...ledger, isOffered })
  const start = options.state && Schema.decodeUnknownSync(ConversationState)(options.state)
  for (const skill of start?.loaded ?? []) ledger.add(skill)
  let shown = start?.catalog

  /** A load, or a note on why there is none. */
  const tryLoad = (request: LoadRequest): Effect.Effect<Load | string> =>
    Effect.catchAll(loadSkill(access, { ...request, isOffered }), (failure) =>
      Effect.succeed(note(`The skill "${request.name}" was not loaded. ${fitForModel(failure).message}`))
    )

  const invoked = Effect.fnUntraced(function* (message: string): Effect.fn.Return<ReadonlyArray<Load | string>> {
    // Most messages name nothing, and need not wait for a listing.
    if (invocationsIn(message).length === 0) return []
    const find = yield* access.finder
    const known = invocationsIn(message, (name) => find(name, "user") !== undefined)
    const loads = yield* Effect.forEach(known.slice(0, MAX_INVOKED), (each) => tryLoad({ ...each, invoker: "user" }))
    const tooMany = note(`Only the first ${MAX_INVOKED} skills that this message names were loaded.`)
    return known.length > MAX_INVOKED ? [...loads, tooMany] : loads
  })

  const record = (loads: ReadonlyArray<Load | string>): string | undefined =>
    joined(loads.map((load) => (typeof load === "string" ? load : ledger.record(load))))

  const recover: Conversation["recover"] = Effect.fnUntraced(function* (messages) {
    const held = messages.map(loadsIn)
    const asked = new Map<string, ReadonlyArray<Load | string>>()
    const wanted = yield* Effect.forEach(messages, ({ role, text }, index) => {
      const isAnswered =
        messages[index + 1]?.role === "user" && held[index + 1]?.some(({ invoker }) => invoker === "user")
      if (role !== "user" || isAnswered) return Effect.succeed([])
      const key = `${index} ${text}`
      const before = answered.get(key)
      return Effect.tap(before ? Effect.succeed(before) : invoked(text), (loads) => void asked.set(key, loads))
    })
    answered.clear()
    for (const [key, loads] of asked) answered.set(key, loads)
    ledger.clear()
    return wanted.map((loads, index) => {
      for (const skill of held[index] ?? []) ledger.add(skill)
      return record(loads)
    })
  })

  const ownTools = Effect.suspend(() => Effect.forEach(ledger.loaded(), ({ name }) => ledger.current(name))).pipe(
    Effect.map((all) => {
      const tools = all.flatMap((now) => (now ? toolsOfSkill(access, now.skill, now.invoker, ledger) : []))
      return [...new Map(tools.map((tool) => [tool.name, isPortable ? takingPortable(tool) : tool])).values()]
    })
  )

  const call: Conversation["call"] = Effect.fnUntraced(function* (name, input, callId) {
    const tools = [...core, ...(yield* ownTools)]
    const tool = tools.find((each) => each.name === acceptedToolName(name))
    if (tool !== undefined) return yield* tool.run(input, callId)
    const next = `A skill's tools exist once it is loaded with load_skill. Now there are: ${tools.map((each) => each.name).join(", ")}.`
    return errorResult(new Error(`There is no tool "${shorten(name, 80)}". ${next}`))
  })

  const catalog = Effect.tap(currentCatalog(skills, options), ({ text }) => {
    shown = fingerprintOf(text)
  })

  return {
    catalog,
    call,
    recover,
    invoke: (message) => Effect.map(invoked(message), record),
    catalogUpdate: Effect.gen(function* () {
      const before = shown ?? fingerprintOf("")
      const { text } = yield* catalog
      if (shown === before) return undefined
      return wrap(
        "skill_update",
        {},
        text ? `This list replaces any earlier one.\n${text}` : "No skills are listed any more."
      )
    }),
    tools: Effect.gen(function* () {
      const hasSkills = ledger.loaded().length > 0 || (yield* access.count("model")) > 0
      return hasSkills || !(yield* access.isComplete) ? [...core, ...(yield* ownTools)] : []
    }),
    reinject: Effect.gen(function* () {
      const loads = yield* Effect.forEach(ledger.loaded(), ({ name }) =>
        Effect.flatMap(ledger.standing(name), (reader) => tryLoad({ name, ...reader }))
      )
      ledger.clear()
      return record(loads)
    }),
    state: Effect.sync(() => ({ format: 1, loaded: ledger.all(), catalog: shown }))
  }
}

/** `makeConversation`, for an adapter. */
export const makeAdapted = (
  options: ConversationOptions,
  adapting: Adapting
): Effect.Effect<Conversation, never, SkillService> =>
  Effect.map(SkillService, (skills) => {
    checkOptions("A conversation", options, conversationRules)
    return openConversation(skills, options, adapting)
  })

/** Starts a conversation with the skills in context. */
export const makeConversation = (options: ConversationOptions = {}): Effect.Effect<Conversation, never, SkillService> =>
  makeAdapted(options, {})
