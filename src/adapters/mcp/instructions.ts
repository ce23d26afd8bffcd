import * as Effect from "effect/Effect"
import { currentCatalog, DEFAULT_BUDGET } from "../../agent/catalog.js"
import type { Skills } from "../../service/Skills.js"
import type { ServerOptions } from "./Options.js"

// First, because some clients keep only the start of a server's instructions.
const POINTER =
  "This server has skills: instructions for particular kinds of task. They may have changed since you were given " +
  "this text, so search them with find_skills, and get one with load_skill before you start on its task."

/** The catalog, in what is left of the budget after the pointer to `find_skills`, which is never left out. */
export const instructionsFor = (skills: Skills, options: ServerOptions): Effect.Effect<string> => {
  const budget = Math.max(0, (options.budget ?? DEFAULT_BUDGET) - POINTER.length - 1)
  return Effect.map(currentCatalog(skills, { ...options, budget }), ({ text }) =>
    text === "" ? POINTER : `${POINTER}\n${text}`
  )
}
