import { describe, expect, it } from "@effect/vitest"
import { Deferred, Effect, Fiber, Stream, TestClock } from "effect"
import { Lru } from "../../../src/internal/Lru.js"
import { yieldToEventLoop } from "../../../src/internal/slices.js"
import { digestOf } from "../../../src/system/digest.js"
import { own, tarGzOf } from "../../archive/archives.js"
import { skillMd, tempTree } from "../../support/files.js"
import { codesOf, namesOf } from "../../support/service.js"
import { answer, at, failureOf, INDEX, page, providerAt, serve, singles, skillsAt, wellKnown } from "./site.js"

const FOR_AN_HOUR = { "cache-control": "max-age=3600" }
const OLD_INDEX = "/.well-known/skills/index.json"
const oldIndex = (files = ["SKILL.md"]) => JSON.stringify({ skills: [{ name: "old", description: "Old.", files }] })
const plain = { "/index.json": '{"skills": ["a"]}', "/a/SKILL.md": skillMd("a"), "/a/assets/x": "one" }
const text = (bytes: Uint8Array) => Buffer.from(bytes).toString()

describe("finding the index", () => {
  it.scopedLive("tries 0.2, 0.1 and plain in that order, past pages and an object store's 403", () =>
    Effect.gen(function* () {
      const site = yield* serve({ ...wellKnown(singles("new")), [OLD_INDEX]: oldIndex(), ...plain })
      const listed = Effect.flatMap(skillsAt(site.url), (skills) => Effect.map(skills.list(), namesOf))
      expect(yield* listed).toEqual(["new"])
      site.routes[INDEX] = answer(403)
      expect(yield* listed).toEqual(["old"])
      site.routes[OLD_INDEX] = page
      expect(yield* listed).toEqual(["a"])
    })
  )

  it.scopedLive.each(["/team", "/team/", "/team/.well-known/agent-skills", `/team${INDEX}`])("takes %s", (path) =>
    Effect.gen(function* () {
      const routes = Object.entries(wellKnown(singles("a"))).map(([each, route]) => [`/team${each}`, route])
      const site = yield* serve(Object.fromEntries(routes))
      expect((yield* (yield* skillsAt(site.url + path)).get("a")).body).toBe("Body.")
      expect(site.statuses()).toEqual([200, 200])
    })
  )

  it.scopedLive("does not fall back to a layout without digests once the index is denied", () =>
    Effect.gen(function* () {
      const site = yield* serve({ ...wellKnown(singles("new")), ...plain })
      const provider = yield* providerAt(site.url)
      yield* provider.list
      site.routes[INDEX] = answer(403)
      expect(yield* failureOf(provider.list)).toMatch(/^SkillAccessDenied/)
    })
  )

  it.scopedLive("reads an index with a byte order mark and Windows line ends", () =>
    Effect.gen(function* () {
      const site = yield* serve({ ...plain, "/index.json": '\uFEFF{\r\n"skills": [\r\n"a"\r\n]}\r\n' })
      expect(namesOf(yield* (yield* skillsAt(site.url)).list())).toEqual(["a"])
    })
  )

  it.scopedLive("says that a promised manifest is not supported, and still serves the pinned names", () =>
    Effect.gen(function* () {
      const site = yield* serve({ "/a/SKILL.md": skillMd("a") })
      const skills = yield* skillsAt(site.url, { manifests: { skills: true, resources: true }, names: ["a"] })
      expect(namesOf(yield* skills.list())).toEqual(["a"])
      expect(yield* failureOf(skills.discover("http"))).toMatch(/^DiscoveryNotSupported/)
      expect(yield* failureOf(skills.listResources("a"))).toMatch(/^ResourceListingNotSupported/)
    })
  )

  it.scopedLive("offers what the host says that there is, never text, and asks nothing as it is built", () =>
    Effect.gen(function* () {
      const site = yield* serve()
      const offered = (options: object) =>
        Effect.map(providerAt(site.url, options), (members) =>
          ["discover", "listResources", "changes", "text"].filter((member) => members[member] !== undefined)
        )
      expect(yield* offered({ poll: undefined })).toEqual(["discover", "listResources", "changes"])
      expect(yield* offered({ layout: "plain" })).toEqual([])
      expect(yield* offered({ manifests: { skills: true } })).toEqual(["discover"])
      expect(yield* offered({ manifests: { resources: true } })).toEqual(["listResources"])
      expect(site.requests).toEqual([])
    })
  )
})

