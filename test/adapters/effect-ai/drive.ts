import { LanguageModel, Prompt } from "@effect/ai"
import { Effect, Stream } from "effect"
import { skillConversation } from "../../../src/adapters/effect-ai/index.js"
import { contextOf } from "../../../src/adapters/promise/client.js"
import { type Drive, player } from "../contract.js"

export const play = async (skills, script, program) => {
  const { seen, next } = player(script)
  const model = LanguageModel.make({
    streamText: () => Stream.empty,
    generateText: ({ prompt, tools }) =>
      Effect.promise(async () => {
        const of = (role) => prompt.content.filter((message) => message.role === role).flatMap(({ content }) => content)
        const calls = await next({
          system: of("system").join("\n"),
          tools: tools.map(({ name }) => name),
          user: of("user").map(({ text }) => text),
          results: of("tool").map(({ result }) => result)
        })
        const parts = calls.map(({ id, name, input }) => ({ type: "tool-call", id, name, params: input }))
        return parts.length > 0 ? parts : [{ type: "text", text: "Done." }]
      })
  })
  await Effect.runPromise(
    program.pipe(Effect.provideServiceEffect(LanguageModel.LanguageModel, model), Effect.provide(contextOf(skills)))
  )
  return seen
}

export const drive: Drive = (skills, script, prompt = "Hi", options = {}) =>
  play(
    skills,
    script,
    Effect.gen(function* () {
      const { prepare, toolkit } = yield* skillConversation(options)
      let history = Prompt.make([
        { role: "system", content: "Be brief." },
        { role: "user", content: prompt }
      ])
      while (true) {
        const response = yield* LanguageModel.generateText({ prompt: yield* prepare(history), toolkit })
        if (response.toolCalls.length === 0) return
        history = Prompt.merge(history, Prompt.fromResponseParts(response.content))
      }
    })
  )
