/**
 * Reading a stream of bytes whole: under a cap, and without losing what came before the reader did.
 * @module
 */
import * as Effect from "effect/Effect"
import { MixedScheduler } from "effect/Scheduler"
import * as Stream from "effect/Stream"

/** Gathers the chunks of a stream, up to a cap. */
export interface Collector {
  /** Gives `false`, and keeps no more, once the chunks pass the cap. */
  readonly add: (chunk: Uint8Array) => boolean
  /** In memory of their own, since a small Buffer would hold on to the pool that it shares with others. */
  readonly bytes: () => Uint8Array
}

export const makeCollector = (maxBytes: number): Collector => {
  const chunks: Array<Uint8Array> = []
  let size = 0
  return {
    add: (chunk) => {
      size += chunk.length
      if (size <= maxBytes) chunks.push(chunk)
      return size <= maxBytes
    },
    bytes: () => {
      const bytes = new Uint8Array(Math.min(size, maxBytes))
      let at = 0
      for (const chunk of chunks) {
        bytes.set(chunk, at)
        at += chunk.length
      }
      return bytes
    }
  }
}

/** All of a stream's bytes, or nothing if they pass the cap, in which case the stream is closed there. */
export const readCapped = async (
  stream: AsyncIterable<Uint8Array>,
  maxBytes: number
): Promise<Uint8Array | undefined> => {
  const { add, bytes } = makeCollector(maxBytes)
  for await (const chunk of stream) if (!add(chunk)) return undefined
  return bytes()
}

/** `readCapped` for Effect's streams, which fails with `tooLarge` at the cap. */
export const collectCapped = <E, E2>(
  stream: Stream.Stream<Uint8Array, E>,
  maxBytes: number,
  tooLarge: () => E2
): Effect.Effect<Uint8Array, E | E2> =>
  Effect.suspend(() => {
    const { add, bytes } = makeCollector(maxBytes)
    return Effect.map(
      Stream.runForEach(stream, (chunk) => (add(chunk) ? Effect.void : Effect.failSync(tooLarge))),
      bytes
    )
  })

const inMicrotasks = new MixedScheduler(Number.POSITIVE_INFINITY)

/**
 * Lets no turn of the event loop come between opening a Node stream and reading it. The platform takes a stream that
 * has closed meanwhile for an empty one, whether it was a child's output or a reply that was cut.
 */
export const withMicrotaskScheduler = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.withScheduler(effect, inMicrotasks)
