/**
 * The failures that decide the exit code. Any other is exit 1, with its message.
 * @module
 */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { nearNames } from "../skill/names.js"

/** A wrong call or configuration: exit 2. */
export class UsageError extends Data.TaggedError("UsageError")<{ readonly message: string }> {}

export const unknownWord = (kind: "command" | "option", word: string, known: Iterable<string>): UsageError => {
  const [near] = nearNames(word, known, 1)
  return new UsageError({
    message: `Unknown ${kind} "${word}".${near === undefined ? "" : ` Did you mean ${near}?`} See --help.`
  })
}

/** The command has printed what it found wrong: exit 1, with nothing more to say. */
export class Findings extends Data.TaggedError("Findings") {}

/** Prints a report, and exits 1 unless it passed, even if the reader closes the pipe half-way. */
export const conclude = (passed: boolean, print: Effect.Effect<void>): Effect.Effect<void, Findings> =>
  passed
    ? print
    : Effect.sync(() => {
        process.exitCode = 1
      }).pipe(Effect.zipRight(print), Effect.zipRight(new Findings()))
