import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http"
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import { Effect, Layer } from "effect"
import { membersOf } from "../../../src/provider/Provider.js"
import * as HttpProvider from "../../../src/sources/http/HttpProvider.js"
import { SCHEMA_0_2 } from "../../../src/sources/http/wellKnown.js"
import { digestOf, hexDigestOf } from "../../../src/system/digest.js"
import { skillMd } from "../../support/files.js"
import { serviceOf } from "../../support/service.js"

export type Route = string | Uint8Array | ((response: ServerResponse, request: IncomingMessage) => unknown)
export type Routes = Record<string, Route>

export const INDEX = "/.well-known/agent-skills/index.json"
export const PAGE = "<!DOCTYPE html>\n<html><body>Welcome</body></html>"

export const answer =
  (status: number, headers = {}, body: string | Uint8Array = ""): Route =>
  (response) =>
    response.writeHead(status, headers).end(body)

export const page = answer(200, { "content-type": "text/html" }, PAGE)

/** A loopback server with ETags, whose files and faults a test can change. */
export const serve = (routes: Routes = {}, headers: Record<string, string> = {}) =>
  Effect.gen(function* () {
    const requests: Array<{ url: string; headers: IncomingHttpHeaders; response: ServerResponse }> = []
    const site = { url: "", routes, requests, statuses: () => requests.map(({ response }) => response.statusCode) }
    const server = createServer((request, response) => {
      requests.push({ url: request.url, headers: request.headers, response })
      const route = site.routes[decodeURIComponent(request.url.split("?")[0])] ?? site.routes["*"] ?? answer(404)
      if (typeof route === "function") return route(response, request)
      const etag = `"${hexDigestOf(route)}"`
      const isKnown = request.headers["if-none-match"] === etag
      return response.writeHead(isKnown ? 304 : 200, { etag, ...headers }).end(isKnown ? undefined : route)
    })
    yield* Effect.acquireRelease(
      Effect.async<void>((resume) => void server.listen(0, "127.0.0.1", () => resume(Effect.void))),
      () => Effect.sync(() => server.close().closeAllConnections())
    )
    site.url = `http://127.0.0.1:${server.address().port}`
    return site
  })

/** A 0.2 site. Text is a single file, and bytes are an archive. */
export const wellKnown = (skills: Record<string, string | Uint8Array>, extra: Record<string, object> = {}): Routes => {
  const entries = Object.entries(skills).map(([name, content]) => ({
    name,
    type: typeof content === "string" ? "skill-md" : "archive",
    description: `About ${name}.`,
    url: name,
    digest: digestOf(Buffer.from(content)),
    ...extra[name]
  }))
  return {
    [INDEX]: JSON.stringify({ $schema: SCHEMA_0_2, skills: entries }),
    ...Object.fromEntries(Object.entries(skills).map(([name, content]) => [at(name), content]))
  }
}

export const at = (name: string) => `/.well-known/agent-skills/${name}`

export const singles = (...names: Array<string>) => Object.fromEntries(names.map((name) => [name, skillMd(name)]))

export const clients = [
  ["fetch", FetchHttpClient.layer],
  ["the Node client", NodeHttpClient.layer]
] as const

export const layerAt = (url: string, options = {}, client = FetchHttpClient.layer) =>
  Layer.provide(HttpProvider.layer({ url, poll: false, retries: 0, ...options }), client)

export const skillsAt = (...given: Parameters<typeof layerAt>) => serviceOf(layerAt(...given))

/** The provider itself, with no service to cache or retry around it. */
export const providerAt = (...given: Parameters<typeof layerAt>) =>
  Effect.map(Layer.build(layerAt(...given)), (built) => {
    const members = membersOf(built)
    return { ...members, list: Effect.suspend(() => members.discover({ cwd: "/" })) }
  })

export const failureOf = (effect: Effect.Effect<unknown, { _tag: string; message: string }, unknown>) =>
  Effect.map(Effect.flip(effect), ({ _tag, message }) => `${_tag}: ${message}`)
