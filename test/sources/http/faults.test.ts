import { gzipSync } from "node:zlib"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, TestClock } from "effect"
import { yieldToEventLoop } from "../../../src/internal/slices.js"
import { formats, type Item, own } from "../../archive/archives.js"
import { skillMd, tempTree } from "../../support/files.js"
import { filesIn } from "../../support/filesIn.js"
import { codesOf, namesOf } from "../../support/service.js"
import {
  answer,
  at,
  clients,
  failureOf,
  INDEX,
  page,
  providerAt,
  type Route,
  serve,
  singles,
  skillsAt,
  wellKnown
} from "./site.js"

const endless: Route = (response) => {
  const more = () => response.write(" ".repeat(16_384), (failure) => failure || setImmediate(more))
  more()
}
const stalls: Route = (response) => response.writeHead(200, { "content-length": 100 }).write("---")
const cutBy =
  (end: "destroy" | "resetAndDestroy", headers = {}): Route =>
  (response) =>
    response.writeHead(200, headers).write("---", () => setImmediate(() => response.socket?.[end]()))
const bomb = answer(200, { "content-encoding": "gzip" }, gzipSync(Buffer.alloc(5_000_000, " ")))

const small = { indexBytes: 100_000, skillFileBytes: 100_000, archiveBytes: 100_000, filesPerSkill: 10 }

describe.each(clients)("with %s", (_, client) => {
  it.scopedLive.each<[string, Route, RegExp]>([
    ["is not JSON", '{"skills": [{"name": "a"', /^InvalidSkill: .*index.json.*not valid JSON/],
    ["is empty", "", /^InvalidSkill: .*not valid JSON/],
    ["has no skills", "{}", /^InvalidSkill: .*no list of "skills"/],
    ["has an unknown schema", '{"$schema": "v9", "skills": []}', /^InvalidSkill: .*\$schema "v9" is unknown/],
    ["never ends", endless, /^LimitExceeded: .*limits.indexBytes/],
    [
      "says that it is huge",
      (response) => response.writeHead(200, { "content-length": 1e9 }).write("{"),
      /^LimitExceeded/
    ],
    ["is huge once decompressed", bomb, /^LimitExceeded: .*limits.indexBytes/],
    ["is an HTML page", page, /^SkillUnavailable: .*HTML page/],
    ["is cut", cutBy("destroy"), /^SkillUnavailable: .*(cut short|no answer)/],
    ["is refused", answer(401), /^SkillAccessDenied: .*401/],
    ["is down", answer(503), /^SkillUnavailable: .*503/],
    ["is gone", answer(410), /^DiscoveryNotSupported: .*no index at/],
    ["redirects for ever", answer(302, { location: INDEX }), /^SkillUnavailable: .*more than 5 times/]
  ])("an index that $0 is a tagged error", ([, route, expected]) =>
    Effect.gen(function* () {
      const site = yield* serve({ [INDEX]: route })
      const provider = yield* providerAt(site.url, { limits: small }, client)
      expect(yield* failureOf(provider.list)).toMatch(expected)
    })
  )

  it.scopedLive.each<[string, Route, RegExp]>([
    ["has another digest", skillMd("bad", "", "Altered."), /^SkillVerificationFailed: .*the index promised sha256:/],
    ["is an HTML page", page, /^SkillVerificationFailed: .*HTML page/],
    ["is missing", answer(404), /^SkillVerificationFailed: .*does not have/],
    ["is forbidden", answer(403), /^SkillAccessDenied/],
    ["never ends", endless, /^LimitExceeded: .*limits.skillFileBytes/],
    ["fails without end", (response) => endless(response.writeHead(500)), /^SkillUnavailable: .*500/],
    ["is cut before its length", cutBy("destroy", { "content-length": 100 }), /^SkillUnavailable/],
    ["is reset", cutBy("resetAndDestroy"), /^SkillUnavailable/]
  ])("a download that $0 spares the other skills, and is not cached", ([, route, expected]) =>
    Effect.gen(function* () {
      const folder = tempTree()
      const site = yield* serve({ ...wellKnown(singles("bad", "good")), [at("bad")]: route })
      const skills = yield* skillsAt(site.url, { limits: small, cache: { folder } }, client)
      yield* skills.list()
      const before = filesIn(folder)
      expect(yield* failureOf(skills.get("bad"))).toMatch(expected)
      expect(filesIn(folder)).toEqual(before)
      expect((yield* skills.get("good")).body).toBe("Body.")
    })
  )

  it.scoped.each<[string, Route]>([
    ["before its headers", () => {}],
    ["in its body", stalls]
  ])("a reply that stalls $0 is unavailable, and is hung up on", ([, route]) =>
    Effect.gen(function* () {
      const site = yield* serve({ ...wellKnown(singles("bad", "good")), [at("bad")]: route })
      const provider = yield* providerAt(site.url, { timeout: "1 hour" }, client)
      yield* provider.list
      const reading = yield* Effect.fork(failureOf(provider.get("bad")))
      yield* Effect.repeat(yieldToEventLoop, { until: () => site.requests.length === 2 })
      expect((yield* provider.get("good")).body).toBe("Body.")
      yield* Effect.repeat(TestClock.adjust("10 seconds"), { until: () => reading.unsafePoll() !== null })
      expect(yield* Fiber.join(reading)).toMatch(/^SkillUnavailable: .*sent nothing for 10 seconds/)
      yield* Effect.repeat(yieldToEventLoop, { until: () => site.requests[1].response.destroyed })
    })
  )

  it.scopedLive("a compressed file is decompressed once, even if it is a gzip itself", () =>
    Effect.gen(function* () {
      const file = gzipSync("inner")
      const site = yield* serve({ "/a/x.gz": answer(200, { "content-encoding": "gzip" }, gzipSync(file)) })
      const provider = yield* providerAt(site.url, { layout: "plain", names: ["a"] }, client)
      expect(Buffer.from(yield* provider.readResource("a", "x.gz"))).toEqual(file)
    })
  )
})

