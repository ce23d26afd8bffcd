import { rmSync } from "node:fs"
import { join } from "node:path"
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills"
import { Effect, Logger, Schema } from "effect"
import { expect, it } from "vitest"
import { makeFetchHandler } from "../../../src/adapters/mcp/index.js"
import {
  defineSkill,
  MemoryProvider,
  providerLayer,
  SkillService,
  SkillTool,
  SkillUnavailable
} from "../../../src/index.js"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { connect, namesOf, send, served, textOf } from "./support.js"

const fromFolder = async (tree, options = {}) => {
  const root = tempTree(tree)
  const { skills, handler } = await served({ roots: [root], watch: false }, options)
  const client = await connect(handler)
  return { root, skills, handler, client, extension: new SkillsClient(client) }
}

const entryNames = ({ skills }) => skills.map(({ frontmatter }) => frontmatter.name)

it("serves entries that the SDK's client verifies, whatever the scalars, bytes and file names", async () => {
  const files = {
    "SKILL.md": `\uFEFF${skillMd("tides", "user-invocable: false\nversion: 1.10\nsince: 2024-01-02\nnone: ~").replaceAll("\n", "\r\n")}`,
    "a b/Q&A #1 100%?.md": "Ça va",
    "latin1.txt": new Uint8Array([0x63, 0xe9]),
    "empty.txt": ""
  }
  const { extension } = await fromFolder(
    Object.fromEntries(Object.entries(files).map(([path, content]) => [`tides/${path}`, content]))
  )
  const [entry] = (await extension.list()).skills
  expect(entry.frontmatter).toMatchObject({ "user-invocable": false, version: 1.1, since: "2024-01-02", none: null })
  const read = await Promise.all(entry.resources.map(({ uri }) => extension.read(entry, uri)))
  expect(read.every(({ verified }) => verified)).toBe(true)
  const hex = (bytes) => Buffer.from(bytes).toString("hex")
  expect(read.map(({ bytes }) => hex(bytes)).sort()).toEqual(Object.values(files).map(hex).sort())
})

it("gives the new digest of a file that changed without a new revision", async () => {
  const { root, extension } = await fromFolder({ "a/SKILL.md": skillMd("a"), "a/data.txt": "one" })
  const before = (await extension.get("skill://a/SKILL.md")).skill
  writeTree(root, { "a/data.txt": "two" })
  await expect(extension.read(before, "data.txt")).rejects.toMatchObject({ reason: "digest" })
  const after = (await extension.get("skill://a/SKILL.md")).skill
  expect(await extension.read(after, "data.txt")).toMatchObject({ text: "two", verified: true })
})

it("reads each folder's direct children", async () => {
  const { extension } = await fromFolder({ "a/SKILL.md": skillMd("a"), "a/docs/x.md": "", "a/docs/deep/y.md": "" })
  expect((await extension.readDirectory("skill://a/docs")).resources).toEqual([
    { uri: "skill://a/docs/deep", name: "deep", mimeType: "inode/directory" },
    { uri: "skill://a/docs/x.md", name: "x.md", mimeType: "text/markdown" }
  ])
  expect(namesOf((await extension.readDirectory("skill://a")).resources)).toEqual(["SKILL.md", "docs"])
  await expect(extension.readDirectory("skill://a/docs/x.md")).rejects.toMatchObject({ code: -32602 })
})

it("goes on from a cursor after skills have come and gone", async () => {
  const names = Array.from({ length: 130 }, (_, index) => `s${100 + index}`)
  const { root, skills, handler } = await fromFolder(
    Object.fromEntries(names.map((name) => [`${name}/SKILL.md`, skillMd(name)]))
  )
  const first = (await send(handler, "skills/list")).result
  expect(entryNames(first)).toEqual(names.slice(0, 100))
  for (const name of ["s100", "s150", "s199"]) rmSync(join(root, name), { recursive: true })
  writeTree(root, { "z/SKILL.md": skillMd("z") })
  await skills.refresh()
  const second = (await send(handler, "skills/list", { cursor: first.nextCursor })).result
  expect(entryNames(second)).toEqual([...names.slice(100), "z"])
  expect(second).toMatchObject({ ttlMs: 0, cacheScope: "private" })
  expect(second).not.toHaveProperty("nextCursor")
})

