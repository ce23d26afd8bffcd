import { Effect } from "effect"
import { expect, it } from "vitest"
import { MemoryProvider, providerLayer, SkillUnavailable } from "../../../src/index.js"
import { connect, namesOf, served } from "./support.js"

const many = (length: number) =>
  Array.from({ length }, (_, index) => ({
    name: `skill-number-${index}`,
    description: "Long. ".repeat(80),
    body: "B."
  }))

const instructionsOf = async (providers, options = {}) =>
  (await connect((await served({ providers }, options)).handler)).getInstructions()

const source = (discover) => providerLayer({ name: "far", discover, get: Effect.die, readResource: Effect.die })

it("names every skill in a first line that says what to do, and then describes them", async () => {
  const text = await instructionsOf([MemoryProvider.layer(many(105))])
  const [line] = text.split("\n")
  expect(line.length).toBeLessThanOrEqual(2048)
  expect(line).toMatch(/load_skill.*find_skills/)
  expect(line.match(/skill-number-\d+/g).sort()).toEqual(namesOf(many(105)).sort())
  expect(text).toContain("<description>Long.")
  expect(text.length).toBeLessThanOrEqual(16_000)
})

it("names pinned skills first, and counts those that do not fit", async () => {
  const [line] = (await instructionsOf([MemoryProvider.layer(many(400))], { pinned: ["skill-number-99"] })).split("\n")
  expect(line.length).toBeLessThanOrEqual(2048)
  expect(line).toContain("Skills: skill-number-99, skill-number-0,")
  expect(line).toContain(`and ${400 - line.match(/skill-number/g).length} more skills.`)
})

it("says in the first line that a source is down", async () => {
  const text = await instructionsOf([source(() => new SkillUnavailable({ reason: "down" }))])
  expect(text.split("\n")[0]).toContain("there may be others")
})

it("starts without a slow source, and tells the client when it has come", async () => {
  const arrival = Effect.unsafeMakeLatch()
  const candidates = [{ name: "late", description: "Slow.", locator: "late" }]
  const { handler } = await served({ providers: [source(() => Effect.as(arrival.await, { candidates }))] })
  const [client, straggler] = [await connect(handler), await connect(handler)]
  expect(client.getInstructions()).toMatch(/still being listed.*find_skills/)
  expect(namesOf((await client.listTools()).tools)).toEqual(["find_skills", "load_skill", "read_skill_resource"])
  let heard = 0
  for (const each of [client, straggler])
    each.setNotificationHandler("notifications/tools/list_changed", () => void heard++)
  await client.listen({ toolsListChanged: true })
  const found = client.callTool({ name: "find_skills", arguments: {} })
  arrival.unsafeOpen()
  expect(JSON.stringify(await found)).toContain("- late")
  await expect.poll(() => heard).toBe(1)
  await straggler.listen({ toolsListChanged: true })
  await expect.poll(() => heard).toBe(2)
  expect((await connect(handler)).getInstructions()).toContain("Skills: late.")
})
