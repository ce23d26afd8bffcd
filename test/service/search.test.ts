import { describe, expect, it } from "@effect/vitest"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import * as TestClock from "effect/TestClock"
import { MemoryProvider, type MemorySkill, providerLayer, type Skills } from "../../src/index.js"
import { yieldToEventLoop } from "../../src/internal/slices.js"
import { Reranker } from "../../src/search/Reranker.js"
import type { SearchOptions } from "../../src/service/search.js"
import { HOUR_MILLIS, withSteppingClock } from "../support/clock.js"
import { childOf, hold, namesOf, serviceOf, settle, skill } from "../support/service.js"

const over = (...skills: Array<MemorySkill>) => serviceOf(MemoryProvider.layer(skills))
const find = (skills: Skills, query: string, options?: SearchOptions) =>
  Effect.map(skills.search(query, options), namesOf)
const until = (holds: () => boolean) => Effect.repeat(yieldToEventLoop, { until: holds })

/** A provider whose every body is "kelp", unless the test says otherwise. It records which were read. */
const shelf = (...names: Array<string>) => {
  const candidate = (name: string) => Object.freeze({ name, description: "A tide table.", locator: name })
  const state = {
    candidates: names.map(candidate),
    reads: [] as Array<string>,
    body: (_name: string): Effect.Effect<string> => Effect.succeed("kelp")
  }
  const layer = providerLayer({
    name: "shelf",
    discover: () => Effect.succeed({ candidates: state.candidates }),
    get: () => Effect.die("search must not call get"),
    readResource: () => Effect.die("search must not read resources"),
    text: (name) => {
      state.reads.push(name)
      return state.body(name)
    }
  })
  return { layer, state, candidate }
}
const many = Array.from({ length: 40 }, (_, index) => `s${index}`)

