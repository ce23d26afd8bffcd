import * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { explainProblems } from "../skill/explainProblems.js"

/** The configuration file, or a source named on the command line, is wrong. */
export class ConfigurationError extends Schema.TaggedError<ConfigurationError>()("ConfigurationError", {
  message: Schema.String
}) {}

/** Where a value stands: the keys that lead to it. */
export type At = ReadonlyArray<string | number>

export const problemAt = (at: At, message: string): ConfigurationError =>
  new ConfigurationError({ message: explainProblems([{ path: at, message }]) })

/** Decodes one part of the configuration. An unknown key is an error, since it is most likely a misspelt one. */
export const decodeAt = <A, I>(
  at: At,
  schema: Schema.Schema<A, I>,
  value: unknown
): Effect.Effect<A, ConfigurationError> =>
  Effect.mapError(Schema.decodeUnknown(schema, { onExcessProperty: "error" })(value), (failure) => {
    const problems = ParseResult.ArrayFormatter.formatErrorSync(failure)
      // An optional value fails twice: as itself, and as "not undefined".
      .filter(({ message }) => !message.startsWith("Expected undefined"))
      .map(({ path, message }) => ({ path: [...at, ...path], message }))
    return new ConfigurationError({ message: explainProblems(problems) })
  })
