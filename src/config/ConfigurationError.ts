import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { explainProblems } from "../internal/problems.js"
import { decodeStrictly } from "../system/options.js"

/** The configuration file, or a source named on the command line, is wrong. */
export class ConfigurationError extends Schema.TaggedError<ConfigurationError>()("ConfigurationError", {
  message: Schema.String
}) {}

/** Where a value stands: the keys that lead to it. */
export type At = ReadonlyArray<string | number>

export const problemAt = (at: At, message: string): ConfigurationError =>
  new ConfigurationError({ message: explainProblems([{ path: at, message }]) })

/** Decodes one part of the configuration. */
export const decodeAt = <A, I>(
  at: At,
  schema: Schema.Schema<A, I>,
  value: unknown
): Effect.Effect<A, ConfigurationError> =>
  Effect.mapError(decodeStrictly(schema, value, at), (message) => new ConfigurationError({ message }))
