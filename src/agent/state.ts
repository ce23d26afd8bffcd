/**
 * What a conversation has loaded: as JSON that a host stores, and as it shows in past messages.
 * @module
 */
import * as Schema from "effect/Schema"
import { sha256 } from "../internal/digest.js"
import type { Invoker } from "../skill/Skill.js"
import { LOAD_SKILL } from "../skill/Tool.js"
import { unescapeXml } from "./markup.js"

/** What a conversation remembers, as JSON. It holds no text of a skill, and grants nothing that the gate refuses. */
export const ConversationState = Schema.Struct({
  format: Schema.Literal(1),
  loaded: Schema.Array(
    Schema.Struct({
      name: Schema.String,
      provider: Schema.String,
      instance: Schema.optional(Schema.String),
      invoker: Schema.Literal("model", "user"),
      digest: Schema.optional(Schema.String),
      heldTo: Schema.optional(Schema.String),
      arguments: Schema.optional(Schema.String)
    })
  ),
  /** A digest of the catalog that the model was last given. */
  catalog: Schema.optional(Schema.String)
})
export type ConversationState = typeof ConversationState.Type

/** Tells whether a text has changed since a model was given it. Half of SHA-256, since the model pays for each digit. */
export const fingerprintOf = (text: string): string => sha256(text).slice(0, 32)

/** A skill that a conversation has loaded. */
export interface LoadedSkill {
  readonly name: string
  readonly provider: string
  readonly instance?: string | undefined
  readonly invoker: Invoker
  /** Of the text that the model was given. Absent if it got only a section or a later page. */
  readonly digest?: string | undefined
  /** For a skill from an MCP server, the digest of all its files. Reads are held to that version. */
  readonly heldTo?: string | undefined
  /** What followed `/name`, where variables are filled in. */
  readonly arguments?: string | undefined
}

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
