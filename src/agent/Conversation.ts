/**
 * One model's dealings with the skills: what it was shown, what it has loaded, and which tools it has by now.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { printingValues } from "../internal/frozen.js"
import { anything, checkOptions, inRange, type Rules, texts } from "../internal/options.js"
import { shorten } from "../internal/text.js"
import { SkillService } from "../service/SkillService.js"
import type { Skills } from "../service/Skills.js"
import { acceptedToolName } from "../skill/Tool.js"
import { agentRules, makeAccess, type ToolOptions } from "./Access.js"
import { type AgentTool, errorResult, type ToolResult } from "./AgentTool.js"
import { type CatalogOptions, currentCatalog, type RenderedCatalog } from "./catalog.js"
import { invocationsIn } from "./invocation.js"
import { currentAmong, makeLedger } from "./Ledger.js"
import { note, wrap } from "./markup.js"
import { takingPortable } from "./portable.js"
import { type Preloads, preload } from "./preload.js"
import { ConversationState, fingerprintOf, type LoadedSkill, loadsIn, type PastMessage } from "./state.js"
import { type MessagePart, makeSuggester, type Suggestions, writeSuggestions } from "./suggestions.js"
import { MAX_FOUND } from "./tools/find.js"
import { coreTools, hostToolsIn, loadedIn, toolsOfSkill } from "./tools/index.js"
import { type Load, type LoadRequest, loadSkill, notLoaded } from "./tools/load.js"

/** What a model gets in a conversation. A filter binds the tools as well as the catalog. */
export interface AgentOptions extends ToolOptions, CatalogOptions {
  /** The conversation's id, for policies, approvals and the audit log. Made up when it is left out. */
  readonly conversation?: string | undefined
  /** Offers up to this many skills after each of a user's messages, and lists only the pinned ones in the catalog. */
  readonly suggest?: number | undefined
  /** Skills that are loaded from the first step, with their tools. Their text follows the catalog. */
  readonly preload?: ReadonlyArray<string> | undefined
}

