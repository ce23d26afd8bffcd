/**
 * Evaluating skills with a `LanguageModel` of `@effect/ai`.
 * @module
 */
import type * as AiError from "@effect/ai/AiError"
import { LanguageModel, type Service } from "@effect/ai/LanguageModel"
import * as Prompt from "@effect/ai/Prompt"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Evaluation, ModelOptions } from "../../authoring/eval/evaluate.js"
import { BROKE_OFF, CUT_SHORT, type Message, type Reply, type Request } from "../../authoring/eval/Model.js"
import type { SkillService } from "../../service/SkillService.js"
import { refusal, type Unanswered, unreached } from "../../system/network.js"
import { toTool } from "./toolkit.js"

const toMessage = (message: Message): Prompt.Message => {
  const textPart = (text: string): Prompt.TextPart => Prompt.makePart("text", { text })
  if (message.role === "user") return Prompt.makeMessage("user", { content: [textPart(message.text)] })
  if (message.role === "tool") {
    const { call, text: result, isError: isFailure } = message
    const part = Prompt.makePart("tool-result", {
      id: call.id,
      name: call.name,
      result,
      isFailure,
      providerExecuted: false
    })
    return Prompt.makeMessage("tool", { content: [part] })
  }
  const { text, calls } = message.reply
  const parts = calls.map(({ id, name, input }) =>
    Prompt.makePart("tool-call", { id, name, params: input, providerExecuted: false })
  )
  return Prompt.makeMessage("assistant", { content: text.trim() === "" ? parts : [textPart(text), ...parts] })
}

/** An error's own message quotes the server, whose words may hold the key. */
const explain = (failure: AiError.AiError, now: number): Unanswered => {
  if (failure._tag === "HttpRequestError") return unreached(failure)
  return failure._tag === "HttpResponseError" && failure.response.status >= 300
    ? refusal(failure.response.status, failure.response.headers, now)
    : { reason: `gave no answer that could be read (${failure._tag})`, isPermanent: true }
}

const answerOf = Effect.fnUntraced(function* (
  model: Service,
  { system, messages, tools }: Request
): Effect.fn.Return<Reply, Unanswered> {
  const instructions = system === "" ? [] : [Prompt.makeMessage("system", { content: system })]
  const { text, toolCalls, finishReason, usage } = yield* model
    .generateText({
      prompt: Prompt.fromMessages([...instructions, ...messages.map(toMessage)]),
      // The loop runs the calls, so that a cached reply takes the same way as a new one.
      disableToolCallResolution: true,
      toolkit: {
        tools: Object.fromEntries(tools.map((tool) => [tool.name, toTool(tool)])),
        handle: () => Effect.dieMessage("A call was resolved outside the loop.")
      }
    })
    .pipe(
      Effect.catchAll((failure) =>
        Effect.flatMap(Clock.currentTimeMillis, (now) => Effect.fail(explain(failure, now)))
      ),
      Effect.catchAllDefect(() => Effect.fail({ reason: "failed with an internal error", isPermanent: true }))
    )
  if (finishReason === "length" || finishReason === "content-filter") return yield* Effect.fail(CUT_SHORT)
  if (finishReason === "error") return yield* Effect.fail(BROKE_OFF)
  const { inputTokens: input, outputTokens: output } = usage
  return {
    text,
    calls: toolCalls.map(({ id, name, params }) => ({ id, name, input: params })),
    ...(input !== undefined && output !== undefined && { tokens: { input, output } })
  }
})

/** How skills are evaluated with the `LanguageModel` in context. */
export interface EvaluateWithModelOptions extends ModelOptions {
  /** Names the model, which does not tell its name. Cached answers are kept by it, so change it when the model does. */
  readonly id: string
}

/**
 * Runs the trigger sets and the cases at these paths with the `LanguageModel` in context, which is also the judge.
 * The service in context must list those skills. It needs Node.
 */
export const evaluateWithModel = Effect.fnUntraced(function* (
  paths: ReadonlyArray<string>,
  options: EvaluateWithModelOptions
): Effect.fn.Return<Evaluation, never, SkillService | LanguageModel> {
  if (typeof options?.id !== "string" || options.id === "")
    throw new TypeError('An evaluation needs an "id" that names its model.')
  const { id, ...rest } = options
  const service = yield* LanguageModel
  // Loaded here, so that an agent which evaluates nothing loads no code for the disk.
  const { evaluateWith } = yield* Effect.promise(() => import("#runtime/authoring/eval/evaluate"))
  return yield* evaluateWith({ id, name: id, answer: (request) => answerOf(service, request) }, paths, rest)
})
