import * as Schema from "effect/Schema"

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
