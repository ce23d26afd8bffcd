import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it, onTestFinished } from "vitest"
import { createFetchHandler } from "../../src/adapters/mcp/index.js"
import { createSkills } from "../../src/adapters/promise/index.js"
import { init } from "../../src/authoring/index.js"
import { materialize } from "../../src/builtins/execution-debugging/index.js"
import { Approver, MemoryProvider, providerLayer, renderCatalog, SkillService, SkillTool } from "../../src/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { skill, talk } from "../agent/support.js"
import { cli } from "../support/cli.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { codesOf, namesOf } from "../support/service.js"

const open = async (options) => {
  const skills = await createSkills(options)
  onTestFinished(skills.close)
  return skills
}
const memory = (...names) => MemoryProvider.layer(names.map((name) => skill(name)))

describe("include and exclude", () => {
  it.each([
    [{ include: ["pdf", "doc*"], exclude: ["docx"] }, ["doc", "docs-site", "pdf"]],
    [{ include: ["PDF"] }, ["pdf"]],
    [{ include: ["*s*e", "*x"] }, ["docs-site", "docx", "xlsx"]],
    [{ include: ["do*oc"] }, []],
    [{ include: [] }, []],
    [{ exclude: ["*"] }, []]
  ])("take %j as %j", async (choice, names) => {
    const skills = await open({ providers: [{ layer: memory("doc", "docs-site", "docx", "pdf", "xlsx"), ...choice }] })
    expect(namesOf(await skills.list())).toEqual(names)
  })

  it("let the next provider have the name, and warn only of what matches nothing", async () => {
    const skills = await open({
      providers: [{ layer: memory("a", "b"), exclude: ["a", "z*"], include: ["*", "c"] }, memory("a")]
    })
    const snapshot = await skills.snapshot()
    expect(snapshot.skills.map(({ provider }) => provider)).toEqual(["memory-2", "memory"])
    expect(snapshot.diagnostics.map(({ message }) => message.slice(0, 18))).toEqual([
      '"c" in "include" m',
      '"z*" in "exclude" '
    ])
  })

  it("are flags for all sources together, and keys for each in the configuration file", () => {
    const cwd = tempTree({
      "root/a/SKILL.md": skillMd("a"),
      "root/bee/SKILL.md": skillMd("bee"),
      "root/c/SKILL.md": skillMd("c"),
      "root/broken/SKILL.md": "No frontmatter.",
      "c.json": JSON.stringify({ roots: ["root"], folders: { exclude: ["c"] }, builtins: { weather: {} } })
    })
    const sources = ["--config", "c.json", "--include", "a,c", "--include", "weather", "--exclude", "typo"]
    const { stdout } = cli(["list", "--json", ...sources], { cwd })
    expect([namesOf(JSON.parse(stdout).skills), codesOf(JSON.parse(stdout))]).toEqual([
      ["a", "weather"],
      ["choice-unmatched"]
    ])
    expect(stdout).not.toContain("bee")
    expect(cli(["why", "bee", ...sources], { cwd })).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/excluded:.*"include"/s)
    })
    expect(cli(["why", "c", ...sources], { cwd }).stdout).toContain('"exclude" leaves it out')
    expect(cli(["build", "--out", "site", ...sources], { cwd }).status).toBe(0)
  })
})

describe("load", () => {
  it.each([
    [{ load: "BLOCKED" }, ["load-unused"]],
    [{ load: "SAFE", category: "raw" }, []],
    [{ load: { a: "SAFE", typo: "BLOCKED" } }, ["load-unused"]],
    [{ load: { A: "BLOCKED", a: "SAFE" } }, ["withheld"]]
  ])("%j is reported as %j", async (word, codes) => {
    expect(codesOf(await (await open({ providers: [{ layer: memory("a"), ...word }] })).snapshot())).toEqual(codes)
  })

  it("is approved for one version of a skill, with its files", async () => {
    const root = tempTree({ "a/SKILL.md": skillMd("a"), "a/notes.md": "One.", "a/other.md": "Other." })
    const digests = []
    const skills = await open({
      providers: [
        { layer: FileSystemProvider.layerNode({ roots: [root], watch: false }), load: { a: "REQUIRES_HITL" } }
      ],
      approve: ({ digest }) => digests.push(digest) <= 3
    })
    const { say } = await talk(skills)
    const read = (path) => say("read_skill_resource", { name: "a", path })
    await say("load_skill", { name: "a" })
    expect([await read("notes.md"), await read("OTHER.md"), digests.length]).toEqual([
      expect.stringContaining("One."),
      expect.stringContaining("Other."),
      1
    ])
    writeTree(root, { "a/SKILL.md": skillMd("a", "", "Newer.") })
    expect([await say("load_skill", { name: "a" }), digests.length]).toEqual([expect.stringContaining("Newer."), 2])
    writeTree(root, { "a/new.md": "New." })
    expect([await read("new.md"), digests.length]).toEqual([expect.stringContaining("New."), 3])
    writeTree(root, { "a/notes.md": "Two." })
    expect(await read("notes.md")).toContain("needs a person's approval")
    expect(new Set(digests).size).toBe(4)
  })

  it("keeps a blocked skill out of each export, and says so", () => {
    const cwd = tempTree({
      "root/a/SKILL.md": skillMd("a"),
      "root/a/.env": "KEY=1",
      "root/a/node_modules/x/index.js": "",
      "root/b/SKILL.md": skillMd("b"),
      "c.json": JSON.stringify({ roots: ["root"], folders: { load: { b: "BLOCKED" } } })
    })
    for (const command of [["build"], ["pull", "--all"]]) {
      const { status, stderr } = cli([...command, "--config", "c.json", "--out", command[0]], { cwd })
      expect(status).toBe(0)
      for (const told of ['Skill "b" is not exported', '".env" may hold secrets', '"node_modules" holds'])
        expect(stderr).toContain(told)
    }
    expect(fs.readdirSync(join(cwd, "pull"), { recursive: true })).toEqual(["a", "a/SKILL.md"])
  })
})

