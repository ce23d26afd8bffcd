import { createServer, type RequestListener } from "node:http"
import { toNodeHandler } from "@modelcontextprotocol/node"
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server"
import { SkillsExtension, skillEntry } from "@modelcontextprotocol/server/ext/skills"
import * as Effect from "effect/Effect"
import { digestOf } from "../../../src/system/digest.js"

const listen = (listener: RequestListener) =>
  Effect.acquireRelease(
    Effect.async((resume) => {
      const server = createServer(listener).listen(0, "127.0.0.1", () =>
        resume(Effect.succeed({ server, url: `http://127.0.0.1:${server.address().port}/mcp` }))
      )
    }),
    ({ server }) => Effect.sync(() => server.close().closeAllConnections())
  )

/** The official SDK's server, on the current revision, two skills a page. */
export const officialServer = Effect.fnUntraced(function* (initial) {
  let entries = []
  let contents = new Map()
  const extension = new SkillsExtension({
    source: {
      list: async ({ cursor = "0" }) => {
        const end = Number(cursor) + 2
        return { skills: entries.slice(end - 2, end), ...(end < entries.length && { nextCursor: String(end) }) }
      },
      get: async (uri) => entries.find((entry) => entry.uri === uri),
      read: async (uri) => {
        const file = entries.flatMap(({ resources }) => resources).find((each) => each.uri === uri)
        return file && { bytes: contents.get(file.digest) }
      }
    }
  })
  const handler = createMcpHandler(() => new McpServer({ name: "official", version: "1" }, { extensions: [extension] }))
  const replace = (skills) =>
    Effect.promise(async () => {
      const bytesOf = ({ files }) => Object.entries(files).map(([path, { content }]) => [path, content])
      entries = await Promise.all(skills.map((each) => skillEntry(each.name, Object.fromEntries(bytesOf(each)))))
      contents = new Map(skills.flatMap(bytesOf).map(([, bytes]) => [digestOf(bytes), bytes]))
      handler.notify.resourcesChanged()
    })
  yield* replace(initial)
  yield* Effect.addFinalizer(() => Effect.promise(() => handler.close()))
  return { ...(yield* listen(toNodeHandler(handler))), replace }
})

/** A skill's entry with the texts of its files. */
export const served = (path: string, { extra = {}, yaml = "", body = "Body.", files = {} } = {}) => {
  const name = path.split("/").at(-1)
  const all = { "SKILL.md": `---\nname: ${name}\ndescription: About it.\n${yaml}---\n${body}`, ...files }
  const texts = Object.entries(all).map(([file, text]) => [`skill://${path}/${file}`, text])
  const resources = texts.map(([uri, text]) => ({ uri, digest: digestOf(text), size: Buffer.byteLength(text) }))
  return {
    entry: { uri: `skill://${path}/SKILL.md`, frontmatter: { name, description: "About it.", ...extra }, resources },
    texts: Object.fromEntries(texts)
  }
}

/** A server of revision 2025-11-25 that checks nothing, and does what a test tells it. */
export const scriptedServer = Effect.fnUntraced(function* (...skills) {
  const state = {
    skills,
    calls: [],
    /** Once this is a list, each GET gets a stream that stays open. */
    streams: undefined,
    capabilities: { resources: {}, extensions: { "io.modelcontextprotocol/skills": {} } },
    list: (_params) => ({ skills: state.skills.map(({ entry }) => entry) }),
    intercept: (_request, _response, _message) => false
  }
  const methods = {
    initialize: () => ({
      protocolVersion: "2025-11-25",
      capabilities: state.capabilities,
      serverInfo: { name: "impostor", version: "1" }
    }),
    "skills/list": (params) => state.list(params),
    "skills/get": ({ uri }) => state.skills.flatMap(({ entry }) => (entry.uri === uri ? [{ skill: entry }] : [])).at(0),
    "resources/read": ({ uri }) =>
      state.skills.flatMap(({ texts }) => (uri in texts ? [{ contents: [{ uri, text: texts[uri] }] }] : [])).at(0)
  }
  const { url } = yield* listen(async (request, response) => {
    if (request.method === "GET" && state.streams) {
      state.streams.push(response)
      return response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders()
    }
    if (request.method !== "POST") return response.writeHead(405).end()
    const message = JSON.parse(Buffer.concat(await request.toArray()).toString())
    const { id, method, params } = message
    state.calls.push(method)
    if (state.intercept(request, response, message)) return
    if (id === undefined) return response.writeHead(202).end()
    const result = methods[method]?.(params)
    const answer = result ? { result } : { error: { code: method in methods ? -32602 : -32601, message: "No." } }
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }))
  })
  return { url, state, count: (method: string) => state.calls.filter((each) => each === method).length }
})
