import * as Effect from "effect/Effect"
import { MixedScheduler } from "effect/Scheduler"

const inMicrotasks = new MixedScheduler(Number.POSITIVE_INFINITY)

/**
 * Lets no turn of the event loop come between opening a Node stream and reading it. The platform takes a stream that
 * has closed meanwhile for an empty one, whether it was a child's output or a reply that was cut.
 */
export const promptly = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.withScheduler(effect, inMicrotasks)
