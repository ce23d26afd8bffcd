/**
 * Reading a stream of bytes whole: under a cap, and without losing what came before the reader did.
 * @module
 */
import * as Effect from "effect/Effect"
import { MixedScheduler } from "effect/Scheduler"

/** All of a stream's bytes, or nothing if they pass the cap, in which case the stream is closed there. */
export const readCapped = async (
  stream: AsyncIterable<Uint8Array>,
  maxBytes: number
): Promise<Uint8Array | undefined> => {
  const chunks: Array<Uint8Array> = []
  let size = 0
  for await (const chunk of stream) {
    size += chunk.length
    if (size > maxBytes) return undefined
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

const inMicrotasks = new MixedScheduler(Number.POSITIVE_INFINITY)

/**
 * Lets no turn of the event loop come between opening a Node stream and reading it. The platform takes a stream that
 * has closed meanwhile for an empty one, whether it was a child's output or a reply that was cut.
 */
export const withMicrotaskScheduler = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.withScheduler(effect, inMicrotasks)
