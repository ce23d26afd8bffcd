import { describe, expect, it } from "@effect/vitest"
import { Context, Deferred, Effect, Fiber, Layer, Queue, Stream, TestClock } from "effect"
import * as Promises from "../../src/adapters/promise/index.js"
import { filesProvider, SkillAccessDenied, SkillService, type Skills } from "../../src/index.js"
import { skillMd } from "../support/files.js"
import { codesOf, namesOf, serviceOf, settle } from "../support/service.js"
import { bucketOf, type Files } from "./bucket.js"

const CLOSED = "policy:\n  allow_implicit_invocation: false\n"
const two = { "kiln/SKILL.md": skillMd("kiln"), "tides/SKILL.md": skillMd("tides"), "tides/a.md": "A" }

const tagOf = (effect: Effect.Effect<unknown, { _tag: string }>) => Effect.map(Effect.flip(effect), ({ _tag }) => _tag)

const open = Effect.fnUntraced(function* (files: Files, options = {}, describes = true) {
  const bucket = bucketOf(files, describes)
  return { ...bucket, skills: yield* serviceOf(filesProvider({ ...bucket.store, ...options })) }
})

const refreshed = (skills: Skills) => Effect.zipRight(skills.refresh, skills.snapshot())

describe("keys", () => {
  it.scopedLive("takes any spelling of a key, passes over folder markers, and reads by the store's own spelling", () =>
    Effect.gen(function* () {
      const markers = { "/": "", "./": "", "kiln/": "", "kiln/empty/": "", kiln_$folder$: "", kiln: "", "kiln/b": "" }
      const files = { "./kiln/SKILL.md": skillMd("kiln"), "/kiln/a.md": "A", "kiln\\b\\c.md": "C", ...markers }
      const { skills, takeReads } = yield* open(files, {}, false)
      expect(yield* skills.snapshot()).toMatchObject({ skills: [{ path: "kiln/SKILL.md" }], diagnostics: [] })
      expect((yield* skills.listResources("kiln")).map(({ path }) => path)).toEqual(["a.md", "b/c.md"])
      yield* skills.readResource("kiln", "b/c.md")
      expect(yield* tagOf(skills.readResource("kiln", "unlisted.md"))).toBe("ResourceNotFound")
      expect(takeReads()).toEqual(["./kiln/SKILL.md", "kiln\\b\\c.md"])
    })
  )

  it.scopedLive("names each hostile or clashing key, and never reads one", () =>
    Effect.gen(function* () {
      const folders = ["../a", "a/../b", "a\\..\\b", "%2e%2E/a", ".\t./a", "C:/a", "//host/a", "a\0b", "a".repeat(5000)]
      const keys = [...folders.map((folder) => `${folder}/SKILL.md`), "./kiln/SKILL.md", "tides"]
      const { skills, takeReads } = yield* open({
        ...Object.fromEntries(keys.map((key) => [key, skillMd("x")])),
        ...two
      })
      const snapshot = yield* skills.snapshot()
      expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([["kiln", "tides"], keys.map(() => "key-skipped")])
      expect(takeReads()).toEqual(["kiln/SKILL.md", "tides/SKILL.md"])
    })
  )

  it.scopedLive.each([
    ["text", "tides/SKILL.md", "its list is not a list"],
    ["an entry without a path", [{ Key: "a" }], "entry 1 of its list is no key"],
    ["a size as text", ["a", { path: "b", size: "12" }], "entry 2 of its list is no key"],
    ["too many keys", Array(101).fill("123456789"), "raise limits.indexBytes"]
  ])("refuses a list of %s", ([, list, message]) =>
    Effect.gen(function* () {
      const { skills } = yield* open({}, { list: () => Effect.succeed(list), limits: { indexBytes: 1000 } })
      const { complete, diagnostics } = yield* skills.snapshot()
      expect([complete, diagnostics[0].message]).toEqual([false, expect.stringContaining(message)])
    })
  )
})

