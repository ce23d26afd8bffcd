// Holds some readers and as many bare listeners. Once all of either kind have seen a round, it reports when each did.

import * as PostgresProvider from "effect-skills/postgres"
import { createSkills } from "effect-skills/promise"
import pg from "pg"

const [url, count] = [process.argv[2], Number(process.argv[3])]
const arrivals: Array<number> = []
let reported = process.cpuUsage()
const arrive = () => {
  if (arrivals.push(Date.now()) < count) return
  const { user, system } = process.cpuUsage(reported)
  reported = process.cpuUsage()
  process.send({ times: arrivals.splice(0), cpu: (user + system) / 1000 })
}

for (let made = 0; made < count; made++) {
  const reader = await createSkills({ providers: [PostgresProvider.layerUrl({ url })] })
  await reader.list()
  let round = 1
  await reader.onChange(async () => {
    const [first] = await reader.list()
    if (first.description !== `Edit ${round}.`) return
    round++
    arrive()
  })
  const listener = new pg.Client(url)
  await listener.connect()
  await listener.on("notification", arrive).query("LISTEN bare")
}
process.on("disconnect", () => process.exit())
process.send("ready")
