import { execFile } from "node:child_process"
import { once } from "node:events"
import { createServer, request as forward } from "node:http"
import { connect } from "node:net"
import { promisify } from "node:util"
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Schema } from "effect"
import undici from "undici"
import { beforeEach, onTestFinished, vi } from "vitest"
import { openMeteo } from "../../src/builtins/weather/openMeteo.js"
import * as HttpProvider from "../../src/sources/http/HttpProvider.js"
import * as McpProvider from "../../src/sources/mcp/McpProvider.js"
import { proxyFor } from "../../src/system/proxy.js"
import { messagesOf, repository } from "../sources/git/repository.js"
import { gitServer } from "../sources/git/server.js"
import { serve, singles, wellKnown } from "../sources/http/site.js"
import { scriptedServer, served } from "../sources/mcp/servers.js"
import { tlsServer } from "../support/certificate.js"
import { skillMd } from "../support/files.js"
import { namesOf, serviceOf } from "../support/service.js"

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined)
})

/** A proxy that takes every name for loopback, so that `skills.test` is never looked up. */
const startProxy = async (variable: string, login = "") => {
  const state = { status: 200, seen: [] as Array<string>, logins: [] as Array<string>, sockets: new Set() }
  const record = ({ method, url, headers }) => {
    state.seen.push(`${method} ${url}`)
    state.logins.push(Buffer.from(headers["proxy-authorization"]?.slice(6) ?? "", "base64").toString())
  }
  const server = createServer((request, response) => {
    record(request)
    if (state.status !== 200) return response.writeHead(state.status).end("No.")
    const { port, pathname, search } = new URL(request.url)
    const { method, headers } = request
    const onward = forward(
      { host: "127.0.0.1", port, path: pathname + search, method, headers, agent: false },
      (reply) => reply.pipe(response.writeHead(reply.statusCode, { ...reply.headers, connection: "keep-alive" }))
    )
    request.pipe(onward).on("error", () => response.destroy())
  })
  server.on("connection", (socket) => state.sockets.add(socket.on("close", () => state.sockets.delete(socket))))
  server.on("connect", (request, socket) => {
    record(request)
    socket.on("error", () => {})
    if (state.status !== 200) return socket.end(`HTTP/1.1 ${state.status} No\r\n\r\n`)
    socket.write("HTTP/1.1 200 OK\r\n\r\n")
    socket
      .pipe(connect(Number(request.url.split(":")[1]), "127.0.0.1").on("error", () => socket.destroy()))
      .pipe(socket)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const close = () => server.close().closeAllConnections()
  onTestFinished(close)
  const host = `127.0.0.1:${server.address().port}`
  vi.stubEnv(variable, `http://${login}${host}`)
  return Object.assign(state, { host, close })
}
const proxyIn = (...given: Parameters<typeof startProxy>) => Effect.promise(() => startProxy(...given))

const named = (url: string) => url.replace("127.0.0.1", "skills.test")
const siteLayer = (url: string) => HttpProvider.layerFetch({ url, poll: false, allowHttp: true, retries: 0 })
const mcpLayer = (url: string) => McpProvider.layer({ url, poll: false, allowHttp: true })
const snapshotOf = (layer) => Effect.scoped(Effect.flatMap(serviceOf(layer), (skills) => skills.snapshot()))

it.each([
  ["https://a.test", { HTTPS_PROXY: "p" }, "HTTPS_PROXY"],
  ["https://a.test", { HTTPS_PROXY: "p", https_proxy: "q" }, "https_proxy"],
  ["https://a.test", { HTTPS_PROXY: "p", https_proxy: "" }, "HTTPS_PROXY"],
  ["https://a.test", { HTTP_PROXY: "p" }, undefined],
  ["http://a.test", { HTTP_PROXY: "p", HTTPS_PROXY: "q" }, "HTTP_PROXY"],
  ...["localhost", "app.localhost", "127.0.0.2", "[::1]", "0.0.0.0"].map((host) => [
    `http://${host}`,
    { http_proxy: "p" },
    undefined
  ])
])("routes %s under %o by %s", (url, env, name) => expect(proxyFor(new URL(url), env)?.name).toBe(name))

it.each([
  ["a.test", "*", true],
  ["a.test", "b.test, A.test", true],
  ["x.a.test.", ".a.test", true],
  ["x.a.test", "*.a.test", true],
  ["xa.test", "a.test", false],
  ["a.test", "a.test:443", true],
  ["a.test:8443", "a.test:443", false],
  ["192.0.2.7", "192.0.2.0/24", true],
  ["192.0.2.7", "192.0.2.0/30,2.7,192.0.2.0/99,192.0.2.0/,::/0", false],
  ["[2001:db8::1]", "2001:db8::/32", true],
  ["[2001:db8::1]:8", "[2001:db8::1]:8", true]
])("for %s, NO_PROXY=%s is %s", (host, list, isDirect) => {
  for (const name of ["NO_PROXY", "no_proxy"])
    expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: "p", [name]: list }) === undefined).toBe(isDirect)
})

it.scopedLive("reads a site with the proxy's login, changes nothing global, and hangs up with its scope", () =>
  Effect.gen(function* () {
    const before = undici.getGlobalDispatcher()
    const proxy = yield* proxyIn("HTTP_PROXY", "me:s%2Fcret@")
    const site = yield* serve(wellKnown(singles("a")))
    yield* Effect.scoped(Effect.flatMap(serviceOf(siteLayer(named(site.url))), (skills) => skills.get("a")))
    expect(proxy.logins).toEqual(["me:s/cret", "me:s/cret"])
    expect(undici.getGlobalDispatcher()).toBe(before)
    yield* Effect.promise(() => expect.poll(() => proxy.sockets.size).toBe(0))
  })
)

