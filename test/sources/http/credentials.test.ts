import { readFileSync } from "node:fs"
import { inspect } from "node:util"
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import * as HttpClient from "@effect/platform/HttpClient"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Logger, Redacted, Schema, Tracer } from "effect"
import * as HttpProvider from "../../../src/sources/http/HttpProvider.js"
import { Options, settingsOf } from "../../../src/sources/http/options.js"
import { tempTree } from "../../support/files.js"
import { filesIn } from "../../support/filesIn.js"
import { codesOf } from "../../support/service.js"
import { answer, at, clients, failureOf, INDEX, providerAt, serve, singles, skillsAt, wellKnown } from "./site.js"

const SECRET = "s3cr3t"
const secrets = { token: Redacted.make(SECRET), headers: { "X-Key": SECRET } }
const sent = ({ requests }) =>
  inspect(
    requests.map(({ url, headers }) => [url, headers]),
    { depth: 5 }
  )

describe.each(clients)("with %s", (_, client) => {
  it.scopedLive("credentials go to the site's own origin, on every hop, and to no other", () =>
    Effect.gen(function* () {
      const routes = wellKnown(singles("a", "b"))
      const cdn = yield* serve(routes)
      const site = yield* serve({
        [INDEX]: answer(301, { location: "/moved/index.json" }),
        "/moved/index.json": wellKnown(singles("a", "b"), { b: { url: cdn.url + at("b") } })[INDEX],
        "/moved/a": (response, { url }) =>
          response.writeHead(307, { location: `${cdn.url}${at("a")}?${url.split("?")[1]}&cdn=1` }).end()
      })
      const skills = yield* skillsAt(`${site.url}?sig=${SECRET}`, { ...secrets, allowOrigins: [cdn.url] }, client)
      yield* Effect.all([skills.get("a"), skills.get("b")])
      expect(
        site.requests.map(({ url, headers }) => [url.split("?")[1], headers.authorization, headers["x-key"]])
      ).toEqual(Array(3).fill([`sig=${SECRET}`, `Bearer ${SECRET}`, SECRET]))
      expect(cdn.requests.map(({ url }) => url)).toEqual([`${at("a")}?cdn=1`, at("b")])
      expect(sent(cdn)).not.toContain(SECRET)
    })
  )

  it.scopedLive("neither an index nor a redirect leads to an origin that the host has not allowed", () =>
    Effect.gen(function* () {
      const other = yield* serve(wellKnown(singles("a", "b")))
      const site = yield* serve({
        ...wellKnown(singles("a", "b"), { b: { url: other.url + at("b") } }),
        [at("a")]: answer(302, { location: "/hop" }),
        "/hop": answer(302, { location: other.url + at("a") })
      })
      const skills = yield* skillsAt(site.url, {}, client)
      expect(codesOf(yield* skills.snapshot())).toEqual(["origin-refused"])
      expect(yield* failureOf(skills.get("a"))).toMatch(/^SkillAccessDenied: .*not in allowOrigins/)
      expect(other.requests).toEqual([])
    })
  )

  it.scopedLive("no credential shows in a result, an error, a log, a span or the cache", () =>
    Effect.gen(function* () {
      const seen: Array<unknown> = []
      const folder = tempTree()
      const site = yield* serve({
        ...wellKnown(singles("good", "cut", "denied", "moved", "signed"), { signed: { url: "gone?key=s1gnature" } }),
        [at("cut")]: (response) => response.destroy(),
        [at("denied")]: answer(401, {}, SECRET),
        [at("moved")]: answer(302, { location: `/gone?sig=${SECRET}` })
      })
      const base = yield* Effect.tracer
      const tracer = Tracer.make({
        context: base.context,
        span: (...given) => seen[seen.push(base.span(...given)) - 1]
      })
      yield* Effect.gen(function* () {
        const url = `${site.url.replace("//", `//me:${SECRET}@`)}?sig=${SECRET}`
        const skills = yield* skillsAt(url, { headers: secrets.headers, cache: { folder } }, client)
        for (const { name } of yield* skills.list()) seen.push(yield* Effect.exit(skills.get(name)))
        seen.push(yield* skills.snapshot())
      }).pipe(Effect.withTracer(tracer), Effect.provide(Logger.add(Logger.make(({ message }) => seen.push(message)))))
      const basic = Buffer.from(`me:${SECRET}`).toString("base64")
      expect(site.requests[0].headers.authorization).toBe(`Basic ${basic}`)
      const told = seen.map((each) => (each._tag === "Span" ? [each.name, each.attributes, each.status] : each))
      const everything = inspect([told, filesIn(folder).map((path) => readFileSync(path, "utf8"))], {
        depth: 12,
        maxArrayLength: null
      })
      expect(everything).toContain("HttpProvider.download")
      expect(everything).toContain("answered 401")
      // The cache has the index as it came, signed links and all.
      expect(inspect(told, { depth: 12 })).not.toContain("s1gnature")
      expect(everything).not.toMatch(new RegExp(`${SECRET}|${basic}`))
    })
  )
})

