import * as Effect from "effect/Effect"
import * as McpProvider from "../../../src/sources/mcp/McpProvider.js"
import { testProvider } from "../../../src/testing/index.js"
import { officialServer } from "./servers.js"

// The poll is too rare to help, so changes must come by notification.
testProvider("MCP", (skills) =>
  Effect.map(officialServer(skills), ({ url, replace }) => ({
    layer: McpProvider.layer({ url, poll: "1 hour" }),
    replace
  }))
)
