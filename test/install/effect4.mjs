// Copied into a project on Effect 4. Uses each source and adapter of the bundle, and writes one line to stdout.
import { deepStrictEqual, match, ok, strictEqual } from "node:assert"
import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { readFile } from "node:fs/promises"
import { createServer } from "node:http"
import { HumanMessage, SystemMessage } from "@langchain/core/messages"
import { Duration, Effect, Redacted } from "effect"
import { SkillNotFound, SkillService } from "effect-skills-v4"
import { withSkills } from "effect-skills-v4/ai-sdk"
import { builtins } from "effect-skills-v4/builtins"
import * as execution from "effect-skills-v4/builtins/execution-debugging"
import * as database from "effect-skills-v4/builtins/raw-database"
import * as filesystem from "effect-skills-v4/filesystem"
import * as git from "effect-skills-v4/git"
import * as http from "effect-skills-v4/http"
import { skillsMiddleware } from "effect-skills-v4/langchain"
import * as mcp from "effect-skills-v4/mcp-client"
import * as postgres from "effect-skills-v4/postgres"
import { createSkills, filesProvider } from "effect-skills-v4/promise"

const using = (provider, use) =>
  Effect.runPromise(Effect.provide(SkillService.use(use), SkillService.layer({ providers: [provider] })))

const serves = async (provider) =>
  match((await using(provider, (skills) => skills.get("incident-review"))).body, /causes\.md/)

for (const { importPath } of builtins) strictEqual(typeof (await import(importPath)).layer, "function")

await serves(git.layerNode({ git: "./skills", cache: { folder: "cache" }, timeout: Duration.minutes(1) }))
const bin = "node_modules/effect-skills-v4/dist/bin/main.js"
await serves(mcp.layer({ command: process.execPath, args: [bin, "serve", "--root", Redacted.make("skills")] }))

execFileSync(process.execPath, [bin, "build", "--root", "skills", "--out", "site"], { stdio: "pipe" })
const site = createServer(({ url }, response) =>
  readFile(`site${url}`).then(
    (bytes) => response.end(bytes),
    () => response.writeHead(404).end()
  )
)
await once(site.listen(0, "127.0.0.1"), "listening")
await serves(http.layerFetch({ url: `http://127.0.0.1:${site.address().port}`, cache: false }))
site.close()

const [, , url] = process.argv
if (url) {
  const published = await postgres.openDatabase({ url })
  await published.publish([filesystem.layerNode({ roots: ["skills"] })])
  await serves(published.provider())
  await published.close()
  await serves(postgres.layerUrl({ url: Redacted.make(url) }))
  const sql = database.layer({ url, policy: { query: () => Effect.succeed("SAFE") } })
  const { rows } = await using(sql, (skills) => skills.callTool("raw-database", "query", { sql: "SELECT 6 * 7" }))
  deepStrictEqual(rows, [[42]])
}

const { stdout } = await using(execution.layerUnsafe({ policy: { run_command: "SAFE" } }), (skills) =>
  skills.callTool("execution-debugging", "run_command", { command: "echo 42" })
)
strictEqual(stdout, "42\n")

// One client serves both adapters only if the subpaths share the library's state.
const skills = await createSkills({ roots: ["skills"] })
const { prepareStep } = await withSkills(skills)
match(JSON.stringify(await prepareStep({ messages: [{ role: "user", content: "Hi" }] })), /incident-review/)
const request = { messages: [new HumanMessage("Hi")], systemMessage: new SystemMessage(""), tools: [], runtime: {} }
match(
  await skillsMiddleware(skills).wrapModelCall(request, ({ systemMessage }) => systemMessage.text),
  /incident-review/
)

// Yielding an error of Effect 3 would end the process.
const rejection = await skills.get("absent").catch((error) => error)
const yielded = Effect.gen(function* () {
  return yield* rejection
})
ok((await Effect.runPromise(Effect.flip(yielded))) instanceof SkillNotFound)
await skills.close()

// The outage is logged, and not to stdout.
const down = () => Promise.reject(new Error("out of reach"))
await using(filesProvider({ list: down, read: down }), (service) => service.list())

strictEqual(globalThis["effect/GlobalValue"], undefined, "The private Effect 3 shares its state.")
console.log("Done.")
