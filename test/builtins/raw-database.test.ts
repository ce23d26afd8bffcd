import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { inspect } from "node:util"
import { afterAll, beforeAll, describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Redacted from "effect/Redacted"
import * as TestClock from "effect/TestClock"
import Libsql from "libsql"
import { createSkills } from "../../src/adapters/promise/index.js"
import * as RawDatabase from "../../src/builtins/raw-database/index.js"
import { tempTree } from "../support/files.js"
import { hasPostgres, type Postgres, startPostgres } from "../support/postgres.js"
import { serviceOf } from "../support/service.js"

const policy = { describe_schema: "SAFE", query: "SAFE", execute: "SAFE" } as const
const SEED = `CREATE TABLE t (id integer PRIMARY KEY, name text NOT NULL, big bigint, data bytea);
  CREATE INDEX by_name ON t (name); CREATE VIEW names AS SELECT name FROM t;
  INSERT INTO t (id, name) VALUES (1, 'one'), (2, 'two'), (3, 'three')`
const ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"

const toolsOf = (options) =>
  Effect.map(serviceOf(RawDatabase.layer({ policy, ...options })), (skills) => {
    const call = (tool, input) => skills.callTool("raw-database", tool, input) as Effect.Effect<RawDatabase.Rows, Error>
    return {
      call,
      query: (sql, ...params) => call("query", { sql, params }),
      execute: (sql, ...params) => call("execute", { sql, params })
    }
  })
const messageOf = (effect) => Effect.map(Effect.flip(effect), (failure: Error) => failure.message)
const until = (check) => Effect.promise(() => expect.poll(check, { timeout: 20_000 }).toBe(true))

const sqliteFile = (sql = SEED) => {
  const file = join(tempTree(), "my data?#%.db")
  const database = new Libsql(join(dirname(file), "seed"))
  database.exec(sql)
  database.close()
  fs.renameSync(join(dirname(file), "seed"), file)
  return file
}

const behavesAsADatabase = (open, mark) => {
  it.scoped("describes tables, views and indexes, and pages through them", () =>
    Effect.gen(function* () {
      const { call } = yield* open()
      const { tables } = yield* call("describe_schema", {})
      expect(tables.map(({ kind }) => kind)).toEqual(["view", "table"])
      expect(tables[1].definition).toMatch(/name text NOT NULL[\s\S]*INDEX by_name/)
      expect(tables[1].definition).toContain("PRIMARY KEY")
      expect((yield* call("describe_schema", { match: "NAMES" })).tables).toEqual([tables[0]])
      expect((yield* call("describe_schema", { offset: 1 })).tables).toEqual([tables[1]])
    })
  )

  it.scoped("keeps parameters as data, and big integers and bytes exact", () =>
    Effect.gen(function* () {
      const { query, execute } = yield* open()
      const row = [4, "'); DROP TABLE t; -- 雪", "9007199254740993", { base64: "AP8Q" }]
      const insert = `INSERT INTO t VALUES (${[1, 2, 3, 4].map((n) => mark + n)})`
      expect((yield* execute(insert, ...row)).rowsAffected).toBe(1)
      expect((yield* query(`SELECT * FROM t WHERE big = ${mark}1; -- done`, row[2])).rows).toEqual([row])
      expect(yield* query("SELECT id, id, big FROM t WHERE id = 1")).toEqual({
        columns: ["id", "id", "big"],
        rows: [[1, 1, null]],
        truncated: false
      })
      expect(yield* query("SELECT name FROM t WHERE id = 0")).toMatchObject({ columns: ["name"], rows: [] })
      expect(yield* messageOf(query(`SELECT ${mark}1, ${mark}2`, 1))).toMatch(/requires 2|2 placeholders/)
      expect(yield* messageOf(query("SELECT nothing_here FROM t"))).toContain("nothing_here")
    })
  )

  it.scoped("changes nothing through query", () =>
    Effect.gen(function* () {
      const { query } = yield* open()
      for (const sql of [
        "DROP TABLE t",
        "COMMIT; DELETE FROM t",
        "SELECT 1; COMMIT; DROP VIEW names",
        "WITH gone AS (DELETE FROM t RETURNING id) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM t RETURNING id"
      ]) {
        expect(yield* messageOf(query(sql)), sql).toMatch(/read-?only|one statement|multiple commands|syntax error/)
      }
      expect((yield* query("SELECT count(*) FROM names")).rows).toEqual([[3]])
    })
  )

  it.scoped("caps rows and bytes without reading to the end, and still finishes a write", () =>
    Effect.gen(function* () {
      const { query, execute } = yield* open({ maxRows: 2, maxResultBytes: 100 })
      expect(yield* query(`${ENDLESS} SELECT i FROM n`)).toMatchObject({ rows: [[1], [2]], truncated: "maxRows" })
      expect((yield* query("SELECT id FROM t LIMIT 2")).truncated).toBe(false)
      const wide = yield* query(`${ENDLESS} SELECT '${"雪".repeat(20)}' FROM n`)
      expect([wide.rows.length, wide.truncated]).toEqual([1, "maxResultBytes"])
      const written = yield* execute(
        `${ENDLESS} INSERT INTO t (id, name) SELECT i + 3, 'n' FROM n LIMIT 500 RETURNING id`
      )
      expect(written).toMatchObject({ rowsAffected: 500, truncated: "maxRows" })
      expect((yield* query("SELECT count(*) FROM t")).rows).toEqual([[503]])
    })
  )

  it.scoped("refuses a transaction or a second statement in execute", () =>
    Effect.gen(function* () {
      const { query, execute } = yield* open()
      expect(yield* messageOf(execute("-- careful\nBEGIN"))).toContain("cannot span calls")
      expect(yield* messageOf(execute("DELETE FROM t; SELECT 1"))).toMatch(/one statement|multiple commands/)
      expect(yield* messageOf(execute(" ; "))).toContain("empty")
      yield* execute("CREATE TEMP TABLE scratch (a int)")
      expect(yield* messageOf(query("SELECT * FROM scratch"))).toContain("scratch")
      yield* execute("VACUUM")
      expect((yield* query("SELECT count(*) FROM t")).rows).toEqual([[3]])
    })
  )
}

describe("SQLite", () => {
  behavesAsADatabase((options) => toolsOf({ file: sqliteFile(), ...options }), "?")

  it.scoped("lets no query write or read any other file, or change its own", () =>
    Effect.gen(function* () {
      const folder = tempTree({ secret: "mine" })
      const file = sqliteFile(`${SEED}; CREATE VIEW writes AS SELECT writefile('${folder}/view', 'x');
        CREATE VIEW lists AS SELECT * FROM fsdir('${folder}');
        CREATE VIEW runs AS SELECT sha3_query('SELECT writefile(''${folder}/run'', 1)')`)
      const before = fs.readFileSync(file)
      const { query, execute } = yield* toolsOf({ file })
      for (const sql of [
        `ATTACH '${folder}/attached' AS other`,
        `/* */ VACUUM main INTO '${folder}/copy'`,
        `SELECT "WriteFile"/**/('${folder}/written', 'x')`,
        `SELECT readfile('${folder}/secret')`,
        `SELECT * FROM 'fsdir' WHERE path = '${folder}'`
      ]) {
        for (const run of [query, execute]) expect(yield* messageOf(run(sql)), sql).toContain("outside the database")
      }
      for (const view of ["writes", "lists", "runs"])
        expect(yield* messageOf(query(`SELECT * FROM ${view}`))).toContain("unsafe use")
      for (const pragma of ["user_version = 7", "journal_mode = WAL", "rekey = 'key'", "optimize(-1)"])
        yield* Effect.ignore(query(`PRAGMA ${pragma}`))
      expect((yield* query("PRAGMA table_info(t)")).rows).toHaveLength(4)
      expect([fs.readdirSync(folder), fs.readdirSync(dirname(file)).length]).toEqual([["secret"], 1])
      expect(fs.readFileSync(file).equals(before)).toBe(true)
    })
  )

  it.scoped("takes a trigger as one statement, and explains what libsql would get wrong", () =>
    Effect.gen(function* () {
      const { query, execute } = yield* toolsOf({ file: sqliteFile() })
      yield* execute("CREATE TRIGGER x AFTER DELETE ON t BEGIN SELECT CASE 1 WHEN 1 THEN ';?' END; DELETE FROM t; END;")
      expect(yield* messageOf(query("SELECT $2, $1", 1, 2))).toContain("write placeholders as ?")
      expect(yield* messageOf(query("SELECT CAST(x'ff' AS text)"))).toContain("not valid UTF-8")
      expect((yield* query("SELECT ?, typeof(?), ?, 1e999", true, 2, 0.5)).rows).toEqual([
        [1, "integer", 0.5, "Infinity"]
      ])
    })
  )

  it.scoped("stops a write at the timeout or an interruption, and rolls it back", () =>
    Effect.gen(function* () {
      const file = sqliteFile()
      const size = fs.statSync(file).size
      const { query, execute } = yield* toolsOf({ file })
      for (const stop of [
        (fiber) => Fiber.interrupt(fiber),
        (fiber) =>
          Effect.zipRight(TestClock.adjust("30 seconds"), messageOf(Fiber.join(fiber))).pipe(
            Effect.tap((message) => expect(message).toContain("stopped after 30 seconds"))
          )
      ]) {
        const fiber = yield* Effect.fork(execute(`${ENDLESS} INSERT INTO t (name) SELECT hex(i) FROM n`))
        yield* until(() => fs.statSync(file).size > size)
        yield* stop(fiber)
        expect((yield* query("SELECT count(*) FROM t")).rows).toEqual([[3]])
      }
    })
  )

  it("serves the Promise entry point, blocks an unnamed tool, and creates no missing file", async () => {
    const folder = tempTree()
    const provider = RawDatabase.layer({ file: join(folder, "typo.db"), policy: { execute: "SAFE" } })
    const skills = await createSkills({ providers: [provider] })
    await expect(skills.callTool("raw-database", "query", { sql: "SELECT 1" })).rejects.toThrow("policy blocks")
    await expect(skills.callTool("raw-database", "execute", { sql: "SELECT 1" })).rejects.toThrow("must exist")
    expect(fs.readdirSync(folder)).toEqual([])
    await skills.close()
  })
})

it.scoped("refuses wrong options without repeating a password", () =>
  Effect.gen(function* () {
    for (const [options, expected] of [
      [{}, "either"],
      [{ url: "postgres://me:hunter2@127.0.0.1/db", file: "a.db" }, "either"],
      [{ url: "host=127.0.0.1 password=hunter2" }, "must look like"],
      [{ url: "postgres://me:1/hunter2@127.0.0.1/db" }, "percent-encoded"],
      [{ file: "a.db", policy: undefined }, 'needs a "policy"'],
      [{ file: "a.db", maxRows: 0 }, "maxRows"]
    ]) {
      const failure = yield* Effect.flip(toolsOf(options))
      expect(failure.message).toContain(expected)
      expect(inspect(failure, { depth: 20 })).not.toContain("hunter2")
    }
  })
)

describe.runIf(hasPostgres())("PostgreSQL", () => {
  let server: Postgres
  beforeAll(async () => {
    server = await startPostgres()
  })
  afterAll(() => server?.close())
  const open = (options = {}) =>
    Effect.gen(function* () {
      const database = yield* Effect.promise(() => server.createDatabase())
      yield* Effect.promise(() => database.psql(SEED))
      return { ...database, ...(yield* toolsOf({ url: database.url, ...options })) }
    })

  behavesAsADatabase(open, "$")

  it.scopedLive("queues statements on the connections that its role may have", () =>
    Effect.gen(function* () {
      yield* Effect.promise(() => server.psql("CREATE ROLE narrow LOGIN PASSWORD 'pw' CONNECTION LIMIT 1"))
      const { query } = yield* toolsOf({ url: `postgres://narrow:pw@127.0.0.1:${server.port}/postgres` })
      const results = yield* Effect.all(Array(12).fill(query("SELECT 1")), { concurrency: "unbounded" })
      expect(results).toMatchObject(Array(12).fill({ rows: [[1]] }))
    })
  )

  it.scoped("gives dates, decimals and JSON in the server's own words", () =>
    Effect.gen(function* () {
      const { query } = yield* open()
      const texts = ["2024-02-29", "2024-02-29 23:59:59.123456", "0.10000000000000000001", '{"n": 9007199254740993}']
      const { rows } = yield* query(
        "SELECT $1::date, $2::timestamp, $3::numeric, $4::jsonb, true, 'NaN'::float",
        ...texts
      )
      expect(rows).toEqual([[...texts, true, "NaN"]])
      expect(yield* query("SELECT repeat('x', 20000000)")).toMatchObject({ rows: [], truncated: "maxResultBytes" })
    })
  )

  it.scoped("carries no setting, lock or transaction from one call to the next", () =>
    Effect.gen(function* () {
      const { query, execute, psql } = yield* open()
      yield* execute("SET search_path = nowhere")
      yield* query("SELECT pg_advisory_lock(1), set_config('search_path', 'nowhere', false)")
      yield* execute("/* hidden */ BEGIN")
      expect((yield* query("SELECT count(*) FROM t")).rows).toEqual([[3]])
      expect(yield* Effect.promise(() => psql("SELECT pg_try_advisory_lock(1)"))).toBe("t")
      expect(yield* messageOf(query("SELECT set_config('transaction_read_only', 'off', true)"))).toContain("before any")
      expect(yield* messageOf(query("COPY t TO STDOUT"))).toContain("returns rows")
      expect(yield* messageOf(execute("COPY t FROM STDIN"))).toContain("COPY has no stream")
    })
  )

  it.scoped("ends the statement on the server at the timeout or an interruption", () =>
    Effect.gen(function* () {
      const { query, execute, psql } = yield* open({ timeout: "10 minutes" })
      const sleepers = (count) =>
        until(async () => (await psql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")) === count)
      const reading = yield* Effect.fork(query("SELECT pg_sleep(500)"))
      const writing = yield* Effect.fork(execute("DELETE FROM t RETURNING pg_sleep(500)"))
      yield* sleepers("2")
      yield* Fiber.interrupt(reading)
      yield* sleepers("1")
      yield* TestClock.adjust("600 seconds")
      expect(yield* messageOf(Fiber.join(writing))).toContain("stopped after 600 seconds")
      yield* sleepers("0")
      expect((yield* query("SELECT count(*) FROM t")).rows).toEqual([[3]])
    })
  )

  it.scoped("survives an outage, and shows no password", () =>
    Effect.gen(function* () {
      const { query } = yield* toolsOf({ url: Redacted.make(server.url) })
      const wrong = yield* toolsOf({ url: server.url.replace(server.password, "hunter2") })
      const denied = yield* Effect.flip(wrong.query("SELECT 1"))
      yield* Effect.promise(server.stop)
      const down = yield* Effect.flip(query("SELECT 1"))
      yield* Effect.promise(server.start)
      expect([denied.message, down.message]).toEqual([
        expect.stringContaining("authentication failed"),
        expect.stringContaining("ECONNREFUSED")
      ])
      expect(inspect([denied, down], { depth: 20 })).not.toMatch(new RegExp(`hunter2|${server.password}`))
      expect((yield* query("SELECT 1")).rows).toEqual([[1]])
    })
  )
})
