/**
 * The server's instructions. Codex shows a model only their first line, and Claude Code their first 2,048 characters,
 * so that line says what to do and names the skills. The catalog follows it.
 * @module
 */
import * as Effect from "effect/Effect"
import { makeAccess, perListing } from "../../agent/Access.js"
import { currentCatalog, DEFAULT_BUDGET, INCOMPLETE, pinnedFirst } from "../../agent/catalog.js"
import { oneLine } from "../../agent/markup.js"
import { counted } from "../../internal/text.js"
import type { Skills } from "../../service/Skills.js"
import type { SkillDescriptor } from "../../skill/Skill.js"
import type { Arrivals } from "./Arrivals.js"
import type { ServerOptions } from "./Options.js"

const MAX_FIRST_LINE = 2048

const POINTER =
  "Skills are instructions for kinds of task. Before a task, get the one that fits with load_skill. " +
  "They may change: search with find_skills."

/** For a client that cannot be kept waiting. It must not read as if there were no skills. */
const STILL_LISTING = `${POINTER} This server's skills were still being listed when it wrote this, so ask find_skills for them.`

/** The pointer, which is never left out, and as many names as fit. */
const firstLine = (skills: ReadonlyArray<SkillDescriptor>, room: number, complete: boolean): string => {
  const write = (names: ReadonlyArray<string>, more: number): string => {
    const rest = more > 0 ? `, and ${counted(more, "more skill")}` : ""
    const listed = names.length > 0 ? ` Skills: ${names.join(", ")}${rest}.` : ""
    return POINTER + listed + (complete ? "" : ` ${INCOMPLETE}`)
  }
  // A name takes at least three characters, so no more than these can fit.
  const names = skills.slice(0, Math.ceil(room / 3)).map(({ name }) => oneLine(name))
  let line = write(names, skills.length - names.length)
  while (line.length > room && names.pop() !== undefined) line = write(names, skills.length - names.length)
  return line.length <= room ? line : POINTER
}

const firstLines = perListing<string>()

/** The first line, and the catalog in what is left of the budget. */
export const instructionsFor = Effect.fnUntraced(function* (
  skills: Skills,
  arrivals: Arrivals,
  options: ServerOptions
): Effect.fn.Return<string> {
  if (!(yield* arrivals.isListed(skills))) return STILL_LISTING
  const { budget = DEFAULT_BUDGET, pinned } = options
  const access = makeAccess(skills, options)
  const room = Math.min(budget, MAX_FIRST_LINE)
  const complete = yield* access.isComplete
  const line = yield* access.derive<string>(
    (from, variant, compute) => firstLines(from, variant && JSON.stringify([variant, room, pinned, complete]), compute),
    "model",
    (all) => firstLine(pinnedFirst(all, pinned), room, complete)
  )
  // A server sees no user's message, and so suggests nothing, whatever options it shares with a conversation.
  const { text } = yield* currentCatalog(skills, {
    ...options,
    suggest: 0,
    budget: Math.max(0, budget - line.length - 1)
  })
  return text === "" ? line : `${line}\n${text}`
})
