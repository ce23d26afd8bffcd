import { gzipSync } from "node:zlib"
import * as HttpClient from "@effect/platform/HttpClient"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Scheduler } from "effect"
import { clients, failureOf, providerAt, type Route, serve } from "./site.js"

// No digest covers these files, so only the reply itself can tell that it was cut.

const WHOLE = Buffer.from(Array.from({ length: 5000 }, (_, line) => `Line ${line}\n`).join(""))
const half = (bytes: Uint8Array) => bytes.subarray(0, bytes.length / 2)

/** A proxy whose origin was cut. It knows the length of the file itself, and not of what was compressed on the way. */
const cutBehindProxy: Route = (response, { headers }) =>
  headers["accept-encoding"]?.includes("gzip")
    ? response.writeHead(200, { "content-encoding": "gzip" }).end(half(gzipSync(WHOLE)))
    : response.writeHead(200, { "content-length": WHOLE.length }).write(half(WHOLE), () => response.socket.end())

const cutAtOnce: Route = (response) => response.writeHead(200).write("Line", () => response.socket.end())

describe.each(clients)("with %s, a file is never given in part", (_, client) => {
  const reading = (route: Route, layer = client) =>
    serve({ "/a/notes.md": route }).pipe(
      Effect.flatMap(({ url }) => providerAt(url, { layout: "plain", names: ["a"] }, layer)),
      Effect.flatMap((provider) => provider.readResource("a", "notes.md")),
      Effect.map(({ length }) => `${length} bytes`)
    )

  it.scopedLive("when a server that compresses is cut behind a proxy", () =>
    Effect.gen(function* () {
      expect(yield* failureOf(reading(cutBehindProxy))).toMatch(/^SkillUnavailable: .*cut short/)
    })
  )

  it.scopedLive("when it is cut while the host's own client is busy with the reply", () =>
    Effect.gen(function* () {
      const slow = Effect.map(
        HttpClient.HttpClient,
        HttpClient.tap(() => Effect.sleep(30))
      )
      const layer = Layer.provide(Layer.effect(HttpClient.HttpClient, slow), client)
      expect(yield* failureOf(reading(cutBehindProxy, layer))).toMatch(/^SkillUnavailable: .*cut short/)
    })
  )

  it.scopedLive("when it is cut while the host's fibers are kept waiting", () =>
    Effect.gen(function* () {
      const failure = yield* failureOf(Effect.withScheduler(reading(cutAtOnce), Scheduler.timer(30)))
      expect(failure).toMatch(/^SkillUnavailable: .*cut short/)
    })
  )
})
