import { once } from "node:events"
import { Readable } from "node:stream"
import * as NodeStream from "@effect/platform-node/NodeStream"
import { expect, it } from "@effect/vitest"
import { Effect, Stream } from "effect"
import { collectCapped, readCapped, withMicrotaskScheduler } from "../../src/system/streams.js"

const chunks = [Uint8Array.of(1, 2), Uint8Array.of(3)]

it.effect("gives a stream that just fits its cap, and none that passes it", () =>
  Effect.gen(function* () {
    const collect = (cap: number) => collectCapped(Stream.fromIterable(chunks), cap, () => "too large")
    const read = (cap: number) => Effect.promise(() => readCapped(Readable.from(chunks), cap))
    expect([yield* collect(3), yield* read(3)]).toEqual([Uint8Array.of(1, 2, 3), Uint8Array.of(1, 2, 3)])
    expect([yield* Effect.flip(collect(2)), yield* read(2)]).toEqual(["too large", undefined])
  })
)

// `withMicrotaskScheduler` rests on how Effect and its platform behave. These fail when that changes.

/** Whether the event loop turned while a fiber and its child yielded to their scheduler again and again. */
const eventLoopTurns = Effect.gen(function* () {
  let hasTurned = false
  const mark = () => {
    hasTurned = true
  }
  const [timer, immediate] = [setTimeout(mark), setImmediate(mark)]
  const busy = Effect.repeatN(Effect.yieldNow(), 5000)
  yield* Effect.all([busy, busy], { concurrency: 2 })
  clearTimeout(timer)
  clearImmediate(immediate)
  return hasTurned
})

it.live("lets the event loop turn in no fiber, where Effect's own scheduler does", () =>
  Effect.gen(function* () {
    expect(yield* eventLoopTurns).toBe(true)
    expect(yield* withMicrotaskScheduler(eventLoopTurns)).toBe(false)
  })
)

it.live("is still needed: the platform takes a stream that broke before it was read for an empty one", () =>
  Effect.gen(function* () {
    const broken = new Readable({ read: () => {} })
    broken.push("The start")
    broken.destroy(new Error("cut"))
    yield* Effect.promise(() => once(broken, "error"))
    const read = Stream.runCollect(NodeStream.fromReadable(() => broken, String))
    expect([...(yield* Effect.timeout(read, "10 seconds"))]).toEqual([])
  })
)
