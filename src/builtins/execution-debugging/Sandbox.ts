import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { CallOrigin } from "../../skill/Tool.js"
import type { CommandNotStarted, SandboxUnavailable } from "./errors.js"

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
  }
>() {}