it("lists 10,000 prompts within the number of pages that the SDK's client follows", async () => {
  const many = Array.from({ length: 10_000 }, (_, index) => ({ name: `s${index}`, description: "D.", body: "B." }))
  const { handler } = await served({ providers: [MemoryProvider.layer(many)] })
  expect((await (await connect(handler)).listPrompts()).prompts).toHaveLength(10_000)
})

it("pages tools in order of name, even within one skill, and finds each", async () => {
  const tool = (name: string) =>
    SkillTool.make({
      name,
      description: "D.",
      parameters: Schema.Struct({}),
      result: Schema.String,
      handler: () => Effect.succeed(name)
    })
  const owners = Array.from({ length: 40 }, (_, index) => `s${index}`)
  const skills = owners.map((name) =>
    defineSkill({ name, description: "D.", body: "B.", category: "standard", tools: ["c", "a", "b"].map(tool) })
  )
  const client = await connect((await served({ providers: [MemoryProvider.layer(skills)] })).handler)
  const expected = owners.flatMap((name) => ["a", "b", "c"].map((each) => `${name}__${each}`)).sort()
  expect(namesOf((await client.listTools()).tools).slice(3)).toEqual(expected)
  for (const name of [expected[0], expected[100], expected.at(-1)])
    expect(textOf(await client.callTool({ name }))).toBe(name.at(-1))
  await expect(client.callTool({ name: "s1__d" })).rejects.toMatchObject({ code: -32602 })
})

it("leaves what it cannot carry to the tools, and says why once", async () => {
  const root = tempTree({
    "fine/SKILL.md": skillMd("fine"),
    "café/SKILL.md": skillMd("café"),
    "repaired/SKILL.md": "---\nname: repaired\ndescription: Use when: asked\n---\nBody.",
    "titled/SKILL.md": skillMd("My Title"),
    "heavy/SKILL.md": skillMd("heavy"),
    "heavy/big.bin": new Uint8Array(16 * 1024 * 1024),
    "many/SKILL.md": skillMd("many"),
    ...Object.fromEntries(Array.from({ length: 512 }, (_, index) => [`many/${index}.txt`, ""]))
  })
  const unlistable = providerLayer({
    name: "plain",
    names: ["pinned"],
    get: (name) => Effect.succeed({ name, description: "Pinned.", body: "Body." }),
    readResource: () => Effect.succeed(new Uint8Array())
  })
  const logged = []
  await Effect.runPromise(
    makeFetchHandler().pipe(
      Effect.flatMap((handler) =>
        Effect.promise(async () => {
          const client = await connect(handler)
          const extension = new SkillsClient(client)
          expect(entryNames(await extension.list())).toEqual(["fine"])
          await expect(extension.get("skill://many/SKILL.md")).rejects.toThrow("more than 512 files. Use load_skill")
          for (const name of ["café", "repaired", "titled", "heavy", "many", "pinned"])
            expect(textOf(await client.callTool({ name: "load_skill", arguments: { name } }))).toContain("Body.")
        })
      ),
      Effect.scoped,
      Effect.provide([
        SkillService.layer({ providers: [FileSystemProvider.layerNode({ roots: [root] }), unlistable] }),
        Logger.replace(
          Logger.defaultLogger,
          Logger.make(({ message }) => logged.push(String(message)))
        )
      ])
    )
  )
  expect(logged.sort()).toEqual(
    [
      '"café": its name is not ASCII',
      '"heavy": it has more than 16,777,216 bytes',
      '"many": it has more than 512 files',
      '"pinned": its source cannot list its files',
      '"repaired": SKILL.md frontmatter',
      '"titled": frontmatter name'
    ].map((reason) => expect.stringContaining(reason))
  )
})

const everyRoute = (name: string) => [
  ["skills/get", { uri: `skill://${name}/SKILL.md` }],
  ["resources/read", { uri: `skill://${name}/SKILL.md` }],
  ["resources/read", { uri: `skill://${name}/notes.md` }],
  ["resources/directory/read", { uri: `skill://${name}` }],
  ["prompts/get", { name }],
  ["tools/call", { name: "load_skill", arguments: { name } }],
  ["tools/call", { name: "read_skill_resource", arguments: { name, path: "notes.md" } }]
]

