import { Chat, Tool, Toolkit } from "@effect/ai"
import { Effect, Schema } from "effect"
import { expect, it } from "vitest"
import { skillConversation } from "../../../src/adapters/effect-ai/index.js"
import { contextOf } from "../../../src/adapters/promise/client.js"
import { clientOf, PNG, skill } from "../../agent/support.js"
import { adapterContract, calling, guardedBank, loadBank, THREE } from "../contract.js"
import { drive, play } from "./drive.js"

adapterContract(drive, { unknownToolFails: true })

it("works in a Chat, beside a toolkit of the host's, with tools that are added between steps", async () => {
  const own = Toolkit.make(Tool.make("now", { success: Schema.String }))
  const { skills, calls } = await guardedBank()
  const program = Effect.gen(function* () {
    const toolkit = (yield* skillConversation()).toolkitWith(own)
    const chat = yield* Chat.fromPrompt("Hi")
    yield* Effect.repeat(chat.generateText({ prompt: [], toolkit }), { while: ({ toolCalls }) => toolCalls.length > 0 })
  }).pipe(Effect.provide(own.toLayer({ now: () => Effect.succeed("noon") })))
  const seen = await play(skills, calling(["now", {}], loadBank, ["bank__quote", { amount: 1 }]), program)
  expect([seen[0].tools, seen[3].results[0], calls.length]).toEqual([[...THREE, "now"], "noon", 1])
})

it("shows providers the real JSON Schemas", async () => {
  const { skills } = await guardedBank()
  const tools = await Effect.runPromise(
    skillConversation().pipe(
      Effect.tap(({ call }) => call(...loadBank)),
      Effect.flatMap(({ toolkit }) => toolkit),
      Effect.map(({ tools }) => tools),
      Effect.provide(contextOf(skills))
    )
  )
  expect(Tool.getJsonSchema(tools.bank__pay)).toMatchObject({ type: "object", required: ["amount"] })
  expect(Tool.getJsonSchema(tools.load_skill).properties.page.anyOf).toEqual([
    { type: "integer", minimum: 1 },
    { type: "null" }
  ])
})

it("gives an image as labelled base64", async () => {
  const skills = await clientOf([skill("a", { resources: { "a.png": PNG } })])
  const seen = await drive(skills, calling(["read_skill_resource", { name: "a", path: "a.png" }]))
  expect(seen[1].results[0]).toMatch(/type="image\/png".*encoding="base64"/)
})
