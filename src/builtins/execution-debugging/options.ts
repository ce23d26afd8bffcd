import * as Schema from "effect/Schema"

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

/** The options of `execution-debugging`, as plain JSON. */
export const Options = Schema.Struct({
  /** A folder of the host that every caller works in. By default each caller has a temporary one. */
  workspace: Schema.optional(Path),
  mounts: Schema.optional(Schema.Array(Mount)),
  /** Variables for the commands. None of the host's is passed on. */
  env: Schema.optional(Schema.Record({ key: Schema.String.pipe(Schema.pattern(/^[A-Za-z_]\w*$/)), value: Argument })),
  /** Shares the host's whole network, loopback included. */
  network: Schema.optional(Schema.Boolean),
  /** 60 by default. */
  timeoutSeconds: Schema.optional(Schema.Number.pipe(Schema.positive(), Schema.lessThanOrEqualTo(86_400))),
  /** For each of stdout and stderr. 32 KiB by default. */
  maxOutputBytes: Schema.optional(Schema.Int.pipe(Schema.between(2, 32 * 1024 * 1024)))
})
export type Options = typeof Options.Type