describe("requests", () => {
  it.scopedLive("are one for a listing and one for an archive, however many callers there are", () =>
    Effect.gen(function* () {
      const site = yield* serve(wellKnown({ tides: yield* Effect.promise(() => tarGzOf([own, ["x", "X"]])) }))
      const skills = yield* skillsAt(site.url)
      yield* Effect.forEach(["/a", "/b", "/c"], (cwd) => skills.list({ cwd }), { concurrency: "unbounded" })
      const reads = [skills.get("tides"), skills.readResource("tides", "X"), skills.listResources("tides")]
      const count = site.requests.length
      yield* Effect.all([...reads, ...reads], { concurrency: "unbounded" })
      yield* skills.get("tides")
      expect([count, site.requests.filter(({ url }) => url === at("tides")).length]).toEqual([1, 1])
    })
  )

  it.scopedLive("bring no body while the index is unchanged, and keep the candidates that an edit spares", () =>
    Effect.gen(function* () {
      const site = yield* serve(wellKnown(singles("a", "b")), FOR_AN_HOUR)
      const provider = yield* providerAt(site.url)
      const { candidates: before } = yield* provider.list
      const [a, b] = before
      expect((yield* provider.list).candidates).toBe(before)
      site.routes = wellKnown({ ...singles("a"), b: skillMd("b", "", "Edited.") })
      const { candidates } = yield* provider.list
      expect([Object.isFrozen(a), candidates[0] === a, candidates[1] === b]).toEqual([true, true, false])
      expect(site.statuses()).toEqual([200, 304, 200])
    })
  )

  it.scopedLive("that left before an edit do not answer a caller who came after it", () =>
    Effect.gen(function* () {
      const arrived = yield* Deferred.make<() => void>()
      const old = wellKnown(singles("old"))[INDEX]
      const site = yield* serve({
        [INDEX]: (response) =>
          Deferred.unsafeDone(
            arrived,
            Effect.succeed(() => response.end(old))
          )
      })
      const provider = yield* providerAt(site.url)
      yield* Effect.fork(provider.list)
      const release = yield* arrived
      site.routes = wellKnown(singles("new"))
      const later = yield* Effect.fork(provider.list)
      yield* yieldToEventLoop
      release()
      expect(namesOf((yield* Fiber.join(later)).candidates)).toEqual(["new"])
    })
  )

  it.scoped("for a file wait for its max-age, or for a refresh", () =>
    Effect.gen(function* () {
      const site = yield* serve({ ...plain }, FOR_AN_HOUR)
      const provider = yield* providerAt(site.url, { manifests: { skills: true } })
      const read = Effect.map(provider.readResource("a", "assets/x"), text)
      yield* Effect.all([read, read], { concurrency: 2 })
      yield* read
      yield* TestClock.adjust("1 hour")
      yield* read
      expect(site.statuses()).toEqual([200, 200, 304])
      site.routes["/a/assets/x"] = "two"
      yield* provider.list
      expect(yield* read).toBe("two")
    })
  )

  it.scopedLive.each([
    ["Mon, 01 Jan 2024 00:01:00 GMT", "Mon, 01 Jan 2024 00:00:00 GMT"],
    ["Mon, 01 Jan 2024 00:00:00 GMT", undefined]
  ])("use Last-Modified only where a second edit could not share its second", ([date, sent]) =>
    Effect.gen(function* () {
      const headers = { date, "last-modified": "Mon, 01 Jan 2024 00:00:00 GMT" }
      const site = yield* serve({ [INDEX]: answer(200, headers, '{"skills": []}') })
      yield* Effect.repeatN((yield* providerAt(site.url)).list, 1)
      expect(site.requests[1].headers["if-modified-since"]).toBe(sent)
    })
  )

  it.scopedLive("follow a skill that was republished after it was listed", () =>
    Effect.gen(function* () {
      const site = yield* serve(wellKnown(singles("a")))
      const skills = yield* skillsAt(site.url)
      yield* skills.list()
      site.routes = wellKnown({ a: skillMd("a", "", "Second edition.") })
      expect((yield* skills.get("a")).body).toBe("Second edition.")
    })
  )
})

describe("restrictions", () => {
  it.scopedLive("come from the index, where a flag that cannot be read is closed and a topic is no category", () =>
    Effect.gen(function* () {
      const extra = { a: { category: "raw" }, b: { modelInvocable: "maybe" }, c: { category: "travel" } }
      const skills = yield* skillsAt((yield* serve(wellKnown(singles("a", "b", "c"), extra))).url)
      expect(namesOf(yield* skills.list({ invoker: "model" }))).toEqual(["c"])
    })
  )

  it.scopedLive("come from the file and its sidecar too, where the index says less", () =>
    Effect.gen(function* () {
      const sidecar = "policy:\n  allow_implicit_invocation: false\n"
      const tides = yield* Effect.promise(() => tarGzOf([own, ["agents/openai.yaml", sidecar]]))
      const site = yield* serve({
        ...wellKnown({ tides, raw: skillMd("raw", "metadata:\n  category: raw") }),
        [OLD_INDEX]: oldIndex(["SKILL.md", "agents/openai.yaml"]),
        "/.well-known/skills/old/SKILL.md": skillMd("old"),
        "/.well-known/skills/old/agents/openai.yaml": sidecar
      })
      for (const [name, layout] of [["tides"], ["raw"], ["old", "well-known-0.1"]]) {
        const skills = yield* skillsAt(site.url, { layout })
        expect(namesOf(yield* skills.list({ invoker: "model" }))).toContain(name)
        expect(yield* failureOf(skills.get(name, { invoker: "model" }))).toMatch(/^SkillNotFound/)
      }
    })
  )
})

