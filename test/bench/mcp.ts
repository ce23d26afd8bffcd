// The built `serve` beside a bare SDK server, under 50 clients, while skills change on disk.
import { spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { Agent, request } from "node:http"
import { join } from "node:path"
import { announcedUrl } from "../support/listening.js"
import { generatedSkill, scratchFolder, writeSkills } from "./support/skills.js"
import { interleave, timed } from "./support/statistics.js"
import { figure, machine, table } from "./support/table.js"

const [SKILLS, CLIENTS, ROUNDS, CALLS_A_ROUND, WARM_UP, CHANGE_EVERY_MS] = [10_000, 50, 5, 4000, 1000, 250]
const REVISION = "2026-07-28"

const root = writeSkills(scratchFolder(), SKILLS)
const names = Array.from({ length: SKILLS }, (_, index) => generatedSkill(index).name)

const start = async (...args: Array<string>) => {
  const child = spawn(process.execPath, ["--expose-gc", "--import", "./test/bench/mcp/probe.mjs", ...args], {
    stdio: ["ignore", "ignore", "pipe", "ipc"]
  })
  process.once("exit", () => child.kill())
  const memory = async () => {
    child.send("measure")
    return (await once(child, "message"))[0]
  }
  return { url: await announcedUrl(child), memory }
}

const _meta = {
  "io.modelcontextprotocol/protocolVersion": REVISION,
  "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1" },
  "io.modelcontextprotocol/clientCapabilities": {}
}

/** Written by hand: the SDK's client costs as much as a server, which would hide the difference between them. */
const send = (url: string, agent: Agent, [method, params, expected]) =>
  new Promise<void>((resolve, reject) => {
    const headers = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": REVISION,
      "mcp-method": method,
      "mcp-name": params.name ?? params.uri
    }
    request(url, { method: "POST", agent, headers }, (response) => {
      let text = ""
      response.setEncoding("utf8").on("data", (chunk) => {
        text += chunk
      })
      response.on("end", () => {
        const { result } = JSON.parse(text)
        return result && !result.isError && text.includes(expected) ? resolve() : reject(new Error(text.slice(0, 300)))
      })
    })
      .on("error", reject)
      .end(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } }))
  })

/** Each with a text that its answer must hold. */
const skillCall = (turn: number) => {
  const name = names[(turn * 7919) % SKILLS]
  const uri = `skill://${name}/SKILL.md`
  return [
    ["tools/call", { name: "find_skills", arguments: { query: name.replaceAll("-", " ") } }, "best first"],
    ["tools/call", { name: "load_skill", arguments: { name } }, `# ${name}`],
    ["skills/get", { uri }, "sha256:"],
    ["resources/read", { uri }, `# ${name}`]
  ][turn % 4]
}

const constantCall = () => ["tools/call", { name: "constant" }, "constant"]

let changes = 0
const changeASkill = () => {
  const { name, text } = generatedSkill((++changes * 104_729) % SKILLS)
  const file = join(root, name, "SKILL.md")
  fs.writeFileSync(`${file}.new`, text.replace("Can ", `Can, as of edit ${changes}, `))
  fs.renameSync(`${file}.new`, file)
}

const errors: Array<Error> = []
let turns = 0

const round = async ({ url, memory }, calls: number, callAt, change?: () => void) => {
  const latencies: Array<number> = []
  const last = turns + calls
  const client = async () => {
    const agent = new Agent({ keepAlive: true })
    while (turns < last) {
      const call = callAt(turns++)
      latencies.push(await timed(() => send(url, agent, call).catch((error) => errors.push(error))))
    }
    agent.destroy()
  }
  const changing = change && setInterval(change, CHANGE_EVERY_MS)
  const elapsed = await timed(() => Promise.all(Array.from({ length: CLIENTS }, client)))
  clearInterval(changing)
  console.error(`${url}: ${calls} calls in ${figure(elapsed)} ms, ${errors.length} errors so far`)
  return { elapsed, latencies, ...(await memory()) }
}

const bare = await start("test/bench/mcp/bare.mjs")
const ours = await start("dist/bin/main.js", "serve", "--root", root, "--port", "0")
// The bare server has no memory to level, so half the calls are enough to time it.
const contenders = {
  "Bare SDK server": () => round(bare, CALLS_A_ROUND / 2, constantCall),
  "effect-skills serve": () => round(ours, CALLS_A_ROUND, skillCall, changeASkill)
}

await round(bare, 2 * WARM_UP, constantCall)
await round(ours, WARM_UP, skillCall, changeASkill)
changes = 0
const results = Object.entries(await interleave(ROUNDS, contenders)).map(([name, rounds]) => {
  const latencies = rounds.flatMap((each) => each.latencies).sort((left, right) => left - right)
  const perSecond = (1000 * latencies.length) / rounds.reduce((sum, { elapsed }) => sum + elapsed, 0)
  const megabytes = (key: string) => rounds.map((each) => figure(each[key] / 2 ** 20)).join(", ")
  const at = (share: number) => figure(latencies[Math.floor(share * latencies.length)])
  const cost = figure(rounds.reduce((sum, { processorMs }) => sum + processorMs, 0) / latencies.length)
  return { perSecond, row: [name, figure(perSecond), at(0.5), at(0.99), cost, megabytes("heapUsed"), megabytes("rss")] }
})

const ratio = results[1].perSecond / results[0].perSecond
console.log(
  `${machine()}\n${CLIENTS} clients, ${figure(ROUNDS * CALLS_A_ROUND)} calls, ${figure(SKILLS)} skills, ${changes} edits\n`
)
console.log(
  table(
    ["Server", "Calls a second", "p50, ms", "p99, ms", "CPU a call, ms", "Heap after each round, MiB", "Resident, MiB"],
    results.map(({ row }) => row)
  )
)
console.log(`\nThroughput: ${figure(ratio)} of the bare server's. Errors: ${errors.length}`, ...errors.slice(0, 3))
process.exit(errors.length === 0 && ratio >= 0.5 ? 0 : 1)
