/**
 * Long loops that pause every few milliseconds, so that a large catalog never stalls its host.
 * @module
 */
import * as Effect from "effect/Effect"

const SLICE_MILLIS = 8

/** Lets timers and I/O run. `Effect.yieldNow` does not: it resumes in a microtask. */
export const yieldToEventLoop: Effect.Effect<void> = Effect.async<void>((resume) => {
  const next = (): void => resume(Effect.void)
  if (typeof setImmediate === "function") setImmediate(next)
  else setTimeout(next, 0)
})

/** Gives the function that a long loop asks at each step whether to pause. It says yes every few milliseconds. */
export const makeSlicer = (): (() => boolean) => {
  let steps = 0
  let deadline = performance.now() + SLICE_MILLIS
  return () => {
    if (++steps % 8 !== 0) return false
    const now = performance.now()
    if (now < deadline) return false
    deadline = now + SLICE_MILLIS
    return true
  }
}

/** A plain loop that pauses every few milliseconds, so that a large catalog never stalls its host. */
export const forEachInSlices = <A>(
  items: ReadonlyArray<A>,
  visit: (item: A, index: number) => void
): Effect.Effect<void> => {
  const from = (start: number): Effect.Effect<void> =>
    Effect.suspend(() => {
      const deadline = performance.now() + SLICE_MILLIS
      for (let index = start; index < items.length; index++) {
        // In range by the loop's condition.
        visit(items[index] as A, index)
        if (index % 32 === 31 && performance.now() > deadline) return Effect.zipRight(yieldToEventLoop, from(index + 1))
      }
      // What follows a long loop is often a sort, which should not add to the last slice.
      return start > 0 ? yieldToEventLoop : Effect.void
    })
  return from(0)
}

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