describe("ranking", () => {
  it.scoped("weighs a name over a description over a body, reads hints and tags, and ignores whenNotToUse", () =>
    Effect.gen(function* () {
      const skills = yield* over(
        skill("b", { body: "Tides." }),
        skill("c", { description: "Tides." }),
        skill("tide-x", { description: "Water." }),
        skill("hinted", { whenToUse: "When sailing.", tags: ["harbour"], whenNotToUse: "For rivers." })
      )
      expect(yield* find(skills, "the tide")).toEqual(["tide-x", "c", "b"])
      expect(yield* find(skills, "sail")).toEqual(["hinted"])
      expect(yield* find(skills, "harbours")).toEqual(["hinted"])
      expect(yield* find(skills, "rivers")).toEqual([])
    })
  )

  it.scoped("prefers words in the query's order, and matches the start of a long word", () =>
    Effect.gen(function* () {
      const skills = yield* over(
        skill("b", { description: "Review PostgreSQL code." }),
        skill("c", { description: "PostgreSQL code review." })
      )
      expect(yield* find(skills, "code review")).toEqual(["c", "b"])
      expect(yield* find(skills, "postgres")).toEqual(["b", "c"])
    })
  )

  it.scoped("lets bodies make a word common for a whole task, but not for a brief query", () =>
    Effect.gen(function* () {
      const skills = yield* over(
        skill("b", { description: "Email." }),
        skill("c", { description: "Kelp." }),
        skill("e", { description: "Kelp." }),
        ...many.slice(0, 10).map((name) => skill(name, { body: "Email." }))
      )
      const incidental = Array.from({ length: 70 }, (_, index) => `x${index}`).join(" ")
      expect(yield* find(skills, "email kelp", { limit: 1 })).toEqual(["b"])
      expect(yield* find(skills, `email kelp ${incidental}`, { limit: 1 })).toEqual(["c"])
    })
  )

  it.scoped("finds Chinese, Japanese and Korean text", () =>
    Effect.gen(function* () {
      const skills = yield* over(
        skill("zh", { description: "分析数据库的查询性能" }),
        skill("ja", { description: "会議のメモをスライドにまとめる" }),
        skill("ko", { description: "문서를 번역합니다" })
      )
      expect(yield* find(skills, "我的数据库很慢")).toEqual(["zh"])
      expect(yield* find(skills, "スライドを作りたい")).toEqual(["ja"])
      expect(yield* find(skills, "문서 번역")).toEqual(["ko"])
    })
  )

  it.scoped("puts the skill that the query names first, even if its name is all stop words", () =>
    Effect.gen(function* () {
      const skills = yield* over(
        skill("pdf", { description: "Papers." }),
        skill("pdf-pdf", { description: "PDF, PDF." }),
        skill("how-to")
      )
      const hits = yield* skills.search(" PDF ")
      expect(namesOf(hits)).toEqual(["pdf", "pdf-pdf"])
      expect(hits[0]?.score).toBeGreaterThan(hits[1]?.score ?? Number.NaN)
      expect(yield* find(skills, "How to")).toEqual(["how-to"])
      expect(yield* find(skills, "pdf", { filter: ({ name }) => name !== "pdf" })).toEqual(["pdf-pdf"])
    })
  )

  it.scoped("breaks ties by name, and filters before the limit", () =>
    Effect.gen(function* () {
      const raw = MemoryProvider.layer([skill("z", { body: "tide" })])
      const skills = yield* serviceOf(shelf(...many.toReversed()).layer, { layer: raw, category: "raw", load: "SAFE" })
      expect(yield* find(skills, "tide")).toEqual(many.toSorted().slice(0, 10))
      expect(yield* find(skills, "tide", { limit: 1, filter: ({ name }) => name === "s9" })).toEqual(["s9"])
      expect(yield* find(skills, "tide", { limit: 1, category: "raw" })).toEqual(["z"])
      for (const limit of [0, -1, Number.NaN]) expect(yield* find(skills, "tide", { limit })).toEqual([])
    })
  )

  it.scoped("keeps to its limits on queries and bodies", () =>
    Effect.gen(function* () {
      const skills = yield* over(skill("long", { body: `${" ".repeat(15_990)}kelp      coral` }))
      expect(yield* find(skills, "kelp".padEnd(16_000))).toEqual(["long"])
      for (const query of ["coral", "", "?!"]) expect(yield* find(skills, query)).toEqual([])
      expect(yield* Effect.flip(skills.search("x".repeat(16_001)))).toMatchObject({
        _tag: "QueryTooLong",
        maximum: 16_000
      })
    })
  )
})

describe("who sees what", () => {
  it.scoped("searches only winners that are open to the invoker", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(
        MemoryProvider.layer([
          skill("manual", { body: "kelp", modelInvocable: false }),
          skill("auto", { body: "kelp", userInvocable: false }),
          skill("shell", { body: "kelp", category: "raw" }),
          skill("twin")
        ]),
        shelf("twin").layer
      )
      expect(yield* find(skills, "kelp")).toEqual(["auto"])
      expect(yield* find(skills, "kelp", { invoker: "user" })).toEqual(["manual"])
      for (const name of ["manual", "shell"]) expect(yield* find(skills, name)).toEqual([])
    })
  )

  it.scoped("shares one index among tenants and cwds, and lets no tenant touch another's results", () =>
    Effect.gen(function* () {
      const { layer, state } = shelf(...many)
      const parent = yield* serviceOf(layer)
      const one = yield* childOf(parent, MemoryProvider.layer([skill("secret", { body: "kelp kelp" }), skill("s0")]))
      const other = yield* childOf(parent)
      const before = yield* other.search("kelp")
      const own = yield* find(one, "kelp", { limit: 100 })
      expect([own.includes("secret"), own.includes("s0")]).toEqual([true, false])
      expect(yield* other.search("kelp")).toEqual(before)
      expect(yield* parent.search("kelp", { cwd: "/elsewhere" })).toEqual(before)
      expect(state.reads).toHaveLength(many.length)
    })
  )
})

