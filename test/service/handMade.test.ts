import { describe, expect, it } from "@effect/vitest"
import { Cause, Effect, Layer, Metric, Queue, Stream } from "effect"
import {
  ChangeFeed,
  MemoryProvider,
  providerLayer,
  SecureSkill,
  SkillDiscovery,
  SkillProvider,
  SkillService
} from "../../src/index.js"
import { bank, bankPolicy } from "../support/guarded.js"
import { codesOf, namesOf, serviceOf, settle, skill } from "../support/service.js"

const defectOf = (effect) =>
  Effect.map(Effect.exit(effect), (exit) =>
    exit._tag === "Failure" ? String(Cause.squash(exit.cause)) : "It did not fail."
  )

const rows = (listed, read = listed) => ({
  name: "rows",
  get: () => Effect.succeed(read),
  readResource: () => Effect.succeed(new Uint8Array()),
  discover: () => Effect.succeed({ candidates: [{ ...listed, locator: "1" }] })
})

describe("a hand-made provider", () => {
  it.scoped("may be an instance of a class", () =>
    Effect.gen(function* () {
      class Rows {
        name = "rows"
        #row = skill("a")
        get() {
          return Effect.succeed(this.#row)
        }
        readResource() {
          return Effect.succeed(new TextEncoder().encode(this.#row.body))
        }
        discover() {
          return Effect.succeed({ candidates: [{ ...this.#row, locator: "1" }] })
        }
      }
      const skills = yield* serviceOf(providerLayer(new Rows()))
      expect((yield* skills.get("a")).body).toBe("Body of a.")
    })
  )

  it.scoped("is followed when its change feed is the Stream itself", () =>
    Effect.gen(function* () {
      const events = yield* Queue.sliding(1)
      const { discover, ...provider } = rows(skill("a"))
      const skills = yield* serviceOf(
        Layer.mergeAll(
          Layer.succeed(SkillProvider, provider),
          Layer.succeed(SkillDiscovery, { discover }),
          Layer.succeed(ChangeFeed, Stream.fromQueue(events))
        )
      )
      const { revision } = yield* skills.snapshot()
      yield* Effect.zipRight(Queue.offer(events, 1), settle)
      expect((yield* skills.snapshot()).revision).toBe(revision + 1)
    })
  )

  it.scoped("cannot serve as standard a skill whose metadata says that it is raw", () =>
    Effect.gen(function* () {
      const raw = skill("a", { category: "standard", metadata: { Category: " Raw" } })
      for (const layer of [
        providerLayer(rows(raw)),
        providerLayer(rows(skill("a"), raw)),
        MemoryProvider.layer([raw])
      ]) {
        const skills = yield* serviceOf(layer)
        expect(yield* defectOf(skills.get("a", { invoker: "model" }))).toContain("SkillNotFound")
        expect(codesOf(yield* skills.snapshot())).toEqual(["withheld"])
      }
    })
  )

  it.scoped("keeps the tools and policy of a pinned skill", () =>
    Effect.gen(function* () {
      const secured = SecureSkill.make(bank().skill, bankPolicy)
      const skills = yield* serviceOf(MemoryProvider.layer([secured], { discovery: false }))
      expect(yield* skills.callTool("bank", "quote", { amount: 1 })).toEqual({ moved: 1 })
      expect(yield* defectOf(skills.callTool("bank", "close", { amount: 1 }))).toContain("ToolBlocked")
    })
  )

  it.scoped("is counted under its own name, and not under each tenant's", () =>
    Effect.gen(function* () {
      const failing = { ...rows(skill("a")), discover: () => Effect.die("down") }
      yield* (yield* serviceOf({ layer: providerLayer(failing), name: "tenant-17" })).list()
      const tags = (yield* Metric.snapshot).flatMap(({ metricKey }) => metricKey.tags.map(({ value }) => value))
      expect([tags.includes("rows"), tags.includes("tenant-17")]).toEqual([true, false])
    })
  )
})

describe("a mistake past the types", () => {
  const layer = MemoryProvider.layer([skill("manual", { modelInvocable: false })])

  it.scoped.each([
    [{ layer, category: "RAW" }, "category"],
    [{ layer, catagory: "raw" }, "catagory"],
    [{ layer, load: null }, "load"],
    [{ layer, load: { manual: "blocked" } }, "load"],
    [{ layer, rank: Number.NaN }, "rank"],
    [{ layer, timeout: "5s" }, "timeout"],
    [rows(skill("a")), "providerLayer"],
    [undefined, "providerLayer"],
    [providerLayer({ ...rows(skill("a")), name: undefined }), "name"],
    [providerLayer({ ...rows(skill("a")), names: "abc" }), "names"]
  ])("in a provider's entry stops it from being added (%#)", ([entry, word]) =>
    Effect.gen(function* () {
      expect(yield* defectOf(serviceOf(entry))).toMatch(new RegExp(`^TypeError: .*${word}`))
      const skills = yield* serviceOf()
      expect(yield* defectOf(Effect.suspend(() => skills.registerProvider(entry)))).toMatch(new RegExp(word))
      expect(namesOf((yield* skills.snapshot()).providers)).toEqual(["runtime"])
    })
  )

  it.scoped("in a call is named, and shows nothing hidden", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(layer)
      for (const [call, message] of [
        [skills.list({ invoker: "assistant" }), "invoker must be"],
        [skills.search("manual", { invoker: "Model" }), "invoker must be"],
        [skills.list("/some/folder"), "lookup must be"],
        [skills.list({ cwd: new URL("file:///") }), "cwd must be"],
        [skills.get(undefined), "name must be text"],
        [skills.readResource("manual"), "resource must be text"],
        [skills.search(["a"]), "query must be text"],
        [skills.callTool("manual", { amount: 1 }), "tool must be text"],
        [skills.callTool("manual", "x", {}, { caller: 17 }), "caller must be"]
      ])
        expect(yield* defectOf(call)).toContain(message)
    })
  )

  it.scoped("in a limit does not switch that limit off", () =>
    Effect.gen(function* () {
      const build = (options) => defectOf(Layer.build(SkillService.layer(options)))
      expect(yield* build({ limits: { resourceBytes: "1MB" } })).toContain("limits.resourceBytes must be")
      expect(yield* build({ maxCwds: Number.NaN })).toContain("maxCwds must be")
    })
  )
})

it.scoped("counts a limit in bytes, and not in characters", () =>
  Effect.gen(function* () {
    const limits = { skillFileBytes: 100, toolInputBytes: 100 }
    const skills = yield* Effect.provide(SkillService, yield* Layer.build(SkillService.layer({ limits })))
    const text = "語".repeat(40)
    expect(yield* defectOf(skills.register(skill("a", { body: text })))).toContain("skillFileBytes")
    expect(yield* defectOf(skills.callTool("a", "b", { text }))).toContain("toolInputBytes")
  })
)

it.scoped("takes no registration once it has closed", () =>
  Effect.gen(function* () {
    const skills = yield* Effect.scoped(serviceOf())
    for (const call of [skills.register(skill("a")), skills.registerProvider(MemoryProvider.layer([])), skills.list()])
      expect(yield* defectOf(call)).toContain("after its scope closed")
  })
)
