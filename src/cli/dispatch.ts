import type { CliApp } from "@effect/cli/CliApp"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as CommandDescriptor from "@effect/cli/CommandDescriptor"
import * as Effect from "effect/Effect"
import { normalizeArguments, unknownWord } from "./argv.js"
import { commands } from "./commands/index.js"
import { UsageError } from "./exit.js"
import { commandHelp, overview, paragraphsOf } from "./help.js"
import { writeErr, writeOut } from "./output.js"

const loadOverview = Effect.promise(async () =>
  overview(await Promise.all(Array.from(commands, async ([name, load]) => [name, await load()] as const)))
)

/** Runs the command that the words name. */
export const dispatch = Effect.fnUntraced(function* (
  words: ReadonlyArray<string>,
  version: string
): Effect.fn.Return<void, unknown, CliApp.Environment> {
  const [name, ...rest] = words
  if (name === "--version") return yield* writeOut(`${version}\n`)
  if (name === "--help" || name === "-h" || name === "help") return yield* writeOut(yield* loadOverview)
  if (name === undefined || name.startsWith("-")) {
    yield* writeErr(`${yield* loadOverview}\n`)
    return yield* new UsageError({ message: "Name a command first." })
  }
  const load = commands.get(name)
  if (load === undefined) return yield* unknownWord("command", name, commands.keys())

  const command = yield* Effect.promise(load)
  const normal = yield* normalizeArguments(Command.getUsage(command), rest)
  if (normal[0] === "--help") return yield* writeOut(commandHelp(name, command))

  const wrong = (problem: string): UsageError =>
    new UsageError({ message: `${problem.replace(/\.$/, "")}. See "effect-skills ${name} --help".` })
  const parsed = yield* CommandDescriptor.parse(command.descriptor, [name, ...normal], CliConfig.defaultConfig).pipe(
    Effect.mapError(({ error }) => wrong(paragraphsOf(error).join(" ")))
  )
  if (parsed._tag === "BuiltIn") return yield* wrong("An argument or value looks like an option")
  // A misplaced URL may hold a password.
  if (parsed.leftover.length > 0)
    return yield* wrong(`Unexpected argument "${parsed.leftover[0]?.replace(/:\/\/.*/s, "://…")}"`)
  yield* command.handler(parsed.value)
})
