import * as Effect from "effect/Effect"
import * as Random from "effect/Random"

const FIRST_MILLIS = 1000
const LONGEST_MILLIS = 60_000

/** Waits before the next try: a second, doubling up to a minute, less up to a quarter so that a fleet spreads out. */
export const backOff = (earlierFailures: number): Effect.Effect<void> =>
  Effect.flatMap(Random.nextRange(0.75, 1), (jitter) =>
    Effect.sleep(Math.ceil(jitter * Math.min(FIRST_MILLIS * 2 ** earlierFailures, LONGEST_MILLIS)))
  )
