import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Stream, TestClock } from "effect"
import { MemoryProvider, providerLayer, SkillUnavailable } from "../../src/index.js"
import { codesOf, namesOf, puppet, serviceOf, settle, skill } from "../support/service.js"

const down = Effect.fail(new SkillUnavailable({ reason: "the line is down" }))
const stub = { name: "stub", get: (name: string) => Effect.succeed(skill(name)), readResource: () => down }

describe("a provider that goes down", () => {
  it.scoped("keeps its names, and its recovery is noticed", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      const skills = yield* serviceOf(source.layer, MemoryProvider.layer([skill("a")]))
      yield* skills.list()
      source.state.trouble = down
      yield* source.change("a", "b")

      const during = yield* skills.snapshot()
      expect(during).toMatchObject({ complete: false, skills: [{ name: "a", provider: "source" }] })
      expect(codesOf(during)).toContain("provider-failed")
      expect(yield* skills.snapshot()).toBe(during)
      for (const name of ["a", "b"])
        expect(yield* Effect.flip(skills.get(name))).toMatchObject({ _tag: "SkillUnavailable", skill: name })

      const heard = yield* Effect.fork(Stream.runHead(skills.changes))
      source.state.trouble = Effect.void
      yield* Effect.all([settle, TestClock.adjust("1 second"), settle])
      expect(yield* skills.snapshot()).toMatchObject({ complete: true, skills: [{ name: "a" }, { name: "b" }] })
      yield* Fiber.join(heard)
      expect((yield* Effect.flip(skills.get("c")))._tag).toBe("SkillNotFound")
    })
  )

  it.scoped("is retried ever less often, without moving the revision", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source")
      source.state.trouble = down
      const skills = yield* serviceOf(source.layer)
      const during = yield* skills.snapshot()
      for (let second = 0; second < 20; second++) yield* Effect.zipRight(settle, TestClock.adjust("1 second"))
      expect(source.state.discoveries).toBe(5)
      expect(yield* skills.snapshot()).toBe(during)
    })
  )

  for (const [how, trouble, reason] of [
    ["fails with its own error", Effect.fail(new Error("odd")), "odd"],
    ["dies", Effect.die(new TypeError("bug")), "bug"],
    ["interrupts itself", Effect.interrupt, "interrupted"],
    ["hangs", Effect.never, "within 3s"],
    ["hangs beyond interruption", Effect.uninterruptible(Effect.never), "within 3s"]
  ] as const) {
    it.scoped(`costs only itself when it ${how}`, () =>
      Effect.gen(function* () {
        const source = yield* puppet("source", "a")
        source.state.trouble = trouble
        const skills = yield* serviceOf(
          { layer: source.layer, timeout: "3 seconds" },
          MemoryProvider.layer([skill("b")])
        )
        const reader = yield* Effect.fork(skills.snapshot())
        yield* Effect.zipRight(settle, TestClock.adjust("3 seconds"))
        expect(yield* Fiber.join(reader)).toMatchObject({
          complete: false,
          skills: [{ name: "b" }],
          diagnostics: [{ code: "provider-failed", message: expect.stringContaining(reason) }]
        })
      })
    )
  }

  it.scoped("keeps the names that a partial listing lacks", () =>
    Effect.gen(function* () {
      let answer = { names: ["a", "b"], complete: true }
      const discover = () =>
        Effect.sync(() => ({
          ...answer,
          candidates: answer.names.map((name) => ({ ...skill(name), locator: `${name}@${answer.complete}` }))
        }))
      const skills = yield* serviceOf(providerLayer({ ...stub, discover }))
      yield* skills.list()
      answer = { names: ["b", "c"], complete: false }
      const snapshot = yield* Effect.zipRight(skills.refresh, skills.snapshot())
      expect([namesOf(snapshot.skills), snapshot.shadowed, snapshot.complete]).toEqual([["a", "b", "c"], [], false])
    })
  )

  it.scoped("is asked again, with a warning, while its change feed fails", () =>
    Effect.gen(function* () {
      let name = "a"
      const discover = () => Effect.sync(() => ({ candidates: [{ ...skill(name), locator: name }] }))
      const skills = yield* serviceOf(providerLayer({ ...stub, discover, changes: Stream.die("bug") }))
      expect(codesOf(yield* Effect.zipRight(settle, skills.snapshot()))).toEqual(["change-feed-failed"])
      name = "b"
      yield* Effect.zipRight(TestClock.adjust("1 second"), settle)
      expect(namesOf(yield* skills.list())).toEqual(["b"])
    })
  )
})

describe("a provider that returns nonsense", () => {
  it.scoped("loses only its malformed candidates", () =>
    Effect.gen(function* () {
      const good = { ...skill("good"), locator: "good" }
      const candidates = [
        null,
        7,
        { ...good, name: "Bad Name" },
        { ...good, locator: 1 },
        { ...good, category: "RAW" },
        { ...good, rank: Number.NaN },
        good
      ]
      const skills = yield* serviceOf(
        providerLayer({ ...stub, discover: () => Effect.succeed({ candidates } as never) })
      )
      const snapshot = yield* skills.snapshot()
      expect(namesOf(snapshot.skills)).toEqual(["good"])
      expect(snapshot.skills[0]).not.toHaveProperty("locator")
      expect(codesOf(snapshot)).toEqual(Array(6).fill("candidate-malformed"))
    })
  )

  it.scoped("counts as down when it gives no list, or throws", () =>
    Effect.gen(function* () {
      for (const discover of [() => Effect.succeed(undefined as never), () => JSON.parse("{")]) {
        expect((yield* (yield* serviceOf(providerLayer({ ...stub, discover }))).snapshot()).complete).toBe(false)
      }
    })
  )
})
