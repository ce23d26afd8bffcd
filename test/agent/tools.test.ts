import { Effect, FastCheck as fc } from "effect"
import { expect, it } from "vitest"
import { contextOf } from "../../src/adapters/promise/client.js"
import { makeAccess, toolBearing } from "../../src/agent/Access.js"
import { textOf } from "../../src/agent/AgentTool.js"
import { coreTools, toolsOfSkill } from "../../src/agent/tools/index.js"
import { MemoryProvider, providerLayer, SecureSkill, SkillService, SkillUnavailable } from "../../src/index.js"
import { skillMd, tempTree } from "../support/files.js"
import { bank, bankPolicy } from "../support/guarded.js"
import { clientOf, HIDDEN, hostileText, PNG, skill, talk } from "./support.js"

const withFiles = async (resources, options = {}) => {
  const chat = await talk(await clientOf([skill("a", { resources })]), options)
  return { ...chat, read: (path, page) => chat.say("read_skill_resource", { name: "a", path, page }) }
}

it("lists, searches and pages, with a category in every row", async () => {
  const all = [skill("tides"), skill("secret", { modelInvocable: false }), SecureSkill.make(bank().skill, bankPolicy)]
  const { say } = await talk(await clientOf(all))
  expect(await say("find_skills", { query: null })).toBe(
    "2 skills:\n- bank (raw): Move money.\n- tides (standard): About tides."
  )
  expect(await say("find_skills", { category: "raw" })).toBe("1 raw skill:\n- bank (raw): Move money.")
  expect(await say("find_skills", { query: "tides" })).toContain("- tides (standard)")
  expect(await say("find_skills", { query: "secret" })).toContain("No skill matches")
  expect(await say("find_skills", { limit: 1 })).toMatch(/bank.*page: 2/s)
  expect(await say("find_skills", { limit: 1, page: 2 })).toMatch(/About tides.$/)
  expect(await say("find_skills", { page: 3 })).toContain("no page 3")
})

it.each([
  ["load_skill", { name: "tide" }, "Did you mean tides?"],
  ["load_skill", { skill: "tides" }, "name: is missing"],
  ["load_skill", "tides", "are wrong"],
  ["load_skill", { name: "tides", page: 0 }, "whole number"],
  ["find_skills", { limit: "1.5" }, "limit"],
  ["read_skill_resource", { name: "tides", path: "../../etc/passwd" }, "outside the skill"],
  ["read_skill_resource", { name: "tides", path: "no.md" }, 'no file "no.md"'],
  ["made_up", {}, "load_skill"]
])("answers %s(%j) with a message to act on", async (tool, input, message) => {
  const result = await (await talk(await clientOf([skill("tides")]))).call(tool, input)
  expect([result.isError, textOf(result)]).toEqual([true, expect.stringContaining(message)])
})

it("reads a path as a skill's text writes it, unless a file has that very name", async () => {
  const { read } = await withFiles({ "docs/port list.md": "PORTS", "C#": "SHARP", C: "PLAIN", "a/x%20y": "LITERAL" })
  for (const folder of [
    "{baseDir}/",
    `\${CLAUDE_SKILL_DIR}/`,
    "$SKILL_DIR/",
    "<skill-path>\\",
    "skill://a/",
    "a/",
    "@./"
  ])
    expect(await read(`${folder}docs/port%20list.md#north`)).toContain('docs/port list.md">\nPORTS')
  for (const path of [
    "`docs/port list.md`",
    "[ports](<docs/port list.md>)",
    "docs/port list.md?raw=1",
    "docs/port list.md:1-2"
  ])
    expect(await read(path)).toContain("PORTS")
  expect(await read("{baseDir}")).toContain('<folder files="1">docs/</folder>')
  expect([await read("C#"), await read("a/x%20y")]).toEqual(
    [/SHARP/, /LITERAL/].map((text) => expect.stringMatching(text))
  )
})

