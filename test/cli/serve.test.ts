import { spawn } from "node:child_process"
import { once } from "node:events"
import { createServer, request } from "node:http"
import { join } from "node:path"
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js"
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js"
import {
  ElicitRequestSchema,
  PromptListChangedNotificationSchema,
  ResultSchema
} from "@modelcontextprotocol/sdk/types.js"
import { describe, expect, it, onTestFinished } from "vitest"
import { currentClient, info, namesOf, textOf, yes } from "../adapters/mcp/support.js"
import { binPath, cli } from "../support/cli.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { announcedUrl } from "../support/listening.js"

const project = () => {
  const folder = tempTree({
    "skills/tides/SKILL.md": skillMd("tides", "", "Follow the moon."),
    "skills/tides/ports.md": "Dover",
    "skills/secret/SKILL.md": skillMd("secret", "metadata:\n  category: raw"),
    "data.db": "",
    "config.json": JSON.stringify({
      roots: ["./skills"],
      builtins: { "raw-database": { file: "./data.db", policy: { query: "SAFE", execute: "REQUIRES_HITL" } } }
    })
  })
  return { folder, args: [binPath, "serve", "--config", join(folder, "config.json")] }
}

const listen = async (args: Array<string>, env = {}) => {
  const child = spawn(process.execPath, [...args, "--port", "0"], { env: { PATH: process.env.PATH, ...env } })
  onTestFinished(() => void child.kill("SIGKILL"))
  return { child, url: new URL(await announcedUrl(child)) }
}

const clients = {
  "2.x": {
    transports: { stdio: StdioClientTransport, http: StreamableHTTPClientTransport },
    make: currentClient,
    entries: async (client) => (await new SkillsClient(client).list()).skills,
    follow: (client, listener) => {
      client.setNotificationHandler("notifications/prompts/list_changed", listener)
      return client.listen({ promptsListChanged: true })
    }
  },
  "1.x": {
    transports: { stdio: OldStdio, http: OldHttp },
    make: (answer) => {
      const client = new OldClient(info, { capabilities: { elicitation: {} } })
      client.setRequestHandler(ElicitRequestSchema, ({ params }) => answer(params.message))
      onTestFinished(() => client.close())
      return client
    },
    entries: async (client) => (await client.request({ method: "skills/list" }, ResultSchema)).skills,
    follow: (client, listener) => client.setNotificationHandler(PromptListChangedNotificationSchema, listener)
  }
}

describe.each(["2.x", "1.x"])("the official %s client", (version) => {
  it.each(["stdio", "http"])("finds, loads and reads skills, and calls their tools, over %s", async (transport) => {
    const { make, transports, entries, follow } = clients[version]
    const { folder, args } = project()
    const asked = []
    const client = make((message) => (asked.push(message) === 1 ? yes : { action: "decline" }))
    const target =
      transport === "stdio" ? { command: process.execPath, args, stderr: "ignore" } : (await listen(args)).url
    await client.connect(new transports[transport](target))
    const call = async (name, input) => textOf(await client.callTool({ name, arguments: input }))

    expect(client.getInstructions()).toMatch(/find_skills.*About tides/s)
    expect(await call("find_skills", { query: "tides" })).toContain("- tides")
    expect(await call("load_skill", { name: "tides" })).toContain("Follow the moon.")
    expect(await call("read_skill_resource", { name: "tides", path: "ports.md" })).toContain("Dover")
    expect(await call("load_skill", { name: "secret" })).toContain("There is no skill")
    expect((await client.getPrompt({ name: "tides" })).messages[0].content.text).toContain("Follow the moon.")
    expect((await entries(client)).map(({ frontmatter }) => frontmatter.name)).toEqual(["raw-database", "tides"])
    expect((await client.readResource({ uri: "skill://tides/ports.md" })).contents[0].text).toBe("Dover")
    expect((await client.listTools()).tools.slice(3)).toMatchObject([
      { name: "raw-database__execute", annotations: { readOnlyHint: false, destructiveHint: true } },
      { name: "raw-database__query", annotations: { readOnlyHint: true, openWorldHint: false } }
    ])

    const first = await call("raw-database__execute", { sql: "CREATE TABLE approved (id)" })
    await call("raw-database__execute", { sql: "CREATE TABLE declined (id)" })
    const tables = await call("raw-database__query", { sql: "SELECT name FROM sqlite_master" })
    expect(tables).not.toContain("declined")
    if (version === "1.x" && transport === "http") {
      expect([asked, first]).toEqual([[], expect.stringContaining("Connect over stdio")])
      expect(tables).not.toContain("approved")
      expect(client.getServerCapabilities().prompts.listChanged).toBe(false)
      return
    }
    expect(asked).toEqual([expect.stringContaining("TABLE approved"), expect.stringContaining("TABLE declined")])
    expect(tables).toContain("approved")

    let changes = 0
    await follow(client, () => void changes++)
    writeTree(folder, { "skills/winds/SKILL.md": skillMd("winds") })
    await expect.poll(() => changes, { timeout: 20_000 }).toBeGreaterThan(0)
    expect(namesOf((await client.listPrompts()).prompts)).toContain("winds")
  })
})

