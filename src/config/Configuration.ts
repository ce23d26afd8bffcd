/**
 * The shape of a configuration, and the error that names where in it a value is wrong.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { MIN_PAGE_SIZE } from "../agent/Access.js"
import { explainProblems } from "../internal/problems.js"
import { defaultLimits } from "../skill/Limits.js"
import { SecurityLevel, SkillCategory } from "../skill/Skill.js"
import { decodeStrictly } from "../system/options.js"

const Paths = Schema.optional(Schema.Array(Schema.NonEmptyString))
const Flag = Schema.optional(Schema.Boolean)

/** An object whose keys its own module checks, once that is loaded. */
export const Unchecked = Schema.Record({ key: Schema.String, value: Schema.Unknown })

const Remotes = Schema.optional(Schema.Array(Schema.Unknown))

/** The host's word on a source. */
export const HostWord = Schema.Struct({
  rank: Schema.optional(Schema.Finite),
  category: Schema.optional(SkillCategory),
  include: Schema.optional(Schema.Array(Schema.NonEmptyString)),
  exclude: Schema.optional(Schema.Array(Schema.NonEmptyString)),
  load: Schema.optional(Schema.Union(SecurityLevel, Schema.Record({ key: Schema.String, value: SecurityLevel })))
})

/** The configuration file. The command line's source options make the same shape. */
export const Configuration = Schema.Struct({
  /** The format of the file. */
  version: Schema.optional(Schema.Literal(1)),
  roots: Paths,
  extraRoots: Paths,
  plugins: Paths,
  /** npm dependencies, found from the file's folder. */
  packages: Paths,
  lock: Schema.optional(Schema.NonEmptyString),
  /** For all of the above, and the default roots. */
  folders: Schema.optional(
    Schema.Struct({
      ...HostWord.fields,
      nested: Flag,
      watch: Flag,
      trustProject: Flag,
      limits: Schema.optional(
        Schema.Struct(
          Object.fromEntries(
            Object.keys(defaultLimits).map((key) => [key, Schema.optionalWith(Schema.NonNegativeInt, { exact: true })])
          )
        )
      )
    })
  ),
  urls: Remotes,
  repositories: Remotes,
  databases: Remotes,
  mcpServers: Schema.optional(Unchecked),
  builtins: Schema.optional(Unchecked),
  embedder: Schema.optional(Unchecked),
  /** For the command of that name. Its flags come first. */
  serve: Schema.optional(
    Schema.Struct({
      budget: Schema.optional(Schema.NonNegativeInt),
      pinned: Schema.optional(Schema.Array(Schema.NonEmptyString)),
      pageSize: Schema.optional(Schema.Int.pipe(Schema.greaterThanOrEqualTo(MIN_PAGE_SIZE))),
      substitute: Flag,
      usageLog: Schema.optional(Schema.NonEmptyString)
    })
  )
})
export type Configuration = typeof Configuration.Type

/** What turns a part of the configuration into a provider. */
export interface ProviderContext {
  /** Makes a path absolute. */
  readonly resolve: (path: string) => string
  /** Whether the program runs long enough to watch, poll and listen. */
  readonly live: boolean
}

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
