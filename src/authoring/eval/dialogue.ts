/**
 * One user's message, taken through the real catalog and tools until the model has answered. Every call goes through
 * the conversation, and so through the host's policy.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { textOf } from "../../agent/AgentTool.js"
import { type AgentOptions, makeAdapted } from "../../agent/Conversation.js"
import { attribute } from "../../agent/markup.js"
import type { SkillService } from "../../service/SkillService.js"
import { unreported } from "../../skill/files.js"
import { type Call, type Message, type Reply, RunFailed } from "./Model.js"
import { type Question, type Session, sumOfTokens, type Tokens } from "./Session.js"

export interface Dialogue {
  readonly message: string
  readonly options: AgentOptions
  readonly variant: Question<unknown>["variant"]
  readonly maxSteps: number
  /** Ends the dialogue at a call, before any call of that step is run. */
  readonly endsAt?: (call: Call) => boolean
  /** Whether a reply with no call must have some text. */
  readonly needsAnswer?: boolean
}

export interface Transcript {
  /** The last reply's text. Absent if the dialogue was ended before the model had finished. */
  readonly answer: string | undefined
  readonly calls: ReadonlyArray<Call>
  readonly tokens: Tokens
}

const MAX_CALLS_PER_STEP = 32

const checked = (reply: Reply, needsAnswer: boolean): Either.Either<Reply, RunFailed> => {
  if (reply.calls.length > MAX_CALLS_PER_STEP)
    return Either.left(new RunFailed({ message: `The model called more than ${MAX_CALLS_PER_STEP} tools at once.` }))
  return needsAnswer && reply.calls.length === 0 && reply.text.trim() === ""
    ? Either.left(new RunFailed({ message: "The model gave an empty answer." }))
    : Either.right(reply)
}

/** A conversation goes on without a skill that it cannot preload. An evaluation would then compare nothing. */
const checkPreloaded = (system: string, names: ReadonlyArray<string> = []): Effect.Effect<void, RunFailed> => {
  const missing = names.find((name) => !system.includes(`<skill_content name="${attribute(name)}"`))
  return missing === undefined
    ? Effect.void
    : new RunFailed({ message: `"${missing}" was not loaded. It may need an approval that was not given.` })
}

export const converse = Effect.fnUntraced(
  function* (
    { ask }: Session,
    { message, options, variant, maxSteps, endsAt = () => false, needsAnswer = false }: Dialogue
  ): Effect.fn.Return<Transcript, RunFailed, SkillService> {
    const conversation = yield* makeAdapted({ ...options, images: false }, { isPortable: true })
    const { text: system } = yield* conversation.catalog
    yield* checkPreloaded(system, options.preload)
    const offer = options.suggest ? yield* conversation.suggest(message) : undefined
    const messages: Array<Message> = [{ role: "user", text: offer === undefined ? message : `${message}\n\n${offer}` }]
    const calls: Array<Call> = []
    const spent: Array<Tokens> = []
    for (let step = 1; ; step++) {
      const request = { system, messages: [...messages], tools: yield* conversation.tools }
      const { value: reply, tokens } = yield* ask({ request, variant, read: (each) => checked(each, needsAnswer) })
      calls.push(...reply.calls)
      spent.push(tokens)
      const hasAnswered = reply.calls.length === 0
      if (hasAnswered || step === maxSteps || reply.calls.some(endsAt))
        return { answer: hasAnswered ? reply.text : undefined, calls, tokens: sumOfTokens(spent) }
      messages.push({ role: "assistant", reply })
      for (const call of reply.calls) {
        const result = yield* conversation.call(call.name, call.input)
        messages.push({ role: "tool", call, text: textOf(result), isError: result.isError })
      }
    }
  },
  // An evaluation's loads would pass for real ones in the host's usage log.
  unreported
)
