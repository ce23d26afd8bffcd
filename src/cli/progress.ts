import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { writeErr } from "./output.js"
import { screenOf } from "./screen.js"
import { truncate } from "./width.js"

const REDRAW_MILLIS = 250
const CLEAR_LINE = "\r\u001B[K"

/** Runs a job that may be long. A terminal on stderr sees `label 12/340` meanwhile, and nothing of it afterwards. */
export const withProgress = Effect.fnUntraced(function* <A, E, R>(
  label: string,
  job: (report: (done: number, total: number) => Effect.Effect<void>) => Effect.Effect<A, E, R>
): Effect.fn.Return<A, E, R> {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return yield* job(() => Effect.void)
  const started = yield* Clock.currentTimeMillis
  let drawn = started
  const report = Effect.fnUntraced(function* (done: number, total: number) {
    const now = yield* Clock.currentTimeMillis
    if (now - drawn < REDRAW_MILLIS) return
    drawn = now
    yield* writeErr(CLEAR_LINE + truncate(`${label} ${done}/${total}`, screenOf("stderr").columns - 1))
  })
  return yield* Effect.ensuring(
    job(report),
    Effect.suspend(() => (drawn === started ? Effect.void : writeErr(CLEAR_LINE)))
  )
})