describe("what a listing reads", () => {
  it.scopedLive("is only what has a new version, once for all cwds, and search reads nothing more", () =>
    Effect.gen(function* () {
      const { skills, state, takeReads } = yield* open({ ...two, "kiln/agents/openai.yaml": CLOSED })
      const [kiln] = yield* skills.list()
      expect(takeReads()).toEqual(["kiln/SKILL.md", "kiln/agents/openai.yaml", "tides/SKILL.md"])
      state.files.set("tides/SKILL.md", skillMd("tides", "", "Estuaries."))
      expect((yield* refreshed(skills)).skills[0]).toBe(kiln)
      yield* skills.list({ cwd: "/elsewhere" })
      expect(yield* skills.search("estuaries")).toMatchObject([{ name: "tides" }])
      expect([takeReads(), state.lists]).toEqual([["tides/SKILL.md"], 2])
    })
  )

  it.scopedLive("is every skill where there are no versions, so that an edit of the same size shows", () =>
    Effect.gen(function* () {
      const { skills, state } = yield* open(two, {}, false)
      const [kiln] = yield* skills.list()
      state.files.set("tides/SKILL.md", skillMd("tidal"))
      const { skills: listed } = yield* refreshed(skills)
      expect([namesOf(listed), listed[0] === kiln]).toEqual([["kiln", "tidal"], true])
    })
  )

  it.scopedLive.each([true, false])("holds files to their limits, unread if sizes are listed (%s)", (describes) =>
    Effect.gen(function* () {
      const files = { ...two, "kiln/SKILL.md": skillMd("kiln", "", "x".repeat(100)), "tides/a.md": "12345" }
      const { skills, takeReads } = yield* open(files, { limits: { skillFileBytes: 100, resourceBytes: 4 } }, describes)
      expect(codesOf(yield* skills.snapshot())).toEqual(["file-too-large"])
      expect(yield* tagOf(skills.readResource("tides", "a.md"))).toBe("LimitExceeded")
      expect(takeReads()).toEqual(describes ? ["tides/SKILL.md"] : Object.keys(files))
    })
  )

  it.scopedLive("is 16 files at a time", () =>
    Effect.gen(function* () {
      const full = yield* Deferred.make<void>()
      let [running, most] = [0, 0]
      const read = Effect.fnUntraced(function* (path: string) {
        most = Math.max(most, ++running)
        if (running === 16) yield* Effect.zipRight(Effect.sleep(20), Deferred.succeed(full, undefined))
        yield* full
        running--
        return skillMd(path.split("/")[0])
      })
      const list = Effect.succeed(Array.from({ length: 100 }, (_, at) => `s${at}/SKILL.md`))
      expect([(yield* (yield* serviceOf(filesProvider({ list, read }))).list()).length, most]).toEqual([100, 16])
    })
  )
})