it.scopedLive("gives up on a download at its timeout", () =>
  Effect.gen(function* () {
    const provider = yield* providerAt((yield* serve({ [INDEX]: stalls })).url, { timeout: 50 })
    expect(yield* failureOf(provider.list)).toMatch(/^SkillUnavailable: .*took more than 50ms/)
  })
)

describe.each(formats)("a %s", (_, archiveOf) => {
  it.scopedLive.each<[string, Item, RegExp]>([
    ["..", ["../../../escaped", "x"], /^InvalidSkill: .*"\.\." segment/],
    ["an absolute path", ["/escaped", "x"], /^InvalidSkill: .*absolute/],
    ["an outward link", ["a", { link: "../escaped" }], /^InvalidSkill: .*leads outside/],
    ["an absolute link", ["a", { link: "/escaped" }], /^InvalidSkill: .*leads outside/],
    ["too many bytes", ["a", new Uint8Array(2_000_000)], /^LimitExceeded: .*limits.archiveBytes/]
  ])("with $0 is refused, spares the other skills, and writes nothing", ([, item, expected]) =>
    Effect.gen(function* () {
      const root = tempTree()
      const site = yield* serve(
        wellKnown({ bad: yield* Effect.promise(() => archiveOf([own, item])), ...singles("good") })
      )
      const skills = yield* skillsAt(site.url, { limits: small, cache: { folder: `${root}/cache` } })
      yield* skills.list()
      const before = filesIn(root)
      expect(yield* failureOf(skills.get("bad"))).toMatch(expected)
      expect(filesIn(root)).toEqual(before)
      expect((yield* skills.get("good")).body).toBe("Body.")
    })
  )
})

it.scopedLive("skips each bad entry of an index with a diagnostic, and keeps the rest", () =>
  Effect.gen(function* () {
    const bad = {
      a: { type: "wheel" },
      b: { digest: "md5:00" },
      c: { name: "../c" },
      d: { description: " " },
      e: { url: "http://" },
      f: { url: "data:text/plain,x" },
      h: { name: "good" }
    }
    const site = yield* serve(wellKnown(singles("good", ...Object.keys(bad)), bad))
    const snapshot = yield* (yield* skillsAt(site.url)).snapshot()
    expect([namesOf(snapshot.skills), snapshot.complete]).toEqual([["good"], true])
    expect(codesOf(snapshot)).toEqual([
      ...Array(5).fill("index-entry-invalid"),
      "origin-refused",
      "index-entry-invalid"
    ])
  })
)

