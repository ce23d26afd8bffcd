import * as fs from "node:fs"
import { join } from "node:path"
import { it as effectIt } from "@effect/vitest"
import { Effect, Fiber, Layer, TestClock } from "effect"
import { beforeEach, expect, it, type MockInstance, vi } from "vitest"
import * as Embedders from "../../src/embedders/index.js"
import { Embedder, MemoryProvider, SkillService } from "../../src/index.js"
import { textsOf } from "../../src/search/Embedder.js"
import { clientOf, skill } from "../agent/support.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { bank } from "../support/guarded.js"
import { settle } from "../support/service.js"
import { found, shelf, vectorOf } from "./support.js"

let logged: MockInstance
beforeEach(() => {
  logged = vi.spyOn(console, "error").mockImplementation(() => {})
})
const warnings = () => logged.mock.calls.map(([line]) => line)

/** Records what it is sent. `answer` may spoil or hold back the vectors. */
const recording = (options = {}, answer = (vectors, _call) => vectors) => {
  const batches = []
  const embed = async (texts, call) => {
    if (call.kind === "document") batches.push(texts)
    return answer(texts.map(vectorOf), call)
  }
  return { batches, embedder: { id: "toy", embed, cache: false, ...options } }
}

it("finds and suggests a skill with no word in common, and still finds one by a word alone", async () => {
  expect(await found(await clientOf(shelf), "les marées")).toEqual([])
  const skills = await clientOf(shelf, { embedder: recording().embedder })
  expect(await found(skills, "les marées")).toEqual(["tides"])
  expect((await skills.suggest("horaire des marées")).map(({ name }) => name)).toEqual(["tides"])
  expect(await skills.suggest("horaire des marées", { filter: ({ name }) => name !== "tides" })).toEqual([])
  expect(await skills.suggest("quelle heure est-il")).toEqual([])
  expect(await found(skills, "almanac")).toContain("tides")
  expect(await found(await clientOf([shelf[0]], { embedder: recording().embedder }), "marée")).toEqual(["tides"])
})

it("sends what a skill says of itself, and its prose without code or tables", () => {
  const body = `# Title\n\n\`\`\`sh\nrm x\n\`\`\`\n| a | b |\n- **Bold** step\n${"word ".repeat(500)}`
  const [head, prose] = textsOf(skill("tide-tables", { whenToUse: "At sea." }), body)
  expect(head).toBe("tide tables: About tide-tables. At sea.")
  expect([prose.slice(0, 25), prose.length]).toEqual(["Title Bold step word word", 1000])
  expect(textsOf(skill("a", { description: `${"x".repeat(996)}😀` }), "```\nonly code")).toEqual([
    `a: ${"x".repeat(996)}`
  ])
})

it("sends texts in batches, once for concurrent searches and children, and then only what changed", async () => {
  const root = tempTree(
    Object.fromEntries(shelf.map(({ name, body }) => [`${name}/SKILL.md`, skillMd(name, "", body)]))
  )
  const { batches, embedder } = recording({ batchSize: 4 })
  const skills = await clientOf([], { roots: [root], watch: false, embedder })
  const child = await skills.child({ providers: [MemoryProvider.layer([skill("own")])] })
  await Promise.all([skills.search("marée"), skills.search("pain")])
  expect(batches.splice(0).map(({ length }) => length)).toEqual([4, 4])
  expect(await found(child, "marée")).toEqual(["tides"])
  expect(batches.splice(0)).toEqual([["own: About own.", "Do own."]])
  writeTree(root, { "tax/SKILL.md": skillMd("tax", "", "Pay the harbour dues at the ebb of the tide.") })
  await skills.refresh()
  expect(await found(skills, "marée")).toEqual(["tides", "tax"])
  expect(batches).toEqual([[expect.stringMatching(/^tax: /), expect.stringMatching(/^Pay/)]])
})

