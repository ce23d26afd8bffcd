import { expect, it } from "@effect/vitest"
import { Deferred, Effect, Fiber, Schedule, TestClock } from "effect"
import { vi } from "vitest"
import { backoffSchedule, coalesce, idle, makePoll } from "../../src/internal/concurrency.js"
import { settle } from "../support/service.js"

it.scoped("coalesces the callers that came during a run into the next one", () =>
  Effect.gen(function* () {
    const gate = yield* Deferred.make<void>()
    const runs: Array<boolean> = []
    const work = (hasWaited: boolean) => Effect.suspend(() => Effect.as(gate, runs.push(hasWaited)))
    const run = coalesce(work, { scope: yield* Effect.scope, whenClosed: Effect.succeed(0) })
    const first = yield* Effect.zipLeft(Effect.fork(run), settle)
    const later = yield* Effect.zipLeft(Effect.forkAll([run, run]), settle)
    yield* Deferred.succeed(gate, undefined)
    expect([yield* Fiber.join(first), yield* Fiber.join(later), yield* run]).toEqual([1, [2, 2], 3])
    expect(runs).toEqual([false, true, false])
  })
)

it.effect("doubles each wait up to the longest, less its jitter", () =>
  Effect.gen(function* () {
    const schedule = backoffSchedule({ firstMillis: 100, longestMillis: 500, jitter: 0.25 })
    const waits = [...(yield* Schedule.run(schedule, 0, [1, 2, 3, 4, 5]))]
    const shares = [100, 200, 400, 500, 500].map((whole, index) => waits[index] / whole)
    expect(shares.filter((share) => share >= 0.75 && share <= 1)).toHaveLength(5)
  })
)

it.effect("polls from the first use on", () =>
  Effect.gen(function* () {
    const poll = yield* makePoll
    let looks = 0
    yield* Effect.fork(poll.run({ millis: Effect.succeed(1000), look: Effect.sync(() => looks++) }))
    yield* TestClock.adjust("1 minute")
    yield* poll.start
    yield* TestClock.adjust(2500)
    expect(looks).toBe(2)
  })
)

it.live("idles where a timer is a plain number", () => {
  const real = setTimeout
  const spy = vi.spyOn(globalThis, "setTimeout").mockImplementation((task, millis) => Number(real(task, millis)))
  return Effect.ensuring(
    idle(1),
    Effect.sync(() => spy.mockRestore())
  )
})
