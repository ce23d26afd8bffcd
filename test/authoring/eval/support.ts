import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import * as OpenAiClient from "@effect/ai-openai/OpenAiClient"
import * as OpenAiLanguageModel from "@effect/ai-openai/OpenAiLanguageModel"
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { onTestFinished } from "vitest"
import { evaluateWithModel } from "../../../src/adapters/effect-ai/index.js"
import { ChatOptions, makeChatModel } from "../../../src/authoring/eval/chat.js"
import { evaluateWith } from "../../../src/authoring/eval/evaluate.js"
import { SkillService } from "../../../src/index.js"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"

export const KEY = "sk-test-0123456789abcdef"

export const described = (name: string, description: string, body = "Body.", extra = "") => ({
  [`${name}/SKILL.md`]: `---\nname: ${name}\ndescription: ${description}\n${extra && `${extra}\n`}---\n${body}\n`
})

export const triggers = (name: string, queries: Record<string, boolean>) => ({
  [`${name}/evals/trigger-evals.json`]: JSON.stringify(
    Object.entries(queries).map(([query, should_trigger]) => ({ query, should_trigger })),
    null,
    2
  )
})

export const cases = (name: string, ...evals: Array<object>) => ({
  [`${name}/evals/evals.json`]: JSON.stringify({ skill_name: name, evals }, null, 2)
})

export const sea = {
  ...described("tides", "Predicts high and low water at a port. Use for tide tables.", "Always say SLACK-WATER."),
  ...described("knots", "Teaches how to tie a bowline, a hitch or any other knot in a rope."),
  ...described("charts", "Reads a nautical chart, with depths, buoys and bearings.")
}

export const folders = (root: string, entry = {}) => ({
  layer: FileSystemProvider.layerNode({ roots: [root], watch: false }),
  ...entry
})

export const within = (effect, ...providers) =>
  Effect.runPromise(effect.pipe(Effect.scoped, Effect.provide(SkillService.layer({ providers }))))

/** A request, in neither API's terms. */
export type Asked = { system: string; user: string; results: Array<string>; tools: Array<string>; isJudge: boolean }

/** Text, a tool's name and input, or a reply that is sent as it is. */
type Answer = string | [string, object] | { status?: number; headers?: object; body?: unknown } | Promise<Answer>

const textOf = (content) => (typeof content === "string" ? content : (content ?? []).map(({ text }) => text).join(""))

const read = ({ messages, input, tools = [] }): Asked => {
  const items = messages ?? input
  const of = (...roles) => items.filter(({ role }) => roles.includes(role)).map(({ content }) => textOf(content))
  const system = of("system", "developer").join()
  return {
    system,
    user: of("user").join(),
    results: [...of("tool"), ...items.flatMap(({ output }) => (output ? JSON.parse(output) : []))],
    tools: tools.map((tool) => (tool.function ?? tool).name),
    isJudge: system.startsWith("You check one claim")
  }
}

const asCompletion = (text, call) => ({
  choices: [
    {
      finish_reason: call ? "tool_calls" : "stop",
      message: { role: "assistant", content: text, tool_calls: call && [{ id: call.id, function: call.function }] }
    }
  ],
  usage: { prompt_tokens: 100, completion_tokens: 10 }
})

const asResponse = (text, call) => ({
  ...{ id: "resp_1", object: "response", created_at: 1, model: "m", status: "completed", error: null },
  ...{ incomplete_details: null, instructions: null, metadata: {}, temperature: 1, top_p: 1 },
  ...{ parallel_tool_calls: true, tool_choice: "auto", tools: [] },
  output: [
    call
      ? { type: "function_call", id: `fc_${call.id}`, call_id: call.id, status: "completed", ...call.function }
      : {
          ...{ type: "message", id: "msg_1", role: "assistant", status: "completed" },
          content: [{ type: "output_text", text, annotations: [], logprobs: [] }]
        }
  ],
  usage: {
    ...{ input_tokens: 100, output_tokens: 10, total_tokens: 110 },
    ...{ input_tokens_details: { cached_tokens: 0 }, output_tokens_details: { reasoning_tokens: 0 } }
  }
})

/** A loopback server for Chat Completions and Responses, whose model is a function. */
export const modelServer = async (think: (asked: Asked) => Answer) => {
  const asked: Array<Asked & { authorization?: string; body }> = []
  const server = createServer(async (request, response) => {
    const body = await json(request)
    const question = { ...read(body), authorization: request.headers.authorization, body }
    asked.push(question)
    const answer = await think(question)
    const send = ({ status = 200, headers = {}, body: sent = {} }) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(sent))
    if (typeof answer !== "string" && !Array.isArray(answer)) return send(answer)
    const call = Array.isArray(answer) && {
      id: `call_${crypto.randomUUID()}`,
      function: { name: answer[0], arguments: JSON.stringify(answer[1]) }
    }
    const write = request.url === "/v1/responses" ? asResponse : asCompletion
    send({ body: write(call ? null : answer, call || undefined) })
  })
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return { url: `http://127.0.0.1:${server.address().port}/v1`, asked }
}

const quotedIn = (text: string, tag: string) => new RegExp(`<${tag}>\\n(.*?)\\n</${tag}>`, "s").exec(text)[1]

/** A judge for whom a claim holds if the answer has its last word. */
export const judge = ({ user }: Asked) =>
  quotedIn(user, "answer").includes(quotedIn(user, "claim").split(" ").at(-1)) ? "It does.\nPASS" : "It does not.\nFAIL"

/** A model that repeats the skill's watchword if it was given it, and is also the judge. */
export const pupil = (asked: Asked) =>
  asked.isJudge ? judge(asked) : `At noon. ${/SLACK-\w+/.exec(asked.system)?.[0] ?? ""}`

export const byChat = (url: string, paths: Array<string>, options = {}) =>
  Effect.flatMap(makeChatModel(Schema.decodeSync(ChatOptions)({ url, model: "m", token: KEY })), (model) =>
    evaluateWith(model, paths, { cache: false, ...options })
  )

export const byProvider =
  (model, client) =>
  (apiUrl: string, paths: Array<string>, options = {}) =>
    Effect.provide(
      evaluateWithModel(paths, { id: "m", cache: false, ...options }),
      model.pipe(Layer.provide(client({ apiUrl, apiKey: Redacted.make(KEY) })), Layer.provide(FetchHttpClient.layer))
    )

export const byOpenAi = byProvider(OpenAiLanguageModel.layer({ model: "gpt-4.1" }), OpenAiClient.layer)

export const clients = [
  ["the command's client", byChat],
  ["@effect/ai-openai", byOpenAi]
] as const
