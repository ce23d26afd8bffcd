import { sep } from "node:path"
import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { init as createSkill } from "../../authoring/init.js"
import { UsageError } from "../exit.js"
import { formatPlace, writeErr, writeOut } from "../output.js"

const root = Options.text("root").pipe(
  Options.withPseudoName("DIR"),
  Options.withDescription(
    "The folder of skills to put it in, such as .agents/skills. The working directory by default."
  ),
  Options.optional
)

const description = Options.text("description").pipe(
  Options.withPseudoName("TEXT"),
  Options.withDescription("What the skill does and when to use it."),
  Options.optional
)

/** A path as one word of a shell's command. */
const asWord = (path: string): string =>
  /^[\p{L}\p{N}_./:@-]+$/u.test(path.replaceAll(sep, "/")) ? path : `'${path.replaceAll("'", "'\\''")}'`

export const init = Command.make("init", { name: Args.text({ name: "NAME" }), root, description }, (options) =>
  createSkill(options.name, {
    root: Option.getOrUndefined(options.root),
    description: Option.getOrUndefined(options.description)
  }).pipe(
    Effect.catchTag("InvalidSkill", ({ message }) => new UsageError({ message })),
    Effect.map(formatPlace),
    Effect.tap((file) => writeOut(`${file}\n`)),
    Effect.flatMap((file) => writeErr(`Edit this file, then check it with: effect-skills validate ${asWord(file)}\n`))
  )
).pipe(Command.withDescription("Create a new skill. It never overwrites."))
