// tsx test/bench/postgres.ts [listing] [fleet] [search], on a throwaway server.
import * as Effect from "effect/Effect"
import pg from "pg"
import { createSkills } from "../../src/adapters/promise/index.js"
import { MemoryProvider, SkillService } from "../../src/index.js"
import { openDatabase, PostgresProvider, publish, SkillDatabase } from "../../src/sources/postgres/index.js"
import { startPostgres } from "../support/postgres.js"
import { generatedSkill } from "./support/skills.js"
import { interleave, median, timed } from "./support/statistics.js"
import { figure, machine, table } from "./support/table.js"

const [LISTED, FOLLOWED, READERS, ROUNDS] = [100_000, 10_000, 20, 15]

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
    Effect.provide(SkillDatabase.layer({ url, watch: false })),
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
  const open = () => createSkills({ providers: [PostgresProvider.layerUrl({ url, watch: false })] })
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

/** Each reader has its own service, pool and listener. All share this process's one thread. */
const fleet = async () => {
  const { url } = await server.createDatabase()
  const database = await openDatabase({ url, watch: false })
  const skills = skillsOf(FOLLOWED)
  await fill(url, skills)
  let wanted = ""
  let arrivals: Array<number> = []
  let allArrived = () => {}
  const arrive = () => arrivals.push(Date.now()) === READERS && allArrived()
  /** From the server's clock just before the commit, to each arrival. */
  const delays = async (send: () => Promise<Date>) => {
    arrivals = []
    const arrived = new Promise<void>((resolve) => {
      allArrived = resolve
    })
    const [sent] = await Promise.all([send(), arrived])
    return arrivals.map((time) => time - sent.getTime())
  }

  const closers = []
  for (let count = 0; count < READERS; count++) {
    const reader = await createSkills({ providers: [PostgresProvider.layerUrl({ url })] })
    await reader.list()
    let seen = ""
    await reader.onChange(async () => {
      const listed = await reader.list()
      if (seen === wanted || !listed.some(({ description }) => description === wanted)) return
      seen = wanted
      arrive()
    })
    const listener = await bareClient(url)
    await listener.on("notification", arrive).query("LISTEN bare")
    closers.push(reader.close, () => listener.end())
  }
  const notifier = await bareClient(url)
  let round = 0
  const samples = await interleave(ROUNDS, {
    "Bare NOTIFY": () =>
      delays(async () => (await notifier.query("SELECT pg_notify('bare', 'x'), clock_timestamp() AS at")).rows[0].at),
    "One-skill publish, until list() has it": () =>
      delays(async () => {
        wanted = `Edit ${++round}.`
        skills[round] = skillOf(skills[round].name, wanted, "Edited.")
        const { changed } = await fill(url, skills)
        check(changed.length === 1, "more than one skill changed")
        return (await database.history())[0].createdAt
      })
  })
  for (const close of [...closers, () => notifier.end(), database.close]) await close()
  const rows = Object.entries(samples).map(([name, rounds]) => [
    name,
    ...[0.5, 0.99].map((share) => figure(percentile(rounds.flat(), share)))
  ])
  console.log(
    `${table([`${READERS} readers of ${figure(FOLLOWED)} skills, ${ROUNDS} rounds`, "p50 ms", "p99 ms"], rows)}\n`
  )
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
    PostgreSQL: firstSearch(PostgresProvider.layerUrl({ url, watch: false }))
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
