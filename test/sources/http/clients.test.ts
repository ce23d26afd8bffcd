import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib"
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { answer, clients, failureOf, providerAt, type Routes, serve } from "./site.js"

// Fetch decompresses and follows redirects by itself, and the others do neither. The provider must hide the difference.

const TEXT = "A line of the file.\n".repeat(200)
const encodings = [
  ["gzip", gzipSync],
  ["deflate", deflateSync],
  ["br", brotliCompressSync]
] as const

const readNotes = (routes: Routes, client) =>
  serve(routes).pipe(
    Effect.flatMap(({ url }) => providerAt(url, { layout: "plain", names: ["a"] }, client)),
    Effect.flatMap((provider) => provider.readResource("a", "notes")),
    Effect.map((bytes) => Buffer.from(bytes))
  )

describe.each([...clients, ["undici", NodeHttpClient.layerUndici] as const])("with %s", (_, client) => {
  it.scopedLive.each(encodings)("undoes $0 exactly once, after a redirect", ([encoding, compress]) =>
    Effect.gen(function* () {
      const file = compress(TEXT)
      const sent = compress(file)
      const routes = {
        "/a/notes": answer(302, { location: "/moved" }),
        "/moved": answer(200, { "content-encoding": encoding, "content-length": sent.length }, sent)
      }
      expect(yield* readNotes(routes, client)).toEqual(file)
    })
  )

  it.scopedLive.each(encodings)("refuses a body in $0 that ends before its length", ([encoding, compress]) =>
    Effect.gen(function* () {
      const sent = compress(TEXT)
      const headers = { "content-encoding": encoding, "content-length": sent.length }
      const cut = (response) =>
        response.writeHead(200, headers).write(sent.subarray(0, 20), () => response.socket.end())
      expect(yield* failureOf(readNotes({ "/a/notes": cut }, client))).toMatch(/^SkillUnavailable: .*cut short/)
    })
  )

  it.scopedLive("leaves a redirect to another origin unfollowed", () =>
    Effect.gen(function* () {
      const other = yield* serve({ "/notes": TEXT })
      const routes = { "/a/notes": answer(302, { location: `${other.url}/notes` }) }
      expect(yield* failureOf(readNotes(routes, client))).toMatch(/^SkillAccessDenied: .*not in allowOrigins/)
      expect(other.requests).toEqual([])
    })
  )
})

it.scopedLive("keeps the fetch and the options that the host gave its client, but for redirects", () =>
  Effect.gen(function* () {
    const calls: Array<RequestInit> = []
    const own = Layer.merge(
      Layer.succeed(FetchHttpClient.Fetch, (url, init) => {
        calls.push(init)
        return fetch(url, init)
      }),
      Layer.succeed(FetchHttpClient.RequestInit, { redirect: "follow", keepalive: true })
    )
    const file = gzipSync(TEXT)
    const routes = { "/a/notes": answer(200, { "content-encoding": "gzip" }, gzipSync(file)) }
    expect(yield* readNotes(routes, Layer.provide(FetchHttpClient.layer, own))).toEqual(file)
    expect(calls).toMatchObject([{ redirect: "manual", keepalive: true }])
  })
)
