// tsx test/bench/postgres.ts [listing] [fleet] [search] [put], on a throwaway server.

import { fork } from "node:child_process"
import { once } from "node:events"
import { fileURLToPath } from "node:url"
import * as Effect from "effect/Effect"
import { MemoryProvider, SkillService } from "effect-skills"
import * as PostgresProvider from "effect-skills/postgres"
import { publish, SkillDatabase } from "effect-skills/postgres"
import { createSkills } from "effect-skills/promise"
import pg from "pg"
import { startPostgres } from "../support/postgres.js"
import { generatedSkill } from "./support/skills.js"
import { interleave, median, timed } from "./support/statistics.js"
import { figure, machine, table } from "./support/table.js"

const [LISTED, FOLLOWED, READERS, PROCESSES, ROUNDS] = [100_000, 10_000, 20, 4, 15]
const PUT_ROUNDS = 100

const server = await startPostgres()
process.once("SIGINT", () => process.exit(130))

const skillOf = (name: string, description: string, body: string) => ({
  name,
  description,
  body,
  modelInvocable: true,
  userInvocable: true,
  tools: [],
  metadata: {},
  frontmatter: { name, description }
})

/** Bodies are cut to 300 characters, to fill the database sooner. */
const skillsOf = (count: number) =>
  Array.from({ length: count }, (_, index) => {
    const { name, description, body } = generatedSkill(index)
    return skillOf(name, description, body.slice(0, 300))
  })

/** A real publish from the least service that will do. Reading the source is not what is measured. */
const fill = (url: string, skills: ReturnType<typeof skillsOf>) => {
  const byName = new Map(skills.map((skill) => [skill.name, skill]))
  const fileOf = ({ name, description, body }) => `---\nname: ${name}\ndescription: ${description}\n---\n${body}`
  return publish().pipe(
    Effect.provideService(SkillService, {
      snapshot: () => Effect.succeed({ skills, diagnostics: [], complete: true }),
      get: (name) => Effect.succeed(byName.get(name)),
      listResources: () => Effect.succeed([]),
      readResource: (name) => Effect.succeed(Buffer.from(fileOf(byName.get(name))))
    }),
    Effect.provide(SkillDatabase.layer({ url, poll: false })),
    Effect.runPromise
  )
}

const bareClient = async (url: string) => {
  const client = new pg.Client(url)
  await client.connect()
  return client
}

const check = (holds: boolean, complaint: string) => {
  if (!holds) throw new Error(complaint)
}

const listing = async () => {
  const { url } = await server.createDatabase()
  await fill(url, skillsOf(LISTED))
  const select = (columns: string) => () =>
    timed(async () => {
      const client = await bareClient(url)
      const query = `SELECT ${columns} FROM effect_skills.skills WHERE namespace = 'default' AND until IS NULL`
      check((await client.query(query)).rows.length === LISTED, "rows are missing")
      await client.end()
    })
  const open = () => createSkills({ providers: [PostgresProvider.layerUrl({ url, poll: false })] })
  const samples = await interleave(5, {
    "Bare SELECT": select("digest, fields"),
    "Bare SELECT, JSON left unparsed": select("digest, fields::text"),
    "First list()": () =>
      timed(async () => {
        const skills = await open()
        check((await skills.list()).length === LISTED, "skills are missing")
        await skills.close()
      })
  })
  const floor = median(samples["Bare SELECT"])
  const rows = Object.entries(samples).map(([name, times]) => [
    name,
    figure(median(times)),
    figure(median(times) / floor)
  ])
  console.log(`${table([`${figure(LISTED)} skills`, "Median ms", "× bare SELECT"], rows)}\n`)
}

const percentile = (values: Array<number>, share: number) =>
  values.toSorted((left, right) => left - right)[Math.ceil(values.length * share) - 1]