it.scopedLive("carries the MCP client, the weather and git", () =>
  Effect.gen(function* () {
    const repo = repository({ "a/SKILL.md": skillMd("a") })
    const proxy = yield* proxyIn("http_proxy")
    const mcp = yield* scriptedServer(served("a"))
    expect(namesOf((yield* snapshotOf(mcpLayer(named(mcp.url)))).skills)).toEqual(["a"])
    const weather = yield* serve({ "/v1/search": "7" })
    expect(yield* openMeteo({ geocodingUrl: named(weather.url) })("search", {}, Schema.Number)).toBe(7)
    const git = yield* gitServer(repo.folder)
    expect(namesOf((yield* repo.snapshot({ git: named(git.url()) })).skills)).toEqual(["a"])
    expect(proxy.seen.join()).toMatch(/mcp.*search.*skills\.git/)
    vi.stubEnv("http_proxy", "http://me:secret@[")
    expect(messagesOf(yield* repo.snapshot({ git: named(git.url()) }))).not.toMatch(/secret|later/)
  })
)

it.scopedLive("goes straight to loopback, even with a proxy that is malformed", () =>
  Effect.gen(function* () {
    vi.stubEnv("HTTP_PROXY", "http://[")
    const site = yield* serve(wellKnown(singles("a")))
    expect((yield* snapshotOf(siteLayer(site.url))).complete).toBe(true)
  })
)

it.scopedLive("says that it used no proxy when loopback gives no answer", () =>
  Effect.gen(function* () {
    const proxy = yield* proxyIn("HTTP_PROXY")
    const server = createServer((request) => request.socket.destroy())
    yield* Effect.promise(() => once(server.listen(0, "127.0.0.1"), "listening"))
    onTestFinished(() => void server.close())
    const snapshot = yield* snapshotOf(siteLayer(`http://127.0.0.1:${server.address().port}`))
    expect(messagesOf(snapshot)).toContain("The proxy in HTTP_PROXY is not used for this machine")
    expect(proxy.seen).toEqual([])
  })
)

it.scopedLive("leaves a host's own fetch and dispatcher alone", () =>
  Effect.gen(function* () {
    const proxy = yield* proxyIn("HTTP_PROXY")
    const site = yield* serve(wellKnown(singles("a")))
    const own = Layer.succeed(FetchHttpClient.Fetch, (url, init) =>
      fetch(String(url).replace("skills.test", "127.0.0.1"), init)
    )
    expect((yield* snapshotOf(Layer.provide(siteLayer(named(site.url)), own))).complete).toBe(true)
    expect(proxy.seen).toEqual([])

    const hosts = yield* proxyIn("UNUSED_PROXY")
    const before = undici.getGlobalDispatcher()
    onTestFinished(() => undici.setGlobalDispatcher(before))
    undici.setGlobalDispatcher(new undici.ProxyAgent(`http://${hosts.host}`))
    expect((yield* snapshotOf(siteLayer(named(site.url)))).complete).toBe(true)
    expect([proxy.seen.length, hosts.seen.length]).toEqual([0, 1])
  })
)

describe.each([
  ["a site", siteLayer],
  ["an MCP server", mcpLayer]
])("on the way to %s", (_, layerAt) => {
  it.scopedLive.each([
    ["https", 407, /HTTPS_PROXY names, answered 407. Check the user.*will not help/],
    ["http", 407, /HTTP_PROXY names, answered 407. Check the user.*will not help/],
    ["https", 403, /answered 403.*NO_PROXY.*will not help/],
    ["https", 503, /answered 503. Try again later/],
    ["https", "closed", /no answer came through the proxy at 127.0.0.1.*ECONNREFUSED.*Try again later/]
  ])("names the proxy that meets $0 with $1", ([scheme, status, expected]) =>
    Effect.gen(function* () {
      const proxy = yield* proxyIn(`${scheme.toUpperCase()}_PROXY`, "me:secret@")
      if (status === "closed") proxy.close()
      else proxy.status = status
      const said = messagesOf(yield* snapshotOf(layerAt(`${scheme}://skills.test`)))
      expect(said).toMatch(expected)
      expect(said).not.toContain("secret")
    })
  )

  it.scopedLive.each(["http://me:secret@[", "http://secret:1/x@127.0.0.1", "socks5://me:secret@127.0.0.1"])(
    "refuses the proxy %s without repeating it",
    (value) =>
      Effect.gen(function* () {
        vi.stubEnv("https_proxy", value)
        const said = messagesOf(yield* snapshotOf(layerAt("https://skills.test")))
        expect(said).toMatch(/https_proxy is not the URL of an HTTP proxy.*will not help/)
        expect(said).not.toContain("secret")
      })
  )
})

it("tunnels to HTTPS from the command line, and verifies the certificate at the far end", async () => {
  const routes = wellKnown(singles("tides"))
  const site = await tlsServer((request, response) => response.end(routes[request.url]))
  const proxy = await startProxy("HTTPS_PROXY")
  expect(messagesOf(await Effect.runPromise(snapshotOf(siteLayer(named(site.url)))))).toContain("is not trusted")
  const env = { HTTPS_PROXY: proxy.host, NODE_EXTRA_CA_CERTS: site.file }
  const args = ["dist/bin/main.js", "list", "--url", named(site.url)]
  expect((await promisify(execFile)(process.execPath, args, { env })).stdout).toContain("tides")
  expect(new Set(proxy.seen)).toEqual(new Set([`CONNECT skills.test:${site.port}`]))
})