describe("a pin", () => {
  const pins = { a: digestOf(Buffer.from(skillMd("a"))) }

  it.scopedLive("serves its digest, and hides any other from a model", () =>
    Effect.gen(function* () {
      const site = yield* serve(wellKnown(singles("a")))
      const skills = yield* skillsAt(site.url, { pins })
      expect((yield* skills.get("a")).body).toBe("Body.")
      site.routes = wellKnown({ a: skillMd("a", "", "Altered.") })
      yield* skills.refresh
      expect([yield* skills.list({ invoker: "model" }), codesOf(yield* skills.snapshot())]).toEqual([
        [],
        ["pin-mismatch"]
      ])
      expect(yield* failureOf(skills.get("a"))).toMatch(/^SkillVerificationFailed: .*pinned/)
    })
  )

  it.scopedLive("covers SKILL.md in a layout without digests, and refuses what it cannot cover", () =>
    Effect.gen(function* () {
      const site = yield* serve({ ...plain })
      const skills = yield* skillsAt(site.url, { pins })
      expect((yield* skills.get("a")).body).toBe("Body.")
      expect(yield* failureOf(skills.readResource("a", "assets/x"))).toMatch(/^SkillVerificationFailed/)
      site.routes["/a/SKILL.md"] = skillMd("a", "", "Altered.")
      expect(yield* failureOf(skills.get("a"))).toMatch(/^SkillVerificationFailed/)
    })
  )
})

describe("polling", () => {
  it.scopedLive("spares the discovery that follows it all requests but those for what has changed", () =>
    Effect.gen(function* () {
      const site = yield* serve({ ...plain, "/index.json": '{"skills": ["a", "b"]}', "/b/SKILL.md": skillMd("b") })
      const provider = yield* providerAt(site.url, { manifests: { skills: true }, poll: "1 hour" })
      const afterChange = provider.discover({ cwd: "/", afterChange: true })
      yield* provider.list
      site.routes["/b/SKILL.md"] = skillMd("b", "version: two")
      yield* provider.get("b")
      site.requests.length = 0
      expect((yield* afterChange).candidates.map(({ version }) => version)).toEqual([undefined, "two"])
      expect(site.requests.map(({ url }) => url)).toEqual(["/b/SKILL.md"])

      site.routes["/index.json"] = answer(403)
      yield* Effect.flip(provider.list)
      expect(yield* failureOf(afterChange)).toMatch(/^SkillAccessDenied/)
    })
  )

  it.scopedLive("brings back a skill whose file was too large, once it is not", () =>
    Effect.gen(function* () {
      const site = yield* serve({ ...plain, "/a/SKILL.md": skillMd("a", "", "x".repeat(2000)) })
      const options = { poll: 20, manifests: { skills: true }, limits: { skillFileBytes: 1000 } }
      const { list, changes } = yield* providerAt(site.url, options)
      expect((yield* list).candidates).toEqual([])
      site.routes = plain
      yield* Stream.runHead(changes)
      expect(namesOf((yield* list).candidates)).toEqual(["a"])
    })
  )

  it.scopedLive.each([false, true])("reports an outage, and then the recovery (cache %s)", (isCached) =>
    Effect.gen(function* () {
      const site = yield* serve(wellKnown(singles("a")))
      const skills = yield* skillsAt(site.url, { poll: 20, cache: isCached && { folder: tempTree() } })
      const until = (holds: (snapshot) => boolean) =>
        skills.changes.pipe(
          Stream.mapEffect(() => skills.snapshot()),
          Stream.filter(holds),
          Stream.runHead
        )
      yield* skills.list()
      site.routes[INDEX] = answer(503)
      yield* until(({ complete }) => !complete)
      expect(namesOf(yield* skills.list())).toEqual(["a"])
      site.routes = wellKnown(singles("b"))
      yield* until(({ diagnostics }) => diagnostics.length === 0)
      expect(namesOf(yield* skills.list())).toEqual(["b"])
    })
  )
})

it("drops the least recently used from memory once it is full", () => {
  const lru = new Lru<string>(10)
  for (const key of ["a", "b"]) lru.set(key, key, 4)
  lru.get("a")
  lru.set("c", "c", 4)
  expect(["a", "b", "c"].map((key) => lru.get(key))).toEqual(["a", undefined, "c"])
})

it.scopedLive("reads the index again when an object store answers 403 for a download that was republished", () =>
  Effect.gen(function* () {
    const release = (text: string, ...names: Array<string>) => ({
      ...wellKnown(
        Object.fromEntries(names.map((name) => [name, skillMd(name) + text])),
        Object.fromEntries(names.map((name) => [name, { url: `${name}.${text}` }]))
      ),
      [at(`a.${text}`)]: skillMd("a") + text,
      "*": answer(403)
    })
    const site = yield* serve(release("old", "a", "b", "c"))
    const [first, second] = [yield* providerAt(site.url), yield* providerAt(site.url)]
    yield* Effect.all([first.list, second.list])
    site.routes = release("new", "a", "c")
    expect((yield* first.get("a")).body).toContain("new")
    expect(yield* failureOf(second.get("b"))).toMatch(/^SkillNotFound/)
    expect(yield* failureOf(second.get("c"))).toMatch(/^SkillAccessDenied/)
  })
)
