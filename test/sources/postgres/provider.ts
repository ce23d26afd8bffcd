import { readFileSync } from "node:fs"
import { inspect } from "node:util"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import * as Layer from "effect/Layer"
import * as Tracer from "effect/Tracer"
import { createSkills } from "../../../src/adapters/promise/index.js"
import { MemoryProvider } from "../../../src/index.js"
import { membersOf } from "../../../src/provider/Provider.js"
import * as PostgresProvider from "../../../src/sources/postgres/index.js"
import { history, openDatabase, prune, rollback } from "../../../src/sources/postgres/index.js"
import type { Postgres } from "../../support/postgres.js"
import { codesOf, namesOf, skill } from "../../support/service.js"
import { hurried, relayTo } from "./silence.js"
import { connect, freshDatabase, text, until } from "./support.js"

const LISTENERS = "FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"

const members = (db, namespace?: string) =>
  db.run(Effect.map(Layer.build(PostgresProvider.layer({ namespace })), membersOf))

/** Runs an Effect, and gives its result with the spans that it made. */
const traced = Effect.fnUntraced(function* (effect) {
  const [inner, spans] = [yield* Effect.tracer, []]
  const span = (...args) => spans[spans.push(inner.span(...args)) - 1]
  return [yield* Effect.withTracer(effect, Tracer.make({ span, context: inner.context })), spans]
})

