import type { GetPromptResult, ListPromptsResult } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import type { Access } from "../../agent/Access.js"
import { oneLine } from "../../agent/markup.js"
import { loadSkill } from "../../agent/tools/load.js"
import { pageAfter } from "./paging.js"

const ARGUMENTS = "arguments"

/** `prompts/list`: the skills that a person may invoke. */
export const listPrompts = Effect.fnUntraced(function* (
  access: Access,
  cursor: string | undefined
): Effect.fn.Return<ListPromptsResult, Error> {
  const { items, next } = yield* pageAfter(yield* access.list("user"), cursor)
  const prompts = items.map(({ name, description, argumentHint = "What to use the skill for." }) => ({
    name,
    description: oneLine(description),
    arguments: [{ name: ARGUMENTS, description: oneLine(argumentHint), required: false }]
  }))
  return { prompts, ...next }
})

/** `prompts/get`: the skill, then the person's own words. It is whole, since a model may not be let to ask for more. */
export const getPrompt = (
  access: Access,
  name: string,
  given: Readonly<Record<string, string>> | undefined
): Effect.Effect<GetPromptResult, Error> => {
  const words = given?.[ARGUMENTS]?.trim()
  const unpaged = { ...access, pageSize: Number.MAX_SAFE_INTEGER }
  return Effect.map(loadSkill(unpaged, { name, invoker: "user", arguments: words }), (load) => ({
    messages: [load.text, ...(words ? [words] : [])].map((text) => ({ role: "user", content: { type: "text", text } }))
  }))
}
