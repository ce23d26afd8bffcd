// What an operator of `serve` sees: its log, its usage log and its probes.
import { spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { info, requestFor } from "../adapters/mcp/support.js"
import { binPath, cli } from "../support/cli.js"
import { skillMd, tempTree } from "../support/files.js"
import { announcedUrl } from "../support/listening.js"

const serve = async (args, env = {}) => {
  const child = spawn(process.execPath, [binPath, "serve", "--port", "0", ...args], { env })
  onTestFinished(() => void child.kill("SIGKILL"))
  let log = ""
  child.stderr.on("data", (chunk) => (log += chunk))
  const url = await announcedUrl(child)
  const events = () => Array.from(log.matchAll(/ event=([\w-]+)/g), ([, event]) => event)
  return { child, url, log: () => log, events }
}

const linesOf = (file) =>
  fs
    .readFileSync(file, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line))
const patiently = { timeout: 30_000 }

it("appends each use to the usage log, to the last one, with users' text as text", () => {
  const folder = tempTree({
    "skills/tides/SKILL.md": skillMd("tides"),
    "config.json": JSON.stringify({ roots: ["skills"], serve: { usageLog: "usage.jsonl" } })
  })
  const query = 'zzz\n{"type":"load"}\u009B2J\u202E'
  const input = [
    ["initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: info }],
    ["tools/call", { name: "find_skills", arguments: { query } }],
    ["prompts/get", { name: "tides" }]
  ].map(([method, params], id) => JSON.stringify({ jsonrpc: "2.0", id, method, params }))
  for (const _run of [1, 2]) cli(["serve", "--config", join(folder, "config.json")], { input: input.join("\n") })
  const file = join(folder, "usage.jsonl")
  expect(linesOf(file).sort((left, right) => left.type.localeCompare(right.type))).toMatchObject([
    ...Array(2).fill({ type: "load", skill: "tides", invoker: "user", ok: true }),
    ...Array(2).fill({ type: "search", query, hits: [] })
  ])
  expect(fs.readFileSync(file, "utf8")).not.toMatch(/[\u009B\u202E]/)
  expect(fs.statSync(file).mode & 0o777).toBe(0o600)
})

it("says once that the usage log cannot be written, serves on, and writes it when it can", async () => {
  const folder = tempTree({ "skills/tides/SKILL.md": skillMd("tides") })
  const file = join(folder, "logs/usage.jsonl")
  const { child, url, events } = await serve(["--root", join(folder, "skills"), "--usage-log", file])
  const load = async () =>
    (await fetch(requestFor("tools/call", { name: "load_skill", arguments: { name: "tides" } }, {}, url))).text()
  await expect.poll(events, patiently).toContain("usage-lost")
  for (const _call of [1, 2, 3]) expect(await load()).toContain("skill_content")
  fs.mkdirSync(join(folder, "logs"))
  await load()
  child.kill("SIGTERM")
  await once(child, "close")
  expect(events().filter((event) => event.startsWith("usage"))).toEqual(["usage-lost", "usage-back"])
  expect(linesOf(file).at(-1)).toMatchObject({ type: "load", skill: "tides" })
})

it("is ready once there is a catalog, and logs releases, outages and recoveries unasked, in one format", async () => {
  let names: Array<string> | undefined
  const site = createServer((_request, response) => {
    const skills = names?.map((name) => ({ name, description: `About ${name}.`, files: ["SKILL.md"] }))
    response.writeHead(skills ? 200 : 503, { "cache-control": "no-store" }).end(JSON.stringify({ skills }))
  })
  await once(site.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => site.close().closeAllConnections())
  const folder = tempTree({
    "skills/broken/SKILL.md": "No fence.",
    "config.json": JSON.stringify({
      roots: ["skills"],
      urls: [{ url: `http://127.0.0.1:${site.address().port}/index.json`, poll: 100, cache: false }]
    })
  })
  const { url, log, events } = await serve(["--config", join(folder, "config.json")], { EFFECT_SKILLS_TOKEN: "secret" })
  const ready = async () => (await fetch(new URL("ready", url))).status
  const logged = (event, times) =>
    expect.poll(() => events().filter((each) => each === event), patiently).toHaveLength(times)

  await logged("provider-down", 1)
  expect(await ready()).toBe(503)
  names = ["tides"]
  await logged("release", 1)
  expect(await ready()).toBe(200)
  names = ["tides", "knots"]
  await logged("release", 2)
  names = undefined
  await logged("provider-down", 2)
  expect(await ready()).toBe(200)
  names = ["tides", "knots"]
  await logged("provider-up", 2)
  const [banner, ...lines] = log().trimEnd().split("\n")
  expect(banner).toBe(`Serving MCP at ${url}`)
  for (const line of lines) expect(line).toMatch(/^timestamp=\S+ level=[A-Z]+ .* event=[\w-]+/)
  expect(lines.filter((line) => line.includes("code=frontmatter-missing"))).toHaveLength(1)
})
