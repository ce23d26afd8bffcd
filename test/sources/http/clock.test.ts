import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, TestClock } from "effect"
import { yieldToEventLoop } from "../../../src/internal/slices.js"
import { hexDigestOf } from "../../../src/system/digest.js"
import { HOUR_MILLIS, withSteppingClock } from "../../support/clock.js"
import { skillMd, tempTree } from "../../support/files.js"
import { answer, failureOf, INDEX, providerAt, serve, singles, wellKnown } from "./site.js"

describe.each([-HOUR_MILLIS, HOUR_MILLIS])("after the wall clock steps by %i ms", (millis) => {
  it.scoped("Retry-After holds for as long as it said", () =>
    withSteppingClock(
      Effect.fnUntraced(function* (step) {
        const site = yield* serve({ [INDEX]: answer(429, { "retry-after": "120" }) })
        const provider = yield* providerAt(site.url)
        yield* Effect.flip(provider.list)
        site.routes = wellKnown(singles("a"))
        step(millis)
        expect(yield* failureOf(provider.get("a"))).toMatch(/no more requests for 120 seconds/)
        yield* TestClock.adjust("2 minutes")
        expect((yield* provider.get("a")).body).toBe("Body.")
      })
    )
  )

  it.scoped("a file is fresh for as long as its max-age", () =>
    withSteppingClock(
      Effect.fnUntraced(function* (step) {
        const routes = { "/index.json": '{"skills": ["a"]}', "/a/x": "one" }
        const site = yield* serve(routes, { "cache-control": "max-age=60" })
        const provider = yield* providerAt(site.url, { manifests: { skills: true } })
        const read = Effect.map(provider.readResource("a", "x"), (bytes) => Buffer.from(bytes).toString())
        yield* read
        routes["/a/x"] = "two"
        step(millis)
        expect(yield* read).toBe("one")
        yield* TestClock.adjust("1 minute")
        expect(yield* read).toBe("two")
      })
    )
  )

  it.scoped("a download that is under way is still retried", () =>
    withSteppingClock(
      Effect.fnUntraced(function* (step) {
        const site = yield* serve()
        site.routes[INDEX] = (response) => {
          step(millis)
          site.routes = wellKnown(singles("a"))
          response.writeHead(503).end()
        }
        const listing = yield* Effect.fork((yield* providerAt(site.url, { retries: 1 })).list)
        const isBackingOff = Effect.map(TestClock.sleeps(), (times) => [...times].some((time) => time <= 250))
        yield* Effect.repeat(Effect.zipRight(yieldToEventLoop, isBackingOff), {
          until: (is) => is || listing.unsafePoll() !== null
        })
        yield* TestClock.adjust(250)
        expect((yield* Fiber.join(listing)).candidates).toHaveLength(1)
      })
    )
  )
})

it.scopedLive("evicts a file that is stamped in the future before one that was used since", () =>
  Effect.gen(function* () {
    const stale = `http/v1/${"0".repeat(64)}`
    const folder = tempTree({ [stale]: "x".repeat(30_000) })
    const nextYear = new Date(Date.now() + 365 * 24 * HOUR_MILLIS)
    fs.utimesSync(join(folder, stale), nextYear, nextYear)
    const bodies = Object.fromEntries(["a", "b", "c"].map((name) => [name, skillMd(name, "", "x".repeat(8000))]))
    const provider = yield* providerAt((yield* serve(wellKnown(bodies))).url, { cache: { folder, maxBytes: 50_000 } })
    for (const name of Object.keys(bodies)) yield* provider.get(name)
    expect(fs.existsSync(join(folder, stale))).toBe(false)
    expect(fs.existsSync(join(folder, "http/v1", hexDigestOf(bodies.a)))).toBe(true)
  })
)