it("names the file that a wrong path may have meant, and never a secret", async () => {
  const { read } = await withFiles({ "docs/ports.md": "", "old/ports.md": "", "x/.env": "KEY" })
  for (const path of ["/docs/ports.md", ".claude/skills/a/docs/ports.md", "docs/ports"])
    expect(await read(path)).toMatch(/Did you mean "docs\/ports.md"\?$/)
  expect(await read("Ports.md#north")).toMatch(/Did you mean "docs\/ports.md" or "old\/ports.md"\?$/)
  for (const path of [".env", "{baseDir}/x/%2Eenv", "x/.env#a"])
    expect(await read(path)).not.toMatch(/KEY|Did you mean/)
  expect(await read("%2E%2E/%2E%2E/etc/passwd")).toContain("outside the skill")
})

it("takes no say over a load from a key that it does not have", async () => {
  const { say } = await talk(await clientOf([skill("manual", { modelInvocable: false }), skill("other")]))
  expect(await say("load_skill", { name: "manual", invoker: "user" })).toContain("There is no skill")
})

it("loads a body verbatim, with its folder and files", async () => {
  const body = "Costs $0.50, $ARGUMENTS.\nif (a < b && c) return <div/>"
  const root = tempTree({ "a/SKILL.md": skillMd("a", "", body), "a/references/b.md": "B" })
  const text = await (await talk(await clientOf([], { roots: [root] }))).say("load_skill", { name: "a" })
  for (const part of [body, `folder="${root}/a"`, "<file>references/b.md</file>"]) expect(text).toContain(part)
})

it("tells a source that cannot list files from a skill that has none, and one that is down from an empty one", async () => {
  const members = { get: (name) => Effect.succeed(skill(name)), readResource: () => Effect.succeed(PNG) }
  const blind = providerLayer({ ...members, name: "blind", names: ["b"] })
  const down = providerLayer({ ...members, name: "down", discover: () => new SkillUnavailable({ reason: "off" }) })
  const skills = await clientOf([], { providers: [MemoryProvider.layer([skill("a")]), blind, down] })
  const { say, call } = await talk(skills)
  expect(await say("load_skill", { name: "a" })).toContain("has no other files")
  expect(await call("load_skill", { name: "b" })).toMatchObject({
    isError: false,
    content: [{ text: expect.stringContaining("cannot be listed") }]
  })
  for (const text of [await say("find_skills", {}), await skills.prompt()])
    expect(text).toContain("could not be reached")
})

