// Copied into a project. Calls each tool that needs an optional peer, and prints its result or its error's message.
import { once } from "node:events"
import { readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import * as browser from "effect-skills/builtins/agent-browser"
import * as pdf from "effect-skills/builtins/pdf-extraction"
import * as database from "effect-skills/builtins/raw-database"
import { createSkills } from "effect-skills/promise"

const server = createServer((_, response) => response.setHeader("content-type", "text/html").end("<h1>Page</h1>"))
await once(server.listen(0, "127.0.0.1"), "listening")
const address = `127.0.0.1:${server.address().port}`
writeFileSync("empty.db", "")

const call = async (provider, ...args) => {
  const skills = await createSkills({ providers: [provider] })
  const outcome = await skills.callTool(...args).then(JSON.stringify, (error) => error.message)
  await skills.close()
  return outcome
}
const query = (options) =>
  call(database.layer({ ...options, policy: { query: "SAFE" } }), "raw-database", "query", { sql: "SELECT 6 * 7" })

const base64 = readFileSync("text.pdf", "base64")
const outcomes = {
  pdf: await call(pdf.layer(), "pdf-extraction", "extract_text", { base64 }),
  browser: await call(browser.layer({ allow: ["127.0.0.1"] }), "agent-browser", "read_page", {
    url: `http://${address}`
  }),
  sqlite: await query({ file: "empty.db" }),
  // No database answers there, which is a different failure from a missing driver.
  postgres: await query({ url: `postgres://${address}/none` })
}
console.log(JSON.stringify(outcomes))
server.close()
