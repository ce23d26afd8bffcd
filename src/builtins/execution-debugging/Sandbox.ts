/**
 * The service that runs commands for `execution-debugging`, with its options and errors.
 * @module
 */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { CallOrigin } from "../../skill/Tool.js"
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

/** Gives the folder for one call. It is made if it is missing. */
export type WorkspaceOf = (origin: Omit<CallOrigin, "callId">) => string | PromiseLike<string>

const WorkspaceOf = Schema.declare((value): value is WorkspaceOf => typeof value === "function", {
  identifier: "a function"
})

export const Options = Schema.Struct({
  /** A folder of the host that every caller works in, or a function that gives each its own. A temporary one by default. */
  workspace: Schema.optional(Schema.Union(Path, WorkspaceOf)),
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

/** The sandbox could not be set up, and nothing ran. Only the host can mend it. */
export class SandboxUnavailable extends Schema.TaggedError<SandboxUnavailable>()("SandboxUnavailable", {
  reason: Schema.String
}) {
  override get message(): string {
    return `Nothing can be run, because ${this.reason}. Tell the user.`
  }
}

/** The command or script cannot be started as it was given. */
export class CommandNotStarted extends Schema.TaggedError<CommandNotStarted>()("CommandNotStarted", {
  reason: Schema.String
}) {
  override get message(): string {
    return `Nothing was run: ${this.reason}.`
  }
}

/** The sandbox has no such file, or may not read it. */
export class LogUnreadable extends Schema.TaggedError<LogUnreadable>()("LogUnreadable", {
  path: Schema.String,
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot read "${this.path}": ${this.reason}. Give a path that commands can see, such as one in the work folder.`
  }
}

export const NAME = "execution-debugging"

/** How a command ended. `exitCode` is null after a timeout, and 128 plus its number after a signal. */
export const Outcome = Schema.Struct({
  exitCode: Schema.NullOr(Schema.Number),
  stdout: Schema.String,
  stderr: Schema.String,
  timedOut: Schema.Boolean,
  /** The middle of stdout or stderr was left out. */
  truncated: Schema.Boolean
})
export type Outcome = typeof Outcome.Type

/** A program to run in a caller's work folder. */
export interface Command {
  readonly argv: ReadonlyArray<string>
  readonly stdin?: string | undefined
  /** A skill's folder on the host, which the command must find at `skillPath` of it. */
  readonly skillFolder?: string | undefined
  /** The loaded skills' folders on the host, each to be seen read-only `at` what `mountPoint` gave for it. */
  readonly mounts?: ReadonlyArray<{ readonly path: string; readonly at: string }> | undefined
}

/** The backend that the tools of `execution-debugging` require. */
export class Sandbox extends Context.Tag("effect-skills/execution-debugging/Sandbox")<
  Sandbox,
  {
    readonly run: (
      command: Command,
      origin: CallOrigin
    ) => Effect.Effect<Outcome, SandboxUnavailable | CommandNotStarted>
    /** Where a command sees a skill's folder. */
    readonly skillPath: (skillFolder: string) => string
    /** Where a command sees a loaded skill, by its name. A sandbox without this is given no `mounts`. */
    readonly mountPoint?: ((skill: string) => string) | undefined
  }
>() {}