describe("a store that fails", () => {
  it.scopedLive.each(["list", "tides/SKILL.md", "tides/agents/openai.yaml", ".claude-plugin/plugin.json"])(
    "at %s gives an incomplete listing, never an absent skill, and then recovers",
    (down) =>
      Effect.gen(function* () {
        const others = { "tides/agents/openai.yaml": "a: 1", ".claude-plugin/plugin.json": "{}" }
        const { skills, state } = yield* open({ ...two, ...others })
        state.down.add(down)
        expect((yield* skills.snapshot()).complete).toBe(false)
        expect(yield* tagOf(skills.get("other"))).toBe("SkillUnavailable")
        if (!down.endsWith(".json"))
          expect(yield* tagOf(skills.get("tides", { invoker: "model" }))).toBe("SkillUnavailable")
        state.down.clear()
        expect(yield* refreshed(skills)).toMatchObject({ complete: true, diagnostics: [] })
        expect((yield* skills.get("tides", { invoker: "model" })).body).toBe("Body.")
      })
  )

  it.scopedLive("keeps a winner that it cannot read in its place", () =>
    Effect.gen(function* () {
      const { skills, state } = yield* open({ ...two, "old/tides/SKILL.md": skillMd("tides", "", "Old.") }, {}, false)
      yield* skills.list()
      state.down.add("tides/SKILL.md")
      const snapshot = yield* refreshed(skills)
      expect([snapshot.skills[1].path, codesOf(snapshot)]).toEqual([
        "tides/SKILL.md",
        expect.arrayContaining(["unreadable", "provider-failed"])
      ])
    })
  )

  it.scopedLive("does not hand a parent the files of a nested skill that it cannot read", () =>
    Effect.gen(function* () {
      const { skills, state } = yield* open({ ...two, "kiln/x/SKILL.md": "", "kiln/x/a.md": "A" }, { nested: true })
      state.down.add("kiln/x/SKILL.md")
      expect(yield* tagOf(skills.readResource("kiln", "x/a.md"))).toBe("InvalidResourcePath")
    })
  )

  it.scoped("lists the other skills when one read never ends", () =>
    Effect.gen(function* () {
      const asked = yield* Deferred.make<void>()
      const hang = Effect.zipRight(Deferred.succeed(asked, undefined), Effect.never)
      const read = (path: string) => (path.startsWith("kiln") ? hang : Effect.succeed(two[path]))
      const { skills } = yield* open({ "kiln/SKILL.md": "" }, { read, list: Effect.succeed(Object.keys(two)) })
      const listing = yield* Effect.fork(skills.snapshot())
      yield* Effect.zipRight(asked, settle)
      yield* TestClock.adjust("31 seconds")
      expect(yield* Fiber.join(listing)).toMatchObject({ skills: [{ name: "tides" }], complete: false })
    })
  )

  it.scopedLive("says so when a listed file is not there", () =>
    Effect.gen(function* () {
      const { skills } = yield* open({}, { list: Effect.succeed(["tides/SKILL.md"]) })
      expect(yield* skills.snapshot()).toMatchObject({ complete: true, diagnostics: [{ code: "unreadable" }] })
    })
  )

  it.scopedLive.each([
    [() => Effect.die(new Error("boom")), { _tag: "SkillUnavailable", retryable: true, reason: /boom/ }],
    [() => Effect.fail(new SkillAccessDenied({ reason: "403" })), { _tag: "SkillAccessDenied", reason: /403/ }],
    [() => Effect.succeed({ Body: "" }), { retryable: false, reason: /neither text nor bytes/ }],
    [() => Promise.reject(new Error("unheard")), { retryable: false, reason: /effect-skills\/promise/ }]
  ])("tells how (%#)", ([fail, { reason, ...expected }]) =>
    Effect.gen(function* () {
      const { skills } = yield* open(two, {
        read: (path) => (path === "tides/a.md" ? fail() : Effect.succeed(two[path]))
      })
      const failure = yield* Effect.flip(skills.readResource("tides", "a.md"))
      expect(failure).toMatchObject({ ...expected, reason: expect.stringMatching(reason) })
    })
  )
})

describe("without list", () => {
  const pinned = (files: Files, ...names: Array<string>) => open(files, { list: undefined, names })

  it.scopedLive("serves the pinned names under their sidecars, and says what it cannot do", () =>
    Effect.gen(function* () {
      const files = { ...two, "craft/glaze/SKILL.md": skillMd("glaze"), "tides/agents/openai.yaml": CLOSED }
      const { skills, takeReads } = yield* pinned(files, "tides", "craft/glaze", "absent", "../kiln")
      const snapshot = yield* skills.snapshot()
      expect(snapshot.skills).toMatchObject([{ name: "glaze" }, { name: "tides", modelInvocable: false }])
      expect(codesOf(snapshot)).toEqual(["pinned-skill-failed", "pinned-skill-failed"])
      expect(yield* tagOf(skills.listResources("tides"))).toBe("ResourceListingNotSupported")
      expect(yield* tagOf(skills.discover("files"))).toBe("DiscoveryNotSupported")
      for (const path of ["%2e%2e/kiln/SKILL.md", ".git/config"])
        expect(yield* tagOf(skills.readResource("tides", path))).toBe("InvalidResourcePath")
      expect(takeReads().filter((key) => /kiln|git/.test(key))).toEqual([])
    })
  )

  it.scopedLive("serves no skill whose sidecar it cannot ask for", () =>
    Effect.gen(function* () {
      const { skills, state } = yield* pinned(two, "tides")
      state.down.add("tides/agents/openai.yaml")
      expect(yield* tagOf(skills.get("tides"))).toBe("SkillUnavailable")
    })
  )
})

