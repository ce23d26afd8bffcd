/**
 * A user's `/name` and `$name`: finding them in a message.
 * @module
 */
import { lookupKey } from "../skill/names.js"

interface Invocation {
  readonly name: string
  readonly arguments: string
}

const WORD = String.raw`[\p{L}\p{N}][\p{L}\p{N}_-]{0,63}`
// What would make it a path, a file's name, an assignment or a longer word.
const ENDS = String.raw`(?![\p{L}\p{N}_/\\=-]|[.:,][\p{L}\p{N}/])`
// A name that a skill declares may have parts, as `tram/setup` and `kit.plan` do.
const NAME = `((?:${WORD}[:/.]){0,3}${WORD})${ENDS}`
const COMMAND = new RegExp(`^/${NAME}`, "u")
const MENTION = new RegExp(String.raw`(?<=^|[\s(])\$${NAME}`, "gu")
const PRICE = /^\d+(?:k|m|mm|b|bn)?(?:-\d.*)?$/

// Code, and the library's own blocks, which hold skills' text. One that is not closed runs to the end.
const QUOTED =
  /```[\s\S]*?(?:```|$)|`[^`\n]*`|<(skill_content|skill_file|skill_note|skill_update|available_skills)\b[\s\S]*?(?:<\/\1>|$)/g

/** `/name` at the start of a message and `$name` anywhere in it, whether or not such skills exist. */
export const invocationsIn = (message: string): ReadonlyArray<Invocation> => {
  const text = message.trim()
  const found = new Map<string, string>()
  const [command, name] = COMMAND.exec(text) ?? []
  if (command !== undefined && name !== undefined) found.set(lookupKey(name), text.slice(command.length).trim())
  for (const [, mentioned = ""] of text.replace(QUOTED, " ").matchAll(MENTION)) {
    // Capitals are a shell's variable, such as $PATH.
    const isSkill = mentioned === lookupKey(mentioned) && !PRICE.test(mentioned)
    if (isSkill && !found.has(mentioned)) found.set(mentioned, "")
  }
  return Array.from(found, ([name, given]) => ({ name, arguments: given }))
}
