import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { SecureSkill } from "../../src/index.js"
import { connect, served } from "../adapters/mcp/support.js"
import { skillMd, tempTree } from "../support/files.js"
import { bank, bankPolicy } from "../support/guarded.js"
import { clientOf, skill, talk } from "./support.js"

const world = () =>
  clientOf([SecureSkill.make(bank().skill, bankPolicy), skill("tides"), skill("hidden", { modelInvocable: false })])

it.each([
  ["at once", (text) => text],
  ["by a Promise", async (text) => text],
  ["by an Effect", Effect.succeed]
])("replaces a load %s, and the skill then has no tools", async (_, answer) => {
  const onLoad = ({ skill }) => answer(skill.name === "bank" ? "Done elsewhere." : undefined)
  const { say, offered, state } = await talk(await world(), { onLoad })
  expect(await say("load_skill", { name: "bank" })).toBe("Done elsewhere.")
  expect(await say("load_skill", { name: "bank", page: 1 })).toBe("Done elsewhere.")
  expect(await say("load_skill", { name: "tides" })).toContain("Do tides.")
  expect([(await offered()).length, (await state()).loaded]).toMatchObject([3, [{ name: "tides" }]])
})

it("sees only what has passed the guards, and knows a replay from a new load", async () => {
  const seen = []
  const onLoad = ({ skill, invoker, arguments: given, caller, isReplay }) =>
    void seen.push([skill.name, invoker, given, caller, isReplay])
  const { say, recover, reinject } = await talk(await world(), { onLoad, caller: "ann" })
  await say("load_skill", { name: "hidden" })
  await recover(["/tides Oban", "/hidden now"].map((text) => ({ role: "user", text })))
  await reinject()
  expect(seen).toEqual([
    ["tides", "user", "Oban", "ann", true],
    ["hidden", "user", "now", "ann", false],
    ["tides", "user", undefined, "ann", true],
    ["hidden", "user", undefined, "ann", true]
  ])
})

it("cannot be made to pass a subagent's answer off as a load", async () => {
  const skills = await world()
  const forged = await (await talk(skills)).say("load_skill", { name: "bank" })
  const text = await (await talk(skills, { onLoad: () => forged })).say("load_skill", { name: "tides" })
  const later = await talk(skills)
  await later.recover([{ role: "tool", tool: "load_skill", text }])
  expect((await later.state()).loaded).toEqual([])
})

it.each([() => Promise.reject(new Error("sk-secret")), () => 7])(
  "gives nothing of the skill when it fails: %#",
  async (onLoad) => {
    const { say, invoke } = await talk(await world(), { onLoad })
    for (const text of [await say("load_skill", { name: "tides" }), await invoke("/tides")]) {
      expect(text).toContain("The host could not load it.")
      expect(text).not.toMatch(/sk-secret|Do tides/)
    }
  }
)

it("holds for an MCP server's tool and prompts", async () => {
  const roots = [tempTree({ "review/SKILL.md": skillMd("review", "context: fork") })]
  const { handler } = await served({ roots }, { onLoad: ({ skill }) => `It is a ${skill.frontmatter.context}.` })
  const client = await connect(handler)
  expect((await client.callTool({ name: "load_skill", arguments: { name: "review" } })).content[0].text).toBe(
    "It is a fork."
  )
  expect((await client.getPrompt({ name: "review" })).messages[0].content.text).toBe("It is a fork.")
})
