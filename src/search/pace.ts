import * as Effect from "effect/Effect"
import { yieldToEventLoop } from "../skill/slices.js"

// Short, because several paced fibers may take their turns in one round of the event loop.
const TURN_MILLIS = 4

/** An Effect to run between steps that are too few and too long for `forEachInSlices`. It pauses when one is due. */
export const makePace = (): Effect.Effect<void> => {
  let since = performance.now()
  const pause = Effect.map(yieldToEventLoop, () => {
    since = performance.now()
  })
  return Effect.suspend(() => (performance.now() - since > TURN_MILLIS ? pause : Effect.void))
}