describe("a guard with no effect", () => {
  it.each(Object.entries({ include: [], exclude: ["a"], load: "BLOCKED", category: "raw" }))(
    "is refused where %s does not belong",
    async (key, value) => {
      for (const options of [{ [key]: value }, { providers: [MemoryProvider.layer([], { [key]: value })] }]) {
        const opening = Effect.runPromise(Effect.provide(Effect.void, SkillService.layer(options)))
        await expect(opening).rejects.toThrow(`providers: [{ layer, ${key} }]`)
      }
    }
  )

  it("is a warning of list, prompt and find", () => {
    const cwd = tempTree({
      "root/a/SKILL.md": skillMd("a"),
      "typos.json": JSON.stringify({ roots: ["root"], folders: { exclude: ["b"], load: { c: "BLOCKED" } } }),
      "rootless.json": JSON.stringify({ roots: [], folders: { exclude: ["weather"] }, builtins: { weather: {} } }),
      "unguarded.json": JSON.stringify({ roots: [], folders: { nested: true }, builtins: { weather: {} } })
    })
    const codes = (command, file) => cli([...command, "--config", file], { cwd }).stderr.match(/(?<=\[)[a-z-]+(?=\])/g)
    for (const command of [["list"], ["prompt"], ["find", "weather"]]) {
      expect(codes(command, "typos.json")).toEqual(["load-unused", "choice-unmatched"])
      expect(codes(command, "rootless.json")).toEqual(["folders-unused"])
    }
    expect(codes(["list"], "unguarded.json")).toBeNull()
  })
})

describe("a slip", () => {
  const hidden = skill("deploy", { modelInvocable: false, tags: ["ops"], metadata: { team: { name: "ops" } } })

  it("in a key is refused, where an unrelated key passes", async () => {
    const skills = await open({ providers: [MemoryProvider.layer([hidden])] })
    const slips = {
      invoker: () => skills.list({ invokr: "model" }),
      caller: () => skills.callTool("deploy", "x", {}, { Caller: "ann" }),
      category: () => skills.search("deploy", { catgeory: "standard" }),
      skillFileBytes: () => open({ roots: [tempTree()], limits: { skillFileByte: 1 } }),
      discovery: () => open({ providers: [MemoryProvider.layer([], { discover: false })] }),
      names: async () => renderCatalog([], { name: ["a"] }),
      authenticate: () => createFetchHandler(skills, { authenticat: () => undefined }),
      expiresAfter: async () => Approver.layerCallback(() => true, { expireAfter: 1 }),
      limits: () => Effect.runPromise(Effect.scoped(materialize({}, "deploy", { limit: {} }))),
      destructive: async () => SkillTool.make({ name: "wipe", destuctive: true }),
      discover: async () => providerLayer({ name: "p", discovr: () => {} }),
      changes: () => open({ providers: [providerLayer(Effect.succeed({ name: "p", change: {} }))] }),
      description: () => Effect.runPromise(init("a", { root: tempTree(), descripton: "D." })),
      modelInvocable: () => skills.register(skill("x", { modelInvokable: false }))
    }
    for (const [meant, slip] of Object.entries(slips)) await expect(slip(), meant).rejects.toThrow(`"${meant}"`)
    expect(await skills.list({ invoker: "model", invoked: 1, requestId: 7 })).toEqual([])
  })

  it("is not seen in a provider's own state", async () => {
    class Stored {
      name = "stored"
      texts = new Map()
    }
    await open({ providers: [providerLayer(new Stored()), providerLayer({ name: "plain", cache: new Map() })] })
  })

  it("cannot change a descriptor for other callers, and the host's own objects stay its own", async () => {
    const skills = await open({ providers: [MemoryProvider.layer([hidden])] })
    const [listed] = await skills.list()
    for (const [object, key] of [
      [listed, "modelInvocable"],
      [listed.tags, 0],
      [listed.metadata.team, "name"],
      [listed.tools, 0]
    ])
      expect(Reflect.set(object, key, true)).toBe(false)
    expect(Object.isFrozen(hidden.metadata.team)).toBe(false)
  })

  it("in following validate's advice is not what opens a skill", () => {
    const cwd = tempTree({
      "a/SKILL.md": skillMd("a", "disable-model-invocation: true"),
      "b/SKILL.md": "---\nname: b\ndescription: Use when: asked\n  disable-model-invocation: true\n---\nBody.",
      "c/SKILL.md": skillMd("c", 'metadata:\n  disable-model-invocation: "true"')
    })
    const said = (name) => cli(["validate", name, "--strict"], { cwd }).stdout
    expect(said("a")).toMatch(/Leave it where it is/)
    expect(said("a")).not.toContain('under "metadata"')
    expect(said("b")).toContain('have "disable-model-invocation: true" at the margin')
    expect(said("c")).toContain("flag-misplaced")
  })
})
