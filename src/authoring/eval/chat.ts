/**
 * A model at any address that speaks OpenAI's Chat Completions API.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { strictSchema } from "../../agent/portable.js"
import { endpointFields, openEndpoint, refusePlainHttp } from "../../system/endpoint.js"
import type { Unanswered } from "../../system/network.js"
import { isLoopback, webUrl } from "../../system/urls.js"
import { BROKE_OFF, CUT_SHORT, type Message, type Model, type Reply, type Request } from "./Model.js"

export const ChatOptions = Schema.Struct(endpointFields).pipe(Schema.filter((options) => refusePlainHttp(options)))

/** Many people have OpenAI's key in their environment for good. It goes to no other service unless they say so. */
export const defaultKeyVariable = (url: string): string | undefined => {
  const { hostname = "localhost" } = webUrl(url) ?? {}
  return isLoopback(hostname) || /(?:^|\.)api\.openai\.com$/.test(hostname) ? "OPENAI_API_KEY" : undefined
}

const optional = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { nullable: true })

const Completion = Schema.Struct({
  choices: Schema.NonEmptyArray(
    Schema.Struct({
      finish_reason: optional(Schema.String),
      message: Schema.Struct({
        content: optional(Schema.Union(Schema.String, Schema.Array(Schema.Struct({ text: optional(Schema.String) })))),
        refusal: optional(Schema.String),
        tool_calls: optional(
          Schema.Array(
            Schema.Struct({
              id: optional(Schema.String),
              function: Schema.Struct({ name: Schema.String, arguments: Schema.optional(Schema.Unknown) })
            })
          )
        )
      })
    })
  ),
  usage: optional(Schema.Struct({ prompt_tokens: optional(Schema.Finite), completion_tokens: optional(Schema.Finite) }))
})

const decodeCompletion = Schema.decodeEither(Schema.parseJson(Completion), { onExcessProperty: "preserve" })

const MAX_REPLY_BYTES = 4 * 1024 * 1024

/** Local servers take any word for a key, and that word may well be in an answer. */
const MIN_KEY_LENGTH = 12

/** Text that is not JSON goes to the tool as it is, which tells the model what is wrong. */
const inputOf = (written: unknown): unknown =>
  typeof written === "string"
    ? Either.getOrElse(
        Either.try(() => JSON.parse(written.trim() || "{}")),
        () => written
      )
    : (written ?? {})

const toReply = (json: string, step: number): Either.Either<Reply, Unanswered> =>
  Either.gen(function* () {
    const { choices, usage } = yield* Either.mapLeft(decodeCompletion(json), () => ({
      reason: "sent no chat completion. Check that the URL is the API's base, which often ends in /v1",
      isPermanent: true
    }))
    const [{ message, finish_reason: ending }] = choices
    if (ending === "length" || ending === "content_filter") return yield* Either.left(CUT_SHORT)
    if (ending === "error") return yield* Either.left(BROKE_OFF)
    const { content = message.refusal ?? "" } = message
    const calls = (message.tool_calls ?? []).map((call, at) => ({ ...call, id: call.id || `call_${step}_${at}` }))
    const [input, output] = [usage?.prompt_tokens, usage?.completion_tokens]
    return {
      text: typeof content === "string" ? content : content.map(({ text = "" }) => text).join(""),
      calls: calls.map(({ id, function: called }) => ({ id, name: called.name, input: inputOf(called.arguments) })),
      ...(input !== undefined && output !== undefined && { tokens: { input, output } }),
      ...(calls.length > 0 && { native: { content: null, ...message, role: "assistant", tool_calls: calls } })
    }
  })

const toWire = (message: Message): unknown => {
  if (message.role === "user") return { role: "user", content: message.text }
  if (message.role === "tool") return { role: "tool", tool_call_id: message.call.id, content: message.text }
  return message.reply.native ?? { role: "assistant", content: message.reply.text }
}

const bodyOf = (model: string, { system, messages, tools }: Request): unknown => ({
  model,
  messages: [...(system === "" ? [] : [{ role: "system", content: system }]), ...messages.map(toWire)],
  // Some servers refuse an empty list.
  ...(tools.length > 0 && {
    tools: tools.map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description, parameters: strictSchema(parameters) }
    }))
  })
})

export const makeChatModel = Effect.fnUntraced(function* (
  options: typeof ChatOptions.Type
): Effect.fn.Return<Model, never, Scope.Scope> {
  const { url, post } = yield* openEndpoint(options, "/chat/completions")
  const key = options.token ? Redacted.value(options.token).trim() : ""
  // A gateway may report a refused key as an ordinary answer, which would then be printed and stored.
  const conceal = (json: string): string => (key.length < MIN_KEY_LENGTH ? json : json.replaceAll(key, "[key]"))
  return {
    name: options.model,
    // With the port, since local servers often ignore the model's name.
    id: `${options.model} at ${url.host}${url.pathname}`,
    answer: (request) =>
      Effect.flatMap(post(bodyOf(options.model, request), MAX_REPLY_BYTES), (json) =>
        toReply(conceal(json), request.messages.length)
      )
  }
})
