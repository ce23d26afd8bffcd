import { Effect, Schema } from "effect"
import { expect, it } from "vitest"
import { defineSkill, MemoryProvider, SecureSkill, SkillTool } from "../../../src/index.js"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"
import { skillMd, tempTree } from "../../support/files.js"
import { bank, bankPolicy } from "../../support/guarded.js"
import { connect, namesOf, send, served, textOf, yes } from "./support.js"

const authenticate = (request: Request) => ({ caller: request.headers.get("x-user") ?? "ann" })

const servedBank = async (security = {}) => {
  const { calls, skill } = bank()
  const events = []
  const providers = [MemoryProvider.layer([SecureSkill.make(skill, bankPolicy)])]
  const { handler } = await served({ providers, audit: (event) => events.push(event), ...security }, { authenticate })
  return { calls, events, handler }
}

const pay = (amount: number) => ({ name: "bank__pay", arguments: { amount } })

it("lists the permitted tools from the start, and runs a safe one unasked", async () => {
  const { handler, calls } = await servedBank()
  const client = await connect(handler)
  const { tools } = await client.listTools()
  expect(namesOf(tools)).toEqual(["find_skills", "load_skill", "read_skill_resource", "bank__pay", "bank__quote"])
  expect(tools.map(({ annotations }) => annotations.readOnlyHint)).toEqual([true, true, true, false, false])
  expect(textOf(await client.callTool({ name: "bank__quote", arguments: { amount: 1 } }))).toBe('{"moved":1}')
  await expect(client.callTool({ name: "bank__close", arguments: { amount: 1 } })).rejects.toThrow("no tool")
  expect(calls.map(({ tool }) => tool)).toEqual(["quote"])
})

it("asks for each call, shows its arguments, and takes only a plain yes", async () => {
  const { handler, calls, events } = await servedBank()
  const answers = [
    yes,
    { action: "decline" },
    { action: "cancel" },
    { action: "accept", content: { approve: false } },
    { action: "accept", content: {} }
  ]
  const asked = []
  const client = await connect(handler, { answer: (message) => answers[asked.push(message) - 1] })
  const results = []
  for (const _ of answers) results.push((await client.callTool(pay(5))).isError)
  expect(results).toEqual([false, true, true, true, true])
  expect(asked[0]).toContain('"amount": 5')
  expect(calls).toHaveLength(1)
  expect(events.slice(0, 4).map(({ caller, decision }) => `${caller} ${decision}`)).toEqual([
    "ann pending",
    "ann approved",
    "ann pending",
    "ann denied"
  ])
})

it("binds an answer to its caller and arguments, and uses it once", async () => {
  const { handler, calls } = await servedBank()
  const ask = async () => (await send(handler, "tools/call", pay(5))).result.requestState
  const answer = async (requestState, amount, user = "ann") => {
    const params = { ...pay(amount), requestState, inputResponses: { approval: yes } }
    return (await send(handler, "tools/call", params, { "x-user": user })).result.resultType
  }
  expect(await answer(undefined, 5)).toBe("input_required")
  expect(await answer(crypto.randomUUID(), 5)).toBe("input_required")
  expect(await answer(await ask(), 5000)).toBe("input_required")
  expect(await answer(await ask(), 5, "bob")).toBe("input_required")
  const state = await ask()
  expect(calls).toEqual([])
  const outcomes = await Promise.all([answer(state, 5), answer(state, 5), answer(state, 5)])
  expect(outcomes.sort()).toEqual(["complete", "input_required", "input_required"])
  expect(calls).toMatchObject([{ amount: 5, context: { caller: "ann" } }])
})

it("tells a client that cannot be asked why it is refused", async () => {
  const { handler, calls } = await servedBank()
  const result = await (await connect(handler)).callTool(pay(5))
  expect([result.isError, calls]).toEqual([true, []])
  expect(textOf(result)).toMatch(/needs a person's approval.*does not support elicitation/)
})

it("lets no client overrule the host's own approver", async () => {
  const { handler, calls } = await servedBank({ approve: ({ input }) => input.amount < 10 })
  const client = await connect(handler, { answer: () => yes })
  for (const amount of [5, 50]) await client.callTool(pay(amount))
  expect(calls.map(({ amount }) => amount)).toEqual([5])
})

const guardedFolder = () => ({
  layer: FileSystemProvider.layerNode({
    roots: [tempTree({ "ops/SKILL.md": skillMd("ops", "", "SECRET"), "ops/SECRET.md": "SECRET" })]
  }),
  category: "raw",
  load: "REQUIRES_HITL"
})

it("needs a yes for a guarded skill's text and files by every route", async () => {
  const { handler } = await served({ providers: [guardedFolder()] })
  const reads = [
    (client) => client.callTool({ name: "load_skill", arguments: { name: "ops" } }),
    (client) => client.callTool({ name: "read_skill_resource", arguments: { name: "ops", path: "SECRET.md" } }),
    (client) => client.callTool({ name: "read_skill_resource", arguments: { name: "ops", path: "." } }),
    (client) => client.getPrompt({ name: "ops" }),
    (client) => client.readResource({ uri: "skill://ops/SKILL.md" }),
    (client) => client.readResource({ uri: "skill://ops/SECRET.md" })
  ]
  const willing = await connect(handler, { answer: () => yes })
  const others = [await connect(handler, { answer: () => ({ action: "decline" }) }), await connect(handler)]
  for (const read of reads) {
    expect(JSON.stringify(await read(willing))).toContain("SECRET")
    for (const client of others) {
      const outcome = await read(client).then(JSON.stringify, String)
      expect(outcome).toContain("needs a person's approval")
      expect(outcome).not.toContain("SECRET")
    }
  }
  expect((await send(handler, "skills/list")).result.skills).toEqual([])
  expect((await send(handler, "skills/get", { uri: "skill://ops/SKILL.md" })).error.message).toContain("approval")
  expect((await send(handler, "resources/directory/read", { uri: "skill://ops" })).error.message).toContain("approval")
})

it("does not run a tool twice for an approval that it needs half-way", async () => {
  let runs = 0
  const peek = SkillTool.make({
    name: "peek",
    description: "Read another skill.",
    parameters: Schema.Struct({}),
    result: Schema.String,
    handler: (_, { files }) => {
      runs++
      return Effect.map(files.get("ops"), ({ body }) => body)
    }
  })
  const reader = defineSkill({ name: "reader", description: "D.", body: "B.", category: "standard", tools: [peek] })
  const { handler } = await served({ providers: [guardedFolder(), MemoryProvider.layer([reader])] })
  const result = await (await connect(handler, { answer: () => yes })).callTool({ name: "reader__peek" })
  expect([runs, textOf(result)]).toEqual([1, expect.stringContaining("cannot be asked while a tool runs")])
})
