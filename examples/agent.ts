// An agent that is offered a skill, loads it and reads one of its files. Run with: npx tsx examples/agent.ts "a task"
// The model is scripted, so no key is needed. docs/adapters.md shows the change to a real one.
import { LanguageModel, Prompt } from "@effect/ai"
import { Console, Effect } from "effect"
import { SkillService } from "effect-skills"
import { skillConversation } from "effect-skills/effect-ai"
import * as FileSystemProvider from "effect-skills/filesystem"
import { ScriptedModel } from "./agent-scripted-model.js"

const task = process.argv[2] ?? "Write the review of last night's incident."

const excerpt = (text: string): string => {
  const lines = text.split("\n").map((line) => `  | ${line.length > 100 ? `${line.slice(0, 99)}…` : line}`)
  return (lines.length > 10 ? [...lines.slice(0, 4), "  | …", ...lines.slice(-5)] : lines).join("\n")
}

const agent = Effect.gen(function* () {
  yield* Console.log(`The model is scripted. The skills, tools and results are real.\n\nuser: ${task}`)
  const { prepare, toolkit, suggest } = yield* skillConversation({ suggest: 5 })
  // `prepare` puts this after the user's message by itself. It is asked for here only to be shown.
  yield* Console.log(excerpt((yield* suggest(task)) ?? "No skill is suggested."))
  let history = Prompt.make(task)
  while (true) {
    const response = yield* LanguageModel.generateText({ prompt: yield* prepare(history), toolkit })
    if (response.toolCalls.length === 0) return yield* Console.log(`\nscripted model: ${response.text}`)
    for (const { name, params } of response.toolCalls)
      yield* Console.log(`\nscripted model: ${name}(${JSON.stringify(params)})`)
    for (const { result } of response.toolResults) yield* Console.log(excerpt(result))
    history = Prompt.merge(history, Prompt.fromResponseParts(response.content))
  }
})

const SkillsLive = SkillService.layer({ providers: [FileSystemProvider.layerNode({ roots: ["examples/skills"] })] })

await Effect.runPromise(Effect.provide(agent, [SkillsLive, ScriptedModel]))
