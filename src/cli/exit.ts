import * as Data from "effect/Data"

/** A wrong call or configuration: exit 2. */
export class UsageError extends Data.TaggedError("UsageError")<{ readonly message: string }> {}

/** The command has printed what it found wrong: exit 1, with nothing more to say. */
export class Findings extends Data.TaggedError("Findings") {}
