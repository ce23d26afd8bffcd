import * as Data from "effect/Data"
import * as Effect from "effect/Effect"

/** A wrong call or configuration: exit 2. */
export class UsageError extends Data.TaggedError("UsageError")<{ readonly message: string }> {}

/** The command has printed what it found wrong: exit 1, with nothing more to say. */
export class Findings extends Data.TaggedError("Findings") {}

/** Prints a report, and exits 1 unless it passed, even if the reader closes the pipe half-way. */
export const conclude = (passed: boolean, print: Effect.Effect<void>): Effect.Effect<void, Findings> =>
  passed
    ? print
    : Effect.sync(() => {
        process.exitCode = 1
      }).pipe(Effect.zipRight(print), Effect.zipRight(new Findings()))
