/**
 * `init`: a new skill from a template, or from another tool's file.
 * @module
 */
import { sep } from "node:path"
import * as Effect from "effect/Effect"
import { starterTriggers } from "../../authoring/eval/files.js"
import { init } from "../../authoring/init.js"
import { initFrom } from "../../authoring/initFrom.js"
import * as Command from "../Command.js"
import { formatDiagnostic, formatPosition } from "../diagnostics.js"
import { UsageError } from "../exit.js"
import { joinLines, writeErr, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"

/** A path as one word of a shell's command. */
const asWord = (path: string): string =>
  /^[\p{L}\p{N}_./:@-]+$/u.test(path.replaceAll(sep, "/")) ? path : `'${path.replaceAll("'", "'\\''")}'`

export const command = Command.make(
  "Create a new skill. It never overwrites.",
  {
    name: Parameter.optionalArgument("NAME"),
    root: Parameter.path(
      "root",
      "DIR",
      "The folder of skills to put it in, such as .agents/skills. The working directory by default."
    ),
    description: Parameter.text("description", "TEXT", "What the skill does and when to use it."),
    from: Parameter.path(
      "from",
      "FILE",
      "Make it from a Cursor rule, a Copilot instruction or prompt file, or a Claude command. NAME is then optional."
    ),
    triggers: Parameter.flag("triggers", "Also write a starter trigger set, for eval.")
  },
  Effect.fnUntraced(function* ({ name, from, ...options }) {
    if (name === undefined && from === undefined)
      return yield* new UsageError({ message: 'Missing argument <NAME>. See "effect-skills init --help".' })
    const creating: ReturnType<typeof initFrom> =
      from === undefined
        ? Effect.map(init(name ?? "", options), (created) => ({ ...created, diagnostics: [] }))
        : initFrom(from, { name, ...options })
    const skill = yield* Effect.catchTag(creating, "InvalidSkill", ({ message }) => new UsageError({ message }))
    const file = formatPosition(skill)
    yield* writeOut(`${file}\n`)
    yield* writeErr(
      joinLines([
        ...skill.diagnostics.map((each) => formatDiagnostic(each)),
        `Edit this file, then check it with: effect-skills validate ${asWord(file)}`,
        ...(options.triggers
          ? [`Write your queries in ${starterTriggers.path} beside it, then run: effect-skills eval ${asWord(file)}`]
          : [])
      ])
    )
  })
)
