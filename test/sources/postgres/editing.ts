import { chmodSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { createSkills } from "../../../src/adapters/promise/index.js"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"
import * as PostgresProvider from "../../../src/sources/postgres/index.js"
import { history, openDatabase, prune, put, remove, rollback } from "../../../src/sources/postgres/index.js"
import { formats, own, tarGzOf, zipOf } from "../../archive/archives.js"
import { clutter, skillMd, tempTree } from "../../support/files.js"
import type { Postgres } from "../../support/postgres.js"
import { childOf, codesOf, namesOf, skill } from "../../support/service.js"
import { hurried, relayTo } from "./silence.js"
import { connect, testsOn, text, until } from "./support.js"

const files = (name: string, body = "Body.") => ({ "SKILL.md": skillMd(name, "", body) })

const ROWS = ["releases", "skills", "skill_files", "files", "release_notes"]
  .map((table) => `(SELECT count(*) FROM effect_skills.${table})`)
  .join()

export const editingTests = (server: Postgres) => {
  const test = testsOn(server, { poll: false })

  test("adds, replaces and removes one skill, each as a release, from an empty database on", function* (db) {
    const first = { ...files("a"), "old.txt": "Old.", "run.sh": { content: Buffer.from("true"), executable: true } }
    expect(yield* db.run(put(first))).toEqual({
      ...{ namespace: "default", name: "a", release: 1, diagnostics: [] },
      ...{ added: ["a"], changed: [], removed: [], unchanged: 0 }
    })
    const skills = yield* db.reader()
    expect((yield* skills.listResources("a"))[1]).toEqual({ path: "run.sh", size: 4, executable: true })
    expect(yield* db.run(put(files("b")))).toMatchObject({ release: 2, added: ["b"], unchanged: 1 })
    expect(yield* db.run(put(files("b")))).toMatchObject({ release: undefined, added: [], unchanged: 2 })
    expect(yield* db.run(put(files("a", "New.")))).toMatchObject({ release: 3, changed: ["a"], unchanged: 1 })
    expect(yield* skills.listResources("a")).toEqual([])
    expect(yield* db.run(remove("B"))).toMatchObject({ name: "b", release: 4, removed: ["b"], unchanged: 1 })
    expect(yield* db.run(remove("a"))).toMatchObject({ release: 5, unchanged: 0 })
    expect((yield* db.run(history())).map((each) => each.skills)).toEqual([0, 1, 2, 2, 1])
  })

  test("refuses to remove what is not there", function* (db) {
    yield* db.run(put(files("a"), { namespace: "other" }))
    for (const name of ["a", "", "a\0", "\uD800", "%", "x".repeat(100_000)]) {
      const failure = yield* Effect.flip(db.run(remove(name)))
      expect([failure._tag, failure.message.length < 300]).toEqual(["SkillNotFound", true])
    }
    expect(yield* db.run(history())).toEqual([])
    expect(namesOf(yield* (yield* db.reader("other")).list())).toEqual(["a"])
  })

  const awkward = {
    "SKILL.md": "---\nname: Tide Tables\ndescription: Use when: it is wet\nmetadata:\n  category: raw\n---\r\nBody.",
    "agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
    "Z.md": "Upper.",
    "a/b.bin": new Uint8Array([0, 255]),
    "a-b.md": "Sorts before the folder.",
    "inner/SKILL.md": skillMd("inner"),
    "run.sh": "true",
    ".env": "SECRET",
    ".env.example": "KEY=",
    ".ssh/id_rsa": "SECRET",
    ".git/config": "SECRET",
    ...Object.fromEntries(clutter.map((path) => [path, "Clutter."]))
  }
  const links = { "harmless.md": { link: ".env" }, keys: { link: ".ssh" }, "copy.md": { link: "Z.md" } }
  const wrapped = (tree) => Object.entries(tree).map(([path, content]) => [`tides/${path}`, content])
  const publishFolder = (db, tree) => {
    const root = tempTree(Object.fromEntries(wrapped(tree)))
    chmodSync(`${root}/tides/run.sh`, 0o755)
    return db.publishFrom([FileSystemProvider.layerNode({ roots: [root], watch: false })])
  }

  test("stores files exactly as publish stores their folder", function* (db) {
    yield* publishFolder(db, awkward)
    const given = Object.fromEntries(wrapped({ ...awkward, "run.sh": { content: "true", executable: true } }))
    const result = yield* db.run(put(given))
    expect(result).toMatchObject({ name: "tides", release: undefined })
    expect(codesOf(result)).toEqual(expect.arrayContaining(["name-invalid", "yaml-repaired", "file-left-out"]))
    const { name } = yield* db.run(put(awkward))
    expect(name).toBe("tide-tables")
    expect(yield* (yield* db.reader()).get(name)).toMatchObject({ category: "raw", modelInvocable: false })
  })

  for (const [format, pack] of formats)
    test(`stores a ${format} exactly as publish stores its folder`, function* (db) {
      yield* publishFolder(db, { ...awkward, ...links })
      const items = wrapped({ ...awkward, ...links }).map((item) => [...item, item[0].endsWith(".sh") ? 0o755 : 0o644])
      expect(yield* db.run(put(yield* Effect.promise(() => pack(items))))).toMatchObject({ release: undefined })
      expect(yield* db.psql("SELECT count(*) FROM effect_skills.files WHERE content = 'SECRET'")).toBe("0")
      expect(yield* db.run(put(yield* Effect.promise(() => pack([own]))))).toMatchObject({ changed: ["tides"] })
    })

  test("refuses a bad skill or archive by name, and changes nothing", function* (db) {
    yield* db.run(put(files("tides")))
    const before = yield* db.psql(`SELECT ${ROWS}`)
    const tides = files("tides", "New.")
    const cases = yield* Effect.promise(async () => [
      [{ "tides/SKILL.md": "No frontmatter." }, /tides\/SKILL.md:1: There is no frontmatter/],
      [{ "SKILL.md": "---\nname: tides\n---\n" }, /no description/],
      [{ "SKILL.md": "---\ndescription: D.\n---\n" }, /gives a name/],
      [{}, /folder is refused, because it has no SKILL.md/],
      [{ "a/SKILL.md": skillMd("a"), "b/SKILL.md": skillMd("b") }, /no SKILL.md at its root/],
      [{ ...tides, "../out": "" }, /"\.\.\/out"/],
      [{ ...tides, "a\0b": "" }, /NUL/],
      [{ ...tides, "half\uD800": "" }, /tides: .*well-formed/],
      [{ ...tides, a: "", "./a": "" }, /"a" twice/],
      [{ ...tides, a: "", "a/b": "" }, /both a file and a folder/],
      [{ ...tides, a: 5 }, /"a" must be text/],
      [{ ...tides, big: "12345" }, /tides: .*"big".*limits\.resourceBytes/, { resourceBytes: 4 }],
      [{ ...tides, a: "", b: "" }, /limits\.filesPerSkill/, { filesPerSkill: 1 }],
      [tides, /limits\.skillFileBytes/, { skillFileBytes: 9 }],
      ...[null, "text", new Map(), new ArrayBuffer(9)].map((given) => [given, /must be an object/]),
      [Buffer.from("Neither."), /neither a tar.gz nor a zip/],
      [(await zipOf([own])).subarray(0, 60), /archive is refused/],
      [await zipOf([own, ["../out", ""]]), /"\.\.\/out"/],
      [await tarGzOf([own, ["out", { link: "../../out" }]]), /link "out" leads outside/],
      [await tarGzOf([own, ["bomb", new Uint8Array(1e6)]]), /limits\.archiveBytes/, { archiveBytes: 1000 }]
    ])
    for (const [given, words, limits] of cases)
      expect(yield* Effect.flip(db.run(put(given, { limits })))).toMatchObject({
        _tag: "PublishRefused",
        message: expect.stringMatching(words)
      })
    for (const options of [
      { ifrelease: 1 },
      { ifRelease: "1" },
      { ifRelease: null },
      { author: "\0" },
      { namespace: "" }
    ])
      for (const edit of [put(tides, options), remove("tides", options)])
        expect((yield* Effect.flip(db.run(edit)))._tag).toBe("InvalidOptions")
    expect(yield* db.psql(`SELECT ${ROWS}`)).toBe(before)
  })

  test("lets one of several edits of the same release through", function* (db) {
    yield* db.run(put(files("a"), { ifRelease: 0 }))
    const pools = yield* Effect.replicateEffect(connect(db.url, { poll: false }), 5)
    const [lost, [won]] = yield* Effect.partition(
      pools,
      ({ run }, index) => Effect.as(run(put(files("a", `Edit ${index}.`), { ifRelease: 1 })), index),
      { concurrency: "unbounded" }
    )
    expect(lost).toMatchObject(Array(4).fill({ _tag: "ReleaseConflict", expected: 1, actual: 2 }))
    expect((yield* (yield* db.reader()).get("a")).body).toBe(`Edit ${won}.`)
    for (const ifRelease of [0, 1, 3])
      expect((yield* Effect.flip(db.run(remove("a", { ifRelease }))))._tag).toBe("ReleaseConflict")
    expect((yield* db.run(remove("a", { ifRelease: 2 }))).release).toBe(3)
  })

  for (const options of [{}, { listen: false, poll: 600_000 }, { poll: false }])
    testsOn(server, options)(`shows its own services an edit at once, with ${JSON.stringify(options)}`, function* (db) {
      const parent = yield* db.reader()
      const layer = PostgresProvider.layer({ namespace: "acme" })
      const child = yield* db.run(childOf(parent, layer))
      const seen = Effect.map(Effect.all([parent.list(), child.list(), child.list({ cwd: "/other" })]), (lists) =>
        lists.map((each) => namesOf(each).join())
      )
      yield* seen
      for (let round = 0; round < 10; round++) {
        yield* db.run(put(files("a", `Word${round}x.`)))
        expect((yield* child.get("a")).body).toBe(`Word${round}x.`)
        expect(namesOf(yield* parent.search(`word${round}x`))).toEqual(["a"])
        yield* db.run(put(files("b"), { namespace: "acme" }))
        expect(yield* seen).toEqual(["a", "a,b", "a,b"])
        yield* db.run(remove("b", { namespace: "acme" }))
        expect(yield* seen).toEqual(["a", "a", "a"])
      }
    })

  test("shows the writer what another wrote, after a conflict or a put that changed nothing", function* (db) {
    const other = yield* connect(db.url, { poll: false })
    yield* db.run(put(files("a")))
    const skills = yield* db.reader()
    yield* skills.list()
    yield* other.run(put(files("a", "Theirs.")))
    yield* Effect.flip(db.run(put(files("a", "Mine."), { ifRelease: 1 })))
    expect((yield* skills.get("a")).body).toBe("Theirs.")
    yield* other.run(put(files("b")))
    yield* db.run(put(files("b")))
    expect(namesOf(yield* skills.list())).toEqual(["a", "b"])
  })

  test("tells readers elsewhere", function* (db) {
    yield* db.run(put(files("a")))
    const skills = yield* (yield* connect(db.url, { poll: 600_000 })).reader()
    yield* skills.list()
    yield* db.run(put(files("b")))
    expect(namesOf(yield* until(skills.list(), (listed) => listed.length > 1))).toEqual(["a", "b"])
  })

  test("rolls back and prunes over edits", function* (db) {
    yield* db.publish([skill("kept")])
    for (const body of ["One.", "Two.", "One."]) yield* db.run(put(files("a", body)))
    yield* db.run(remove("a"))
    yield* db.run(put(files("b")))
    expect(yield* db.run(rollback({ to: 3 }))).toMatchObject({ release: 7, added: ["a"], removed: ["b"] })
    expect(yield* db.run(prune({ keep: 4 }))).toEqual({ releases: 3, files: 0 })
    expect(yield* db.run(rollback({ to: 4 }))).toMatchObject({ changed: ["a"], unchanged: 1 })
    expect(yield* db.run(prune({ keep: 1 }))).toEqual({ releases: 4, files: 2 })
    expect(yield* db.psql(`SELECT ${ROWS}`)).toBe("1|2|2|2|1")
    expect((yield* (yield* db.reader()).get("a")).body).toBe("One.")
    expect(yield* db.run(put(files("a", "Two.")))).toMatchObject({ release: 9, changed: ["a"], unchanged: 1 })
  })

  test("reads only a few rows of a large namespace", function* (db) {
    const rowsRead = Effect.zipRight(
      // A connection reports its counts as it closes.
      until(
        db.psql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"),
        (count) => count === "1"
      ),
      db.psql(`SELECT seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = 'skills')
        FROM pg_stat_user_tables WHERE relname = 'skills'`)
    )
    const briefly = (use) => Effect.scoped(Effect.flatMap(connect(db.url, { poll: false }), use))
    yield* briefly(({ publish }) => publish(Array.from({ length: 1000 }, (_, index) => skill(`s${index}`))))
    for (const [round, statement] of ["SELECT", "ANALYZE"].entries()) {
      yield* db.psql(statement)
      const before = Number(yield* rowsRead)
      yield* briefly(({ run }) => run(Effect.all([put(files("s7", statement)), put(files("new")), remove("new")])))
      const read = Number(yield* rowsRead) - before
      expect(read, `round ${round}`).toSatisfy((count) => count > 0 && count < 50)
    }
  })

  test("keeps each release's author and names, also when the one before is pruned", function* (db) {
    const author = `O'Brien "潮" {a,b} \\`
    yield* db.publish([skill("b"), skill("a"), skill("c")], { author: "ci" })
    yield* db.publish([skill("a", { body: "New." }), skill("c"), skill("d")])
    yield* db.run(put(files("e"), { author }))
    yield* db.run(remove("c", { author: "bo" }))
    yield* db.run(rollback({ author: "cy" }))
    const names = (added, changed = [], removed = []) => ({ added, changed, removed })
    const all = [
      { author: "cy", names: names(["c"]) },
      { author: "bo", names: names([], [], ["c"]) },
      { author, names: names(["e"]) },
      { author: null, names: names(["d"], ["a"], ["b"]) },
      { author: "ci", names: names(["a", "b", "c"]) }
    ]
    expect(yield* db.run(history())).toMatchObject(all)
    yield* db.run(prune({ keep: 4 }))
    expect(yield* db.run(history())).toMatchObject(all.slice(0, 4))
    expect(yield* db.run(history({ limit: 1 }))).toMatchObject([{ number: 5 }])
    for (const call of [db.publish([], { author: "" }), db.run(rollback({ author: 5 })), db.run(history({ limit: 0 }))])
      expect((yield* Effect.flip(call))._tag).toBe("InvalidOptions")
  })

  test("holds a pinned reader at its release, and says so when that is pruned", function* (db) {
    const live = yield* connect(db.url, { poll: 50 })
    yield* db.publish([skill("a", { body: "One." }), skill("b")])
    yield* db.run(put(files("a", "Two.")))
    yield* db.run(remove("b"))
    const skills = yield* live.reader(undefined, { release: 2 })
    const [a] = yield* skills.list()
    yield* live.run(put(files("a", "Three.")))
    yield* skills.refresh
    expect([namesOf(yield* skills.list()), (yield* skills.list())[0] === a]).toEqual([["a", "b"], true])
    expect((yield* skills.get("a")).body).toBe("Two.")
    expect(namesOf(yield* skills.search("two"))).toEqual(["a"])

    yield* db.run(prune({ keep: 1 }))
    expect((yield* Effect.flip(skills.get("a"))).message).toContain("pruned")
    const { diagnostics } = yield* until(skills.snapshot(), ({ complete }) => !complete)
    expect(diagnostics[0].message).toContain("has no release 2")
    expect(yield* Effect.flip(skills.discover("postgres"))).toMatchObject({ permanent: true })
  })

  test("refuses a pin to a release that is not kept, but starts during an outage", function* (db) {
    const refusal = (release) => Effect.map(Effect.flip(db.reader(undefined, { release })), String)
    expect(yield* refusal(1)).toMatch(/InvalidOptions.*has no release 1/)
    for (const name of ["a", "b"]) yield* db.run(put(files(name)))
    yield* db.run(prune({ keep: 1 }))
    for (const release of [1, 3, 2 ** 40]) expect(yield* refusal(release)).toContain(`has no release ${release}.`)
    for (const release of [0, 1.5, "2"]) expect(yield* refusal(release)).toContain("whole number")

    yield* Effect.promise(() => server.psql(`ALTER DATABASE ${db.name} ALLOW_CONNECTIONS false`))
    const skills = yield* (yield* connect(db.url)).reader(undefined, { release: 1 })
    yield* Effect.promise(() => server.psql(`ALTER DATABASE ${db.name} ALLOW_CONNECTIONS true`))
    expect((yield* Effect.flip(skills.get("a"))).message).toContain("has no release 1")
  })

  test("starts a pinned reader although the server has gone silent", function* (db) {
    const relay = yield* relayTo(server.port)
    const far = yield* connect(db.url.replace(`:${server.port}/`, `:${relay.port}/`), { poll: false })
    yield* far.run(put(files("a")))
    yield* relay.silence
    const skills = yield* hurried(far.reader(undefined, { release: 1 }))
    expect(namesOf(yield* skills.list())).toEqual(["a"])
  })

  it("migrates, puts and removes with Promises", async () => {
    const database = await openDatabase({ url: (await server.createDatabase()).url, poll: false })
    await database.migrate()
    expect(await database.history()).toEqual([])
    const skills = await createSkills({ providers: [database.provider({ namespace: "acme" })] })
    expect(await skills.list()).toEqual([])
    await database.put({ ...files("a"), "a.bin": Buffer.from("Bytes.") }, { namespace: "acme", author: "ann" })
    expect(text(await skills.readResource("a", "a.bin"))).toBe("Bytes.")
    await expect(database.remove("a", { namespace: "acme", ifRelease: 0 })).rejects.toBeInstanceOf(
      PostgresProvider.ReleaseConflict
    )
    await database.remove("a", { namespace: "acme" })
    expect(await skills.list()).toEqual([])
    await skills.close()
    await database.close()
  })
}
