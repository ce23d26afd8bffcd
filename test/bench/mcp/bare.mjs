// The least that the SDK can serve over HTTP: one tool that returns a constant.
import { createServer } from "node:http"
import { toNodeHandler } from "@modelcontextprotocol/node"
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server"

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "bare", version: "1" })
  server.registerTool("constant", {}, () => ({ content: [{ type: "text", text: "constant" }] }))
  return server
})

const server = createServer(toNodeHandler(handler)).listen(0, "127.0.0.1", () =>
  console.error(`Serving MCP at http://127.0.0.1:${server.address().port}/mcp`)
)
