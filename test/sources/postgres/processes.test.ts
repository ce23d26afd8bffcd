import { type ChildProcess, fork } from "node:child_process"
import { once } from "node:events"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { bundled } from "../../support/bundled.js"
import { hasPostgres } from "../../support/postgres.js"
import { useServer } from "./server.js"

describe.runIf(hasPostgres())("a fleet of processes", () => {
  const server = useServer()
  const workers: Array<ChildProcess> = []
  beforeAll(() => {
    for (let count = 0; count < 3; count++)
      workers.push(fork(bundled("test/sources/postgres/worker.ts"), { execArgv: [] }))
  })
  afterAll(() => {
    for (const worker of workers) worker.kill("SIGKILL")
  })

  const ask = async (worker: number, message: object) => {
    workers[worker].send(message)
    return (await once(workers[worker], "message"))[0]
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
    workers[2].kill("SIGKILL")
    await once(workers[2], "exit")
    expect(await look({ url: `${url}?fresh`, deep: true })).toEqual(whole("old"))
    expect(await psql("SELECT count(*) FROM effect_skills.files")).toBe(files)
    expect(await publish(1, { url, word: "next" })).toBe(2)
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
