import * as fs from "node:fs"
import { basename, join, relative } from "node:path"
import { expect, it } from "@effect/vitest"
import { ConfigProvider, Effect, Logger, LogLevel } from "effect"
import { hexDigestOf } from "../../../src/system/digest.js"
import { skillMd, tempTree } from "../../support/files.js"
import { filesIn } from "../../support/filesIn.js"
import { codesOf, namesOf } from "../../support/service.js"
import { answer, failureOf, providerAt, type Routes, serve, singles, skillsAt, wellKnown } from "./site.js"

const down = { "*": answer(503) }
const plain = { "/index.json": '{"skills": ["a"]}', "/a/SKILL.md": skillMd("a") }
const quietly = Logger.withMinimumLogLevel(LogLevel.None)

/** A site whose skill `a` has been read into a cache, and a way to start again on that cache. */
const warmed = Effect.fnUntraced(function* (routes: Routes, options = {}, headers = {}) {
  const folder = tempTree()
  const site = yield* serve(routes, headers)
  const restart = (more = {}) => skillsAt(site.url, { cache: { folder }, ...options, ...more })
  yield* Effect.scoped(Effect.flatMap(restart(), (skills) => skills.get("a")))
  site.requests.length = 0
  return { site, folder, restart }
})

it.scopedLive.each([
  ["0.2", wellKnown(singles("a")), {}, ["index-from-cache", "provider-failed"]],
  ["plain", plain, {}, ["index-from-cache", "provider-failed"]],
  ["indexless", plain, { layout: "plain", names: ["a"] }, []]
])("serves a $0 site after a restart during an outage", ([, routes, options, codes]) =>
  Effect.gen(function* () {
    const { site, restart } = yield* warmed(routes, options)
    site.routes = down
    const skills = yield* restart()
    expect([(yield* skills.get("a")).body, codesOf(yield* skills.snapshot())]).toEqual(["Body.", codes])
  }).pipe(quietly)
)

it.scopedLive("transfers no body after a restart while nothing has changed", () =>
  Effect.gen(function* () {
    const { site, restart } = yield* warmed(wellKnown(singles("a")))
    yield* (yield* restart()).get("a")
    expect(site.statuses()).toEqual([304])
  })
)

it.scopedLive("does not stand in for a refusal, or serve other credentials", () =>
  Effect.gen(function* () {
    const { site, restart } = yield* warmed(wellKnown(singles("a")), { token: "mine" })
    site.routes = down
    expect(yield* (yield* restart({ token: "theirs" })).list()).toEqual([])
    expect(namesOf(yield* (yield* restart()).list())).toEqual(["a"])
    site.routes = { "*": answer(401) }
    expect(yield* (yield* restart()).list()).toEqual([])
  })
)

it.scopedLive("never serves a file that was altered, and mends it", () =>
  Effect.gen(function* () {
    const { site, folder, restart } = yield* warmed(wellKnown(singles("a")))
    const [routes, file] = [site.routes, join(folder, "http/v1", hexDigestOf(skillMd("a")))]
    fs.writeFileSync(file, skillMd("a", "", "Altered."))
    site.routes = down
    expect(yield* failureOf((yield* restart()).get("a"))).toMatch(/^SkillUnavailable/)
    site.routes = routes
    for (const note of filesIn(folder).filter((path) => path.endsWith(".json"))) fs.writeFileSync(note, "{")
    yield* (yield* restart()).get("a")
    expect(fs.readFileSync(file, "utf8")).toBe(skillMd("a"))
  })
)

it.scopedLive("keeps nothing that says no-store", () =>
  Effect.gen(function* () {
    for (const routes of [wellKnown(singles("a")), plain])
      expect(filesIn((yield* warmed(routes, {}, { "cache-control": "no-store" })).folder)).toEqual([])
  })
)

it.scopedLive("stays within its bound, and removes only its own files", () =>
  Effect.gen(function* () {
    const folder = tempTree({ "http/v1/mine.txt": "" })
    const bodies = Array.from({ length: 20 }, (_, n) => [`s${n}`, skillMd(`s${n}`, "", "x".repeat(8000))])
    const site = yield* serve(wellKnown(Object.fromEntries(bodies)))
    const skills = yield* skillsAt(site.url, { cache: { folder, maxBytes: 50_000 } })
    for (const [name] of bodies) {
      yield* skills.get(name)
      expect(filesIn(folder).reduce((sum, path) => sum + fs.statSync(path).size, 0)).toBeLessThanOrEqual(50_000)
    }
    expect(filesIn(folder).map((path) => basename(path))).toEqual(
      expect.arrayContaining(["mine.txt", hexDigestOf(bodies[19][1])])
    )
  })
)

it.scopedLive("warns once, and goes on, where it cannot write", () =>
  Effect.gen(function* () {
    const logged: Array<unknown> = []
    const site = yield* serve(wellKnown(singles("a")))
    const skill = yield* skillsAt(site.url, { cache: { folder: join(tempTree({ file: "" }), "file") } }).pipe(
      Effect.flatMap((skills) => skills.get("a")),
      Effect.provide(
        Logger.replace(
          Logger.defaultLogger,
          Logger.make(({ message }) => logged.push(String(message)))
        )
      )
    )
    expect([skill.body, logged]).toEqual(["Body.", [expect.stringContaining("Cannot write to the skills cache")]])
  })
)

it.scopedLive("lies in the user's cache folder by default", () =>
  Effect.gen(function* () {
    const home = tempTree()
    const site = yield* serve(wellKnown(singles("a")))
    yield* Effect.flatMap(skillsAt(site.url, { cache: true }), (skills) => skills.get("a")).pipe(
      Effect.withConfigProvider(ConfigProvider.fromJson({ XDG_CACHE_HOME: home, LOCALAPPDATA: home }))
    )
    expect(filesIn(home).map((path) => relative(home, path))).toContain(
      `effect-skills/http/v1/${hexDigestOf(skillMd("a"))}`
    )
  })
)

it.scopedLive("does not bring back in an outage what has been denied", () =>
  Effect.gen(function* () {
    const site = yield* serve({ "/index.json": '{"skills": ["a"]}', "/a/SKILL.md": skillMd("a") })
    const options = { manifests: { skills: true }, cache: { folder: tempTree() } }
    const provider = yield* providerAt(site.url, options)
    yield* provider.list
    const reads = [provider.get("a"), provider.list]
    site.routes = { "*": answer(403) }
    for (const read of reads) expect(yield* failureOf(read)).toMatch(/^SkillAccessDenied/)
    site.routes = { "*": answer(503) }
    const restarted = yield* providerAt(site.url, options)
    for (const read of [...reads, restarted.list]) expect(yield* failureOf(read)).toMatch(/^SkillUnavailable/)
  })
)

it.scopedLive("does not serve a download that it holds while the index is denied", () =>
  Effect.gen(function* () {
    const site = yield* serve(wellKnown(singles("a")))
    const skills = yield* skillsAt(site.url, { cache: { folder: tempTree() } })
    yield* skills.get("a")
    site.routes = { "*": answer(401) }
    yield* skills.refresh
    expect(yield* failureOf(skills.get("a"))).toMatch(/^SkillAccessDenied/)
    site.routes = wellKnown(singles("a"))
    expect((yield* skills.get("a")).body).toBe("Body.")
  })
)
