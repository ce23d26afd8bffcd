import { Effect, Schema } from "effect"
import { expect, it } from "vitest"
import { SkillTool } from "../../src/index.js"

it("names several wrong values of a small input, and stops at the first of a large one", () => {
  let checks = 0
  const Item = Schema.Number.pipe(Schema.filter(() => ++checks < 0, { jsonSchema: {} }))
  const { prepare } = SkillTool.make({
    name: "sum",
    description: "Adds.",
    parameters: Schema.Struct({ items: Schema.Array(Item) }),
    result: Schema.Void,
    handler: () => Effect.void
  })
  const complaint = (count: number) => Effect.runSync(Effect.flip(prepare({ items: Array(count).fill(1) })))
  expect(complaint(100_000)).toMatch(/^items\.0: [^;]*$/)
  expect(checks).toBe(1)
  expect(complaint(2)).toMatch(/items\.0: .*items\.1: /)
})
