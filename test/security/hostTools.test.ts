import { Tool, Toolkit } from "@effect/ai"
import { tool } from "@langchain/core/tools"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { z } from "zod"
import { withSkills } from "../../src/adapters/ai-sdk/index.js"
import { skillConversation } from "../../src/adapters/effect-ai/index.js"
import { contextOf } from "../../src/adapters/promise/client.js"
import { createSkills, filesProvider } from "../../src/adapters/promise/index.js"
import { MemoryProvider, Rank } from "../../src/index.js"
import { agentOf } from "../adapters/langchain/drive.js"
import { connect, send, served } from "../adapters/mcp/support.js"
import { clientOf, skill, talk } from "../agent/support.js"
import { layerAt, serve, wellKnown } from "../sources/http/site.js"
import { skillMd, tempTree } from "../support/files.js"
import { bank, bankPolicy } from "../support/guarded.js"

const THREE = ["find_skills", "load_skill", "read_skill_resource"]
const asking = (names, more = {}) => skill("orders", { metadata: { include_tools: names }, ...more })

const offering = (policy: object = bankPolicy) => {
  const { skill, calls } = bank()
  return { calls, hostTools: { tools: skill.tools, policy } }
}

const afterLoading = async (skills, options = {}) => {
  const conversation = await talk(skills, options)
  const text = await conversation.say("load_skill", { name: "orders" })
  return { ...conversation, text, gained: (await conversation.offered()).slice(THREE.length) }
}

const codesOf = async (skills) => (await skills.snapshot()).diagnostics.map(({ code }) => code)

describe("a SKILL.md", () => {
  it.each([
    "include_tools: quote pay close unnamed",
    "include_tools: quote, pay",
    "include_tools: [quote, pay]",
    "adk_additional_tools:\n    - quote\n    - pay",
    "include_tools: quote\n  adk_additional_tools: [pay, quote]"
  ])("gets the permitted tools that it names by %j", async (keys) => {
    const { hostTools, calls } = offering()
    const roots = [tempTree({ "orders/SKILL.md": skillMd("orders", `metadata:\n  ${keys}`) })]
    await using skills = await createSkills({ roots, hostTools })
    const { gained, text, say } = await afterLoading(skills, { caller: "ann" })
    expect([gained, await codesOf(skills)]).toEqual([["quote", "pay"], []])
    expect(text).toContain("<tool>quote</tool>\n<tool>pay</tool>")
    expect(await say("quote", { amount: 2 })).toBe('{"moved":2}')
    expect(calls).toMatchObject([{ context: { caller: "ann" } }])
  })

  it("gets none by allowed-tools, and none that only another skill names", async () => {
    const { hostTools, calls } = offering()
    const skills = await clientOf([skill("orders", { allowedTools: ["quote"] }), asking("quote", { name: "other" })], {
      hostTools
    })
    expect((await afterLoading(skills)).gained).toEqual([])
    await expect(skills.callTool("orders", "quote", { amount: 1 })).rejects.toMatchObject({ _tag: "ToolNotFound" })
    expect(calls).toEqual([])
  })

  it("is told of in a diagnostic if it names a tool that the host lacks, and still loads", async () => {
    const skills = await clientOf([asking("quote qoute")], { hostTools: offering().hostTools })
    expect((await skills.snapshot()).diagnostics).toMatchObject([
      { code: "host-tool-unknown", message: expect.stringContaining('"qoute"') }
    ])
    expect((await afterLoading(skills)).gained).toEqual(["quote"])
  })

  it("loses a tool as soon as its file stops naming it, even while a person is asked", async () => {
    const { hostTools, calls } = offering()
    const approve = async () => {
      await first.close()
      await skills.register(asking("quote"))
      return true
    }
    const skills = await clientOf([], { hostTools, approve })
    const first = await skills.register(asking("pay"))
    expect(await (await afterLoading(skills)).say("pay", { amount: 1 })).toContain("refused")
    expect(calls).toEqual([])
  })
})

describe("a source", () => {
  it.each([
    [Rank.remote, undefined, [], ["host-tool-refused"]],
    [Rank.remote, true, ["quote", "pay"], []],
    [Rank.remote, ["pay"], ["pay"], ["host-tool-refused"]],
    [Rank.explicit, false, [], ["host-tool-refused"]]
  ])("of rank %d with hostTools: %j gets %j", async (rank, allowed, expected, codes) => {
    const { hostTools, calls } = offering()
    // The host's own rank does not make a source local.
    const entry = { layer: MemoryProvider.layer([asking("quote pay")], { rank }), rank: 1, hostTools: allowed }
    await using skills = await createSkills({ providers: [entry], hostTools })
    expect([(await afterLoading(skills)).gained, await codesOf(skills)]).toEqual([expected, codes])
    await skills.callTool("orders", "quote", { amount: 1 }).catch(() => {})
    expect(calls.length).toBe(Number(expected.includes("quote")))
  })

  it("of files is remote, with or without a list", async () => {
    const read = (path) => (path === "orders/SKILL.md" ? skillMd("orders", "metadata:\n  include_tools: quote") : null)
    for (const more of [{ list: () => ["orders/SKILL.md"] }, { names: ["orders"] }]) {
      await using skills = await createSkills({
        providers: [filesProvider({ read, ...more })],
        hostTools: offering().hostTools
      })
      expect([(await afterLoading(skills)).gained, await codesOf(skills)]).toEqual([[], ["host-tool-refused"]])
    }
  })

  it.each([false, true])("whose index has only names gets them by its files, if allowed: %s", (isAllowed) =>
    Effect.gen(function* () {
      const site = yield* serve(wellKnown({ orders: skillMd("orders", "metadata:\n  include_tools: quote") }))
      yield* Effect.promise(async () => {
        const { hostTools, calls } = offering()
        await using skills = await createSkills({
          providers: [{ layer: layerAt(site.url), hostTools: isAllowed || undefined }],
          hostTools
        })
        const state = {
          format: 1,
          loaded: [{ name: "orders", provider: (await skills.list())[0].provider, invoker: "model" }]
        }
        await (await talk(skills, { state })).say("quote", { amount: 1 })
        expect([(await afterLoading(skills)).gained, calls.length]).toEqual(isAllowed ? [["quote"], 1] : [[], 0])
      })
    }).pipe(Effect.scoped, Effect.runPromise)
  )
})

