import { LOAD_SKILL } from "./coreTools.js"
import type { LoadedSkill } from "./load.js"
import { unescapeXml } from "./markup.js"

/** What matters of a past message: a user's words, or a tool's result with the tool's name. */
export type PastMessage =
  | { readonly role: "user"; readonly text: string }
  | { readonly role: "tool"; readonly tool: string; readonly text: string }

const CLOSE = "</skill_content>"

/**
 * The loads that a message holds. Only blocks at its very start count, and in no result but `load_skill`'s.
 * A skill's text cannot write such a block, and a client that forges one still meets the gate.
 */
export const loadsIn = (message: PastMessage): ReadonlyArray<LoadedSkill> => {
  if (message.role === "tool" && message.tool !== LOAD_SKILL) return []
  const opening = /\s*<skill_content ([^<>\n]*)>\n/y
  const loads: Array<LoadedSkill> = []
  for (let match = opening.exec(message.text); match !== null; match = opening.exec(message.text)) {
    const end = message.text.indexOf(CLOSE, opening.lastIndex)
    if (end < 0) break
    const header = ` ${match[1]}`
    const attribute = (key: string): string | undefined => {
      const value = new RegExp(` ${key}="([^"]*)"`).exec(header)?.[1]
      return value && unescapeXml(value)
    }
    const [name, provider] = [attribute("name"), attribute("provider")]
    const invoker = message.role === "user" && attribute("invoked_by") === "user" ? "user" : "model"
    if (name && provider)
      loads.push({
        name,
        provider,
        instance: attribute("instance"),
        invoker,
        digest: attribute("digest"),
        heldTo: attribute("held_to"),
        arguments: attribute("arguments")
      })
    opening.lastIndex = end + CLOSE.length
  }
  return loads
}