it("keeps vectors in the cache folder by model and text, and embeds a damaged one again", async () => {
  const home = tempTree()
  vi.stubEnv("XDG_CACHE_HOME", home)
  const sentBy = async (options, answer?) => {
    const { batches, embedder } = recording({ cache: undefined, ...options }, answer)
    expect(await found(await clientOf(shelf, { embedder }), "marée")).toEqual(["tides"])
    return batches.flat().length
  }
  expect([await sentBy({}), await sentBy({})]).toEqual([8, 0])
  const folder = join(home, "effect-skills/vectors/v1")
  const [cut, flipped] = fs.readdirSync(folder).map((name) => join(folder, name))
  fs.truncateSync(cut, 41)
  fs.writeFileSync(flipped, fs.readFileSync(flipped).fill(1, 40, 41))
  expect([await sentBy({}), await sentBy({}), await sentBy({ id: "other" })]).toEqual([4, 0, 8])
  expect(await sentBy({}, (vectors) => vectors.map((vector) => [...vector, 0]))).toBe(8)
  expect(warnings()).toEqual([])
  expect(await sentBy({ cache: { folder: cut } })).toBe(8)
  expect(warnings()).toEqual([expect.stringContaining("Cannot write to the skills cache")])
})

it("sends no hidden or withheld skill to the embedder or the reranker, and no body that needs approval", async () => {
  const { batches, embedder } = recording()
  const rerank = vi.fn((_, hits) => hits.map(({ name }) => name).reverse())
  const about = { description: "Times of the tide. SECRET" }
  const all = [
    skill("manual", { ...about, modelInvocable: false }),
    { ...bank().skill, ...about },
    skill("blocked", about)
  ]
  const asked = skill("asked", { description: "A harbour's tide.", body: "SECRET" })
  const layer = MemoryProvider.layer([...shelf, ...all, asked])
  const providers = [{ layer, load: { blocked: "BLOCKED", asked: "REQUIRES_HITL" } }]
  const skills = await clientOf([], { providers, embedder, rerank })
  expect((await found(skills, "times of the tide")).sort()).toEqual(["asked", "tides"])
  expect((await found(skills, "times of the tide", { invoker: "user" })).sort()).toEqual(["asked", "manual", "tides"])
  expect(rerank).toHaveBeenCalledTimes(2)
  expect(JSON.stringify([batches, rerank.mock.calls])).not.toMatch(/SECRET|manual|bank|blocked/)
})

const faults = {
  "it failed": () => Promise.reject(new Error("it failed")),
  "vectors for": (vectors) => vectors.slice(1),
  "were expected": (vectors) => vectors.with(-1, []),
  "not a finite number": (vectors) => vectors.with(0, [1, Number.NaN, 0, 0, 0]),
  "not a list of vectors": (vectors) => ({ vectors })
}

it.each(Object.keys(faults).flatMap((fault) => ["query", "document"].map((kind) => [fault, kind])))(
  "serves the lexical order with one warning, %j, for a %s, and recovers",
  async (fault, kind) => {
    let isBroken = true
    const { embedder } = recording({}, (vectors, call) =>
      isBroken && call.kind === kind ? faults[fault](vectors) : vectors
    )
    const [skills, plain] = [await clientOf(shelf, { embedder }), await clientOf(shelf)]
    for (const query of ["rope and loaf", "marée"])
      expect(await skills.search(query)).toEqual(await plain.search(query))
    expect(warnings()).toEqual([expect.stringContaining(fault)])
    isBroken = false
    expect(await found(skills, "marée")).toEqual(["tides"])
  }
)

it("refuses a query's vector of another length than the skills'", async () => {
  let extra = []
  const { embedder } = recording({}, (vectors) => vectors.map((vector) => [...vector, ...extra]))
  const skills = await clientOf(shelf, { embedder })
  await skills.search("pain")
  extra = [1]
  expect([await found(skills, "marée"), warnings()]).toEqual([[], [expect.stringContaining("6 numbers, where 5")]])
})

