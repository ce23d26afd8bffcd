import * as Schema from "effect/Schema"
import { count, keyed, ProcessText, Time } from "../../system/options.js"

/** Text that can be handed to a process. */
export const Argument = Schema.String.pipe(
  Schema.filter((text) => !text.includes("\0"), { message: () => "must not hold a NUL character", jsonSchema: {} })
)

const Path = Argument.pipe(Schema.minLength(1))

const Mount = Schema.Struct({
  /** A file or folder of the host. */
  path: Path,
  /** Where it appears in the sandbox. The same absolute path by default. */
  at: Schema.optional(Path.pipe(Schema.startsWith("/"))),
  writable: Schema.optional(Schema.Boolean)
})

export const Options = Schema.Struct({
  /** A folder of the host that every caller works in. By default each caller has a temporary one. */
  workspace: Schema.optional(Path),
  mounts: Schema.optional(Schema.Array(Mount)),
  /** Variables for the commands. None of the host's is passed on. */
  env: Schema.optional(keyed(ProcessText, (key) => /^[A-Za-z_]\w*$/.test(key), "the name of a variable")),
  /** Shares the host's whole network, loopback included. */
  network: Schema.optional(Schema.Boolean),
  /** For one call. A minute by default. */
  timeout: Schema.optional(Time),
  /** For each of stdout and stderr. 32 KiB by default. */
  maxOutputBytes: Schema.optional(count(2, 32 * 1024 * 1024))
})

/** The options of the sandbox. */
export type Options = typeof Options.Encoded

export type Settings = typeof Options.Type
