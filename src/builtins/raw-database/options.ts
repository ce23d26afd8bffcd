import * as Schema from "effect/Schema"
import { count, Time } from "../../system/options.js"
import { PostgresUrl } from "../../system/urls.js"

/** The bounds on one call. */
const bounds = {
  /** 200 by default. */
  maxRows: Schema.optional(count(1, 1_000_000)),
  /** The rows of one result, as JSON. 64 KiB by default. */
  maxResultBytes: Schema.optional(count(1, 32 * 1024 * 1024)),
  /** For one statement. 30 seconds by default. */
  timeout: Schema.optional(Time)
}
export type Bounds = Schema.Struct.Type<typeof bounds>

export const PostgresOptions = Schema.Struct({ url: PostgresUrl, ...bounds })
export const SqliteOptions = Schema.Struct({ file: Schema.NonEmptyString, ...bounds })

export const Options = Schema.Struct({
  /** A PostgreSQL URL. */
  url: Schema.optional(PostgresUrl),
  /** A SQLite file that exists. */
  file: Schema.optional(Schema.NonEmptyString),
  ...bounds
}).pipe(Schema.filter(({ url, file }) => (url === undefined) !== (file === undefined) || 'Give either "url" or "file"'))

/** The options of `raw-database`, but for its policy. */
export type Options = typeof Options.Encoded
