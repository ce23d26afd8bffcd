import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { init, validate } from "../../src/authoring/index.js"
import { tempTree } from "../support/files.js"

it.each(["tides", "007", "数据"])("makes %s, valid under the specification", async (name) => {
  const root = join(tempTree(), "new/skills")
  await Effect.runPromise(init(name, { root, description: 'Use when: "asked" # always' }))
  expect(await Effect.runPromise(validate([root], { strict: true }))).toMatchObject({
    skills: [{ name }],
    diagnostics: []
  })
})

it.each(["tides/SKILL.md", "tides/skill.md", "tides"])("leaves %s as it is", async (path) => {
  const root = tempTree({ [path]: "mine" })
  const before = readdirSync(root, { recursive: true })
  expect((await Effect.runPromise(Effect.flip(init("tides", { root }))))._tag).toBe("SkillNotCreated")
  expect([readdirSync(root, { recursive: true }), readFileSync(join(root, path), "utf8")]).toEqual([before, "mine"])
})

it.each([
  ["My Skill", 'Try "my-skill"'],
  ["../up", 'Try "up"']
])("refuses the name %s, and writes nothing", async (name, hint) => {
  const folder = tempTree()
  expect((await Effect.runPromise(Effect.flip(init(name, { root: join(folder, "in") })))).message).toContain(hint)
  expect(readdirSync(folder)).toEqual([])
})
