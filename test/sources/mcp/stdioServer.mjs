// Serves one skill whose body tells of this process, and which SIGUSR2 changes. With "old", it speaks only as in 2025.
// With "stubborn", it outlives its input.
import { McpServer } from "@modelcontextprotocol/server"
import { SkillsExtension, skillEntry } from "@modelcontextprotocol/server/ext/skills"
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio"

let description = "This process."
const text = () =>
  `---\nname: self\ndescription: ${description}\n---\n${JSON.stringify({ pid: process.pid, env: process.env })}`
const get = () => skillEntry("self", { "SKILL.md": text() })
const skills = new SkillsExtension({
  source: { get, list: async () => ({ skills: [await get()] }), read: async () => ({ text: text() }) }
})

const make = () => {
  const server = new McpServer({ name: "stdio", version: "1" }, { extensions: [skills] })
  process.on("SIGUSR2", () => {
    description = "Signalled."
    server.sendResourceListChanged()
  })
  return server
}

console.error("more than a pipe holds ".repeat(20_000))
if (process.argv[2] === "stubborn") setTimeout(() => process.exit(), 120_000)
if (process.argv[2] === "old") await make().connect(new StdioServerTransport())
else serveStdio(make)
