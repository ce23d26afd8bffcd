// A stand-in for a language model. It searches for the task, loads the best match and reads that skill's last file.
import { LanguageModel, type Prompt, type Response } from "@effect/ai"
import { Effect, Layer, Stream } from "effect"

const reply = ({ content }: Prompt.Prompt): Response.PartEncoded => {
  const task = content.find((message) => message.role === "user")?.content.find((part) => part.type === "text")?.text
  const results = content.flatMap((message) => (message.role === "tool" ? message.content : []))
  const [found, loaded, read] = results.map(({ result }) => String(result))
  const call = (name: string, params: object): Response.PartEncoded => ({ type: "tool-call", id: name, name, params })

  if (found === undefined) return call("find_skills", { query: task })
  const name = /^- (\S+)/m.exec(found)?.[1]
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
