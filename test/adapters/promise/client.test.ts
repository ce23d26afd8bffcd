import { expect, it } from "vitest"
import { createSkills } from "../../../src/adapters/promise/index.js"
import { MemoryProvider, SkillNotFound } from "../../../src/index.js"
import { skillMd, tempTree } from "../../support/files.js"
import { namesOf, skill } from "../../support/service.js"

it("lists, loads and reads, and rejects with the tagged errors themselves", async () => {
  await using skills = await createSkills({ roots: [tempTree({ "a/SKILL.md": skillMd("a"), "a/x.txt": "x" })] })
  expect((await skills.get("a")).body).toBe("Body.")
  expect(await skills.listResources("a")).toMatchObject([{ path: "x.txt" }])
  expect([...(await skills.readResource("a", "x.txt"))]).toEqual([120])
  expect(await skills.prompt()).toContain("About a.")
  await expect(skills.get("b")).rejects.toBeInstanceOf(SkillNotFound)
})

it("reads the default roots only when no source is named", async () => {
  const cwd = tempTree({ ".agents/skills/local/SKILL.md": skillMd("local") })
  await using defaults = await createSkills({ cwd, home: tempTree() })
  await using named = await createSkills({ cwd, providers: [MemoryProvider.layer([skill("a")])] })
  expect(namesOf(await defaults.list())).toContain("local")
  expect(namesOf(await named.list())).toEqual(["a"])
})

it("keeps registrations and children until they or their parent close", async () => {
  const skills = await createSkills({ roots: [] })
  const tenant = await skills.child({ providers: [MemoryProvider.layer([skill("own")])] })
  const heard = new Promise((resolve) => void tenant.onChange(resolve).then(() => skills.register(skill("shared"))))
  await heard
  const handle = await tenant.register(skill("brief"))
  expect(namesOf(await tenant.list())).toEqual(["brief", "own", "shared"])
  await handle.close()
  expect(namesOf(await tenant.list())).toEqual(["own", "shared"])
  await skills.close()
  await expect(tenant.list()).rejects.toThrow("closed")
})