describe("the index", () => {
  it.scoped("is built on first use, and then reads only what changed", () =>
    Effect.gen(function* () {
      const { layer, state, candidate } = shelf("kept", "edited", "gone")
      const skills = yield* serviceOf(layer)
      yield* skills.list()
      expect(state.reads).toEqual([])
      expect(yield* find(skills, "kelp")).toHaveLength(3)
      state.candidates = [...state.candidates.slice(0, 1), candidate("edited")]
      state.body = () => Effect.succeed("coral")
      yield* skills.refresh
      expect(yield* find(skills, "kelp")).toEqual(["kept"])
      expect(state.reads.slice(3)).toEqual(["edited"])

      const before = yield* skills.search("coral")
      const release = yield* hold(skills.register(skill("reef", { body: "coral" })))
      expect(yield* find(skills, "coral")).toEqual(["edited", "reef"])
      yield* release
      expect(yield* skills.search("coral")).toEqual(before)
    })
  )

  it.scoped("has no bodies from a provider without SkillText", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(MemoryProvider.layer([skill("far-away", { body: "kelp" })], { text: false }))
      expect([yield* find(skills, "kelp"), yield* find(skills, "far")]).toEqual([[], ["far-away"]])
    })
  )

  it.scoped("is built once for concurrent callers, eight reads at a time, though the first is interrupted", () =>
    Effect.gen(function* () {
      const { layer, state } = shelf(...many)
      const gate = yield* Deferred.make<string>()
      state.body = () => Deferred.await(gate)
      const skills = yield* serviceOf(layer)
      const first = yield* Effect.fork(skills.search("kelp"))
      yield* until(() => state.reads.length >= 8)
      const second = yield* Effect.fork(skills.search("kelp", { limit: 100 }))
      yield* Fiber.interrupt(first)
      expect(state.reads).toHaveLength(8)
      yield* Deferred.succeed(gate, "kelp")
      expect(yield* Fiber.join(second)).toHaveLength(40)
      expect(state.reads).toHaveLength(40)
    })
  )

  it.scoped("survives a tenant that closes in the middle of building the shared part", () =>
    Effect.gen(function* () {
      const { layer, state } = shelf(...many)
      state.body = () => (state.reads.length > 5 ? Effect.never : Effect.succeed("kelp"))
      const parent = yield* serviceOf(layer)
      const close = yield* hold(Effect.flatMap(childOf(parent), (child) => Effect.forkScoped(child.search("kelp"))))
      yield* until(() => state.reads.length >= 13)
      yield* close
      state.body = () => Effect.succeed("kelp")
      expect(yield* find(parent, "kelp", { limit: 100 })).toHaveLength(40)
    })
  )

  it.scoped("finds a skill by its descriptor when its body throws, dies or is not text", () =>
    Effect.gen(function* () {
      const { layer, state } = shelf("throws", "dies", "number", "fine")
      state.body = (name) => {
        if (name === "throws") throw new Error("no")
        return name === "dies" ? Effect.die("no") : Effect.succeed(name === "fine" ? "kelp" : (7 as never))
      }
      const skills = yield* serviceOf(layer)
      expect(yield* find(skills, "tide")).toHaveLength(4)
      expect(yield* find(skills, "kelp")).toEqual(["fine"])
    })
  )

  it.scoped("waits one timeout for a hanging provider, and gets its bodies in the background a minute later", () =>
    Effect.gen(function* () {
      const { layer, state } = shelf(...many)
      state.body = () => Effect.never
      const skills = yield* serviceOf(layer)
      const search = yield* Effect.fork(find(skills, "tide", { limit: 100 }))
      yield* until(() => state.reads.length >= 8)
      yield* TestClock.adjust("10 seconds")
      expect(yield* Fiber.join(search)).toHaveLength(40)

      state.body = () => Effect.succeed("kelp")
      expect(yield* find(skills, "kelp")).toEqual([])
      expect(state.reads).toHaveLength(8)
      yield* TestClock.adjust("1 minute")
      const later = Effect.zipRight(yieldToEventLoop, find(skills, "kelp", { limit: 100 }))
      expect(yield* Effect.repeat(later, { until: (names) => names.length > 0 })).toHaveLength(40)
      expect(state.reads).toHaveLength(48)
    })
  )

  it.scoped("tries a body again after a minute, although the wall clock was set back", () =>
    withSteppingClock(
      Effect.fnUntraced(function* (step) {
        const { layer, state } = shelf("a")
        state.body = () => Effect.die("down")
        const skills = yield* serviceOf(layer)
        expect(yield* find(skills, "kelp")).toEqual([])
        state.body = () => Effect.succeed("kelp")
        step(-HOUR_MILLIS)
        yield* TestClock.adjust("1 minute")
        yield* Effect.zipRight(find(skills, "kelp"), settle)
        expect(state.reads).toEqual(["a", "a"])
      })
    )
  )

  it.scoped("tries a body again after a minute, although other bodies have failed since", () =>
    Effect.gen(function* () {
      const { layer, state, candidate } = shelf("a")
      state.body = () => Effect.die("down")
      const skills = yield* serviceOf(layer)
      yield* find(skills, "kelp")
      state.body = (name) => (name === "a" ? Effect.succeed("kelp") : Effect.die("broken"))
      for (const name of ["b", "c"]) {
        yield* TestClock.adjust("40 seconds")
        state.candidates = [...state.candidates, candidate(name)]
        yield* Effect.all([skills.refresh, find(skills, "kelp"), settle])
      }
      expect(state.reads.filter((name) => name === "a")).toHaveLength(2)
    })
  )

  it.scoped("reads the other bodies when one hangs", () =>
    Effect.gen(function* () {
      const { layer, state } = shelf(...many)
      state.body = (name) => (name === "s0" ? Effect.never : Effect.succeed("kelp"))
      const search = yield* Effect.fork(find(yield* serviceOf(layer), "kelp", { limit: 100 }))
      yield* until(() => state.reads.length === 40)
      yield* TestClock.adjust("10 seconds")
      expect(yield* Fiber.join(search)).toHaveLength(39)
    })
  )
})

