/**
 * Usage events as lines of JSON in a file.
 * @module
 */
import { appendFile } from "node:fs/promises"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { printableJson } from "../internal/text.js"

/** Queries are users' own words, so only the file's owner may read them. */
const MODE = 0o600
const MAX_BATCH = 16 * 1024 * 1024

/**
 * Gives the function that appends one event. The file is opened for each batch, so it may be moved away, and writing
 * goes on by itself once a full disk has room. An outage is logged once, and its events are lost.
 */
export const openUsageFile = Effect.fnUntraced(function* (
  path: string
): Effect.fn.Return<(event: object) => Effect.Effect<void, string>> {
  const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
  let batch = ""
  let isFailing = false
  let mayBeTorn = false

  const flush = Effect.suspend(() => {
    const text = (mayBeTorn ? "\n" : "") + batch
    batch = ""
    return Effect.tryPromise({ try: () => appendFile(path, text, { mode: MODE }), catch: (thrown) => thrown })
  }).pipe(
    Effect.matchEffect({
      onSuccess: () => {
        const wasFailing = isFailing
        isFailing = mayBeTorn = false
        const news = Effect.annotateLogs(
          Effect.logInfo(`The usage log ${path} is written again.`),
          "event",
          "usage-back"
        )
        return wasFailing ? news : Effect.void
      },
      onFailure: (failure) => {
        const wasFailing = isFailing
        isFailing = true
        mayBeTorn ||= Predicate.hasProperty(failure, "syscall") && failure.syscall === "write"
        const message = `Cannot write the usage log ${path}, so events are lost until it can be written. ${failure}`
        return wasFailing ? Effect.void : Effect.annotateLogs(Effect.logWarning(message), "event", "usage-lost")
      }
    })
  )

  // An operator hears of a wrong path at start-up, and not at the first event.
  yield* Effect.fork(inTurn(flush))
  return (event) =>
    Effect.suspend(() => {
      if (batch.length > MAX_BATCH) return Effect.fail(`Writing to ${path} does not keep up.`)
      const isFirst = batch === ""
      batch += `${printableJson(event)}\n`
      return isFirst ? inTurn(Effect.suspend(() => (batch === "" ? Effect.void : flush))) : Effect.void
    })
})
