import { Client, type ElicitResult, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { onTestFinished } from "vitest"
import { createFetchHandler, type FetchHandler, type HandlerOptions } from "../../../src/adapters/mcp/index.js"
import { createSkills, type SkillsOptions } from "../../../src/adapters/promise/index.js"

export const info = { name: "test", version: "1" }
export const yes: ElicitResult = { action: "accept", content: { approve: true } }
export const textOf = ({ content }) => content.map(({ text }) => text).join("\n")
export const namesOf = (items) => items.map(({ name }) => name)

const ADDRESS = "http://localhost/mcp"

/** A handler over its own service. Requests reach it without a socket. */
export const served = async (sources: SkillsOptions, options?: HandlerOptions) => {
  const skills = await createSkills({ roots: [], ...sources })
  const handler = await createFetchHandler(skills, options)
  onTestFinished(() => handler.close().then(skills.close))
  return { skills, handler }
}

/** A current client. With `answer`, it can be asked. */
export const currentClient = (answer?: (message: string) => ElicitResult) => {
  const client = new Client(info, {
    versionNegotiation: { mode: { pin: "2026-07-28" } },
    capabilities: answer ? { elicitation: { form: {} } } : {}
  })
  if (answer) client.setRequestHandler("elicitation/create", ({ params }) => answer(params.message))
  onTestFinished(() => client.close())
  return client
}

export const connect = async (handler: FetchHandler, { answer = undefined, headers = {} } = {}) => {
  const client = currentClient(answer)
  await client.connect(
    new StreamableHTTPClientTransport(new URL(ADDRESS), {
      fetch: (url, init) => handler.fetch(new Request(url, init)),
      requestInit: { headers }
    })
  )
  return client
}

/** One request of the current protocol, written by hand, from a client that can be asked. */
export const requestFor = (method: string, params: Record<string, unknown> = {}, headers = {}, url = ADDRESS) => {
  const name = params.name ?? params.uri
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": info,
    "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } }
  }
  return new Request(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": method,
      ...(typeof name === "string" && { "mcp-name": name }),
      ...headers
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } })
  })
}

export const send = async (handler: FetchHandler, ...request: Parameters<typeof requestFor>) =>
  (await handler.fetch(requestFor(...request))).json()
