import { describe, expect, it } from "@effect/vitest"
import { Chunk, Effect, Fiber, Metric, Stream } from "effect"
import { cacheHits } from "../../src/service/metrics.js"
import { hold, namesOf, puppet, serviceOf, settle, skill } from "../support/service.js"

describe("the catalog cache", () => {
  it.scoped("serves repeated reads without asking again or moving the revision", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      const skills = yield* serviceOf(source.layer)
      const first = yield* skills.snapshot({ cwd: "/work/app" })
      const hits = (yield* Metric.value(cacheHits)).count
      expect(yield* skills.snapshot({ cwd: "/work/./other/../app/" })).toBe(first)
      expect(source.state.discoveries).toBe(1)
      expect((yield* Metric.value(cacheHits)).count).toBe(hits + 1)
    })
  )

  it.scoped("asks again only the provider that changed, and all of them on refresh", () =>
    Effect.gen(function* () {
      const [left, right] = [yield* puppet("left", "a"), yield* puppet("right", "b")]
      const skills = yield* serviceOf(left.layer, right.layer)
      yield* skills.list()
      yield* left.change("a", "c")
      expect(namesOf(yield* skills.list())).toEqual(["a", "b", "c"])
      expect([left.state.discoveries, right.state.discoveries]).toEqual([2, 1])
      yield* Effect.zipRight(skills.refresh, skills.list())
      expect([left.state.discoveries, right.state.discoveries]).toEqual([3, 2])
    })
  )

  it.scoped("never keeps a catalog that an invalidation overtook", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "old")
      const skills = yield* serviceOf(source.layer)
      const pause = yield* source.pauseNext
      const reader = yield* Effect.fork(skills.list())
      yield* Effect.all([pause.entered, source.change("new"), pause.resume])
      expect(namesOf(yield* Fiber.join(reader))).toEqual(["new"])
      expect(namesOf(yield* skills.list())).toEqual(["new"])
      expect(source.state.discoveries).toBe(2)
    })
  )

  it.scoped("returns a catalog that was overtaken twice, uncached", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "first")
      const skills = yield* serviceOf(source.layer)
      const [one, two] = [yield* source.pauseNext, yield* source.pauseNext]
      const reader = yield* Effect.fork(skills.list())
      yield* Effect.all([
        one.entered,
        source.change("second"),
        one.resume,
        two.entered,
        source.change("third"),
        two.resume
      ])
      expect(namesOf(yield* Fiber.join(reader))).toEqual(["second"])
      expect(namesOf(yield* skills.list())).toEqual(["third"])
    })
  )

  it.scoped("lets no slow old discovery hold up or overwrite a newer one", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "old")
      const skills = yield* serviceOf(source.layer)
      const pause = yield* source.pauseNext
      const slow = yield* Effect.fork(skills.list())
      yield* Effect.all([pause.entered, source.change("new")])
      expect(namesOf(yield* skills.list())).toEqual(["new"])
      yield* Effect.all([pause.resume, Fiber.join(slow), skills.register(skill("extra"))])
      expect(namesOf(yield* skills.list())).toEqual(["extra", "new"])
      expect(source.state.discoveries).toBe(2)
    })
  )

  it.scoped("makes one discovery for 100 concurrent misses", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      const skills = yield* serviceOf(source.layer)
      const pause = yield* source.pauseNext
      const readers = yield* Effect.forkAll(Array.from({ length: 100 }, () => skills.list()))
      yield* Effect.all([pause.entered, settle, pause.resume])
      expect((yield* Fiber.join(readers)).map(namesOf)).toEqual(Array(100).fill(["a"]))
      expect(source.state.discoveries).toBe(1)
    })
  )

  it.scoped("spares the other callers when the first is interrupted", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      const skills = yield* serviceOf(source.layer)
      const pause = yield* source.pauseNext
      const first = yield* Effect.fork(skills.list())
      yield* pause.entered
      const second = yield* Effect.fork(skills.list())
      yield* Effect.all([settle, Fiber.interrupt(first), settle, pause.resume])
      expect(namesOf(yield* Fiber.join(second))).toEqual(["a"])
      expect(source.state.discoveries).toBe(1)
    })
  )

  it.scoped("closes what providers held for the least recently used cwd, and nothing on invalidation", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      const skills = yield* serviceOf(source.layer)
      for (let index = 0; index < 128; index++) yield* skills.list({ cwd: `/${index}` })
      yield* Effect.all([skills.list({ cwd: "/0" }), skills.refresh])
      expect(source.state.held.size).toBe(128)
      yield* skills.list({ cwd: "/one-more" })
      expect(["/0", "/1", "/2"].map((cwd) => source.state.held.has(cwd))).toEqual([true, false, true])
      expect(namesOf(yield* skills.list({ cwd: "/1" }))).toEqual(["a"])
    })
  )

  it.scoped("does not evict a cwd from under its reader", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      const skills = yield* serviceOf(source.layer)
      const pause = yield* source.pauseNext
      const reader = yield* Effect.fork(skills.list({ cwd: "/slow" }))
      yield* pause.entered
      for (let index = 0; index < 200; index++) yield* skills.list({ cwd: `/${index}` })
      yield* pause.resume
      expect(namesOf(yield* Fiber.join(reader))).toEqual(["a"])
      expect(source.state.held.size).toBe(128)
    })
  )

  it.scoped("announces each change with the revision that the next snapshot has", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf()
      const heard = yield* Effect.fork(Stream.runCollect(Stream.take(skills.changes, 2)))
      yield* settle
      const release = yield* hold(skills.register(skill("a")))
      const added = (yield* skills.snapshot()).revision
      yield* Effect.all([settle, release])
      expect(Chunk.toArray(yield* Fiber.join(heard))).toEqual([added, (yield* skills.snapshot()).revision])
    })
  )
})
