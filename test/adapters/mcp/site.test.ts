import * as fs from "node:fs"
import { join } from "node:path"
import { gunzipSync } from "node:zlib"
import { Effect } from "effect"
import { describe, expect, it } from "vitest"
import { bearerToken, layerHttp, RunningServer } from "../../../src/adapters/mcp/index.js"
import { build, pull } from "../../../src/authoring/index.js"
import { InvalidSkill, MemoryProvider, providerLayer, SkillService, SkillUnavailable } from "../../../src/index.js"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"
import * as HttpProvider from "../../../src/sources/http/HttpProvider.js"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { connect, namesOf, send, served, textOf } from "./support.js"

const SITE = "http://localhost/.well-known/agent-skills"
const note = (name: string, more = {}) => ({ name, description: `About ${name}.`, body: "Body.", ...more })
const folders = (root: string) => FileSystemProvider.layerNode({ roots: [root], watch: false })
const tides = () =>
  tempTree({
    "tides/SKILL.md": skillMd("tides", "", "Run {baseDir}/run.sh for $ARGUMENTS."),
    "tides/run.sh": "echo high",
    "knots/SKILL.md": skillMd("knots")
  })
const get = (handler, file: string, init = {}) => handler.fetch(new Request(`${SITE}/${file}`, init))
const indexOf = async (handler, init = {}) => (await (await get(handler, "index.json", init)).json()).skills
const unpacked = async (response) => gunzipSync(await response.arrayBuffer()).toString()
const withTool = (run) => ({
  category: "standard",
  tools: [
    {
      name: "go",
      description: "Go.",
      parameters: { type: "object" },
      prepare: () => Effect.succeed({ params: {}, run })
    }
  ]
})

describe("/.well-known/agent-skills", () => {
  it("is the site that build writes, and pull reads it with the token", () => {
    const [root, built, out] = [tides(), tempTree(), tempTree()]
    fs.chmodSync(join(root, "tides/run.sh"), 0o755)
    return Effect.gen(function* () {
      const { origin } = new URL((yield* RunningServer).url)
      const { index } = yield* build(yield* SkillService, { out: built })
      const address = `${origin}/.well-known/agent-skills/index.json`
      const ask = (headers) => Effect.promise(() => fetch(address, { headers }).then((reply) => reply.text()))
      expect(yield* ask({})).not.toContain("tides")
      expect(yield* ask({ authorization: "Bearer sesame" })).toBe(fs.readFileSync(index, "utf8"))
      yield* Effect.flatMap(SkillService, (skills) => pull(skills, { out, names: "all" })).pipe(
        Effect.provide(SkillService.layer({ providers: [HttpProvider.layerFetch({ url: origin, token: "sesame" })] }))
      )
      expect(fs.readdirSync(out)).toEqual(["knots", "tides"])
      expect(fs.statSync(join(out, "tides/run.sh")).mode & 0o100).toBe(0o100)
    }).pipe(
      Effect.provide(layerHttp({ port: 0, authenticate: bearerToken("sesame") })),
      Effect.provide(SkillService.layer({ providers: [folders(root)] })),
      Effect.runPromise
    )
  })

  it("asks the filter at each request", async () => {
    const closed = new Set()
    const { handler } = await served(
      { providers: [MemoryProvider.layer([note("a"), note("b")])] },
      { filter: ({ name }) => !closed.has(name) }
    )
    const [{ url }] = await indexOf(handler)
    expect((await get(handler, url)).status).toBe(200)
    closed.add("a")
    expect((await get(handler, url)).status).toBe(404)
    expect(namesOf(await indexOf(handler))).toEqual(["b"])
  })

  it("gives each tenant its own, within the filter, and nothing that the extension or an export leaves out", async () => {
    const root = tempTree({ "mended/SKILL.md": "---\nname: mended\ndescription: Use when: it rains\n---\nBody." })
    const shared = [note("shared"), note("filtered"), note("café"), note("coded", withTool(Effect.succeed))]
    const tenants = new Map()
    const { skills, handler } = await served(
      { providers: [MemoryProvider.layer(shared), folders(root)] },
      {
        authenticate: ({ headers }) => tenants.get(headers.get("x-user")),
        names: ["shared", "café", "coded", "mended", "ann", "bob"]
      }
    )
    for (const caller of ["ann", "bob"])
      tenants.set(caller, { caller, skills: await skills.child({ providers: [MemoryProvider.layer([note(caller)])] }) })
    const [ann, bob] = ["ann", "bob"].map((user) => ({ headers: { "x-user": user } }))
    const entries = await indexOf(handler, ann)
    expect([namesOf(entries), namesOf(await indexOf(handler, bob))]).toEqual([
      ["ann", "shared"],
      ["bob", "shared"]
    ])
    const statusOf = async (file, init) => (await get(handler, file, init)).status
    expect(await Promise.all([ann, bob, {}].map((who) => statusOf(entries[0].url, who)))).toEqual([200, 404, 401])
    for (const file of ["filtered.md", "coded.md", "mended.md", "ann.tar.gz", "ann.0123456789abcdef.md", "..%2Fx", ""])
      expect(await statusOf(file, ann), file).toBe(404)
    expect(await statusOf("index.json", { ...ann, method: "POST" })).toBe(405)
  })

  it("packs once for a revision, and answers a conditional request without a body", async () => {
    const root = tides()
    const { skills, handler } = await served({ providers: [folders(root)] })
    const headers = { "if-none-match": (await get(handler, "index.json")).headers.get("etag") }
    writeTree(root, { "tides/run.sh": "echo low" })
    expect((await get(handler, "index.json", { headers })).status).toBe(304)
    const [, { url }] = await indexOf(handler)
    expect(await unpacked(await get(handler, url))).toContain("echo high")
    await skills.refresh()
    expect((await get(handler, "index.json", { headers })).status).toBe(200)
    expect((await get(handler, url)).status).toBe(404)
  })

  it("packs a download without a hash afresh, and the index then follows", async () => {
    const root = tides()
    const { handler } = await served({ providers: [folders(root)] })
    await indexOf(handler)
    writeTree(root, { "tides/run.sh": "echo low" })
    expect(await unpacked(await get(handler, "tides.tar.gz"))).toContain("echo low")
    expect(await unpacked(await get(handler, (await indexOf(handler))[1].url))).toContain("echo low")
  })

  it("withholds a download that it has kept, once the skill's file says that it is raw", async () => {
    const root = tides()
    const { handler } = await served({ providers: [folders(root)] })
    const [, { url }] = await indexOf(handler)
    writeTree(root, { "tides/SKILL.md": skillMd("tides", "metadata:\n  category: raw") })
    expect((await get(handler, url)).status).toBe(404)
  })

  it("has no index while a source is down, and does not say that a skill is gone", async () => {
    const down = () => new SkillUnavailable({ reason: "down" })
    const far = providerLayer({ name: "far", discover: down, get: down, readResource: down })
    const { handler } = await served({ providers: [far, MemoryProvider.layer([note("near")])] })
    const replies = await Promise.all(["index.json", "other.md", "near.md"].map((file) => get(handler, file)))
    expect(replies.map(({ status }) => status)).toEqual([503, 503, 200])
  })

  it("refuses an index of too many skills before it reads one", async () => {
    const candidates = Array.from({ length: 10_001 }, (_, at) => ({
      name: `s${at}`,
      description: "D.",
      locator: `${at}`
    }))
    const discover = () => Effect.succeed({ candidates })
    const { handler } = await served({
      providers: [providerLayer({ name: "big", discover, get: Effect.die, readResource: Effect.die })]
    })
    expect((await get(handler, "index.json")).status).toBe(501)
  })
})