describe("a reranker", () => {
  const four = () => serviceOf(shelf("b", "c", "tide", "e").layer)
  const using = (rerank: () => Effect.Effect<unknown, unknown>) =>
    Effect.provideService(Reranker, { rerank } as Reranker["Type"])

  it.scoped("reorders more matches than the limit, behind an exact name, and the caller's beats the service's", () =>
    Effect.gen(function* () {
      const skills = yield* four().pipe(using(() => Effect.succeed(["e", "e"])))
      expect(yield* find(skills, "kelp", { limit: 2 })).toEqual(["e", "b"])
      expect(yield* find(skills, "tide")).toEqual(["tide", "e", "b", "c"])
      expect(yield* find(skills, "kelp", { limit: 2 }).pipe(using(() => Effect.succeed(["c"])))).toEqual(["c", "b"])
    })
  )

  const troubles: Record<string, () => Effect.Effect<unknown, unknown>> = {
    fails: () => Effect.fail("down"),
    dies: () => Effect.die("bug"),
    "interrupts itself": () => Effect.interrupt,
    throws: () => {
      throw new Error("bug")
    },
    hangs: () => Effect.never,
    "returns no list": () => Effect.succeed(null),
    "names a skill that it was not shown": () => Effect.succeed(["e", "tide"])
  }
  for (const [trouble, rerank] of Object.entries(troubles)) {
    it.scoped(`leaves the lexical order when it ${trouble}`, () =>
      Effect.gen(function* () {
        let isAsked = false
        const search = yield* find(yield* four(), "kelp", { filter: ({ name }) => name !== "tide" }).pipe(
          using(() => {
            isAsked = true
            return rerank()
          }),
          Logger.withMinimumLogLevel(LogLevel.None),
          Effect.fork
        )
        yield* until(() => isAsked)
        yield* TestClock.adjust("5 seconds")
        expect(yield* Fiber.join(search)).toEqual(["b", "c", "e"])
      })
    )
  }
})
