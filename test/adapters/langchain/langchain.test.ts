import { createAgent, initChatModel, tool } from "langchain"
import { expect, it } from "vitest"
import { z } from "zod"
import { skillsMiddleware } from "../../../src/adapters/langchain/index.js"
import { providerOf } from "../../../src/adapters/langchain/request.js"
import { SecureSkill } from "../../../src/index.js"
import { clientOf, PNG, skill } from "../../agent/support.js"
import { bank, bankPolicy } from "../../support/guarded.js"
import { adapterContract, calling, guardedBank, loadBank, player, THREE } from "../contract.js"
import { agentOf, drive, ScriptedModel } from "./drive.js"

adapterContract(drive)

it("gives an image natively, beside the host's tools", async () => {
  const skills = await clientOf([skill("a", { resources: { "a.png": PNG } })])
  const now = tool(() => "noon", { name: "now", schema: z.object({}) })
  const { agent, seen } = agentOf(
    skills,
    calling(["read_skill_resource", { name: "a", path: "a.png" }], ["now", {}]),
    {},
    [now]
  )
  await agent.invoke({ messages: "Hi" })
  expect(seen[2].results).toMatchObject([[{ type: "text" }, { type: "image", mimeType: "image/png" }], "noon"])
})

it("offers the tools of a skill that is added in mid-run, and says to load it first", async () => {
  const skills = await clientOf([skill("a")])
  const { skill: raw, calls } = bank()
  const quote = ["bank__quote", { amount: 1 }]
  const before = () => skills.register(SecureSkill.make(raw, bankPolicy))
  const seen = await drive(skills, [{ calls: [quote], before }, ...calling(loadBank, quote)])
  expect(seen[1].results[0]).toContain("once it is loaded")
  expect(calls).toMatchObject([{ context: { callId: "call-3-0" } }])
})

it("serves many threads with one agent, each with its own caller and state", async () => {
  const { skills, calls } = await guardedBank()
  const script = [...calling(loadBank), { calls: [] }, { calls: [] }, ...calling(["bank__quote", { amount: 1 }])]
  const { agent, seen } = agentOf(skills, script, ({ context }) => ({ caller: context.user }))
  const as = (user) => ({ context: { user }, configurable: { thread_id: `${user}-1` } })
  const { messages } = await agent.invoke({ messages: "Hi" }, as("ann"))
  await agent.invoke({ messages: "Hi" }, as("bob"))
  await agent.invoke({ messages: [...messages, { role: "user", content: "Quote." }] }, as("ann"))
  expect(seen[2].tools).toEqual(THREE)
  expect(calls).toMatchObject([{ context: { caller: "ann", conversation: "ann-1" } }])
})

it("answers a call by a tool's earlier name, and adds the catalog to a system message among the messages", async () => {
  const { skills, calls } = await guardedBank({}, { name: "1bank" })
  const { seen, next } = player(calling(["load_skill", { name: "1bank" }], ["1bank__quote", { amount: 1 }]))
  const agent = createAgent({ model: new ScriptedModel(next), middleware: [skillsMiddleware(skills)] })
  await agent.invoke({
    messages: [
      { role: "system", content: "Be brief." },
      { role: "user", content: "Hi" }
    ]
  })
  expect(seen[1]).toMatchObject({
    system: expect.stringMatching(/^Be brief.*1bank/s),
    tools: expect.arrayContaining(["_1bank__quote"])
  })
  expect(calls).toHaveLength(1)
})

it("knows the provider of a model that is named by a string", async () => {
  const model = await initChatModel("google-genai:gemini-2.5-flash", { apiKey: "test" })
  expect([providerOf(model), providerOf(new ScriptedModel(undefined))]).toEqual(["google-genai", undefined])
})