export const providerTests = (server: Postgres) => {
  it.scopedLive.each([1, 2, 5])("queues reads on the %i connections that its role may have", (limit) =>
    Effect.gen(function* () {
      const db = yield* freshDatabase(server, { poll: false })
      yield* db.publish([skill("a")])
      const role = `limited_${limit}`
      yield* db.psql(`CREATE ROLE ${role} LOGIN PASSWORD 'pw' CONNECTION LIMIT ${limit} IN ROLE pg_read_all_data`)
      const url = `postgres://${role}:pw@127.0.0.1:${server.port}/${db.name}`
      const skills = yield* (yield* connect(url, { poll: 100 })).reader()
      yield* skills.list()
      const burst = Effect.all(Array(100).fill(skills.get("a")), { concurrency: "unbounded" })
      yield* burst
      yield* db.publish([skill("a"), skill("b")])
      yield* until(skills.list(), (listed) => listed.length === 2)
      expect(yield* burst).toHaveLength(100)
    })
  )

  it.scopedLive("is unreachable while its role may have no connection, and no longer", () =>
    Effect.gen(function* () {
      const db = yield* freshDatabase(server)
      yield* db.publish([skill("a")])
      yield* db.psql("CREATE ROLE shut LOGIN PASSWORD 'pw' CONNECTION LIMIT 0 IN ROLE pg_read_all_data")
      const { run } = yield* connect(`postgres://shut:pw@127.0.0.1:${server.port}/${db.name}`)
      const failures = yield* Effect.all(Array(20).fill(Effect.flip(run(history()))), { concurrency: "unbounded" })
      expect(failures).toMatchObject(Array(20).fill({ reason: "unreachable" }))
      yield* db.psql("ALTER ROLE shut CONNECTION LIMIT 1")
      expect(yield* run(history())).toHaveLength(1)
    })
  )

  const test = (title, options, body) =>
    it.scopedLive(title, () => Effect.flatMap(freshDatabase(server, options), Effect.fnUntraced(body)))

  test("keeps an unchanged skill's object, for any cwd and across a prune", { poll: false }, function* (db) {
    yield* db.publish([skill("a"), skill("b"), skill("c")])
    const { discover } = yield* members(db)
    const [a] = (yield* discover({ cwd: "/one" })).candidates
    // Were the row fetched again, this would show.
    yield* db.psql(`UPDATE effect_skills.skills SET fields = '{"name":"spoilt"}', digest = 'x' WHERE name = 'c'`)
    yield* db.psql(`INSERT INTO effect_skills.releases (namespace, number, skills, added, changed, removed)
      VALUES ('default', 2, 3, 0, 0, 0)`)
    expect(namesOf((yield* discover({ cwd: "/two" })).candidates)).toEqual(["a", "b", "c"])

    yield* db.publish([skill("a"), skill("d")])
    yield* db.run(prune({ keep: 1 }))
    const { candidates } = yield* discover({ cwd: "/one" })
    expect([namesOf(candidates), candidates[0] === a, Object.isFrozen(a)]).toEqual([["a", "d"], true, true])
  })

  test("updates every cwd when one of them comes upon a release", {
    listen: false,
    poll: 600_000
  }, function* (db) {
    yield* db.publish([skill("a")])
    const skills = yield* db.reader()
    yield* skills.list({ cwd: "/one" })
    yield* db.publish([skill("b")])
    yield* skills.list({ cwd: "/two" })
    expect(namesOf(yield* until(skills.list({ cwd: "/one" }), ([{ name }]) => name !== "a"))).toEqual(["b"])
  })

  test("matches the source after any run of releases that it did not see", { poll: false }, function* (db) {
    const { discover } = yield* members(db)
    const versions = FastCheck.array(FastCheck.constantFrom("", "One.", "Two."), { minLength: 5, maxLength: 5 })
    let before = []
    for (const run of FastCheck.sample(FastCheck.array(versions, { minLength: 1, maxLength: 3 }), {
      seed: 9,
      numRuns: 15
    })) {
      const releases = run.map((texts) =>
        texts.flatMap((description, index) => (description ? [skill(`s${index}`, { description })] : []))
      )
      for (const release of releases) yield* db.publish(release, { allowEmpty: true })
      const { candidates } = yield* discover({ cwd: "/" })
      expect(candidates).toMatchObject(releases.at(-1).map(({ name, description }) => ({ name, description })))
      for (const each of candidates) expect(before.find(({ locator }) => locator === each.locator) ?? each).toBe(each)
      before = candidates
    }
  })

  test("starts over on a database that was made anew, with the same numbers", { poll: false }, function* (db) {
    yield* db.publish([skill("a")])
    const skills = yield* db.reader()
    yield* skills.list()
    yield* db.psql("DROP SCHEMA effect_skills CASCADE")
    yield* db.publish([skill("b")])
    yield* skills.refresh
    expect(namesOf(yield* skills.list())).toEqual(["b"])
  })

  test("serves all of a skill from the release that it listed", { listen: false, poll: 600_000 }, function* (db) {
    const version = (word) => [skill("a", { body: word, resources: { "note.txt": word, [word]: "" } })]
    yield* db.publish(version("one"))
    const skills = yield* db.reader()
    const whole = Effect.all([
      Effect.map(skills.get("a"), ({ body }) => body),
      Effect.map(skills.readResource("a", "NOTE.txt"), text),
      Effect.map(skills.listResources("a"), (files) => files[1].path)
    ])
    yield* skills.list()
    yield* db.publish(version("two"))
    expect(yield* whole).toEqual(["one", "one", "one"])
    yield* db.run(prune({ keep: 1 }))
    expect((yield* Effect.flip(skills.readResource("a", "note.txt")))._tag).toBe("SkillUnavailable")
    expect(yield* Effect.eventually(whole)).toEqual(["two", "two", "two"])
  })

  test("gives nothing for another namespace's locator", {}, function* (db) {
    yield* db.publish([skill("secret", { resources: { "key.txt": "Key." } })], { namespace: "one" })
    yield* db.publish([skill("mine")], { namespace: "two" })
    const [{ locator }] = (yield* (yield* members(db, "one")).discover({ cwd: "/" })).candidates
    const two = yield* members(db, "two")
    for (const read of [two.get, two.text, two.listResources, (id) => two.readResource(id, "key.txt")])
      expect((yield* Effect.flip(read(locator)))._tag).toBe("SkillUnavailable")
  })

  test("reads bodies for search by the page, and only new ones after a publish", { poll: false }, function* (db) {
    const many = Array.from({ length: 600 }, (_, index) => skill(`skill-${index}`, { body: `Word${index}x.` }))
    yield* db.publish(many)
    const skills = yield* db.reader()
    const search = Effect.fnUntraced(function* (query) {
      yield* Effect.zipRight(skills.refresh, skills.list())
      const [hits, spans] = yield* traced(skills.search(query))
      return [hits[0]?.name, spans.filter(({ name }) => name === "sql.execute").length]
    })
    expect(yield* search("word599x")).toEqual(["skill-599", 2])
    yield* db.publish([...many, skill("added", { body: "Zebra." })])
    expect(yield* search("zebra")).toEqual(["added", 1])
  })

  test("refuses a file over its own limit", {}, function* (db) {
    yield* db.publish([skill("a", { resources: { big: "12345" } })])
    const skills = yield* db.reader(undefined, { limits: { resourceBytes: 4 } })
    expect(yield* Effect.flip(skills.readResource("a", "big"))).toMatchObject({ limit: "resourceBytes", maximum: 4 })
  })

  test("finds a release by polling when its listener is dropped, and listens again", {
    poll: 100
  }, function* (db) {
    yield* db.publish([skill("a")])
    const skills = yield* db.reader()
    yield* skills.list()
    const first = yield* until(db.psql(`SELECT pid ${LISTENERS}`), Boolean)
    yield* db.psql(`SELECT pg_terminate_backend(${first})`)
    yield* db.publish([skill("a"), skill("b")])
    yield* until(skills.list(), (listed) => listed.length === 2)
    expect(yield* until(db.psql(`SELECT pid ${LISTENERS}`), (pid) => pid && pid !== first)).toMatch(/^\d+$/)
  })

  test("gives up connections that have gone silent, catches up and listens again", {}, function* (db) {
    yield* db.publish([skill("a")])
    const relay = yield* relayTo(server.port)
    const url = db.url.replace(`:${server.port}/`, `:${relay.port}/`)
    const skills = yield* (yield* hurried(connect(url, { poll: 1000, maxConnections: 1 }))).reader()
    yield* skills.list()
    const first = yield* until(db.psql(`SELECT max(backend_start) ${LISTENERS}`), Boolean)
    yield* relay.silence
    yield* db.publish([skill("b")])
    expect(namesOf(yield* until(skills.list(), ([{ name }]) => name !== "a"))).toEqual(["b"])
    yield* until(db.psql(`SELECT pid ${LISTENERS} AND backend_start > '${first}'`), Boolean)
  })

  test("survives a server that shuts down just as the listener has connected", {}, function* (db) {
    yield* db.publish([skill("a")])
    const fields = Buffer.from("SFATAL\0C57P01\0Mterminating connection\0\0")
    const fatal = Buffer.concat([Buffer.from([0x45, 0, 0, 0, fields.length + 4]), fields])
    let greetings = 0
    const relay = yield* relayTo(server.port, (answer) =>
      answer.includes("server_version") && ++greetings === 2 ? Buffer.concat([answer, fatal]) : answer
    )
    const url = db.url.replace(`:${server.port}/`, `:${relay.port}/`)
    const skills = yield* (yield* connect(url, { poll: 100, maxConnections: 1 })).reader()
    // An error event that nothing listens to would end a host's process, and here fails the run.
    expect(namesOf(yield* skills.list())).toEqual(["a"])
    yield* until(db.psql(`SELECT pid ${LISTENERS}`), Boolean)
    expect(greetings).toBeGreaterThan(2)
  })

  test("tells an empty database, an unpublished namespace and a newer format apart", {
    poll: 50
  }, function* (db) {
    const skills = yield* db.reader()
    const says = (words) => until(skills.snapshot(), ({ diagnostics }) => diagnostics[0]?.message.includes(words))
    expect(yield* says("has no skill tables yet")).toMatchObject({ complete: false })
    expect((yield* Effect.flip(db.run(history()))).reason).toBe("unmigrated")
    expect((yield* Effect.flip(db.run(rollback()))).reason).toBe("unmigrated")

    yield* db.publish([skill("a")], { namespace: "other" })
    const unpublished = yield* says("Nothing has been published")
    expect([unpublished.complete, codesOf(unpublished)]).toEqual([true, ["namespace-unpublished"]])
    yield* db.publish([skill("a")])
    yield* until(skills.list(), (listed) => listed.length === 1)

    for (const change of ["INSERT INTO effect_skills.migrations VALUES (2)", "DROP TABLE effect_skills.releases"]) {
      yield* Effect.zipRight(db.psql(change), skills.refresh)
      expect(yield* says("Upgrade effect-skills")).toMatchObject({ complete: false, skills: [{ name: "a" }] })
      for (const call of [db.publish([skill("b")]), db.run(history()), db.run(prune({ keep: 1 }))])
        expect((yield* Effect.flip(call)).reason).toBe("newer")
    }
  })

  test("shows the password in no span, error or snapshot", {}, function* (db) {
    const wrong = yield* connect(db.url.replace(server.password, `${server.password}-not`))
    const absent = yield* connect(`${db.url}_absent?password=${server.password}`)
    const [results, spans] = yield* traced(
      Effect.gen(function* () {
        yield* db.publish([skill("a")])
        const denied = yield* Effect.flip((yield* wrong.reader()).discover("postgres"))
        const misread = yield* Effect.flip(connect(`postgres://me:1/${server.password}@127.0.0.1/db`))
        const failures = [denied, misread, yield* Effect.flip(absent.run(history()))]
        return { failures, snapshot: yield* (yield* db.reader()).snapshot() }
      })
    )
    expect(results.failures).toMatchObject([
      { _tag: "SkillAccessDenied" },
      { _tag: "InvalidOptions" },
      { reason: "failed" }
    ])
    const seen = inspect([results, spans.map(({ attributes, status }) => [attributes, status])], {
      depth: 12,
      maxArrayLength: null
    })
    expect(seen).toContain("db.query.text")
    expect(seen).not.toContain(server.password)
  })

  test("reads, extends and rolls back a database of format 1", {}, function* (db) {
    yield* db.psql(readFileSync("test/stored/9f71e3c/postgres.sql", "utf8"))
    const skills = yield* db.reader()
    expect(yield* skills.list()).toMatchObject([{ name: "risky", category: "raw" }, { name: "tides" }])
    expect((yield* skills.get("tides")).body).toBe("Second.")
    expect(yield* skills.listResources("tides")).toEqual([{ path: "run.sh", size: 8, executable: true }])
    expect(namesOf(yield* (yield* db.reader("acme")).list())).toEqual(["tides"])
    const copy = PostgresProvider.layerUrl({ url: db.url, poll: false })
    expect(yield* db.publishFrom([copy])).toMatchObject({ release: undefined, unchanged: 2 })
    expect(yield* db.run(rollback())).toMatchObject({ release: 3, changed: ["tides"], removed: ["risky"] })
  })

  it("serves many tenants from one pool and one listener, with Promises", async () => {
    const { url, psql } = await server.createDatabase()
    const database = await openDatabase({ url, maxConnections: 2 })
    const shared = await createSkills({ providers: [database.provider()] })
    expect(await psql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")).toBe("1")
    await database.publish([MemoryProvider.layer([skill("common")])])
    const names = Array.from({ length: 12 }, (_, index) => `tenant-${index}`)
    const tenants = await Promise.all(
      names.map((namespace) => shared.child({ providers: [database.provider({ namespace })] }))
    )
    await Promise.all(tenants.map((tenant) => tenant.list()))
    await expect.poll(() => psql(`SELECT count(*) ${LISTENERS}`), { timeout: 30_000 }).toBe("1")
    for (const namespace of names) await database.publish([MemoryProvider.layer([skill(namespace)])], { namespace })
    await expect
      .poll(() => Promise.all(tenants.map(async (tenant) => namesOf(await tenant.list()))), { timeout: 30_000 })
      .toEqual(names.map((name) => ["common", name]))
    const connections =
      "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'effect-skills'"
    expect(Number(await psql(connections))).toBeLessThanOrEqual(3)
    await expect(database.rollback()).rejects.toMatchObject({ _tag: "ReleaseNotFound" })
    await shared.close()
    await database.close()
    await expect.poll(() => psql(connections), { timeout: 30_000 }).toBe("0")
  })
}