it("answers every line on stdio, bad ones too, with nothing else on stdout, and ends with its input", () => {
  const message = (id, method, params = {}) => JSON.stringify({ jsonrpc: "2.0", id, method, params })
  const input = [
    message(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: info }),
    "{ not json",
    '{"id":2,"method":7}',
    "x".repeat(5 * 1024 * 1024),
    "",
    `${message(3, "nothing/here")}\r`,
    message(4, "skills/list")
  ].join("\n")
  const root = tempTree({ "a/SKILL.md": skillMd("a"), "café/SKILL.md": skillMd("café"), "b/SKILL.md": "No fence." })
  const { status, stdout, stderr } = cli(["serve", "--root", root], { input })
  const answers = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line))
  expect(answers.map(({ id, error }) => `${id} ${error?.code ?? "ok"}`).sort()).toEqual([
    "1 ok",
    "2 -32600",
    "3 -32601",
    "4 ok",
    "null -32600",
    "null -32700"
  ])
  expect(stderr).toContain("frontmatter-missing")
  expect(stderr).toMatch(/its name is not ASCII.*mcp-not-carried/)
  expect(status).toBe(0)
})

it("takes pins, the page size and substitution from the configuration file, and flags over it", () => {
  const folder = tempTree({
    ...Object.fromEntries(["a", "b"].map((name) => [`skills/${name}/SKILL.md`, skillMd(name)])),
    "skills/c/SKILL.md": skillMd("c", "", `Sail to $ARGUMENTS from {baseDir}. ${"word ".repeat(60)}`),
    "config.json": JSON.stringify({ roots: ["skills"], serve: { pinned: ["c"], pageSize: 5000, substitute: true } })
  })
  const input = [
    ["initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: info }],
    ["prompts/get", { name: "c", arguments: { arguments: "Dover" } }],
    ["tools/call", { name: "load_skill", arguments: { name: "c" } }]
  ].map(([method, params], id) => JSON.stringify({ jsonrpc: "2.0", id, method, params }))
  const flags = ["--config", join(folder, "config.json"), "--pin", "b,typo", "--page-size", "200"]
  const { stdout, stderr } = cli(["serve", ...flags], { input: input.join("\n") })
  expect(stdout).toContain("Skills: b, c, a.")
  expect(stdout).toContain(`Sail to Dover from ${join(folder, "skills/c")}.`)
  expect(stdout).toContain("This is page 1 of")
  expect(stderr).toMatch(/typo.* has no effect.*pin-unused/)
})

it("answers on stdio while a source is silent, and announces its arrival", async () => {
  let release = () => {}
  const released = new Promise<void>((resolve) => {
    release = resolve
  })
  const site = createServer((_, reply) => released.then(() => reply.writeHead(404).end())).listen(0, "127.0.0.1")
  onTestFinished(() => void site.close())
  await once(site, "listening")
  const { make, follow } = clients["1.x"]
  const client = make(() => yes)
  let changes = 0
  follow(client, () => void changes++)
  const args = [...project().args, "--url", `http://127.0.0.1:${site.address().port}`]
  await client.connect(new OldStdio({ command: process.execPath, args, stderr: "ignore" }))
  expect(client.getInstructions()).toContain("still being listed")
  expect((await client.listTools()).tools).toHaveLength(3)
  release()
  await expect.poll(() => changes, { timeout: 20_000 }).toBeGreaterThan(0)
  expect((await client.listTools()).tools).toHaveLength(5)
})

it("wants the token from the environment, checks Host, and stops cleanly on SIGTERM with a client listening", async () => {
  const { child, url } = await listen([...project().args, "--allowed-host", "skills.example"], {
    EFFECT_SKILLS_TOKEN: "sesame\n"
  })
  const headers = { authorization: "Bearer sesame" }
  const statusFor = async (host) => {
    const [response] = await once(request(new URL("/health", url), { headers: { host } }).end(), "response")
    return response.resume().statusCode
  }
  expect([await statusFor("skills.example"), await statusFor("other.example")]).toEqual([200, 403])
  expect((await fetch(url, { method: "POST", body: "{}" })).status).toBe(401)
  const client = currentClient()
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }))
  const subscription = await client.listen({ toolsListChanged: true })
  child.kill("SIGTERM")
  expect(await once(child, "exit")).toEqual([0, null])
  expect(await subscription.closed).toBe("graceful")
})

it.each([
  [["--port", "0", "--host", "0.0.0.0"], "EFFECT_SKILLS_TOKEN"],
  [["--port", "0", "--allowed-host", "skills.example"], "EFFECT_SKILLS_TOKEN"],
  [["--host", "localhost"], "need --port"],
  [["--port", "70000"], "up to 65535"]
])("refuses to start with %j", (args, reason) => {
  expect(cli(["serve", ...args])).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(reason) })
})