it("pages a long skill with an outline, and loads one section", async () => {
  const body = `# Top\n${"intro\n".repeat(50)}## Set up\nOne.\n\`\`\`sh\n# comment\n\`\`\`\n### Deep\nTwo.\n## Use\nThree.`
  const { say } = await talk(await clientOf([skill("a", { body })]), { pageSize: 200 })
  expect(await say("load_skill", { name: "a" })).toMatch(/page: 2.*1 # Top\n2 ## Set up\n3 ### Deep\n4 ## Use\n/s)
  expect(await say("load_skill", { name: "a", page: 2 })).toContain("Three.")
  expect(await say("load_skill", { name: "a", section: "set-up" })).toMatch(/>\n## Set up.*Two\.\n\n</s)
  expect(await say("load_skill", { name: "a", section: 4 })).toContain(">\n## Use\nThree.")
  expect(await say("load_skill", { name: "a", section: "comment" })).toMatch(/no section "comment".*2 ## Set up/s)
})

it("folds thousands of files, and lists a folder on request", async () => {
  const many = (folder) => Array.from({ length: 2000 }, (_, index) => [`${folder}/${index}.js`, ""])
  const { say, read } = await withFiles(
    Object.fromEntries([...many("node_modules/x"), ...many("maps"), ...many("data"), ["docs/a/b.md", ""]])
  )
  const text = await say("load_skill", { name: "a" })
  expect(text).toContain('<folder files="2000">data/</folder>\n<folder files="2000">maps/</folder>\n<file>docs/a/b.md')
  expect(await read("data")).toMatch(/<file>data\/0.js.*page: 2/s)
  expect(await read(".")).toContain('<folder files="1">docs/</folder>')
  const flat = await withFiles(Object.fromEntries(many(".")))
  expect(await flat.say("load_skill", { name: "a" })).toContain("And 1,900 more items")
})

it("gives text as text, an image as an image, and other bytes as base64 or a notice", async () => {
  const resources = {
    "wide.txt": Buffer.from("\uFEFFcafé", "utf16le"),
    "old.txt": Buffer.from("un café noir", "latin1"),
    "picture.txt": PNG,
    "small.bin": Uint8Array.of(0, 255),
    "large.bin": new Uint8Array(50_000)
  }
  const { read, call } = await withFiles(resources)
  expect(await read("wide.txt")).toContain(">\ncafé\n<")
  expect(await read("old.txt")).toContain('encoding="windows-1252">\nun café noir')
  expect(await read("small.bin")).toContain('encoding="base64">\nAP8=\n')
  expect(await read("large.bin")).toContain("binary file of 50,000 bytes")
  const { content } = await call("read_skill_resource", { name: "a", path: "picture.txt" })
  expect(content[1]).toEqual({ type: "image", mimeType: "image/png", data: Buffer.from(PNG).toString("base64") })
  expect(await (await withFiles(resources, { images: false })).read("picture.txt")).toContain('encoding="base64"')
})

it("pages a file so that the pages join to it again", async () => {
  const file = `a${"😀".repeat(120)}\n${"line\n".repeat(30)}`
  const { read } = await withFiles({ file }, { pageSize: 100 })
  const total = Number(/page="1 of (\d+)"/.exec(await read("file"))[1])
  const pages = await Promise.all(Array.from({ length: total }, (_, index) => read("file", index + 1)))
  for (const page of pages) expect(page).not.toMatch(HIDDEN)
  expect(pages.map((page) => />\n(.*?)\n<(?:skill_note|\/skill_file)/s.exec(page)[1]).join("")).toBe(file)
})

it("binds all three tools to a filter, suggestions included", async () => {
  const all = [skill("pay", { tags: ["ok"] }), skill("pays", { resources: { a: "A" } })]
  const { say } = await talk(await clientOf(all), { tags: ["ok"] })
  expect(await say("find_skills", {})).not.toContain("pays")
  expect(await say("find_skills", { query: "about pays" })).not.toContain("pays")
  expect(await say("load_skill", { name: "payss" })).toMatch(/Did you mean pay\?$/)
  for (const name of ["pays", "x:pays"])
    expect(await say("read_skill_resource", { name, path: "a" })).toContain("There is no skill")
  expect(await say("load_skill", { name: "PAY" })).toContain("Do pay.")
})

it("without a conversation, repeats a load, offers every permitted tool and shows a pending request", async () => {
  const { skill: raw, calls } = bank()
  const skills = await clientOf([SecureSkill.make(raw, bankPolicy)], { approve: () => "pending" })
  const run = (effect) => Effect.runPromise(Effect.provide(effect, contextOf(skills)))
  const [, load, , quote, pay, ...others] = await run(
    Effect.flatMap(SkillService, (all) => {
      const access = makeAccess(all, { caller: "c" })
      return Effect.map(toolBearing(access, "model"), ([bank]) => [
        ...coreTools(access),
        ...toolsOfSkill(access, bank, "model")
      ])
    })
  )
  expect([quote.name, pay.name, others]).toEqual(["bank__quote", "bank__pay", []])
  for (const _ of [1, 2]) expect(textOf(await run(load.run({ name: "bank" })))).toContain("Be careful.")
  const { pending, isError } = await run(pay.run({ amount: 1 }, "call-1"))
  expect([isError, pending, calls]).toMatchObject([true, { caller: "c", callId: "call-1" }, []])
  await skills.grantApproval(pending.id)
  expect(textOf(await run(pay.run({ amount: 1 })))).toBe('{"moved":1}')
})

it("keeps its wrappers whatever a body, a file or a file's name says", async () => {
  const skills = await clientOf([])
  const property = fc.asyncProperty(hostileText, hostileText, async (body, file) => {
    const path = file.replace(/[\\/\0]/g, "")
    await using _ = await skills.register(skill("a", { body, resources: { [path]: file } }))
    const { say } = await talk(skills)
    const tags = (text) => text.match(/<[\s/]*(?:skill_(?:content|file|resources)|available_skills)/gi).join("")
    const [loaded, read] = [
      await say("load_skill", { name: "a" }),
      await say("read_skill_resource", { name: "a", path })
    ]
    expect(tags(loaded)).toBe("<skill_content<skill_resources</skill_resources</skill_content")
    expect(tags(read)).toBe("<skill_file</skill_file")
    expect(loaded + read).not.toMatch(HIDDEN)
  })
  await fc.assert(property, { seed: 5, numRuns: 150 })
})
