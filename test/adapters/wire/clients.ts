// Each provider's real package under each framework, aimed at a loopback server.
import { createAnthropic } from "@ai-sdk/anthropic"
import { createAnthropic as createAnthropic4 } from "@ai-sdk/anthropic-4"
import { createGoogleGenerativeAI } from "@ai-sdk/google"
import { createGoogleGenerativeAI as createGoogle4 } from "@ai-sdk/google-4"
import { createOpenAI } from "@ai-sdk/openai"
import { createOpenAI as createOpenAI4 } from "@ai-sdk/openai-4"
import { LanguageModel, Prompt } from "@effect/ai"
import * as AnthropicClient from "@effect/ai-anthropic/AnthropicClient"
import * as AnthropicLanguageModel from "@effect/ai-anthropic/AnthropicLanguageModel"
import * as OpenAiClient from "@effect/ai-openai/OpenAiClient"
import * as OpenAiLanguageModel from "@effect/ai-openai/OpenAiLanguageModel"
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import { ChatAnthropic } from "@langchain/anthropic"
import { SystemMessage } from "@langchain/core/messages"
import { ChatGoogleGenerativeAI } from "@langchain/google-genai"
import { ChatOpenAI } from "@langchain/openai"
import { Effect, Layer, Redacted } from "effect"
import { createAgent } from "langchain"
import { skillConversation } from "../../../src/adapters/effect-ai/index.js"
import { skillsMiddleware } from "../../../src/adapters/langchain/index.js"
import { contextOf } from "../../../src/adapters/promise/client.js"
import { sdk6, sdk7 } from "../ai-sdk/sdks.js"

export const SYSTEM = "Be brief."
const [apiKey, prompt, CLAUDE, GEMINI, GPT] = ["test", "Hi", "claude-sonnet-4-5", "gemini-2.5-flash", "gpt-4.1"]
const ephemeral = { type: "ephemeral" }
const marked = { anthropic: { cacheControl: ephemeral } }

const aiSdk = (sdk, modelAt, streams: boolean) => async (skills, url) => {
  const settings = {
    model: modelAt({ apiKey, baseURL: url }),
    [sdk.system]: { role: "system", content: SYSTEM, providerOptions: marked },
    prompt,
    maxRetries: 0,
    stopWhen: sdk.stepCountIs(30),
    ...(await sdk.withSkills(skills))
  }
  return streams ? sdk.streamText(settings).text : (await sdk.generateText(settings)).text
}

const langChain =
  (modelAt, mark = {}) =>
  async (skills, url) => {
    const systemPrompt = new SystemMessage({ content: [{ type: "text", text: SYSTEM, ...mark }] })
    const agent = createAgent({ model: modelAt(url), systemPrompt, middleware: [skillsMiddleware(skills)] })
    return (await agent.invoke({ messages: prompt }, { recursionLimit: 60 })).messages.at(-1).text
  }

const effectAi = (model, client) => (skills, apiUrl) =>
  Effect.gen(function* () {
    const { prepare, toolkit } = yield* skillConversation()
    let history = Prompt.make([
      { role: "system", content: SYSTEM, options: marked },
      { role: "user", content: prompt }
    ])
    while (true) {
      const response = yield* LanguageModel.generateText({ prompt: yield* prepare(history), toolkit })
      if (response.toolCalls.length === 0) return response.text
      history = Prompt.merge(history, Prompt.fromResponseParts(response.content))
    }
  }).pipe(
    Effect.provide(
      model.pipe(Layer.provide(client({ apiUrl, apiKey: Redacted.make(apiKey) })), Layer.provide(FetchHttpClient.layer))
    ),
    Effect.provide(contextOf(skills)),
    Effect.runPromise
  )

const openAi = (more) => (baseURL) =>
  new ChatOpenAI({ model: GPT, apiKey, maxRetries: 0, configuration: { baseURL }, ...more })

const underSdk = (sdk, openai, anthropic, google) =>
  [false, true].flatMap((streams) => {
    const name = `AI SDK ${sdk.version}${streams ? ", streaming" : ""}`
    const [both, none] = [["image/png", "image/gif"], []]
    return [
      [`${name}: OpenAI Responses`, aiSdk(sdk, (at) => openai(at).responses(GPT), streams), both],
      [`${name}: OpenAI Chat`, aiSdk(sdk, (at) => openai(at).chat(GPT), streams), none],
      [`${name}: Anthropic`, aiSdk(sdk, (at) => anthropic(at)(CLAUDE), streams), both],
      [`${name}: Google`, aiSdk(sdk, (at) => google(at)(GEMINI), streams), ["image/png"]]
    ]
  })

/** A name, a run to its last text, and the kinds of image that reach the provider. */
export const clients = [
  ...underSdk(sdk6, createOpenAI, createAnthropic, createGoogleGenerativeAI),
  ...underSdk(sdk7, createOpenAI4, createAnthropic4, createGoogle4),
  ["LangChain: OpenAI Responses", langChain(openAi({ useResponsesApi: true })), []],
  ["LangChain: OpenAI Chat", langChain(openAi({})), []],
  ["LangChain: OpenAI Chat, strict", langChain(openAi({ supportsStrictToolCalling: true })), []],
  [
    "LangChain: Anthropic",
    langChain((anthropicApiUrl) => new ChatAnthropic({ model: CLAUDE, apiKey, maxRetries: 0, anthropicApiUrl }), {
      cache_control: ephemeral
    }),
    ["image/png", "image/gif"]
  ],
  [
    "LangChain: Google",
    langChain((baseUrl) => new ChatGoogleGenerativeAI({ model: GEMINI, apiKey, maxRetries: 0, baseUrl })),
    []
  ],
  ["@effect/ai: OpenAI Responses", effectAi(OpenAiLanguageModel.layer({ model: GPT }), OpenAiClient.layer), []],
  ["@effect/ai: Anthropic", effectAi(AnthropicLanguageModel.layer({ model: CLAUDE }), AnthropicClient.layer), []]
]
