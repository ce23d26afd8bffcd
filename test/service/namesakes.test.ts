import { readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { listResources, readResource } from "../../src/adapters/mcp/extension.js"
import { makeAccess } from "../../src/agent/Access.js"
import { build } from "../../src/authoring/build/build.js"
import { pull } from "../../src/authoring/pull/pull.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { clientOf, skill, talk } from "../agent/support.js"
import { skillMd, type Tree, tempTree, writeTree } from "../support/files.js"
import { codesOf, namesOf, serviceOf } from "../support/service.js"

const plugin = (name: string, extra = "", body = `The ${name} way.`): Tree => ({
  [`${name}/.claude-plugin/plugin.json`]: JSON.stringify({ name }),
  [`${name}/skills/setup/SKILL.md`]: skillMd("setup", extra, body),
  [`${name}/skills/setup/notes.md`]: `Notes on the ${name}.`
})

const folders = (root: string) => FileSystemProvider.layerNode({ roots: [root], watch: false })

const open = async (tree: Tree, word = {}) => {
  const root = tempTree(tree)
  return { root, skills: await clientOf([], { providers: [{ layer: folders(root), ...word }] }) }
}

const offered = async (skills) => namesOf(await skills.list({ invoker: "model" }))

const harbours = { ...plugin("ferry"), ...plugin("tram") }

describe("a plugin's namesake", () => {
  it("is shown, found, loaded and read by a model as plugin:skill", async () => {
    const { skills } = await open(harbours)
    const chat = await talk(skills)
    expect(await skills.prompt()).toMatch(/<name>setup<.*<name>tram:setup</s)
    expect(await chat.say("find_skills", { query: "tram" })).toContain("- tram:setup")
    expect(await chat.say("load_skill", { name: "tram:setup" })).toMatch(/name="tram:setup".*The tram way/s)
    expect(await chat.say("read_skill_resource", { name: "tram:setup", path: "notes.md" })).toContain("on the tram")
    const across = { name: "setup", path: "../../../tram/skills/setup/notes.md" }
    expect(await chat.say("read_skill_resource", across)).toContain("tram:setup")
    expect(namesOf(await skills.list())).toEqual(["setup"])
  })

  it("comes and goes with its rivals, and is not offered as a mere copy", async () => {
    const { root, skills } = await open(plugin("tram"))
    const after = async (tree: Tree) => {
      writeTree(root, tree)
      await skills.refresh()
      expect(namesOf(await skills.search("setup")).sort()).toEqual(await offered(skills))
      return offered(skills)
    }
    expect(await after({})).toEqual(["setup"])
    expect(await after(plugin("ferry"))).toEqual(["setup", "tram:setup"])
    expect(await after(plugin("bus"))).toEqual(["ferry:setup", "setup", "tram:setup"])
    expect(await after(plugin("tram", "", "The ferry way."))).toEqual(["ferry:setup", "setup"])
    rmSync(join(root, "ferry"), { recursive: true })
    expect(await after({})).toEqual(["setup", "tram:setup"])
  })

  it("is offered to the tenant that took its name, and to nobody else", async () => {
    const { skills } = await open(harbours)
    const tenant = await skills.child()
    await tenant.register(skill("setup"))
    const all = ["ferry:setup", "setup", "tram:setup"]
    expect([await offered(tenant), namesOf(await tenant.search("setup")).sort()]).toEqual([all, all])
    expect([await offered(skills), namesOf(await tenant.list())]).toEqual([["setup", "tram:setup"], ["setup"]])
    const own = await skills.child({ roots: [tempTree(plugin("tram", "", "Ours."))], watch: false })
    expect([await offered(own), (await own.get("tram:setup")).body]).toEqual([["ferry:setup", "setup"], "Ours."])
  })

  it.each([
    ["a level for its bare name", "", { load: { setup: "BLOCKED" } }, {}],
    ["a level for its full name", "", { load: { "tram:setup": "BLOCKED" } }, {}],
    ["exclude", "", { exclude: ["tram:*"] }, {}],
    ["include", "", { include: ["ferry:setup"] }, {}],
    ["its own flag", "disable-model-invocation: true", {}, {}],
    ["being raw", "metadata:\n  category: raw", { load: { "ferry:setup": "SAFE" } }, {}],
    ["a conversation's names", "", {}, { names: ["setup"] }]
  ])("is kept from a model by %s", async (_, extra, word, filter) => {
    const { skills } = await open({ ...plugin("ferry"), ...plugin("tram", extra) }, word)
    const chat = await talk(skills, filter)
    const seen = [
      await skills.prompt(filter),
      await chat.say("find_skills", { query: "tram:setup" }),
      await chat.say("load_skill", { name: "tram:setup" }),
      await chat.say("read_skill_resource", { name: "tram:setup", path: "notes.md" })
    ]
    expect(seen.join()).not.toMatch(/>tram:setup|- tram:setup|tram way|on the tram/)
  })

  it("passes a conversation's names by its full name", async () => {
    const chat = await talk((await open(harbours)).skills, { names: ["tram:setup"] })
    expect(await chat.say("load_skill", { name: "tram:setup" })).toContain("The tram way")
    expect(await chat.say("load_skill", { name: "setup" })).not.toContain("The ferry way")
  })

  it.scoped("is never exported under that name", () =>
    Effect.gen(function* () {
      const [skills, out] = [yield* serviceOf(folders(tempTree(harbours))), tempTree()]
      const built = yield* build(skills, { out: join(out, "site") })
      expect([namesOf(built.skills), codesOf(built)]).toEqual([["setup"], ["shadowed"]])
      expect(namesOf((yield* pull(skills, { names: "all", out: join(out, "all") })).skills)).toEqual(["setup"])
      yield* pull(skills, { names: ["tram:setup"], out: join(out, "one") })
      expect(readdirSync(join(out, "one"))).toEqual(["setup"])
      expect(readFileSync(join(out, "one/setup/SKILL.md"), "utf8")).toContain("The tram way")
      const access = makeAccess(skills, {})
      expect(namesOf((yield* listResources(access, undefined)).resources)).toEqual(["setup"])
      expect((yield* Effect.flip(readResource(access, "skill://tram%3Asetup/SKILL.md"))).message).toContain("No file")
    })
  )
})

describe("a declared name", () => {
  const declaring = (name: string, folder = "plan") => ({ [`${folder}/SKILL.md`]: skillMd(name, "", `In ${folder}.`) })

  it.each(["sea:plan", "sea_plan", "sea/plan", "sea.plan"])("is an alias: %s", async (name) => {
    const chat = await talk((await open(declaring(name))).skills)
    expect(await chat.invoke(`/${name} to Oban`)).toMatch(/name="plan".*In plan/s)
    expect(await chat.say("load_skill", { name })).toContain("already loaded")
  })

  it("takes no skill's real name, leads round no shadow, and is no guess between two", async () => {
    const { skills } = await open({
      ...declaring("Tides", "a"),
      ...declaring("tides", "tides"),
      ...declaring("My Skill", "b"),
      ...declaring("My Skill", "c"),
      ...declaring("sea_plan")
    })
    const tenant = await skills.child()
    await tenant.register(skill("plan"))
    expect([(await skills.get("Tides")).body, (await tenant.get("tides")).body]).toEqual(["In tides.", "In tides."])
    await expect(skills.get("My Skill")).rejects.toMatchObject({ _tag: "SkillNotFound" })
    await expect(tenant.get("sea_plan")).rejects.toMatchObject({ _tag: "SkillNotFound" })
  })

  it("follows an edit", async () => {
    const { root, skills } = await open(declaring("sea_plan"))
    await skills.get("sea_plan")
    writeTree(root, declaring("air_plan"))
    await skills.refresh()
    expect((await skills.get("air_plan")).name).toBe("plan")
    await expect(skills.get("sea_plan")).rejects.toMatchObject({ _tag: "SkillNotFound" })
  })

  it.each([
    [{ load: { plan: "BLOCKED" } }, []],
    [{ load: { "sea:plan": "BLOCKED" } }, []],
    [{ exclude: ["sea:*"] }, []],
    [{ include: ["sea:plan"] }, ["choice-unmatched"]],
    [{ category: "raw", load: { "sea:plan": "SAFE" } }, ["load-unused"]]
  ])("can restrict its skill and never open it: %j", async (word, idle) => {
    const { skills } = await open(declaring("sea:plan"), word)
    for (const name of ["plan", "sea:plan"])
      await expect(skills.get(name, { invoker: "model" })).rejects.toMatchObject({ _tag: "SkillNotFound" })
    expect(codesOf(await skills.snapshot()).filter((code) => /^(?:choice|load)-/.test(code))).toEqual(idle)
  })
})
