// How cost grows with cwds, tenants and skills, in a process of its own: growth.mjs MEASURE HOME FILE_TO_EDIT.
// The skills are in HOME/.agents/skills. Times are processor time on all threads. Prints one line of JSON.
import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { createSkills } from "../../../dist/adapters/promise/index.js"

const [CWDS, TENANTS, EDITS] = [64, 200, 7]
const [measure, home, file] = process.argv.slice(2)
const name = basename(dirname(file))

const spentOn = async (work) => {
  const before = process.cpuUsage()
  await work()
  const { user, system } = process.cpuUsage(before)
  return (user + system) / 1000
}

const heldKilobytes = () => {
  for (const _ of [1, 2]) globalThis.gc()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return (heapUsed + arrayBuffers) / 1024
}

const cwds = Array.from({ length: CWDS }, (_, index) => ({ cwd: join(home, "projects", String(index)) }))
for (const { cwd } of cwds) fs.mkdirSync(cwd, { recursive: true })
const skills = await createSkills({ home, cwd: cwds[0].cwd })

// Watches keep no process alive.
setTimeout(() => {
  throw new Error("A change was never announced.")
}, 600_000)

let edits = 0
/** The median, from the write until each of these cwds lists it. */
const editSeenBy = async (readers) => {
  const costs = []
  while (costs.length < EDITS) {
    const description = `Edit ${++edits} of ${process.pid}.`
    const changed = new Promise((resolve) => {
      const listening = skills.onChange(() => resolve(listening))
    })
    const seen = []
    await sleep(300)
    const edit = async () => {
      fs.writeFileSync(file, `---\nname: ${name}\ndescription: ${description}\n---\nBody.\n`)
      await (await changed).close()
      for (const reader of readers) seen.push(await skills.list(reader))
    }
    costs.push(await spentOn(edit))
    if (!seen.every((list) => list.some((skill) => skill.description === description)))
      throw new Error("The edit never showed.")
  }
  return costs.sort((left, right) => left - right)[EDITS >> 1]
}

const measures = {
  edit: async () => {
    await skills.list()
    return { edit: await editSeenBy([cwds[0]]) }
  },
  cwds: async () => {
    const first = await spentOn(() => skills.list(cwds[0]))
    const editAlone = await editSeenBy([cwds[0]])
    const others = await spentOn(async () => {
      for (const cwd of cwds.slice(1)) await skills.list(cwd)
    })
    const [editAmong, editForAll] = [await editSeenBy([cwds[0]]), await editSeenBy(cwds)]
    return { first, further: others / (CWDS - 1), editAlone, editAmong, editForAll }
  },
  tenants: async () => {
    await skills.list()
    const search = await spentOn(() => skills.search("make a chart"))
    const before = heldKilobytes()
    const tenants = []
    while (tenants.length < TENANTS) {
      const tenant = await skills.child()
      await tenant.register({ name: "own", description: "The tenant's own.", body: "Body." })
      await Promise.all([tenant.prompt(), tenant.search("make a chart"), tenant.get(name)])
      tenants.push(tenant)
    }
    const tenant = (heldKilobytes() - before) / TENANTS
    for (const each of tenants) await each.list()
    return { search, tenant, listingTenant: (heldKilobytes() - before) / tenants.length }
  }
}

fs.writeSync(1, `${JSON.stringify(await measures[measure]())}\n`)
process.exit(0)