it.scopedLive("skips a 0.1 entry whose files lead out of its folder", () =>
  Effect.gen(function* () {
    const skills = [{ name: "a", description: "A.", files: ["SKILL.md", "../b/secret"] }]
    const site = yield* serve({ "/.well-known/skills/index.json": JSON.stringify({ skills }) })
    const { candidates, diagnostics } = yield* (yield* providerAt(site.url)).list
    expect([candidates, diagnostics]).toMatchObject([[], [{ message: expect.stringContaining("../b/secret") }]])
  })
)

it.scopedLive("never takes a site's catch-all page for a plain skill's file", () =>
  Effect.gen(function* () {
    const site = yield* serve({ "/index.json": '{"skills": ["a", "b"]}', "/a/SKILL.md": skillMd("a"), "*": page })
    const skills = yield* skillsAt(site.url)
    const snapshot = yield* skills.snapshot()
    expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([["a"], ["listed-skill-failed", "provider-failed"]])
    expect(yield* failureOf(skills.readResource("a", "references/x.md"))).toMatch(/^SkillUnavailable: .*HTML page/)
    expect(yield* failureOf(skills.listResources("a"))).toMatch(/HTML page/)
    expect((yield* skills.readResource("a", "assets/form.html")).length).toBeGreaterThan(0)
  })
)

describe("retries", () => {
  it.scoped("stop at their bound, and are not made for what is absent or denied", () =>
    Effect.gen(function* () {
      const site = yield* serve({ "/a/SKILL.md": answer(500), "/b/SKILL.md": answer(403) })
      const provider = yield* providerAt(site.url, { layout: "plain", names: ["a", "b", "c"], retries: 2 })
      yield* Effect.all([Effect.flip(provider.get("b")), Effect.flip(provider.get("c"))])
      const reading = yield* Effect.fork(failureOf(provider.get("a")))
      yield* Effect.repeat(TestClock.adjust(50), { until: () => reading.unsafePoll() !== null })
      expect(site.statuses()).toEqual([403, 404, 500, 500, 500])
    })
  )

  it.scoped("wait for as long as Retry-After says", () =>
    Effect.gen(function* () {
      const site = yield* serve({ [INDEX]: answer(429, { "retry-after": "5" }) })
      const listing = yield* Effect.fork((yield* providerAt(site.url, { retries: 1 })).list)
      const isBackingOff = Effect.map(TestClock.sleeps(), (times) => [...times].some((time) => time <= 250))
      yield* Effect.repeat(Effect.zipRight(yieldToEventLoop, isBackingOff), { until: (is) => is })
      site.routes = wellKnown(singles("a"))
      yield* TestClock.adjust(4999)
      expect([[...(yield* TestClock.sleeps())].includes(5000), site.statuses()]).toEqual([true, [429]])
      yield* TestClock.adjust(1)
      expect(namesOf((yield* Fiber.join(listing)).candidates)).toEqual(["a"])
    })
  )

  it.scoped.each([
    { "retry-after": "120" },
    { "retry-after": "Mon, 01 Jan 2024 00:02:00 GMT", date: "Mon, 01 Jan 2024 00:00:00 GMT" }
  ])("hold off later requests too, after $retry-after", (headers) =>
    Effect.gen(function* () {
      const site = yield* serve({ [INDEX]: answer(503, headers) })
      const provider = yield* providerAt(site.url)
      yield* Effect.flip(provider.list)
      site.routes = wellKnown(singles("a"))
      yield* TestClock.adjust("1 minute")
      expect(yield* failureOf(provider.get("a"))).toMatch(/^SkillUnavailable: .*no more requests for 60 seconds/)
      expect(site.statuses()).toEqual([503])
      yield* TestClock.adjust("1 minute")
      expect((yield* provider.get("a")).body).toBe("Body.")
    })
  )
})
