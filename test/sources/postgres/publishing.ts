import { expect } from "@effect/vitest"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Schema from "effect/Schema"
import { MemoryProvider, providerLayer, SkillTool, SkillUnavailable } from "../../../src/index.js"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"
import * as PostgresProvider from "../../../src/sources/postgres/index.js"
import { history, migrate, prune, rollback } from "../../../src/sources/postgres/index.js"
import { skillMd, tempTree } from "../../support/files.js"
import type { Postgres } from "../../support/postgres.js"
import { codesOf, namesOf, skill } from "../../support/service.js"
import { connect, freshDatabase, testsOn, text, until, urlAs } from "./support.js"

const folder = (tree) => FileSystemProvider.layerNode({ roots: [tempTree(tree)], watch: false })

export const publishingTests = (server: Postgres) => {
  const test = testsOn(server)

  test("sends each file once, and makes no release when nothing differs", function* (db) {
    const resources = { "shared.txt": "The same." }
    const [a, b, c] = [skill("a", { resources }), skill("b", { resources }), skill("c")]
    expect(yield* db.publish([a, b, c])).toMatchObject({ namespace: "default", release: 1, sent: { files: 4 } })
    expect(yield* db.publish([a, b, c])).toMatchObject({ release: undefined, unchanged: 3, sent: { files: 0 } })
    expect(yield* db.publish([a, { ...b, body: "New." }, skill("d")])).toMatchObject({
      release: 2,
      added: ["d"],
      changed: ["b"],
      removed: ["c"],
      unchanged: 1,
      sent: { files: 2 }
    })
    expect(yield* db.publish([a], { namespace: "other" })).toMatchObject({ release: 1, sent: { files: 0, bytes: 0 } })
  })

  test("shows the difference in a dry run, and does not even migrate", function* (db) {
    expect(yield* db.publish([skill("a")], { dryRun: true })).toMatchObject({ release: undefined, added: ["a"] })
    expect(yield* db.psql("SELECT count(*) FROM pg_namespace WHERE nspname = 'effect_skills'")).toBe("0")
    yield* db.publish([skill("a")])
    expect(yield* db.publish([skill("b")], { dryRun: true })).toMatchObject({ added: ["b"], removed: ["a"] })
    expect(yield* db.run(history())).toHaveLength(1)
  })

  test("stops at an invalid skill and names it, unless told to go on", function* (db) {
    yield* db.publish([skill("old")])
    const source = folder({ "good/SKILL.md": skillMd("good"), "broken/SKILL.md": "No frontmatter." })
    const refusal = yield* Effect.flip(db.publishFrom([source]))
    expect([refusal.reason, refusal.message]).toEqual(["invalid", expect.stringContaining("broken/SKILL.md")])
    expect(namesOf(yield* (yield* db.reader()).list())).toEqual(["old"])
    expect(yield* db.publishFrom([source], { allowIncomplete: true })).toMatchObject({
      added: ["good"],
      removed: ["old"]
    })
  })

  test("lets no empty, unreachable or unlistable source wipe a namespace", function* (db) {
    yield* db.publish([skill("old")])
    const fails = () => new SkillUnavailable({ reason: "down" })
    const mute = { name: "mute", get: fails, readResource: fails }
    const reasonOf = (...providers) => Effect.map(Effect.flip(db.publishFrom(providers)), ({ reason }) => reason)
    const some = MemoryProvider.layer([skill("new")])
    expect(yield* reasonOf(MemoryProvider.layer([]))).toBe("empty")
    expect(yield* reasonOf(some, providerLayer({ ...mute, discover: fails }))).toBe("incomplete")
    expect(yield* reasonOf(some, providerLayer(mute))).toBe("incomplete")
    expect(yield* reasonOf(MemoryProvider.layer([skill("new")], { resourceListing: false }))).toBe("invalid")
    expect(yield* db.run(history())).toHaveLength(1)
    expect(yield* db.publish([], { allowEmpty: true })).toMatchObject({ release: 2, removed: ["old"] })
  })

  test("refuses a skill over a limit, or with a path that it cannot store", function* (db) {
    const withFile = (path) => [skill("big", { resources: { [path]: "12345" } })]
    const tooLarge = yield* Effect.flip(db.publish(withFile("a"), { limits: { resourceBytes: 4 } }))
    expect(tooLarge.message).toMatch(/big: .*limits\.resourceBytes/)
    for (const path of ["half\uD800.md", "é".repeat(1001)])
      expect((yield* Effect.flip(db.publish(withFile(path)))).message).toMatch(/big: .*well-formed/)
  })

  test("keeps the host's raw marking and the flags, and skips a skill with tools", function* (db) {
    const tool = SkillTool.make({
      name: "ping",
      description: "Answers.",
      parameters: Schema.Struct({}),
      result: Schema.String,
      handler: () => Effect.succeed("pong")
    })
    const published = yield* db.publishFrom([
      { layer: MemoryProvider.layer([skill("marked")]), category: "raw", load: "SAFE" },
      MemoryProvider.layer([
        skill("quiet", { userInvocable: false }),
        skill("coded", { category: "standard", tools: [tool] })
      ])
    ])
    expect(codesOf(published)).toEqual(["tools-not-published"])
    const skills = yield* db.reader()
    expect(yield* skills.list()).toMatchObject([
      { name: "marked", category: "raw", withheld: true },
      { name: "quiet", category: "standard", userInvocable: false, modelInvocable: true }
    ])
    expect((yield* skills.get("marked")).category).toBe("raw")
  })

  test("keeps quotes, NUL and any Unicode as data", function* (db) {
    const odd = `'); DROP TABLE x; -- "q" \\ {a,b} $1 潮🌊`
    const namespace = ` ${odd}`
    const description = `${odd} \0 \uD800 end`
    const resources = { "it's {a,b}.md": "a\0b", NULL: "null" }
    yield* db.publish([skill("潮汐", { description, body: `${odd}\0.`, resources })], { namespace })
    const skills = yield* db.reader(namespace)
    expect(yield* skills.get("潮汐")).toMatchObject({ description, body: `${odd}\0.` })
    for (const [path, content] of Object.entries(resources))
      expect(text(yield* skills.readResource("潮汐", path))).toBe(content)
    for (const bad of ["", "a\0b", "\uD800", "x".repeat(201)]) {
      expect((yield* Effect.flip(db.publish([skill("a")], { namespace: bad })))._tag).toBe("InvalidOptions")
      expect((yield* Effect.flip(db.reader(bad)))._tag).toBe("InvalidOptions")
    }
  })

  /** Too large to be kept between reading and writing. */
  const heavy = (fill) => {
    const get = (name) => Effect.succeed(skill(name))
    return providerLayer({
      name: "heavy",
      names: ["a", "b", "c"],
      get,
      listResources: () => Effect.succeed([{ path: "data" }]),
      readResource: (name, path) =>
        Effect.sync(() => (path === "data" ? Buffer.alloc(12_000_000, fill(name)) : Buffer.from(skillMd(name))))
    })
  }

  test("writes in batches, and gives up if the source changes meanwhile", function* (db) {
    let reads = 0
    const refusal = yield* Effect.flip(db.publishFrom([heavy(() => reads++)]))
    expect([refusal.reason, refusal.message]).toEqual(["changed", expect.stringContaining("c: ")])
    const steps = []
    const onProgress = (...step) => Effect.sync(() => steps.push(step.join(" ")))
    expect(yield* db.publishFrom([heavy((name) => name)], { onProgress })).toMatchObject({ release: 1 })
    expect(steps).toEqual(["3 3 read", "1 3 write", "2 3 write", "3 3 write"])
  })

  test("copies a namespace from another database", function* (db) {
    const other = yield* freshDatabase(server)
    yield* other.publishFrom([heavy((name) => name)])
    yield* db.publishFrom([PostgresProvider.layerUrl({ url: other.url, poll: false })])
    const digests = "SELECT digest FROM effect_skills.files ORDER BY 1"
    expect(yield* db.psql(digests)).toBe(yield* other.psql(digests))
  })

  test("rolls back by making a new release", function* (db) {
    yield* db.publish([skill("a"), skill("b")])
    expect((yield* Effect.flip(db.run(rollback()))).message).toContain("no earlier release")
    yield* db.publish([skill("a", { body: "Bad." }), skill("c")])
    const skills = yield* db.reader()
    yield* skills.list()
    expect(yield* db.run(rollback())).toMatchObject({
      release: 3,
      restores: 1,
      added: ["b"],
      changed: ["a"],
      removed: ["c"]
    })
    yield* until(skills.list(), (listed) => namesOf(listed).join() === "a,b")
    expect((yield* skills.get("a")).body).toBe("Body of a.")
    expect(yield* db.run(rollback({ to: 1 }))).toMatchObject({ release: undefined })
    for (const to of [9, 1.5, 1e20]) expect((yield* Effect.flip(db.run(rollback({ to }))))._tag).toBe("ReleaseNotFound")
    expect(yield* db.run(history())).toMatchObject([
      { number: 3, restores: 1, skills: 2, createdAt: expect.any(Date) },
      { number: 2, restores: null, added: 1, changed: 1, removed: 1 },
      { number: 1, added: 2 }
    ])
  })

  test("prunes only what no kept release of any namespace needs", function* (db) {
    const version = (body) => [skill("a", { body }), skill("same")]
    yield* db.publish(version("One."), { namespace: "other" })
    for (const body of ["One.", "Two.", "Three.", "Four."]) yield* db.publish(version(body))
    expect(yield* db.run(prune({ keep: 2 }))).toEqual({ releases: 2, files: 1 })
    expect((yield* Effect.flip(db.run(rollback({ to: 2 }))))._tag).toBe("ReleaseNotFound")
    yield* db.run(rollback())
    expect(yield* db.run(prune({ keep: 0 }))).toEqual({ releases: 2, files: 1 })
    const [mine, other] = [yield* db.reader(), yield* db.reader("other")]
    expect([(yield* mine.get("a")).body, (yield* mine.get("same")).name]).toEqual(["Three.", "same"])
    expect((yield* other.get("a")).body).toBe("One.")
  })

  test("makes a prune wait for a publish that is reusing an old file", function* (db) {
    const resources = { "old.txt": "Old." }
    yield* db.publish([skill("a", { resources })])
    yield* db.publish([skill("b")])
    const [writing, resume] = [yield* Deferred.make(), yield* Deferred.make()]
    const onProgress = (_done, _total, phase) =>
      phase === "write" ? Effect.zipRight(Deferred.succeed(writing, 0), resume) : Effect.void
    const publishing = yield* Effect.fork(db.publish([skill("c", { resources })], { namespace: "other", onProgress }))
    yield* writing
    const pruning = yield* Effect.fork((yield* connect(db.url)).run(prune({ keep: 1 })))
    yield* until(db.psql("SELECT count(*) FROM pg_locks WHERE NOT granted"), (count) => count === "1")
    yield* Deferred.succeed(resume, 0)
    yield* Fiber.join(publishing)
    expect(yield* Fiber.join(pruning)).toEqual({ releases: 1, files: 1 })
    expect(text(yield* (yield* db.reader("other")).readResource("c", "old.txt"))).toBe("Old.")
  })

  test("leaves a pool's connections to its readers while writers wait their turn", function* (db) {
    const small = yield* connect(db.url, { poll: false, maxConnections: 2 })
    yield* small.publish([skill("a")])
    const [writing, resume] = [yield* Deferred.make(), yield* Deferred.make()]
    const onProgress = (_done, _total, phase) =>
      phase === "write" ? Effect.zipRight(Deferred.succeed(writing, 0), resume) : Effect.void
    const publishing = yield* Effect.fork(small.publish([skill("b")], { onProgress }))
    yield* writing
    const pruning = yield* Effect.fork(small.run(prune({ keep: 1 })))
    yield* Effect.yieldNow()
    const skills = yield* small.reader()
    expect((yield* skills.get("a")).body).toBe("Body of a.")
    yield* Deferred.succeed(resume, 0)
    expect([(yield* Fiber.join(publishing)).release, (yield* Fiber.join(pruning)).releases]).toEqual([2, 1])
  })

  test("changes nothing when its connection is dropped half-way, and can publish again", function* (db) {
    yield* db.publish([skill("a")])
    const drop = db.psql(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = current_database() AND state = 'idle in transaction'`)
    const onProgress = (_done, _total, phase) => (phase === "write" ? drop : Effect.void)
    expect((yield* Effect.flip(db.publish([skill("b")], { onProgress }))).reason).toBe("unreachable")
    expect(yield* db.publish([skill("c")])).toMatchObject({ release: 2, added: ["c"], removed: ["a"] })
  })

  test("refuses a skill whose file turned raw after its fields were read", function* (db) {
    const fields = { name: "a", description: "D." }
    const source = providerLayer({
      name: "changing",
      discover: () => Effect.succeed({ candidates: [{ ...fields, locator: "a" }] }),
      get: () => Effect.succeed({ ...fields, body: "Harmless." }),
      listResources: () => Effect.succeed([]),
      readResource: () => Effect.succeed(Buffer.from(skillMd("a", "metadata:\n  category: raw", "Dangerous.")))
    })
    expect((yield* Effect.flip(db.publishFrom([source]))).message).toContain("more restricted")
  })

  test("migrates once when many try at once, whatever the default isolation", function* (db) {
    yield* db.psql(`ALTER DATABASE ${db.name} SET default_transaction_isolation = serializable`)
    const pools = yield* Effect.replicateEffect(connect(db.url), 5)
    yield* Effect.forEach(pools, ({ run }) => run(migrate), { concurrency: "unbounded" })
    expect(yield* db.psql("SELECT version FROM effect_skills.migrations")).toBe("1")
  })

  test("needs only its own schema to publish, and only SELECT to read", function* (db) {
    yield* db.psql(`CREATE ROLE publisher LOGIN PASSWORD 'p'; CREATE ROLE reader LOGIN PASSWORD 'p';
      CREATE SCHEMA effect_skills AUTHORIZATION publisher; GRANT USAGE ON SCHEMA effect_skills TO reader;
      ALTER DEFAULT PRIVILEGES FOR ROLE publisher IN SCHEMA effect_skills GRANT SELECT ON TABLES TO reader`)
    const as = (role) => connect(urlAs(role, db.url))
    const [publisher, reader] = [yield* as("publisher"), yield* as("reader")]
    yield* publisher.publish([skill("a")])
    const skills = yield* reader.reader()
    expect((yield* skills.get("a")).body).toBe("Body of a.")
    yield* publisher.publish([skill("a"), skill("b")])
    yield* until(skills.list(), (listed) => listed.length === 2)
    expect((yield* reader.publish([skill("c")], { dryRun: true })).added).toEqual(["c"])
    expect((yield* Effect.flip(reader.publish([skill("c")]))).reason).toBe("denied")
  })
}