it.each([
  ["withheld", "metadata:\n  category: raw", {}],
  ["closed to model and user", "disable-model-invocation: true\nuser-invocable: false", {}],
  ["outside the filter", "", { names: ["open"] }],
  ["refused by the predicate", "", { filter: ({ name }) => name === "open" }]
])("treats a skill that is %s as one that does not exist", async (_, extra, options) => {
  const open = { "open/SKILL.md": skillMd("open") }
  const secret = { "secret/SKILL.md": skillMd("secret", extra), "secret/notes.md": "Notes." }
  const [having, lacking] = [await fromFolder({ ...open, ...secret }, options), await fromFolder(open, options)]
  const routes = [
    ...everyRoute("secret"),
    ...everyRoute("secrat"),
    ...["server/discover", "skills/list", "resources/list", "prompts/list", "tools/list"].map((method) => [method]),
    ["tools/call", { name: "find_skills", arguments: { query: "secret" } }],
    ["completion/complete", { ref: { type: "ref/prompt", name: "secret" }, argument: { name: "a", value: "" } }]
  ]
  for (const route of routes)
    expect(await send(having.handler, ...route)).toEqual(await send(lacking.handler, ...route))
})

it("refuses a file that turned raw after it was listed", async () => {
  for (const route of [...everyRoute("a"), ["skills/list"]]) {
    const { root, handler } = await fromFolder({ "a/SKILL.md": skillMd("a"), "a/notes.md": "SECRET" })
    writeTree(root, { "a/SKILL.md": skillMd("a", "metadata:\n  category: raw", "SECRET") })
    const { error, result } = await send(handler, ...route)
    expect(error?.code === -32602 || result.isError || result.skills?.length === 0, route[0]).toBe(true)
  }
})

it("gives prompts to the user and tools to the model", async () => {
  const { client, extension } = await fromFolder({
    "deploy/SKILL.md": skillMd("deploy", "disable-model-invocation: true", `${"Step. ".repeat(9000)}Last step.`),
    "style/SKILL.md": skillMd("style", "user-invocable: false")
  })
  expect(entryNames(await extension.list())).toEqual(["deploy", "style"])
  expect(namesOf((await client.listPrompts()).prompts)).toEqual(["deploy"])
  const { messages } = await client.getPrompt({ name: "deploy", arguments: { arguments: "to staging" } })
  expect(messages.map(({ content }) => content.text)).toEqual([expect.stringContaining("Last step."), "to staging"])
  await expect(client.getPrompt({ name: "style" })).rejects.toMatchObject({ code: -32602 })
  expect(await client.callTool({ name: "load_skill", arguments: { name: "deploy" } })).toMatchObject({ isError: true })
})

it("answers bad input with the protocol's error", async () => {
  const { handler } = await fromFolder({ "a/SKILL.md": skillMd("a"), "a/out": { link: "../b.txt" }, "b.txt": "B" })
  const paths = ["../b.txt", "%2e%2e/b.txt", "..%2Fb.txt", "..%5Cb.txt", "/SKILL.md", "%00", "%E0", "out", "x?y", ""]
  for (const uri of [...paths.map((path) => `skill://a/${path}`), "skill://a", "skill://", "other://a/SKILL.md"])
    for (const method of ["resources/read", "skills/get"])
      expect((await send(handler, method, { uri })).error?.code, `${method} ${uri}`).toBe(-32602)
  for (const method of ["skills/list", "resources/list", "prompts/list", "tools/list"])
    for (const cursor of ["nonsense", "", "!"])
      expect((await send(handler, method, { cursor })).error.code).toBe(-32602)
  expect((await send(handler, "skills/get", { uri: 7 })).error.code).toBe(-32602)
  expect((await send(handler, "tools/call", { name: "nothing" })).error.code).toBe(-32602)
  expect((await send(handler, "nothing/here")).error.code).toBe(-32601)
})

it("does not call a skill unknown while a source is down, and reports that source's health", async () => {
  const down = () => new SkillUnavailable({ reason: "no answer from db.internal" })
  const { handler } = await served({
    providers: [providerLayer({ name: "remote", discover: down, get: down, readResource: down })]
  })
  expect((await send(handler, "skills/get", { uri: "skill://a/SKILL.md" })).error.code).toBe(-32603)
  expect(await (await handler.fetch(new Request("http://localhost/health"))).json()).toMatchObject({
    status: "degraded",
    providers: expect.arrayContaining([{ name: "remote", complete: false }])
  })
})

