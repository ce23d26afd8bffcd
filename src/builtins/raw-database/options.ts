import * as Schema from "effect/Schema"

/** The bounds on one call. */
export const Bounds = Schema.Struct({
  /** 200 by default. */
  maxRows: Schema.optional(Schema.Int.pipe(Schema.between(1, 1_000_000))),
  /** The rows of one result, as JSON. 64 KiB by default. */
  maxResultBytes: Schema.optional(Schema.Int.pipe(Schema.between(1, 32 * 1024 * 1024))),
  /** 30 by default. */
  timeoutSeconds: Schema.optional(Schema.Number.pipe(Schema.positive(), Schema.lessThanOrEqualTo(86_400)))
})
export type Bounds = typeof Bounds.Type

/** The options of `raw-database`, as plain JSON. */
export const Options = Schema.Struct({
  /** A PostgreSQL URL. */
  url: Schema.optional(Schema.NonEmptyString),
  /** The environment variable that holds a PostgreSQL URL. */
  urlEnv: Schema.optional(Schema.NonEmptyString),
  /** A SQLite file that exists. */
  file: Schema.optional(Schema.NonEmptyString),
  ...Bounds.fields
}).pipe(
  Schema.filter(
    ({ url, urlEnv, file }) =>
      [url, urlEnv, file].filter((each) => each !== undefined).length === 1 ||
      'give exactly one of "url", "urlEnv" and "file"'
  )
)
export type Options = typeof Options.Type
