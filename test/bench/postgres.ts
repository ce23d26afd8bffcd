// tsx test/bench/postgres.ts [listing] [fleet] [search], on a throwaway server.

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

const chosen = process.argv.slice(2)
for (const [name, measure] of Object.entries({ listing, fleet, search }))
  if (chosen.length === 0 || chosen.includes(name)) await measure()
console.log(`${machine()}, PostgreSQL ${await server.psql("SHOW server_version")}`)
server.close()