/** For whatever takes `AgentOptions`. */
export const stepRules: Rules<AgentOptions> = {
  ...agentRules,
  suggest: inRange([
    (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= MAX_FOUND,
    `a whole number from 0 to ${MAX_FOUND}`
  ]),
  preload: texts
}

/** How a conversation starts. */
export interface ConversationOptions extends AgentOptions {
  /** An earlier `state`, to go on from. */
  readonly state?: ConversationState | undefined
}

/** One model's dealings with the skills. Make one for each conversation. */
export interface Conversation {
  /** The catalog and then the preloaded skills, for the system prompt. */
  readonly catalog: Effect.Effect<RenderedCatalog>
  /** A message with the new catalog, only if it has changed since the model was last given one. */
  readonly catalogUpdate: Effect.Effect<string | undefined>
  /** The three tools, then those of the loaded skills. None while there are no skills. Ask before each step. */
  readonly tools: Effect.Effect<ReadonlyArray<AgentTool>>
  /** Runs a model's call by the tool's name. */
  readonly call: (tool: string, input: unknown, callId?: string) => Effect.Effect<ToolResult>
  /** Loads what a user's message invokes with `/name` or `$name`, and gives the text to add to that message. */
  readonly invoke: (message: string) => Effect.Effect<string | undefined>
  /** The text to add after a user's message, if skills that are not loaded yet clearly fit it. */
  readonly suggest: (message: string) => Effect.Effect<string | undefined>
  /**
   * Makes the state what these messages show. Gives, for each, the text that `invoke` adds and they lack, and with the
   * option `suggest` also their suggestions.
   */
  readonly recover: (messages: ReadonlyArray<PastMessage>) => Effect.Effect<ReadonlyArray<string | undefined>>
  /** The loaded skills, read afresh, as a user message to put back after compaction. */
  readonly reinject: Effect.Effect<string | undefined>
  readonly state: Effect.Effect<ConversationState>
}

const conversationRules: Rules<ConversationOptions> = { ...stepRules, state: anything }

/** A message that is a list of names must not fill the context. */
const MAX_INVOKED = 10

const joined = (texts: ReadonlyArray<string>): string | undefined => {
  // Loads go first, because only the leading blocks of a message are recovered.
  const isLoad = (text: string): boolean => text.startsWith("<skill_content")
  return [...texts.filter(isLoad), ...texts.filter((text) => !isLoad(text))].join("\n\n") || undefined
}

/** `omitted` stays unmade until it is read. */
const withText = (catalog: RenderedCatalog, text: string): RenderedCatalog =>
  printingValues({
    text,
    shortened: catalog.shortened,
    nameOnly: catalog.nameOnly,
    get omitted() {
      return catalog.omitted
    }
  })

/** What the steps of one run share, so that each gets the same text and a refusal is not asked about again. */
export interface Answers {
  /** What `recover` loaded for each message. */
  readonly invoked: Map<string, ReadonlyArray<Load | string>>
  readonly suggested: Map<string, Suggestions>
  readonly preloaded: Preloads
}

export const noAnswers = (): Answers => ({ invoked: new Map(), suggested: new Map(), preloaded: new Map() })

/** What an adapter knows that a host need not. */
export interface Adapting {
  readonly isOffered?: LoadRequest["isOffered"]
  /** Whether the model is shown the schemas of `portable.ts`, and writes its arguments for those. */
  readonly isPortable?: boolean
  readonly answers?: Answers
}

export const openConversation = (
  skills: Skills,
  options: ConversationOptions,
  { isOffered, isPortable, answers = noAnswers() }: Adapting = {}
): Conversation => {
  const access = makeAccess(skills, options, options.conversation ?? crypto.randomUUID())
  const ledger = makeLedger(access)
  const core = coreTools(access, { ...ledger, isOffered })
  const suggester = makeSuggester(access, options.suggest, options.format)
  const start = options.state && Schema.decodeUnknownSync(ConversationState)(options.state)
  for (const skill of start?.loaded ?? []) ledger.add(skill)
  let shown = start?.catalog

  /** A load, or a note on why there is none. */
  const tryLoad = (request: LoadRequest): Effect.Effect<Load | string> =>
    Effect.catchAll(loadSkill(access, { ...request, isOffered }), (failure) =>
      Effect.succeed(notLoaded(request.name, failure))
    )

  /** Brings the ledger's preloaded skills up to date, and gives their texts. */
  const preloaded: Effect.Effect<ReadonlyArray<string>> = options.preload?.length
    ? preload(access, options.preload, answers.preloaded, isOffered).pipe(
        Effect.map((loads) => {
          ledger.preload(loads.flatMap((load) => (typeof load === "string" ? [] : load.skill)))
          return loads.map((load) => (typeof load === "string" ? load : load.text))
        }),
        Effect.unsafeMakeSemaphore(1).withPermits(1)
      )
    : Effect.succeed([])

  const invoked = Effect.fnUntraced(function* (
    message: string,
    earlier: ReadonlyArray<LoadedSkill>,
    isReplay = false
  ): Effect.fn.Return<ReadonlyArray<Load | string>> {
    // Most messages name nothing, and need not wait for a listing.
    if (invocationsIn(message).length === 0) return []
    yield* preloaded
    const find = yield* access.finder
    const known = invocationsIn(message, (name) => find(name, "user") !== undefined)
    const taken = known.slice(0, MAX_INVOKED)
    const before = (yield* currentAmong(access, [...ledger.preloaded(), ...earlier])).map(({ skill }) => skill)
    const loaded = [...before, ...taken.flatMap(({ name }) => find(name, "user") ?? [])]
    const loads = yield* Effect.forEach(taken, (each) => tryLoad({ ...each, invoker: "user", loaded, isReplay }))
    const tooMany = note(`Only the first ${MAX_INVOKED} skills that this message names were loaded.`)
    return known.length > MAX_INVOKED ? [...loads, tooMany] : loads
  })

  const record = (loads: ReadonlyArray<Load | string>): string | undefined =>
    joined(loads.map((load) => (typeof load === "string" ? load : ledger.record(load))))

  const recover: Conversation["recover"] = Effect.fnUntraced(function* (messages: ReadonlyArray<MessagePart>) {
    yield* preloaded
    const held = messages.map(loadsIn)
    const asked = new Map<string, ReadonlyArray<Load | string>>()
    // A framework stores none of our additions, so each run loads again what every earlier message invoked.
    const newest = messages.findLastIndex(({ isContinued }, index) => !isContinued && index < messages.length - 1) + 1
    const earlier = new Map<string, LoadedSkill>()
    const wanted = yield* Effect.forEach(messages, ({ role, text }, index) => {
      for (const skill of held[index] ?? []) earlier.set(skill.name, skill)
      const isAnswered =
        messages[index + 1]?.role === "user" && held[index + 1]?.some(({ invoker }) => invoker === "user")
      if (role !== "user" || isAnswered) return Effect.succeed([])
      const key = `${index} ${text}`
      const before = answers.invoked.get(key)
      return Effect.tap(
        before ? Effect.succeed(before) : invoked(text, [...earlier.values()], index < newest),
        (loads) => {
          asked.set(key, loads)
          for (const load of loads) if (typeof load !== "string") earlier.set(load.skill.name, load.skill)
        }
      )
    })
    answers.invoked.clear()
    for (const [key, loads] of asked) answers.invoked.set(key, loads)
    const suggested = options.suggest ? yield* suggester.forHistory(messages, answers.suggested) : []
    ledger.clear()
    return wanted.map((loads, index) => {
      for (const skill of held[index] ?? []) ledger.add(skill)
      const [text, found = []] = [record(loads), suggested[index]]
      const offer = found.length > 0 ? writeSuggestions(found, ledger.names()) : undefined
      return joined([text ?? [], offer ?? []].flat())
    })
  })

  const ownTools = Effect.gen(function* () {
    yield* preloaded
    const own = (yield* ledger.active).flatMap(({ skill, invoker }) => toolsOfSkill(access, skill, invoker, ledger))
    const tools = [...own, ...(yield* hostToolsIn(access, ledger))]
    return [...new Map(tools.map((tool) => [tool.name, isPortable ? takingPortable(tool) : tool])).values()]
  })

  const call: Conversation["call"] = Effect.fnUntraced(function* (name, input, callId) {
    const tools = [...core, ...(yield* ownTools)]
    const tool = tools.find((each) => each.name === acceptedToolName(name))
    if (tool !== undefined) return yield* tool.run(input, callId)
    const next = `A skill's tools exist once it is loaded with load_skill. Now there are: ${tools.map((each) => each.name).join(", ")}.`
    return errorResult(new Error(`There is no tool "${shorten(name, 80)}". ${next}`))
  })

  const catalog = Effect.gen(function* () {
    const texts = yield* preloaded
    const listed = yield* currentCatalog(skills, options)
    const whole = texts.length === 0 ? listed : withText(listed, [listed.text, ...texts].join("\n\n").trimStart())
    shown = fingerprintOf(whole.text)
    return whole
  })

  return {
    catalog,
    call,
    recover,
    invoke: (message) =>
      Effect.map(
        Effect.suspend(() => invoked(message, ledger.loaded())),
        record
      ),
    suggest: (message) =>
      Effect.map(Effect.zipRight(preloaded, suggester.forMessage(message)), (found) =>
        writeSuggestions(found, ledger.names())
      ),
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
      const own = yield* ownTools
      const hasSkills = ledger.names().size > 0 || (yield* access.count("model")) > 0
      return hasSkills || !(yield* access.isComplete) ? [...core, ...own] : []
    }),
    reinject: Effect.gen(function* () {
      const loaded = yield* loadedIn(ledger)
      const loads = yield* Effect.forEach(ledger.loaded(), ({ name }) =>
        Effect.flatMap(ledger.standing(name), (reader) => tryLoad({ name, ...reader, loaded, isReplay: true }))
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

/**
 * Starts a conversation with the skills in context.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { makeConversation } from "effect-skills"
 *
 * const program = Effect.gen(function* () {
 *   const conversation = yield* makeConversation({ caller: "ann" })
 *   console.log((yield* conversation.catalog).text)
 *   return yield* conversation.call("load_skill", { name: "tides" })
 * })
 * ```
 */
export const makeConversation = (options: ConversationOptions = {}): Effect.Effect<Conversation, never, SkillService> =>
  makeAdapted(options, {})