describe("a client over HTTP", () => {
  it("is told how to get scripts, at the address that it came by, and is shown no folder", async () => {
    const root = tides()
    const { handler } = await served({ providers: [folders(root)] }, { substitute: true })
    const load = async (name, ...where) =>
      textOf((await send(handler, "tools/call", { name: "load_skill", arguments: { name } }, ...where)).result)
    const text = await load("tides", { "x-forwarded-proto": "https" }, "http://localhost:81/team/mcp")
    const [address] = /https:\S+/.exec(text)
    expect(address).toBe("https://localhost:81/team/.well-known/agent-skills/tides.tar.gz")
    expect(await unpacked(await handler.fetch(new Request(address)))).toContain("echo high")
    expect(await load("knots")).not.toContain("download")
    const prompt = await (await connect(handler)).getPrompt({ name: "tides", arguments: { arguments: "Dover" } })
    expect(prompt.messages[0].content.text).toContain("Run {baseDir}/run.sh for Dover.")
    expect(text + JSON.stringify(prompt)).not.toContain(root)
  })

  it("is sent to read_skill_resource alone for a skill that has no download", async () => {
    const coded = note("coded", { ...withTool(Effect.succeed), resources: { "run.sh": "" } })
    const client = await connect((await served({ providers: [MemoryProvider.layer([coded])] })).handler)
    const text = textOf(await client.callTool({ name: "load_skill", arguments: { name: "coded" } }))
    expect(text).toContain("To run a script, read it")
  })

  it("finds no path of the server's in an error, or in a tool's result", async () => {
    const root = join(tempTree({ "my skills/tides/SKILL.md": skillMd("tides") }), "my skills")
    const broken = () => new InvalidSkill({ reason: "C:\\private\\b.md is odd", path: "/srv/private/a.md" })
    const discover = () => Effect.succeed({ candidates: [{ name: "far", description: "D.", locator: "far" }] })
    const where = () => Effect.succeed({ at: `${root}/tides`, route: "/api/v1/users" })
    const { handler } = await served({
      providers: [
        folders(root),
        providerLayer({ name: "far", discover, get: broken, readResource: broken }),
        MemoryProvider.layer([note("coded", withTool(where))])
      ]
    })
    await send(handler, "prompts/list")
    writeTree(root, { "tides/SKILL.md": "No fence." })
    for (const name of ["tides", "far"]) {
      const uri = `skill://${name}/SKILL.md`
      for (const [method, params] of [
        ["tools/call", { name: "load_skill", arguments: { name } }],
        ["tools/call", { name: "read_skill_resource", arguments: { name, path: "a.md" } }],
        ["prompts/get", { name }],
        ["resources/read", { uri }],
        ["skills/get", { uri }]
      ])
        expect(JSON.stringify(await send(handler, method, params)), method).toMatch(
          /^(?!.*(?:my |private)).*Cannot use/
        )
    }
    const { result } = await send(handler, "tools/call", { name: "coded__go", arguments: {} })
    expect(JSON.parse(textOf(result))).toEqual({ at: "…/tides", route: "/api/v1/users" })
  })
})
