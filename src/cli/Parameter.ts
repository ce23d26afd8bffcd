/**
 * The kinds of option and argument that a command can take. Each says how it is spelt, for the parser and for help,
 * and how its words become a value.
 * @module
 */
import * as Either from "effect/Either"
import { expandHome } from "../system/paths.js"

/** The value, or what is wrong with the words. */
type Decoded<A> = Either.Either<A, string>

export interface Option<A> {
  readonly kind: "option"
  /** Without its dashes. */
  readonly name: string
  /** What help shows for the value. A flag takes none. */
  readonly placeholder: string | undefined
  readonly description: string
  readonly repeats: boolean
  /** It gets one word for each time that the option was given. */
  readonly decode: (words: ReadonlyArray<string>) => Decoded<A>
}

export interface Argument<A> {
  readonly kind: "argument"
  readonly name: string
  /** Whether it takes all the words that are left. */
  readonly repeats: boolean
  readonly decode: (words: ReadonlyArray<string>) => Decoded<A>
}

export type Parameter<A> = Option<A> | Argument<A>

/** The values of a table of parameters, under the same keys. */
export type Values<Table> = { readonly [Key in keyof Table]: Table[Key] extends Parameter<infer A> ? A : never }

/** `--name`, with no value. */
export const flag = (name: string, description: string): Option<boolean> => ({
  kind: "option",
  name,
  placeholder: undefined,
  description,
  repeats: false,
  decode: (words) => Either.right(words.length > 0)
})

/** `--name VALUE`, any number of times. */
export const repeated = (name: string, placeholder: string, description: string): Option<ReadonlyArray<string>> => ({
  kind: "option",
  name,
  placeholder,
  description,
  repeats: true,
  decode: Either.right
})

/** `--name VALUE`, at most once. */
export const text = (name: string, placeholder: string, description: string): Option<string | undefined> => ({
  kind: "option",
  name,
  placeholder,
  description,
  repeats: false,
  decode: ([word]) => Either.right(word)
})

/** An option whose text `parse` turns into a value. It gives none for text that is not what is `expected`. */
export const parsed = <A>(
  option: Option<string | undefined>,
  expected: string,
  parse: (word: string) => A | undefined
): Option<A | undefined> => ({
  ...option,
  decode: ([word]) =>
    word === undefined
      ? Either.right(undefined)
      : Either.fromNullable(parse(word), () => `--${option.name} takes ${expected}`)
})

/** `--name PATH`, at most once. No shell expands a `~` after `=`, or in the arguments that an MCP client gives. */
export const path = (name: string, placeholder: string, description: string): Option<string | undefined> =>
  parsed(text(name, placeholder, description), "a path", expandHome)

/** `--name N`, in digits and from `least`. */
export const count = (name: string, least: number, description: string, most?: number): Option<number | undefined> =>
  parsed(text(name, "N", description), `a whole number from ${least}${most ? ` to ${most}` : ""}`, (word) =>
    /^\d+$/.test(word) && Number(word) >= least && Number(word) <= (most ?? Number.MAX_SAFE_INTEGER)
      ? Number(word)
      : undefined
  )

/** `--name` with one of a few words. */
export const choice = <const Word extends string>(
  name: string,
  choices: ReadonlyArray<Word>,
  description: string
): Option<Word | undefined> =>
  parsed(text(name, choices.join(" | "), description), `one of ${choices.join(", ")}`, (word) =>
    choices.find((each) => each === word)
  )

/** An option that must be given. */
export const required = <A>(option: Option<A | undefined>): Option<NonNullable<A>> => ({
  ...option,
  decode: (words) =>
    Either.flatMap(option.decode(words), (value) => Either.fromNullable(value, () => `Missing option --${option.name}`))
})

/** One word. */
export const argument = (name: string): Argument<string> => ({
  kind: "argument",
  name,
  repeats: false,
  decode: ([word]) => Either.fromNullable(word, () => `Missing argument <${name}>`)
})

/** One word, or none. */
export const optionalArgument = (name: string): Argument<string | undefined> => ({
  ...argument(name),
  decode: ([word]) => Either.right(word)
})

/** All the words that are left. */
export const rest = (name: string, least: 0 | 1): Argument<ReadonlyArray<string>> => ({
  kind: "argument",
  name,
  repeats: true,
  decode: (words) => (words.length < least ? Either.left(`Missing argument <${name}>`) : Either.right(words))
})
