// Measures one contender in a process of its own: contender.mjs NAME ROOT [FILE_TO_EDIT]. Prints one line of JSON.
// Plain JavaScript on the built package, so that no TypeScript loader is in the figures.
import * as fs from "node:fs"
import { setTimeout as sleep, setImmediate as turn } from "node:timers/promises"
import * as peers from "../peers/index.mjs"

const library = async (watch) => {
  const { createSkills } = await import("../../../dist/adapters/promise/index.js")
  return async (root) => {
    const skills = await createSkills({ roots: [root], watch })
    return { list: () => skills.list(), snapshot: () => skills.snapshot() }
  }
}

/** Each loads its modules, and gives the function that opens a root. */
const contenders = {
  ...peers,
  floor: async () => (root) => ({
    list: () => {
      const head = Buffer.alloc(4096)
      return fs.readdirSync(root).map((name) => {
        const descriptor = fs.openSync(`${root}/${name}/SKILL.md`, "r")
        fs.readSync(descriptor, head, 0, head.length, 0)
        fs.closeSync(descriptor)
        return name
      })
    }
  }),
  library: () => library(true),
  unwatched: () => library(false)
}

const timed = async (work) => {
  const start = performance.now()
  const result = await work()
  return [performance.now() - start, result]
}

/** The longest time for which `work` keeps a 1 ms timer waiting. */
const withStall = async (work) => {
  let [last, longest] = [performance.now(), 0]
  const beat = () => {
    longest = Math.max(longest, performance.now() - last)
    last = performance.now()
  }
  const timer = setInterval(beat, 1)
  const result = await work()
  beat()
  clearInterval(timer)
  return [longest, result]
}

const peakMegabytes = () => (process.resourceUsage().maxRSS * 1024) / 1e6

/** The mean of as many calls as fit in a third of a second, and at least one. */
const repeated = async (source) => {
  const start = performance.now()
  let calls = 0
  for (; calls === 0 || performance.now() - start < 333; calls++) await source.list()
  return (performance.now() - start) / calls
}

/** From the write until `list` has it. A contender that must be told to refresh is told at once. */
const edited = async (source, file, name) => {
  const marker = `Edited by ${process.pid}.`
  const start = performance.now()
  fs.writeFileSync(file, `---\nname: ${name}\ndescription: ${marker}\n---\nBody.\n`)
  await source.refresh?.()
  for (let seen, skills; ; seen = skills) {
    skills = await source.list()
    if (skills !== seen && skills.some(({ description }) => description === marker)) return performance.now() - start
    if (performance.now() - start > 60_000) throw new Error("The edit never showed.")
    await sleep(1)
  }
}

const [name, root, file] = process.argv.slice(2)
const [load, open] = await timed(contenders[name])
await turn()
const usageBefore = process.cpuUsage()
const [firstStall, [first, [source, skills]]] = await withStall(() =>
  timed(async () => {
    const opened = await open(root)
    return [opened, await opened.list()]
  })
)
const { user, system } = process.cpuUsage(usageBefore)
const result = {
  load,
  first,
  cpu: (user + system) / 1000,
  count: skills.length,
  memory: peakMegabytes(),
  stall: firstStall
}
result.polls = (await source.snapshot?.())?.diagnostics.some(({ code }) => code === "watch-refused")
if (file !== undefined) {
  const [editStall, edit] = await withStall(() => edited(source, file, file.split(/[\\/]/).at(-2)))
  Object.assign(result, { edit, stall: Math.max(firstStall, editStall), repeat: await repeated(source) })
}
fs.writeSync(1, `\n${JSON.stringify(result)}\n`)
process.exit(0)
