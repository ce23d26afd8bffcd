import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { createSkills } from "../../src/adapters/promise/index.js"
import { Approver, MemoryProvider, providerLayer, SecureSkill, SkillTool } from "../../src/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { bank, bankPolicy } from "../support/guarded.js"
import { serviceOf, skill } from "../support/service.js"

it.scoped.each([
  ["blocked the tool", (raw) => SecureSkill.make(raw, { pay: "BLOCKED" })],
  ["closed the skill to models", (raw) => SecureSkill.make({ ...raw, modelInvocable: false }, bankPolicy)]
])("refuses an approved call if the host %s while a person decided", ([, tighten]) =>
  Effect.gen(function* () {
    const { skill: raw, calls } = bank()
    let served = SecureSkill.make(raw, bankPolicy)
    const skills = yield* serviceOf(
      providerLayer({
        name: "live",
        get: () => Effect.succeed(served),
        readResource: () => Effect.succeed(new Uint8Array()),
        discover: () => Effect.succeed({ candidates: [{ ...served, locator: "1" }] }),
        tools: () => Effect.succeed(served.tools)
      })
    )
    const approver = Approver.layerCallback(() => {
      served = tighten(raw)
      return Effect.as(skills.refresh, true)
    })
    const outcome = yield* skills
      .callTool("bank", "pay", { amount: 1 }, { invoker: "model" })
      .pipe(Effect.provide(approver), Effect.either)
    expect([outcome, calls]).toMatchObject([{ left: { _tag: "ToolBlocked" } }, []])
  })
)

it("asks the caller's approver about what a handler reads, and not the one that its skill was added under", async () => {
  const peek = SkillTool.make({
    name: "peek",
    description: "Read the runbook.",
    parameters: Schema.Struct({}),
    result: Schema.String,
    handler: (_, { files }) => Effect.map(files.get("runbook"), ({ body }) => body)
  })
  const guarded = { layer: MemoryProvider.layer([skill("runbook")]), category: "raw", load: "REQUIRES_HITL" }
  const host = await createSkills({ providers: [guarded], approve: () => true })
  await host.register(skill("reader", { category: "standard", tools: [peek] }))
  const tenant = await host.child({ approve: () => false })
  await expect(tenant.callTool("reader", "peek", {})).rejects.toMatchObject({ cause: { _tag: "ApprovalDenied" } })
  expect(await host.callTool("reader", "peek", {})).toBe("Body of runbook.")
  await host.close()
})

it("asks again when a link that led nowhere at the approval leads to a file", async () => {
  const top = tempTree({ ".git/HEAD": "", "skills/a/SKILL.md": skillMd("a"), "skills/a/x.md": { link: "../../x.md" } })
  const answers = [true, false]
  const layer = FileSystemProvider.layerNode({ roots: [`${top}/skills`], watch: false })
  const skills = await createSkills({
    providers: [{ layer, load: { a: "REQUIRES_HITL" } }],
    approve: () => answers.shift()
  })
  const asModel = { invoker: "model", conversation: "one" }
  await skills.get("a", asModel)
  await skills.readResource("a", "SKILL.md", asModel)
  writeTree(top, { "x.md": "New." })
  await expect(skills.readResource("a", "x.md", asModel)).rejects.toMatchObject({ _tag: "ApprovalDenied" })
  await skills.close()
})
