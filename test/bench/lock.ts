// npx tsx test/bench/lock.ts [COUNT...]
// The fetches of one sync, and a first listing under the lock against one without. Times are processor time.

import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { scratchFolder, writeSkills } from "./support/skills.js"
import { interleave, median } from "./support/statistics.js"

// Each scratch folder adds one.
process.setMaxListeners(0)

const bin = resolve("dist/bin/main.js")
const tools = scratchFolder()
fs.writeFileSync(
  join(tools, "usage.cjs"),
  'process.on("exit", () => { const { user, system } = process.cpuUsage(); console.error("\\n" + (user + system) / 1000) })'
)

// It stands before git on the PATH, and notes each call.
const [calls, git] = [join(tools, "calls"), execFileSync("which", ["git"], { encoding: "utf8" }).trim()]
fs.writeFileSync(join(tools, "git"), `#!/bin/sh\necho " $*" >> "${calls}"\nexec "${git}" "$@"\n`, { mode: 0o755 })

/** Runs Node with an empty home folder, and gives what it printed and the milliseconds that it used. */
const node = (cwd: string, args: Array<string>, env = {}) => {
  const { status, stdout, stderr } = spawnSync(process.execPath, ["-r", join(tools, "usage.cjs"), ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: fs.mkdtempSync(join(tools, "home-")), ...env },
    encoding: "utf8",
    maxBuffer: 2 ** 30
  })
  if (status !== 0) throw new Error(stderr)
  return { stdout, millis: Number(stderr.trim().split("\n").at(-1)) }
}

const repository = (count: number) => {
  const folder = scratchFolder()
  writeSkills(join(folder, "skills"), count)
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
  for (const args of [
    ["init", "-q"],
    ["add", "--all"],
    ["commit", "-qm", "Skills"]
  ])
    execFileSync("git", [...identity, ...args], { cwd: folder })
  return folder
}

/** The library's first listing alone, in a new process whose modules are loaded. */
const LISTING = `
import { createSkills } from ${JSON.stringify(resolve("dist/adapters/promise/index.js"))}
const before = process.cpuUsage()
const skills = await createSkills({ roots: [".agents/skills"], watch: false, lock: process.argv[2] })
const { length } = await skills.list({ invoker: "model" })
const { user, system } = process.cpuUsage(before)
console.log(length, (user + system) / 1000)
await skills.close()`
fs.writeFileSync(join(tools, "listing.mjs"), LISTING)

const compare = async (label: string, plain: () => number, locked: () => number) => {
  const times = await interleave(9, { plain, locked })
  const [without, under] = [median(times.plain), median(times.locked)]
  console.log(
    `${label.padEnd(32)} ${without.toFixed(0)} ms, locked ${under.toFixed(0)} ms: ${(under / without).toFixed(2)}x`
  )
}

for (const count of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [200, 2000]) {
  const [first, second] = [scratchFolder(), scratchFolder()]
  const added = node(first, [bin, "add", repository(count), "--all"])
  fs.copyFileSync(join(first, "skills-lock.json"), join(second, "skills-lock.json"))
  fs.writeFileSync(calls, "")
  const synced = node(second, [bin, "sync"], { PATH: `${tools}:${process.env.PATH}` })
  const fetches = fs.readFileSync(calls, "utf8").match(/ fetch /g)?.length
  const checked = node(second, [bin, "sync", "--check"])
  console.log(
    `${count} skills: add ${added.millis.toFixed(0)} ms, sync ${synced.millis.toFixed(0)} ms with ${fetches} fetch, --check ${checked.millis.toFixed(0)} ms`
  )

  const inLibrary = (...lock: Array<string>) => {
    const [listed, millis] = node(second, [join(tools, "listing.mjs"), ...lock])
      .stdout.split(" ")
      .map(Number)
    if (listed !== count) throw new Error(`${listed} of ${count} skills were listed.`)
    return millis
  }
  await compare("  createSkills and list", inLibrary, () => inLibrary("skills-lock.json"))
  const command = (...flags: Array<string>) => node(second, [bin, "list", ...flags]).millis
  await compare("  the command list", command, () => command("--locked"))
}
