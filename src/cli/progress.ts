/**
 * Progress of a long job on stderr.
 * @module
 */
import * as Effect from "effect/Effect"
import { monotonicMillis } from "../internal/concurrency.js"
import { truncate } from "./layout.js"
import { screenOf, writeErr } from "./output.js"

const REDRAW_MILLIS = 250
const LOG_MILLIS = 10_000
const CLEAR_LINE = "\r\u001B[K"

/**
 * Runs a job that may be long. A terminal on stderr sees `label 12/340` meanwhile, and nothing of it afterwards.
 * A log gets that as a line every ten seconds.
 */
export const withProgress = Effect.fnUntraced(function* <A, E, R>(
  label: string,
  job: (report: (done: number, total: number) => Effect.Effect<void>) => Effect.Effect<A, E, R>
): Effect.fn.Return<A, E, R> {
  const isLive = process.stderr.isTTY && process.env.TERM !== "dumb"
  const started = yield* monotonicMillis
  let drawn = started
  const report = Effect.fnUntraced(function* (done: number, total: number) {
    const now = yield* monotonicMillis
    if (now - drawn < (isLive ? REDRAW_MILLIS : LOG_MILLIS)) return
    drawn = now
    const text = `${label} ${done}/${total}`
    yield* writeErr(isLive ? CLEAR_LINE + truncate(text, screenOf("stderr").columns - 1) : `${text}\n`)
  })
  return yield* Effect.ensuring(
    job(report),
    Effect.suspend(() => (isLive && drawn !== started ? writeErr(CLEAR_LINE) : Effect.void))
  )
})
