import type { Usage } from "@effect/cli/Usage"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { nearNames } from "../skill/names.js"
import { UsageError } from "./exit.js"

// @effect/cli wants options before arguments, rejects `--root=x` on a repeated option, and passes over or misreads
// an option that it does not know. So the words are checked and put in order before it sees them.

interface OptionShape {
  readonly takesValue: boolean
  readonly repeats: boolean
}

const optionsIn = (usage: Usage, repeats = false): Array<readonly [string, OptionShape]> => {
  switch (usage._tag) {
    case "Named":
      return usage.names
        .filter((name) => name.startsWith("-"))
        .map((name) => [name, { takesValue: Option.isSome(usage.acceptedValues), repeats }])
    case "Optional":
      return optionsIn(usage.usage, repeats)
    case "Repeated":
      return optionsIn(usage.usage, true)
    case "Alternation":
    case "Concat":
      return [...optionsIn(usage.left, repeats), ...optionsIn(usage.right, repeats)]
    default:
      return []
  }
}

export const unknownWord = (kind: string, word: string, known: Iterable<string>): UsageError => {
  const [near] = nearNames(word, known, 1)
  return new UsageError({
    message: `Unknown ${kind} "${word}".${near === undefined ? "" : ` Did you mean ${near}?`} See --help.`
  })
}

/** One command's words as `OPTIONS -- ARGUMENTS`. */
export const normalizeArguments = (
  usage: Usage,
  words: ReadonlyArray<string>
): Either.Either<Array<string>, UsageError> => {
  const known = new Map(optionsIn(usage))
  const wrong = (message: string): Either.Either<never, UsageError> => Either.left(new UsageError({ message }))
  const given = new Set<string>()
  const options: Array<string> = []
  const positional: Array<string> = []
  const rest = words.toReversed()
  for (let word = rest.pop(); word !== undefined; word = rest.pop()) {
    if (word === "--") break
    if (word === "--help" || word === "-h") return Either.right(["--help"])
    if (!word.startsWith("-") || word === "-") {
      positional.push(word)
      continue
    }
    const [name = word, inline] = word.split(/=(.*)/s)
    const shape = known.get(name)
    if (shape === undefined) return Either.left(unknownWord("option", name, known.keys()))
    if (given.has(name) && !shape.repeats) return wrong(`${name} can be given only once.`)
    given.add(name)
    if (!shape.takesValue) {
      if (inline !== undefined) return wrong(`${name} takes no value.`)
      options.push(name)
      continue
    }
    const value = inline ?? (rest.at(-1)?.startsWith("--") ? undefined : rest.pop())
    if (!value) return wrong(`${name} needs a value.`)
    options.push(name, value)
  }
  return Either.right([...options, "--", ...positional, ...rest.reverse()])
}
