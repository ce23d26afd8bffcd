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
const COMMAND = new RegExp(String.raw`(?:^|\s+)/${NAME}`, "guy")
const MENTION = new RegExp(String.raw`(?<=^|[\s(])\$${NAME}`, "gu")
const PRICE = /^\d+(?:k|m|mm|b|bn)?(?:-\d.*)?$/

// Code, and the library's own blocks, which hold skills' text. One that is not closed runs to the end.
const QUOTED =
  /```[\s\S]*?(?:```|$)|`[^`\n]*`|<(skill_content|skill_file|skill_note|skill_update|available_skills|suggested_skills)\b[\s\S]*?(?:<\/\1>|$)/g

/**
 * The skills that a message names: each `/name` at its start, and `$name` anywhere. The commands end at the first word
 * that is no skill, such as the folder in `/tidy /tmp`, and the rest is the arguments of each.
 */
export const invocationsIn = (
  message: string,
  isSkill: (name: string) => boolean = () => true
): ReadonlyArray<Invocation> => {
  const text = message.trim()
  const commands = new Set<string>()
  let end = 0
  for (const [command, name = ""] of text.matchAll(COMMAND)) {
    if (!isSkill(lookupKey(name))) break
    commands.add(lookupKey(name))
    end += command.length
  }
  const rest = text.slice(end).trim()
  const found = new Map(Array.from(commands, (name) => [name, rest]))
  for (const [, mentioned = ""] of text.replace(QUOTED, " ").matchAll(MENTION)) {
    // Capitals are a shell's variable, such as $PATH.
    const isName = mentioned === lookupKey(mentioned) && !PRICE.test(mentioned)
    if (isName && !found.has(mentioned) && isSkill(mentioned)) found.set(mentioned, "")
  }
  return Array.from(found, ([name, given]) => ({ name, arguments: given }))
}