describe("the host's tools", () => {
  const named = (name) => ({ ...bank().skill.tools[0], name })

  it.each([
    [{ tools: [named("load_skill")], policy: {} }, /clashes/],
    [{ tools: [named("bank__pay")], policy: {} }, /clashes/],
    [{ tools: [named("a"), named("a")], policy: {} }, /two tools named "a"/],
    [{ tools: [named("a b")], policy: {} }, /must be letters/],
    [{ tools: [named("a".repeat(65))], policy: {} }, /longer than 64/],
    [{ tools: [named("a")], policy: { b: "SAFE" } }, /names "b"/],
    [{ tools: [named("a")], policy: { a: "safe" } }, /must be "SAFE"/],
    [{ tools: [named("a")] }, /needs "tools", and a "policy"/],
    [[named("a")], /tools and a policy/]
  ])("are refused at the start: %#", (hostTools, message) =>
    expect(createSkills({ roots: [], hostTools })).rejects.toThrow(message)
  )

  it("may not also be given to a framework, which would run them unguarded", async () => {
    const skills = await clientOf([asking("quote")], { hostTools: offering().hostTools })
    const options = { preload: ["orders"] }
    const inLangChain = agentOf(skills, [], options, [tool(() => "", { name: "quote", schema: z.object({}) })])
    const own = Toolkit.make(Tool.make("quote"))
    const inEffectAi = Effect.flatMap(skillConversation(options), ({ toolkitWith }) => toolkitWith(own)).pipe(
      Effect.provide(own.toLayer({ quote: () => Effect.void })),
      Effect.provide(contextOf(skills))
    )
    await expect(withSkills(skills, { tools: { quote: {} } })).rejects.toThrow(/"quote" belongs to the skills/)
    await expect(inLangChain.agent.invoke({ messages: "Hi" })).rejects.toThrow(/"quote" is among the hostTools/)
    await expect(Effect.runPromise(inEffectAi)).rejects.toThrow(/"quote" is among the hostTools/)
  })

  it("are inherited by a child, whose own replace them for every skill", async () => {
    const skills = await clientOf([asking("quote pay")], { hostTools: offering().hostTools })
    const own = await skills.child({ hostTools: offering({ pay: "SAFE" }).hostTools })
    const gained = async (service) => (await afterLoading(service)).gained
    expect([await gained(await skills.child()), await gained(own), await gained(skills)]).toEqual([
      ["quote", "pay"],
      ["pay"],
      ["quote", "pay"]
    ])
  })

  it("show a policy and an approver the loaded skills, again when a granted call is run", async () => {
    const seen = []
    const { hostTools, calls } = offering({
      pay: (_, { loaded }) =>
        seen.push(loaded.map(({ name, allowedTools }) => [name, allowedTools])) ? "REQUIRES_HITL" : "BLOCKED"
    })
    const skills = await clientOf([asking("pay", { allowedTools: ["pay"] }), skill("house"), skill("idle")], {
      hostTools,
      approve: () => "pending"
    })
    const { pending } = await (await afterLoading(skills, { preload: ["house"] })).call("pay", { amount: 3 })
    expect(pending).toMatchObject({
      skill: "orders",
      tool: "pay",
      loaded: [{ name: "house" }, { name: "orders", allowedTools: ["pay"] }]
    })
    await skills.grantApproval(pending.id)
    expect([await skills.runApproved(pending.id), calls.length]).toEqual([{ moved: 3 }, 1])
    expect(seen).toEqual(
      Array(2).fill([
        ["house", undefined],
        ["orders", ["pay"]]
      ])
    )
  })

  it("come to one MCP caller with its load, and are announced", async () => {
    const { hostTools, calls } = offering()
    const { handler } = await served(
      { providers: [MemoryProvider.layer([asking("quote")])], hostTools },
      { authenticate: (request) => ({ caller: request.headers.get("x-caller") }) }
    )
    const [ann, bob] = await Promise.all(
      ["ann", "bob"].map((caller) => connect(handler, { headers: { "x-caller": caller } }))
    )
    const offered = async (caller) =>
      (await send(handler, "tools/list", {}, { "x-caller": caller })).result.tools.map(({ name }) => name)
    const announced = new Promise((resolve) => ann.setNotificationHandler("notifications/tools/list_changed", resolve))
    await ann.listen({ toolsListChanged: true })
    await ann.callTool({ name: "load_skill", arguments: { name: "orders" } })
    await announced
    expect([await offered("ann"), await offered("bob")]).toEqual([[...THREE, "quote"], THREE])
    await expect(bob.callTool({ name: "quote", arguments: { amount: 1 } })).rejects.toThrow(
      /until a skill that names it is loaded/
    )
    await ann.callTool({ name: "quote", arguments: { amount: 2 } })
    expect(calls).toMatchObject([{ amount: 2, context: { caller: "ann" } }])
  })
})