it.each([0, 600, 2000])("points to find_skills in instructions with a budget of %i", async (budget) => {
  const many = Array.from({ length: 99 }, (_, index) => ({ name: `s${index}`, description: "D.", body: "B." }))
  const { handler } = await served({ providers: [MemoryProvider.layer(many)] }, { budget })
  const instructions = (await connect(handler)).getInstructions()
  expect(instructions).toContain("find_skills")
  if (budget === 0) expect(instructions).not.toContain("s0")
  else expect([instructions.length <= budget, instructions.includes("s0")]).toEqual([true, true])
})

it("does not pass off an outage as an empty list or an unknown tool", async () => {
  const down = () => new SkillUnavailable({ reason: "no answer" })
  const remote = { name: "remote", get: down, readResource: down, listResources: down }
  const listed = () => Effect.succeed({ candidates: [{ name: "a", description: "D.", locator: "a" }] })
  const unlisted = await served({ providers: [providerLayer({ ...remote, discover: down })] })
  const unreadable = providerLayer({ ...remote, discover: listed })
  for (const { handler } of [unlisted, await served({ providers: [unreadable] })])
    expect((await send(handler, "skills/list")).error?.code).toBe(-32603)
  expect((await send(unlisted.handler, "tools/call", { name: "a__run" })).error.code).toBe(-32603)

  const mixed = await served({ roots: [tempTree({ "b/SKILL.md": skillMd("b") })], providers: [unreadable] })
  expect(entryNames((await send(mixed.handler, "skills/list")).result)).toEqual(["b"])
})

it.each(["SKILL.md", "notes.md"])(
  "logs an outage while reading %s as that, and not as mcp-not-carried",
  async (path) => {
    const fields = { name: "a", description: "D." }
    const provider = providerLayer({
      name: "remote",
      discover: () => Effect.succeed({ candidates: [{ ...fields, locator: "a" }] }),
      get: () => Effect.succeed({ ...fields, body: "B." }),
      listResources: () => Effect.succeed([{ path: "notes.md" }]),
      readResource: (_, wanted) =>
        wanted === path ? new SkillUnavailable({ reason: "no answer" }) : Effect.succeed(Buffer.from(skillMd("a")))
    })
    const logged = []
    const logger = Logger.make(({ annotations }) => logged.push(Object.fromEntries(annotations)))
    await Effect.runPromise(
      makeFetchHandler().pipe(
        Effect.flatMap((handler) => Effect.promise(() => send(handler, "skills/list"))),
        Effect.scoped,
        Effect.provide([SkillService.layer({ providers: [provider] }), Logger.replace(Logger.defaultLogger, logger)])
      )
    )
    expect(logged.flatMap(({ code, event }) => code ?? event ?? [])).toEqual(["read-failed"])
  }
)

const countingSkill = async (files: number, turnsRawAfter = Number.POSITIVE_INFINITY) => {
  const fields = { name: "a", description: "D." }
  const counts = { gets: 0, reads: 0 }
  const provider = providerLayer({
    name: "counting",
    discover: () => Effect.succeed({ candidates: [{ ...fields, locator: "a" }] }),
    get: () => {
      counts.gets++
      return Effect.succeed({ ...fields, body: "B.", ...(counts.reads > turnsRawAfter && { category: "raw" }) })
    },
    listResources: () => Effect.succeed(Array.from({ length: files }, (_, index) => ({ path: `${index}.md` }))),
    readResource: () => {
      counts.reads++
      return Effect.succeed(Buffer.from(skillMd("a")))
    }
  })
  const { handler } = await served({ providers: [provider] })
  return { ...(await send(handler, "skills/get", { uri: "skill://a/SKILL.md" })), counts }
}

it("does not load a skill again for each file that it hashes", async () => {
  expect((await countingSkill(0)).counts).toEqual({ gets: 1, reads: 1 })
  expect((await countingSkill(20)).counts).toEqual({ gets: 2, reads: 21 })
})

it("gives no entry for a skill that turned raw while its files were hashed", async () => {
  expect((await countingSkill(3, 3)).error?.code).toBe(-32602)
})

it("serves the files of a skill that only a user may invoke as resources, and not to the tools", async () => {
  const { client } = await fromFolder({
    "deploy/SKILL.md": skillMd("deploy", "disable-model-invocation: true"),
    "deploy/steps.md": "Steps."
  })
  await client.getPrompt({ name: "deploy" })
  expect((await client.readResource({ uri: "skill://deploy/steps.md" })).contents).toMatchObject([{ text: "Steps." }])
  const read = await client.callTool({ name: "read_skill_resource", arguments: { name: "deploy", path: "steps.md" } })
  expect(read.isError).toBe(true)
})