it.each(["query", "document"])("answers by words while a %s is late, and the work goes on", async (kind) => {
  let release = () => {}
  const held = new Promise((resolve) => (release = resolve))
  const { batches, embedder } = recording({ timeout: 200 }, (vectors, call) =>
    call.kind === kind ? held.then(() => vectors) : vectors
  )
  const skills = await clientOf(shelf, { embedder })
  expect([await found(skills, "marée"), await found(skills, "rope")]).toEqual([[], ["knots"]])
  expect(warnings()).toEqual([expect.stringContaining("goes on in the background")])
  release()
  await vi.waitFor(() => expect(batches).toHaveLength(1), 10_000)
  await vi.waitFor(async () => expect(await found(skills, "marée")).toEqual(["tides"]), 10_000)
  expect(batches).toHaveLength(1)
})

it("closes while a call hangs, and tells that call", async () => {
  let signal = new AbortController().signal
  const { embedder } = recording({ timeout: 1 }, (_, call) => new Promise(() => (signal = call.signal)))
  const skills = await clientOf(shelf, { embedder })
  await skills.search("rope")
  await skills.close()
  await vi.waitFor(() => expect(signal.aborted).toBe(true))
})

const searching = (embedder, test) =>
  Effect.flatMap(SkillService, test).pipe(
    Effect.provide(Layer.provide(SkillService.layer({ providers: [MemoryProvider.layer(shelf)] }), embedder))
  )

effectIt.effect("waits a minute for an embedder that hangs, then not at all, and asks again after ten", () => {
  let calls = 0
  const embed = (texts) => (calls++ === 0 ? Effect.never : Effect.succeed(texts.map(vectorOf)))
  return searching(Embedders.layer({ id: "toy", embed, cache: false }), (skills) =>
    Effect.gen(function* () {
      const first = yield* Effect.fork(skills.search("marée"))
      while (calls === 0) yield* Effect.promise(() => new Promise(setImmediate))
      yield* TestClock.adjust("59 seconds")
      expect(first.unsafePoll()).toBeNull()
      yield* TestClock.adjust("1 second")
      expect([yield* Fiber.join(first), yield* skills.search("marée"), calls]).toEqual([[], [], 1])
      yield* Effect.zipRight(TestClock.adjust("9 minutes"), settle)
      expect(yield* skills.search("marée")).toMatchObject([{ name: "tides" }])
    })
  )
})

effectIt.effect("rests an embedder that was slow to fail", () => {
  let calls = 0
  const embed = () =>
    Effect.zipRight(
      Effect.sync(() => calls++),
      Effect.delay(Effect.fail("down"), "2 seconds")
    )
  return searching(Layer.succeed(Embedder, { id: "toy", embed }), (skills) =>
    Effect.gen(function* () {
      const first = yield* Effect.fork(skills.search("rope"))
      while (calls === 0) yield* Effect.promise(() => new Promise(setImmediate))
      yield* Effect.zipRight(TestClock.adjust("2 seconds"), Fiber.join(first))
      yield* TestClock.adjust("19 seconds")
      expect([(yield* skills.search("rope")).length, calls]).toEqual([1, 1])
      yield* TestClock.adjust("1 second")
      yield* Effect.zipRight(Effect.fork(skills.search("rope")), settle)
      expect(calls).toBe(2)
    })
  )
})

it.each([
  [{ embedder: { embed: () => [] } }, /needs an "id"/],
  [{ embedder: { id: "a" } }, /an id and an embed function/],
  [{ embedder: { id: "a", embed: () => [], batchSize: 0 } }, /whole number/],
  [{ embedder: { id: "a", embed: () => [], timout: 5 } }, /Did you mean "timeout"/],
  [{ embedder: { id: "a", embed: () => [], cache: "/tmp" } }, /takes an object/],
  [{ rerank: { rerank: () => [], candidate: 5 } }, /Did you mean "candidates"/]
])("refuses %j", async (options, message) => {
  await expect(clientOf(shelf, options)).rejects.toThrow(message)
})
