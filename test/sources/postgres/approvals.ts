import { expect, it } from "@effect/vitest"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { z } from "zod"
import { createSkills, defineTool } from "../../../src/adapters/promise/index.js"
import { ApprovalStore, SecureSkill } from "../../../src/index.js"
import { layerApprovalStore, openDatabase } from "../../../src/sources/postgres/index.js"
import type { Postgres } from "../../support/postgres.js"
import { skill } from "../../support/service.js"
import { connect, testsOn, urlAs } from "./support.js"

const storeOf = ({ run }) => run(Effect.provide(ApprovalStore, layerApprovalStore))
const inAnHour = () => Date.now() + 3_600_000
const COUNT = "SELECT count(*) FROM effect_skills_approvals.records"

export const approvalTests = (server: Postgres) => {
  const test = testsOn(server, { poll: false })

  test("keeps any text until it is taken, replaced or expired", function* (db) {
    const store = yield* storeOf(db)
    expect(yield* store.take("a")).toBeUndefined()
    for (const value of ["", "null", `'); -- "q" \\u0000 \0 \uD800 潮🌊`]) {
      yield* store.put("a", "Replaced.", 1)
      yield* store.put("a", value, Number.POSITIVE_INFINITY)
      expect([yield* store.take("a"), yield* store.take("a")]).toEqual([value, undefined])
    }
    yield* store.put("a", "Late.", Date.now() - 1)
    expect([yield* store.take("a"), yield* store.take("a\0")]).toEqual([undefined, undefined])
    for (const record of [
      ["a\0", "", 1],
      ["x".repeat(201), "", 1],
      ["a", 5, 1],
      ["a", "", Number.NaN]
    ])
      expect((yield* Effect.flip(store.put(...record)))._tag).toBe("InvalidOptions")
  })

  test("makes its table once and gives a record to one taker, whatever the default isolation", function* (db) {
    yield* db.psql(`ALTER DATABASE ${db.name} SET default_transaction_isolation = serializable`)
    const stores = yield* Effect.replicateEffect(Effect.flatMap(connect(db.url, { poll: false }), storeOf), 6)
    const byAll = (use) => Effect.forEach(stores, use, { concurrency: "unbounded" })
    for (let round = 0; round < 10; round++) {
      yield* byAll((store) => store.put("grant", "Yes.", inAnHour()))
      expect((yield* byAll((store) => store.take("grant"))).filter(Boolean)).toEqual(["Yes."])
    }
  })

  test("lists what waits by tenant and caller, and leaves it there", function* (db) {
    const store = yield* storeOf(db)
    const [nul, half, otherHalf, long] = ["a\0b", "\uD800", "\uD801", "x".repeat(100_000)]
    const requests = {
      one: { service: { path: ["", "acme", 3, nul] }, caller: half },
      two: { service: { path: ["", "acme"] }, caller: otherHalf },
      three: { tenant: long, caller: "acme" },
      four: { caller: "" }
    }
    let expiresAt = inAnHour()
    for (const [id, request] of Object.entries(requests)) yield* store.put(`pending-${id}`, id, expiresAt++, request)
    yield* store.put("granted-x", "granted", expiresAt, requests.one)
    yield* db.psql(`INSERT INTO effect_skills_approvals.records VALUES ('pending-late', '"late"', 6, 1, '{}')`)
    for (const [filter, found] of [
      [{}, "one,two,three,four"],
      [{ tenant: "acme" }, "one,two"],
      [{ tenant: nul }, "one"],
      [{ tenant: long }, "three"],
      [{ tenant: "acme", caller: otherHalf }, "two"],
      [{ caller: "acme" }, "three"],
      [{ caller: "" }, "four"],
      [{ tenant: "a" }, ""]
    ])
      expect((yield* store.pending(filter)).join()).toBe(found)
    yield* store.put("pending-bare", "bare", expiresAt)
    expect(yield* store.pending({ tenant: nul })).toEqual(["one", "bare"])

    yield* db.psql(
      "UPDATE effect_skills_approvals.records SET bytes = 70e6 WHERE key IN ('pending-one', 'pending-two')"
    )
    expect((yield* Effect.flip(store.pending({}))).message).toContain("limit of 128 MiB")
    expect(yield* store.pending({ tenant: nul })).toEqual(["one", "bare"])
  })

  test("deletes a few expired rows with each put, and none by a clock that is ahead", function* (db) {
    const store = yield* storeOf(db)
    yield* store.put("live", "Live.", inAnHour())
    yield* db.psql(`INSERT INTO effect_skills_approvals.records SELECT n, '""', 2, n FROM generate_series(1, 50) AS n`)
    const ahead = Object.assign(Clock.make(), { currentTimeMillis: Effect.succeed(2 * Date.now()) })
    for (const left of ["20", "2", "2"]) {
      yield* Effect.withClock(store.put("other", "", inAnHour()), ahead)
      expect(yield* db.psql(COUNT)).toBe(left)
    }
    expect(yield* store.take("live")).toBe("Live.")
  })

  test("is closed to a role that reads the skills, and needs only its own schema", function* (db) {
    yield* db.psql(`CREATE ROLE host LOGIN PASSWORD 'p'; CREATE ROLE onlooker LOGIN PASSWORD 'p';
      CREATE SCHEMA effect_skills AUTHORIZATION host; GRANT USAGE ON SCHEMA effect_skills TO onlooker;
      ALTER DEFAULT PRIVILEGES FOR ROLE host IN SCHEMA effect_skills GRANT SELECT ON TABLES TO onlooker`)
    const [host, onlooker] = [yield* connect(urlAs("host", db.url)), yield* connect(urlAs("onlooker", db.url))]
    const [store, closed] = [yield* storeOf(host), yield* storeOf(onlooker)]
    expect((yield* Effect.flip(store.take("a"))).reason).toBe("denied")
    yield* db.psql("CREATE SCHEMA effect_skills_approvals AUTHORIZATION host")
    yield* store.put("pending-a", "Arguments.", inAnHour())
    yield* host.publish([skill("a")])
    expect((yield* (yield* onlooker.reader()).get("a")).name).toBe("a")
    for (const call of [closed.pending({}), closed.take("pending-a"), closed.put("granted-a", "", inAnHour())])
      expect((yield* Effect.flip(call)).reason).toBe("denied")
    expect(yield* store.pending({})).toEqual(["Arguments."])
  })

  it("lets one service grant what another asked, once, with Promises", async () => {
    const { url } = await server.createDatabase()
    const parameters = z.object({ text: z.string() })
    const tools = [defineTool({ name: "save", description: "Save.", parameters, handler: () => "ran" })]
    const open = async () => {
      const database = await openDatabase({ url })
      const root = await createSkills({ roots: [], approve: () => "pending", approvalStore: database.approvalStore() })
      await root.register(SecureSkill.make(skill("notes", { category: "raw", tools }), { save: "REQUIRES_HITL" }))
      const tenant = await root.child({ name: "acme" })
      const save = () => tenant.callTool("notes", "save", { text: "\0\uD800" }, { caller: "ann\0" }).catch((it) => it)
      return { database, root, save }
    }
    const both = [await open(), await open()]
    const { request } = await both[0].save()
    const inbox = both[1].database.approvalStore()
    expect(await inbox.pending({ tenant: "acme", caller: "ann\0" })).toEqual([expect.stringContaining(request.id)])
    expect(await inbox.pending({ tenant: "other" })).toEqual([])
    await both[1].root.grantApproval(request.id)
    expect(await inbox.pending()).toEqual([])
    const outcomes = await Promise.all(both.map(({ save }) => save()))
    expect(outcomes.map((each) => each._tag ?? each).sort()).toEqual(["ApprovalPending", "ran"])
    for (const { root, database } of both) await root.close().then(database.close)
  })
}
