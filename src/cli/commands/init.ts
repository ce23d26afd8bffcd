/**
 * `init`: a new skill from a template.
 * @module
 */
import { sep } from "node:path"
import * as Effect from "effect/Effect"
import { init as createSkill } from "../../authoring/init.js"
import * as Command from "../Command.js"
import { formatPosition } from "../diagnostics.js"
import { UsageError } from "../exit.js"
import { writeErr, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"

/** A path as one word of a shell's command. */
const asWord = (path: string): string =>
  /^[\p{L}\p{N}_./:@-]+$/u.test(path.replaceAll(sep, "/")) ? path : `'${path.replaceAll("'", "'\\''")}'`

export const command = Command.make(
  "Create a new skill. It never overwrites.",
  {
    name: Parameter.argument("NAME"),
    root: Parameter.path(
      "root",
      "DIR",
      "The folder of skills to put it in, such as .agents/skills. The working directory by default."
    ),
    description: Parameter.text("description", "TEXT", "What the skill does and when to use it.")
  },
  ({ name, ...options }) =>
    createSkill(name, options).pipe(
      Effect.catchTag("InvalidSkill", ({ message }) => new UsageError({ message })),
      Effect.map(formatPosition),
      Effect.tap((file) => writeOut(`${file}\n`)),
      Effect.flatMap((file) => writeErr(`Edit this file, then check it with: effect-skills validate ${asWord(file)}\n`))
    )
)
