/**
 * A command: a summary, a table of parameters and what to do with their values. The table is all that parsing and
 * help need.
 *
 * @example
 * const parameters = { name: Parameter.argument("NAME"), loud: Parameter.flag("loud", "Shout.") }
 * export const command = Command.make("Greet someone.", parameters, ({ name, loud }) => writeOut(name + (loud ? "!" : ".")))
 * @module
 */
import { parseArgs } from "node:util"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { UsageError, unknownWord } from "./exit.js"
import { wrap } from "./layout.js"
import { joinLines, screenOf, writeOut } from "./output.js"
import type { Argument, Option, Parameter, Values } from "./Parameter.js"

type Table = Readonly<Record<string, Parameter<unknown>>>

export interface Command {
  readonly summary: string
  /** In the order of help, which is also that of the arguments. */
  readonly parameters: Table
  readonly handler: (values: Values<Table>) => Effect.Effect<void, unknown>
}

export const make = <T extends Table>(
  summary: string,
  parameters: T,
  handler: (values: Values<T>) => Effect.Effect<void, unknown>
): Command =>
  // `run` gives a handler the values of its own table and no other, so their types can be forgotten.
  ({ summary, parameters, handler: handler as Command["handler"] })

const optionsOf = ({ parameters }: Command): Array<Option<unknown>> =>
  Object.values(parameters).filter((each) => each.kind === "option")

const argumentsOf = ({ parameters }: Command): Array<Argument<unknown>> =>
  Object.values(parameters).filter((each) => each.kind === "argument")

/** Terms and their descriptions, aligned. */
export const definitions = (rows: ReadonlyArray<readonly [string, string]>): string => {
  const width = Math.max(...rows.map(([term]) => term.length))
  const screen = screenOf("stdout")
  return rows
    .map(([term, text]) => `  ${term.padEnd(width)}  ${joinLines(wrap(text, width + 4, screen)).trimStart()}`)
    .join("")
}

const helpOf = (name: string, command: Command): string => {
  const dots = ({ repeats }: Parameter<unknown>): string => (repeats ? "..." : "")
  const usage = [name, ...argumentsOf(command).map((each) => each.name + dots(each)), "[OPTIONS]"].join(" ")
  const options = optionsOf(command).map((each): [string, string] => [
    each.placeholder === undefined ? `--${each.name}` : `--${each.name} ${each.placeholder}${dots(each)}`,
    each.description
  ])
  return `Usage: effect-skills ${usage}\n\n${command.summary}\n\nOptions:\n${definitions(options)}`
}

interface Words {
  readonly ofOption: ReadonlyMap<Parameter<unknown>, ReadonlyArray<string>>
  readonly positional: ReadonlyArray<string>
}

/** Sorts the words by option, as far as the first that is wrong or asks for help. */
const sortWords = (command: Command, args: ReadonlyArray<string>): Either.Either<Words | "help", UsageError> => {
  const known = new Map(optionsOf(command).map((option) => [`--${option.name}`, option]))
  const withValues = optionsOf(command).filter(({ placeholder }) => placeholder !== undefined)
  // Not strict, which would refuse a value such as `-1`, and suggests nothing for a misspelt option.
  const { tokens, positionals } = parseArgs({
    args: [...args],
    options: Object.fromEntries(withValues.map(({ name }) => [name, { type: "string" }])),
    strict: false,
    tokens: true
  })
  const wrong = (message: string): Either.Either<never, UsageError> => Either.left(new UsageError({ message }))
  const ofOption = new Map<Parameter<unknown>, Array<string>>()
  for (const token of tokens) {
    if (token.kind !== "option") continue
    // The word as it was typed, since `parseArgs` takes `-root` for four short options.
    const word = args[token.index] ?? ""
    if (word === "--help" || word === "-h") return Either.right("help")
    const name = word.replace(/=.*/s, "")
    const option = known.get(name)
    if (option === undefined) return Either.left(unknownWord("option", name, known.keys()))
    const earlier = ofOption.get(option) ?? []
    if (earlier.length > 0 && !option.repeats) return wrong(`${name} can be given only once.`)
    const { value = "", inlineValue } = token
    if (option.placeholder === undefined) {
      if (inlineValue) return wrong(`${name} takes no value.`)
    } else if (value === "" || (!inlineValue && value.startsWith("--"))) return wrong(`${name} needs a value.`)
    ofOption.set(option, [...earlier, value])
  }
  return Either.right({ ofOption, positional: positionals })
}

const decode = ({ parameters }: Command, { ofOption, positional }: Words): Either.Either<Values<Table>, string> => {
  const left = [...positional]
  const wordsFor = (parameter: Parameter<unknown>): ReadonlyArray<string> =>
    parameter.kind === "option" ? (ofOption.get(parameter) ?? []) : left.splice(0, parameter.repeats ? left.length : 1)
  const values = Object.entries(parameters).map(([key, each]) => [key, each.decode(wordsFor(each))] as const)
  // A misplaced URL may hold a password.
  const unexpected = left[0]?.replace(/:\/\/.*/s, "://…")
  return unexpected === undefined
    ? Either.all(Object.fromEntries(values))
    : Either.left(`Unexpected argument "${unexpected}"`)
}

/** Runs a command with the words that follow its name, or prints its help. */
export const run = Effect.fnUntraced(function* (
  name: string,
  command: Command,
  args: ReadonlyArray<string>
): Effect.fn.Return<void, unknown> {
  const words = yield* sortWords(command, args)
  if (words === "help") return yield* writeOut(helpOf(name, command))
  const values = yield* Either.mapLeft(
    decode(command, words),
    (problem) => new UsageError({ message: `${problem}. See "effect-skills ${name} --help".` })
  )
  yield* command.handler(values)
})
