import { Effect, FastCheck } from "effect"
import { expect, it } from "vitest"
import { type Document, Index } from "../../src/search/Index.js"
import { emptySelection, rank, reselect, topMatches } from "../../src/search/rank.js"

type Item = Document & { id: number }

const item = (id: number, fields: Partial<Document> = {}) => ({
  id,
  name: "",
  description: "tide",
  hints: "",
  body: "",
  ...fields
})

const selectAll = (items: ReadonlyArray<Item>, index = new Index()) =>
  reselect(
    emptySelection<Item>(index),
    [],
    items.map((each) => [index.add(each), each])
  )

const search = (selections, query: string, limit = Number.POSITIVE_INFINITY) =>
  Effect.runPromise(
    Effect.map(rank<Item>(selections, query), (ranking) =>
      topMatches(ranking, { limit, accepts: () => true, compare: (left, right) => left.id - right.id })
    )
  )

it("scores after any additions and removals exactly as a fresh index does, whole, split or compacted", async () => {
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
      const index = new Index()
      let selection = emptySelection<Item>(index)
      for (const { added, removed, query } of steps) {
        const come = added.map((each) => {
          const document = index.add(each)
          return [document, item(document, each)]
        })
        selection = reselect(
          selection,
          removed.filter((each) => each < selection.visible.length),
          come
        )
        const items = selection.items.filter((_, document) => selection.visible[document])
        const found = await search([selection], query)
        expect(found).toEqual(await search([selectAll(items.toReversed())], query))
        expect(found).toEqual(await search([selectAll(items.slice(2)), selectAll(items.slice(0, 2))], query))
        const compacted = await Effect.runPromise(index.compacted(selection.visible))
        const moved = items.map((each) => [compacted.renumbered[each.id], each])
        expect(found).toEqual(await search([reselect(emptySelection(compacted.index), [], moved)], query))
      }
    }),
    { seed: 5, numRuns: 25 }
  )
})

it("finds the same best few as sorting every match does, also far apart and after the index has grown", async () => {
  const items = Array.from({ length: 20_000 }, (_, id) =>
    item(id, { body: `${"moon ".repeat((id * 7) % 13)} ${id % 19_999 ? "" : "rare"}` })
  )
  const selection = selectAll(items)
  const all = await search([selection], "tide moon")
  expect(all).toHaveLength(20_000)
  expect(await search([selection], "tide moon", 7)).toEqual(all.slice(0, 7))
  expect((await search([selection], "rare")).map(({ item }) => item.id).sort()).toEqual([0, 19_999])
  selectAll(items.slice(0, 500), selection.index)
  expect(await search([selection], "tide moon", 50)).toEqual(all.slice(0, 50))
})

it("does not let a count that overflows spill into another field or document", async () => {
  const often = (times: number) => item(0, { name: "moon ".repeat(times), body: "moon ".repeat(times) })
  const [hit, ...rest] = await search([selectAll([often(1024), item(1)])], "moon")
  expect([hit?.item.id, rest]).toEqual([0, []])
  expect(hit.score).toBeGreaterThan((await search([selectAll([often(2), item(1)])], "moon"))[0].score)
})

it("looks at no document that lacks the query's terms", async () => {
  const selection = selectAll(Array.from({ length: 1000 }, (_, id) => item(id, { body: id % 100 ? "" : "moon" })))
  let looks = 0
  const items = new Proxy(selection.items, { get: (target, key) => ++looks && target[key] })
  expect([(await search([{ ...selection, items }], "moon")).length, looks]).toEqual([10, 10])
})
