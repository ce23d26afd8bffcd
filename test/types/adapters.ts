import { LanguageModel, Tool, Toolkit } from "@effect/ai"
import { Effect, Schema } from "effect"
import { skillConversation } from "effect-skills/effect-ai"

const own = Toolkit.make(Tool.make("add", { parameters: { left: Schema.Number }, success: Schema.Number }))

export const keepsTheTypesOfOwnTools = Effect.gen(function* () {
  const toolkit = (yield* skillConversation()).toolkitWith(own)
  const { toolCalls, toolResults } = yield* LanguageModel.generateText({ prompt: "Hi", toolkit })
  for (const call of toolCalls) if (call.name === "add") call.params.left satisfies number
  for (const each of toolResults) {
    if (each.name === "add") each.result satisfies number
    if (each.name === "load_skill" || each.name === "bank__pay") each.result satisfies string
  }
})
