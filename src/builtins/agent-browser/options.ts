import * as Schema from "effect/Schema"
import { count, Time } from "../../system/options.js"
import { parseAllowRule } from "./allowRule.js"

const AllowEntry = Schema.String.pipe(
  Schema.filter((entry) => parseAllowRule(entry) !== undefined || "It must be a host, host:port or CIDR range")
)

type Resolver = (hostname: string) => Promise<ReadonlyArray<string>>

const Resolver = Schema.declare((value): value is Resolver => typeof value === "function", { identifier: "a function" })

export const Options = Schema.Struct({
  /** What may be read although it is not public: `wiki.corp`, `localhost:3000` or `10.1.0.0/16`. */
  allow: Schema.optional(Schema.Array(AllowEntry)),
  /** The largest page, both as sent and decompressed. 5 MiB by default. */
  maxBytes: Schema.optional(count(1, 2 ** 28)),
  /** The most text in one result. 20,000 by default. */
  maxCharacters: Schema.optional(count(2, 10_000_000)),
  /** For a whole call, parsing included. 30 seconds by default. */
  timeout: Schema.optional(Time),
  /** For the parser's process. 1,024 by default. */
  memoryMiB: Schema.optional(count(128, 65_536)),
  /** `effect-skills` by default. */
  userAgent: Schema.optional(Schema.String.pipe(Schema.pattern(/^[ -~]+$/))),
  /** Gives a host name's IP addresses, in place of the system's resolver. The guard judges its answers too. */
  resolve: Schema.optional(Resolver)
})

/** The options of `agent-browser`. */
export type Options = typeof Options.Encoded
