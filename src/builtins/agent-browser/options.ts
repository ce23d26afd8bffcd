import * as Schema from "effect/Schema"
import { parseAllowRule } from "./allowRule.js"

const limit = (min: number, max: number) => Schema.optional(Schema.Int.pipe(Schema.between(min, max)))

const AllowEntry = Schema.String.pipe(
  Schema.filter(
    (entry) =>
      parseAllowRule(entry) !== undefined || `Expected a host, host:port or CIDR range, actual ${JSON.stringify(entry)}`
  )
)

/** The options as plain JSON. */
export const Options = Schema.Struct({
  /** What may be read although it is not public: `wiki.corp`, `localhost:3000` or `10.1.0.0/16`. */
  allow: Schema.optional(Schema.Array(AllowEntry)),
  /** The largest page, both as sent and decompressed. 5 MiB by default. */
  maxBytes: limit(1, 2 ** 28),
  /** The most text in one result. 20,000 by default. */
  maxCharacters: limit(2, 10_000_000),
  /** For a whole call, parsing included. 30,000 by default. */
  timeoutMillis: limit(1, 3_600_000),
  /** For the parser's process. 1,024 by default. */
  memoryMiB: limit(128, 65_536),
  /** `effect-skills` by default. */
  userAgent: Schema.optional(Schema.String.pipe(Schema.pattern(/^[ -~]+$/)))
})

type JsonOptions = typeof Options.Type

/** What `skill` and `layer` take. */
export interface Options extends JsonOptions {
  /** Gives a host name's IP addresses, in place of the system's resolver. The guard judges its answers too. */
  readonly resolve?: ((hostname: string) => Promise<ReadonlyArray<string>>) | undefined
}
