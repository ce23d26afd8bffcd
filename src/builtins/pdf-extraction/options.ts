import * as Schema from "effect/Schema"
import { count, Time } from "../../system/options.js"

export const Options = Schema.Struct({
  /** The folders whose PDFs a model may read. With none, it can only send bytes. */
  folders: Schema.optional(Schema.Array(Schema.NonEmptyString)),
  /** The largest file. 50 MiB by default. */
  maxBytes: Schema.optional(count(1, 2 ** 30)),
  /** The most text in one result. 20,000 by default. */
  maxCharacters: Schema.optional(count(2, 10_000_000)),
  /** For a whole call. 30 seconds by default. */
  timeout: Schema.optional(Time),
  /** For the parser's process. 1,024 by default. */
  memoryMiB: Schema.optional(count(128, 65_536))
})

/** The options of `pdf-extraction`. */
export type Options = typeof Options.Encoded