it.scopedLive("keeps the options that the host gave its client, and reads statuses through its filter", () =>
  Effect.gen(function* () {
    const site = yield* serve({ "/index.json": '{"skills": []}' })
    const init = Layer.succeed(FetchHttpClient.RequestInit, { headers: { "x-host": "yes" } })
    const client = Layer.effect(HttpClient.HttpClient, Effect.map(HttpClient.HttpClient, HttpClient.filterStatusOk))
    yield* (yield* providerAt(site.url, {}, client.pipe(Layer.provide(FetchHttpClient.layer), Layer.provide(init))))
      .list
    expect(site.requests.map(({ headers }) => headers["x-host"])).toEqual(["yes", "yes", "yes"])
  })
)

// These only check options: nothing is sent.
describe("options", () => {
  const url = "https://skills.example"

  it.effect.each<[object, RegExp]>([
    [{ url: `skills.example/?sig=${SECRET}` }, /url: .*begins with https:\/\//],
    [{ url: "localhost:8080" }, /url: .*begins with https:\/\//],
    [{ url: `https://me:${SECRET}@[bad` }, /url: .*whole URL/],
    [{ url: `http://me:${SECRET}@skills.example` }, /url: http:\/\/skills.example is plain HTTP.*allowHttp/],
    [{ url: "http://127.0.0.1.example" }, /plain HTTP/],
    [{ url, token: `${SECRET}\nx: y` }, /token: .*one line/],
    [{ url, headers: `x-key: ${SECRET}` }, /headers: /],
    [{ url, headers: { "x key": SECRET } }, /headers: .*name of a header/],
    [{ url, names: ["../a"] }, /names.0: A name is/],
    [{ url, pins: { a: "abc" } }, /pins.a: .*sha256/],
    [{ url, pins: { A: `sha256:${"0".repeat(64)}` } }, /pins: .*skill's name/],
    [{ url, allowOrigins: [`${url}/path`] }, /allowOrigins.0: .*origin/],
    [{ url, poll: "often" }, /poll: .*30 seconds/],
    [{ url, layout: "well-known", manifests: {} }, /manifests: Only the plain layout/],
    [{ url, tokn: SECRET }, /tokn: is unexpected/]
  ])("are refused with the cause, and without the secret: $1", ([options, expected]) =>
    Effect.gen(function* () {
      const failure = yield* failureOf(Effect.scoped(Layer.build(HttpProvider.layerFetch(options))))
      expect(failure).toMatch(expected)
      expect(failure).not.toContain(SECRET)
    })
  )

  it.effect("allow plain HTTP on a later hop only if the host does", () =>
    Effect.gen(function* () {
      const refusalWith = (allowHttp: boolean) =>
        Effect.map(settingsOf({ url, allowHttp, allowOrigins: ["http://cdn.example"] }), ({ site }) =>
          site.refusalOf(new URL("http://cdn.example/a"))
        )
      expect([yield* refusalWith(false), yield* refusalWith(true)]).toEqual([
        expect.stringContaining("plain HTTP"),
        undefined
      ])
    })
  )

  it.effect("decode from JSON with their secrets redacted, into what the Layer takes", () =>
    Effect.gen(function* () {
      const json = { url: `${url}?sig=${SECRET}`, token: SECRET, headers: { "x-key": SECRET }, poll: "5 minutes" }
      const decoded = yield* Schema.decodeUnknown(Options)(json)
      expect(inspect(decoded) + JSON.stringify(decoded)).not.toContain(SECRET)
      expect((yield* settingsOf(decoded)).poll).toBe(300_000)
    })
  )
})
