import { type ChildProcess, fork } from "node:child_process"
import { once } from "node:events"
import pg from "pg"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { openDatabase } from "../../../src/sources/postgres/index.js"
import { bundled } from "../../support/bundled.js"
import { hasPostgres } from "../../support/postgres.js"
import { useServer } from "./server.js"

describe.runIf(hasPostgres())("a fleet of processes", () => {
  const server = useServer()
  const workers: Array<ChildProcess> = []
  const start = () => fork(bundled("test/sources/postgres/worker.ts"), { execArgv: [] })
  beforeAll(() => {
    workers.push(start(), start(), start())
  })
  afterAll(() => {
    for (const worker of workers) worker.kill("SIGKILL")
  })

  const ask = async (worker: number, message: object) => {
    workers[worker].send(message)
    return (await once(workers[worker], "message"))[0]
  }
  const killAndReplace = async (worker: number) => {
    workers[worker].kill("SIGKILL")
    await once(workers[worker], "exit")
    workers[worker] = start()
  }
  const publish = (worker: number, input: object) => ask(worker, { task: "publish", count: 20, ...input })
  const look = (input: object) => ask(0, { task: "look", ...input })
  const sees = (input: object) => expect.poll(() => look(input), { timeout: 40_000 })
  const whole = (word: string, count = 20) => ({ count, words: [word], complete: true })

  it("gets two whole releases from two concurrent publishes to an empty database", async () => {
    const { url, psql } = await server.createDatabase()
    expect(await publish(1, { url, word: "first", pauseIn: "write" })).toBe("paused")
    const second = publish(2, { url, word: "second", count: 30 })
    await expect.poll(() => psql("SELECT count(*) FROM pg_locks WHERE NOT granted"), { timeout: 40_000 }).toBe("1")
    expect(await Promise.all([ask(1, {}), second])).toEqual([1, 2])
    expect(await look({ url, deep: true })).toEqual(whole("second", 30))
    expect(
      await psql(`SELECT number, fields->>'description', count(*) FROM effect_skills.releases
        JOIN effect_skills.skills ON since <= number AND (until IS NULL OR until > number) GROUP BY 1, 2 ORDER BY 1`)
    ).toBe("1|first|20\n2|second|30")
  })

  it("shows no tenant another's skill or file", async () => {
    const { url } = await server.createDatabase()
    const tenants = ["acme", "Acme", "acme ", "acm%", "acme' OR '1'='1"]
    for (const round of ["a", "b"]) {
      for (const [index, namespace] of tenants.entries())
        await publish(1 + (index % 2), { url, namespace, word: `${round}${index}`, count: 3 })
      for (const [index, namespace] of tenants.entries()) {
        await sees({ url, namespace }).toEqual(whole(`${round}${index}`, 3))
        expect(await look({ url, namespace, deep: true })).toEqual(whole(`${round}${index}`, 3))
      }
    }
  })

  it("keeps the old release whole when a publish is killed", async () => {
    const { url, psql } = await server.createDatabase()
    await publish(1, { url, word: "old" })
    const files = await psql("SELECT count(*) FROM effect_skills.files")
    expect(await publish(2, { url, word: "killed", count: 1001, pauseIn: "write" })).toBe("paused")
    expect(await look({ url, deep: true })).toEqual(whole("old"))
    await killAndReplace(2)
    expect(await look({ url: `${url}?fresh`, deep: true })).toEqual(whole("old"))
    expect(await psql("SELECT count(*) FROM effect_skills.files")).toBe(files)
    expect(await publish(1, { url, word: "next" })).toBe(2)
  })

  it("keeps all of twenty concurrent puts from two processes to an empty database", async () => {
    const { url, psql } = await server.createDatabase()
    const names = (worker: number) => Array.from({ length: 10 }, (_, index) => `skill-${worker}-${index}`)
    const made = await Promise.all([1, 2].map((each) => ask(each, { task: "put", url, names: names(each), word: "w" })))
    expect(new Set(made.flat())).toEqual(new Set(Array.from({ length: 20 }, (_, index) => index + 1)))
    expect(await look({ url, deep: true })).toEqual(whole("w"))
    expect(await psql("SELECT count(*) FROM effect_skills.releases WHERE skills = number")).toBe("20")
  })

  it("keeps the old release whole when a put is killed", async () => {
    const { url, psql } = await server.createDatabase()
    await publish(1, { url, word: "old" })
    const rows = "SELECT count(*), count(until), (SELECT count(*) FROM effect_skills.files) FROM effect_skills.skills"
    const before = await psql(rows)
    // The put stops at its last table, with its files written and the old version ended.
    const blocker = new pg.Client(url)
    await blocker.connect()
    await blocker.query("BEGIN; LOCK effect_skills.releases IN SHARE MODE")
    workers[2].send({ task: "put", url, names: ["skill-1"], word: "killed" })
    const waiting = "SELECT relation::regclass FROM pg_locks WHERE NOT granted"
    await expect.poll(() => psql(waiting), { timeout: 40_000 }).toBe("effect_skills.releases")
    await killAndReplace(2)
    await blocker.end()
    // This has its turn only when the killed transaction is over.
    const database = await openDatabase({ url })
    await database.migrate().finally(database.close)
    expect(await look({ url, deep: true })).toEqual(whole("old"))
    expect(await psql(rows)).toBe(before)
    expect(await ask(1, { task: "put", url, names: ["skill-1"], word: "next" })).toEqual([2])
  })

  it("gives each approval to one of three processes", async () => {
    const { url } = await server.createDatabase()
    const keys = Array.from({ length: 100 }, (_, index) => `granted-${index}`)
    const database = await openDatabase({ url })
    await Promise.all(keys.map((key) => database.approvalStore().put(key, key, Date.now() + 3_600_000)))
    await database.close()
    const taken = await Promise.all([0, 1, 2].map((worker) => ask(worker, { task: "take", url, keys })))
    expect(taken.flat().filter(Boolean).sort()).toEqual(keys.toSorted())
  })

  it("serves the last good catalog while the database is down, and catches up after", async () => {
    const { url } = await server.createDatabase()
    await publish(1, { url, word: "old" })
    expect(await look({ url })).toEqual(whole("old"))
    await server.stop()
    await sees({ url }).toEqual({ ...whole("old"), complete: false })
    const latecomer = `${url}?late`
    expect(await look({ url: latecomer })).toEqual({ count: 0, words: [], complete: false })
    await server.start()
    await publish(1, { url, word: "new" })
    await sees({ url }).toEqual(whole("new"))
    await sees({ url: latecomer }).toEqual(whole("new"))
  })
})