it.scopedLive("takes its requirements from the Layer, and gives each call a Scope of its own", () =>
  Effect.gen(function* () {
    class Bucket extends Context.Tag("Bucket")<Bucket, Files>() {}
    let held = 0
    const connect = Effect.acquireRelease(
      Effect.tap(Bucket, () => held++),
      () => Effect.sync(() => held--)
    )
    const layer = filesProvider({
      list: Effect.map(connect, Object.keys),
      read: (path) => Effect.map(connect, (files) => files[path]),
      changes: Stream.execute(Bucket)
    })
    const built = yield* Layer.build(
      Layer.provide(SkillService.layer({ providers: [layer] }), Layer.succeed(Bucket, two))
    )
    const snapshot = yield* Context.get(built, SkillService).snapshot()
    expect([namesOf(snapshot.skills), codesOf(snapshot), held]).toEqual([["kiln", "tides"], [], 0])
  })
)

it.scoped("lists again after its feed has failed, since a change may have gone unheard", () =>
  Effect.gen(function* () {
    const events = yield* Queue.unbounded<void>()
    const changes = Stream.fromEffect(Effect.zipRight(events.take, Effect.fail(new Error("dropped"))))
    const { skills, state } = yield* open(two, { changes })
    yield* skills.list()
    state.files.delete("kiln/SKILL.md")
    yield* Effect.zipRight(events.offer(), settle)
    const snapshot = yield* skills.snapshot()
    expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([["tides"], ["change-feed-failed"]])
  })
)

it.each([
  [{}, 'needs "read"'],
  [{ read: Effect.succeed, lists: [] }, 'Did you mean "list"?'],
  [{ read: Effect.succeed, list: ["a"] }, '"list" must be'],
  [{ read: Effect.succeed, include: ["a"] }, "Put it on a provider's entry"],
  [{ read: Effect.succeed, list: Effect.succeed, names: ["a"] }, "and not both"],
  [{ read: Effect.succeed, list: Effect.succeed, poll: 0 }, '"poll" must be'],
  [{ read: Effect.succeed, names: ["a"], poll: 1000 }, 'no effect without "list"'],
  [{ read: Effect.succeed, limits: { depth: "8" } }, "limits.depth"]
])("refuses wrong options (%#)", (options, message) => {
  for (const make of [filesProvider, Promises.filesProvider]) expect(() => make(options)).toThrow(message)
})

describe("with Promises", () => {
  const list = async () => Object.keys(two)

  it("takes text, bytes or a buffer, and a throw is an outage", async () => {
    const answers = [" A", Buffer.from("A A").subarray(1), Uint8Array.of(32, 65).buffer]
    const read = (path: string) => (path === "tides/a.md" ? (answers.shift() ?? JSON.parse("")) : two[path])
    const skills = await Promises.createSkills({ providers: [Promises.filesProvider({ list, read })] })
    while (answers.length > 0) expect(await skills.readResource("tides", "a.md")).toEqual(Uint8Array.of(32, 65))
    await expect(skills.readResource("tides", "a.md")).rejects.toMatchObject({ _tag: "SkillUnavailable" })
    await skills.close()
  })

  it("ends a subscription by its signal or its function, and does not wait for a loop", async () => {
    const ended: Array<string> = []
    const feeds: Array<Promises.FilesOptions["changes"]> = [
      () => () => ended.push("function"),
      (_, { signal }) => new Promise(() => signal.addEventListener("abort", () => ended.push("signal")))
    ]
    const providers = feeds.map((changes) => Promises.filesProvider({ list, read: (path) => two[path], changes }))
    const skills = await Promises.createSkills({ providers })
    await skills.list()
    expect(ended).toEqual([])
    await skills.close()
    await expect.poll(() => ended.toSorted()).toEqual(["function", "signal"])
  })

  it("reports a subscription that throws", async () => {
    const changes = () => Promise.reject(new Error("no queue"))
    const providers = [Promises.filesProvider({ list, read: (path) => two[path], changes })]
    const skills = await Promises.createSkills({ providers })
    await expect.poll(async () => codesOf(await skills.snapshot()), { timeout: 20_000 }).toEqual(["change-feed-failed"])
    await skills.close()
  })
})
