import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import * as Effect from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import { expect, it } from "vitest"
import { yieldToEventLoop } from "../../src/internal/slices.js"
import { makeCorpus, rank } from "../../src/search/rank.js"
import { makeSegment, type Segment } from "../../src/search/Segment.js"
import type { Document } from "../../src/search/Shard.js"

type Item = Document & { id: number }

const item = (id: number, fields: Partial<Document> = {}) => ({
  id,
  name: "",
  description: "tide",
  hints: "",
  body: "",
  ...fields
})

const sync = (segment: Segment<Item>, items: ReadonlyArray<Item>) =>
  Effect.runPromise(
    Effect.gen(function* () {
      const writer = segment.writer()
      for (const each of items) if (!segment.has(each)) yield* writer.add(each, each)
      yield* writer.flush
      return makeCorpus(yield* segment.select(items))
    })
  )

const search = (corpus: Awaited<ReturnType<typeof sync>>, query: string, limit = Number.POSITIVE_INFINITY) =>
  Effect.runPromise(rank(corpus, query, { limit, accepts: () => true, compare: (left, right) => left.id - right.id }))

it("scores after any additions and removals exactly as a fresh index does", async () => {
  const text = FastCheck.array(
    FastCheck.constantFrom("tide", "moon", "harbour", "harbourmaster", "the", "潮汐", "chart")
  ).map((words) => words.join(" "))
  const step = FastCheck.record({
    added: FastCheck.array(FastCheck.record({ name: text, description: text, hints: text, body: text }), {
      maxLength: 5
    }),
    removed: FastCheck.array(FastCheck.nat(30), { maxLength: 4 }),
    query: text
  })
  await FastCheck.assert(
    FastCheck.asyncProperty(FastCheck.array(step, { minLength: 15, maxLength: 30 }), async (steps) => {
      const segment = makeSegment<Item>()
      let items: Array<Item> = []
      let id = 0
      for (const { added, removed, query } of steps) {
        items = [...items.filter((_, index) => !removed.includes(index)), ...added.map((each) => item(id++, each))]
        const fresh = await sync(makeSegment(), items.toReversed())
        expect(await search(await sync(segment, items), query)).toEqual(await search(fresh, query))
      }
    }),
    { seed: 5, numRuns: 25 }
  )
})

it("finds the same best few across shards, merged or not, as sorting every match does", async () => {
  const items = Array.from({ length: 7000 }, (_, id) => item(id, { body: "moon ".repeat((id * 7) % 13) }))
  const segment = makeSegment<Item>()
  const corpus = await sync(segment, items)
  const all = await search(corpus, "tide moon")
  expect(corpus.parts.length).toBeGreaterThan(3)
  expect(all).toHaveLength(7000)
  expect(await search(corpus, "tide moon", 7)).toEqual(all.slice(0, 7))

  const third = items.filter(({ id }) => id % 3 === 0)
  expect(await search(await sync(segment, third), "moon")).toEqual(
    await search(await sync(makeSegment(), third), "moon")
  )
  expect(await search(corpus, "tide moon")).toEqual(all)
})

it("does not let a count that overflows spill into another field or document", async () => {
  const often = (times: number) => item(0, { name: "moon ".repeat(times), body: "moon ".repeat(times) })
  const [hit, ...rest] = await search(await sync(makeSegment(), [often(1024), item(1)]), "moon")
  expect([hit?.item.id, rest]).toEqual([0, []])
})

it("keeps few shards, and little that is dead, through a long run of edits", async () => {
  const segment = makeSegment<Item>()
  const items = Array.from({ length: 300 }, (_, id) => item(id))
  for (let edit = 0; edit < 700; edit++) {
    items[(edit * 7) % 300] = item(edit)
    const { parts } = await sync(segment, items)
    expect(parts.length).toBeLessThan(20)
    expect(parts.reduce((sum, { shard }) => sum + shard.size, 0)).toBeLessThanOrEqual(600)
  }
})

it("shares shards between selections, and frees one when its items are gone", async () => {
  setFlagsFromString("--expose-gc")
  const segment = makeSegment<Item>()
  const shardOfPassingItems = async () => {
    const shared = [item(0), item(1), item(2)]
    const [first, second] = [await sync(segment, shared), await sync(segment, [...shared.slice(1), item(3)])]
    expect(second.parts[0]?.shard).toBe(first.parts[0]?.shard)
    return new WeakRef(first.parts[0]?.shard ?? segment)
  }
  const shard = await shardOfPassingItems()
  await Effect.runPromise(yieldToEventLoop)
  runInNewContext("gc")()
  expect(shard.deref()).toBeUndefined()
  expect(segment.has(item(0))).toBe(false)
})
