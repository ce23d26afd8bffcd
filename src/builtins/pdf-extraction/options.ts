import * as Schema from "effect/Schema"

const within = (min: number, max: number) => Schema.optional(Schema.Int.pipe(Schema.between(min, max)))

/** The options as plain JSON. */
export const Options = Schema.Struct({
  /** The folders whose PDFs a model may read. With none, it can only send bytes. */
  folders: Schema.optional(Schema.Array(Schema.NonEmptyString)),
  /** The largest file. 50 MiB by default. */
  maxBytes: within(1, 2 ** 30),
  /** The most text in one result. 20,000 by default. */
  maxCharacters: within(2, 10_000_000),
  /** For a whole call. 30,000 by default. */
  timeoutMillis: within(1, 3_600_000),
  /** For the parser's process. 1,024 by default. */
  memoryMiB: within(128, 65_536)
})

/** What `skill` and `layer` take. */
export type Options = typeof Options.Type
