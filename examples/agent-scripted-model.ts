// A stand-in for a language model. It loads the first suggested skill, or else searches for one, and reads its last file.
import { LanguageModel, type Prompt, type Response } from "@effect/ai"
import { Effect, Layer, Stream } from "effect"

const reply = ({ content }: Prompt.Prompt): Response.PartEncoded => {
  const parts = content.flatMap((message) => (message.role === "user" ? message.content : []))
  const [task, suggested = ""] = parts.flatMap((part) => (part.type === "text" ? part.text : []))
  const results = content.flatMap((message) => (message.role === "tool" ? message.content : []))
  const [found, loaded, read] = ["find_skills", "load_skill", "read_skill_resource"].map((tool) =>
    results.find(({ name }) => name === tool)?.result?.toString()
  )
  const call = (name: string, params: object): Response.PartEncoded => ({ type: "tool-call", id: name, name, params })

  const name = /<name>(.*?)<\/name>/.exec(suggested)?.[1] ?? /^- (\S+)/m.exec(found ?? "")?.[1]
  if (name === undefined && found === undefined) return call("find_skills", { query: task })
  if (name === undefined) return { type: "text", text: "No skill fits. A real model would now work without one." }
  if (loaded === undefined) return call("load_skill", { name })
  const path = [...loaded.matchAll(/<file>(.*)<\/file>/g)].at(-1)?.[1]
  if (path !== undefined && read === undefined) return call("read_skill_resource", { name, path })
  return { type: "text", text: `A real model would now do the task, following ${name}.` }
}

export const ScriptedModel = Layer.effect(
  LanguageModel.LanguageModel,
  LanguageModel.make({
    generateText: ({ prompt }) => Effect.succeed([reply(prompt)]),
    streamText: () => Stream.dieMessage("The scripted model does not stream.")
  })
)