/** Each reader has its own service, pool and listener. */
const fleet = async () => {
  const { url } = await server.createDatabase()
  const skills = skillsOf(FOLLOWED)
  await fill(url, skills)
  const script = fileURLToPath(new URL("postgres/readers.ts", import.meta.url))
  const hosts = Array.from({ length: PROCESSES }, () => fork(script, [url, String(READERS / PROCESSES)]))
  const reports = () => Promise.all(hosts.map(async (host) => (await once(host, "message"))[0]))
  await reports()
  const client = await bareClient(url)
  const timeOf = async (query: string) => (await client.query(query)).rows[0].time.getTime()
  /** From the server's clock just before the commit, to each arrival. */
  const delays = async (send: () => Promise<number>) => {
    const [arrived, sent] = await Promise.all([reports(), send()])
    return {
      delays: arrived.flatMap(({ times }) => times.map((time) => time - sent)),
      cpu: arrived.reduce((sum, { cpu }) => sum + cpu, 0)
    }
  }
  let round = 0
  const samples = await interleave(ROUNDS, {
    "Bare NOTIFY": () => delays(() => timeOf("SELECT pg_notify('bare', 'x'), clock_timestamp() AS time")),
    "One-skill publish, until list() has it": () =>
      delays(async () => {
        skills[0] = skillOf("a-changing-skill", `Edit ${++round}.`, "Edited.")
        check((await fill(url, skills)).unchanged === FOLLOWED - 1, "more than one skill changed")
        return timeOf("SELECT max(created_at) AS time FROM effect_skills.releases")
      })
  })
  for (const host of hosts) host.disconnect()
  await client.end()
  const rows = Object.entries(samples).map(([name, rounds]) => [
    name,
    ...[0.5, 0.99].map((share) =>
      figure(
        percentile(
          rounds.flatMap((each) => each.delays),
          share
        )
      )
    ),
    figure(median(rounds.map(({ cpu }) => cpu)))
  ])
  const title = `${READERS} readers in ${PROCESSES} processes, ${figure(FOLLOWED)} skills, ${ROUNDS} rounds`
  console.log(`${table([title, "p50 ms", "p99 ms", "Readers' CPU ms a round"], rows)}\n`)
}

const search = async () => {
  const { url } = await server.createDatabase()
  const skills = skillsOf(FOLLOWED)
  await fill(url, skills)
  const firstSearch = (provider) => async () => {
    const service = await createSkills({ providers: [provider] })
    await service.list()
    const time = await timed(() => service.search("convert a spreadsheet"))
    await service.close()
    return time
  }
  const samples = await interleave(3, {
    Memory: firstSearch(
      MemoryProvider.layer(skills.map(({ name, description, body }) => ({ name, description, body })))
    ),
    PostgreSQL: firstSearch(PostgresProvider.layerUrl({ url, poll: false }))
  })
  const rows = Object.entries(samples).map(([name, times]) => [
    name,
    figure(median(times)),
    figure(median(times) / median(samples.Memory))
  ])
  console.log(`${table([`First search of ${figure(FOLLOWED)} skills`, "Median ms", "× memory"], rows)}\n`)
}

/** Each size has a database of its own, so that the small one gains from small tables too. */
const put = async () => {
  const body = generatedSkill(0).body
  let edits = 0
  const filesOf = (name: string) => ({
    "SKILL.md": `---\nname: ${name}\ndescription: Edit ${++edits}.\n---\n${body}`,
    "references/notes.md": `Notes ${edits}.`
  })
  const contenders = {}
  const opened = []
  for (const size of [10, FOLLOWED]) {
    const { url } = await server.createDatabase()
    const skills = skillsOf(size)
    await fill(url, skills)
    const database = await PostgresProvider.openDatabase({ url, poll: false })
    const service = await createSkills({ providers: [database.provider()] })
    await service.list()
    opened.push(service, database)
    const { name } = skills[size / 2]
    contenders[size] = async () => {
      const added = await timed(() => database.put(filesOf("newcomer")))
      const removed = await timed(() => database.remove("newcomer"))
      const changed = await timed(() => database.put(filesOf(name), { author: "bench" }))
      const listed = await timed(async () => check((await service.list()).length === size, "skills are missing"))
      return { "put, a new skill": added, "put, a changed skill": changed, remove: removed, "The next list()": listed }
    }
  }
  await interleave(PUT_ROUNDS / 5, contenders)
  const samples = await interleave(PUT_ROUNDS, contenders)
  for (const each of opened) await each.close()
  const rows = Object.keys(samples[10][0]).map((step) => {
    const [small, large] = [10, FOLLOWED].map((size) => median(samples[size].map((round) => round[step])))
    if (step.startsWith("put") && large > 2 * small) process.exitCode = 1
    return [step, figure(small), figure(large), (large / small).toFixed(2)]
  })
  console.log(`${table([`Median ms of ${PUT_ROUNDS}`, "10 skills", `${figure(FOLLOWED)} skills`, "Ratio"], rows)}\n`)
}

const chosen = process.argv.slice(2)
for (const [name, measure] of Object.entries({ listing, fleet, search, put }))
  if (chosen.length === 0 || chosen.includes(name)) await measure()
console.log(`${machine()}, PostgreSQL ${await server.psql("SHOW server_version")}`)
server.close()
