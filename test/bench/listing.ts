// npm run bench -- [--root DIR] [--count N] [--rounds N] [--no-scale]. docs/performance.md explains each row.

import { execFileSync, execSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"
import { skillsFrom } from "./listing/corpus.js"
import { scratchFolder, writeSkills } from "./support/skills.js"
import { interleave, median, timed } from "./support/statistics.js"
import { figure, machine, table } from "./support/table.js"

interface Sample extends Record<"load" | "first" | "cpu" | "count" | "memory" | "stall" | "edit" | "repeat", number> {
  readonly polls?: boolean
}

const { values: flags } = parseArgs({
  options: {
    root: { type: "string" },
    count: { type: "string" },
    rounds: { type: "string", default: "5" },
    "no-scale": { type: "boolean" }
  }
})
const here = (path: string) => fileURLToPath(new URL(path, import.meta.url))
const say = (step: string) => console.error(`${step}…`)

const corpus = skillsFrom(flags.root)
const [count, rounds] = [Number(flags.count ?? corpus.count), Number(flags.rounds)]
if (![count, rounds].every((each) => Number.isInteger(each) && each > 0))
  throw new Error("--count and --rounds take whole numbers above zero.")

say("Building")
execSync("npm run -s build", { cwd: here("../.."), stdio: ["ignore", 2, 2] })
if (!fs.existsSync(here("peers/node_modules"))) {
  say("Installing the peers")
  execSync("npm install --no-package-lock --ignore-scripts --no-audit --no-fund --engine-strict=false", {
    cwd: here("peers"),
    stdio: ["ignore", 2, 2]
  })
}

// Extra certificates and preloads slow every process alike, which would flatter the ratios.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, NODE_OPTIONS: undefined, MASTRA_TELEMETRY_DISABLED: "1" }
const scratch = scratchFolder()
const rootOf = (size: number) => {
  const root = join(scratch, String(size), ".agents", "skills")
  if (fs.existsSync(root)) return root
  writeSkills(root, size, corpus.skillAt)
  // Or the system would write the new files out in the middle of the measurements.
  if (process.platform !== "win32") execFileSync("sync")
  return root
}
const edited = (root: string) => join(root, corpus.skillAt(0).name, "SKILL.md")

/** Some machines drop idle files from memory within a minute, and whoever ran next would pay for the disk. */
const warm = (root: string) => {
  for (const skill of fs.readdirSync(root))
    for (const file of fs.readdirSync(join(root, skill))) fs.readFileSync(join(root, skill, file))
}

const measure = (name: string, root: string, edits = true): Sample => {
  warm(root)
  const output = execFileSync(
    process.execPath,
    [here("listing/contender.mjs"), name, root, ...(edits ? [edited(root)] : [])],
    {
      env,
      // The peers print a warning for each skill that they dislike.
      stdio: ["ignore", "pipe", "pipe"],
      encoding: "utf8",
      maxBuffer: 2 ** 30
    }
  )
  const sample: Sample = JSON.parse(output.trimEnd().split("\n").at(-1) as string)
  if (sample.polls) console.error(`The system refused watches for ${root}, so its figures are those of polling.`)
  return sample
}

const grow = (measure: string, root: string): Record<string, number> => {
  warm(root)
  const argv = ["--expose-gc", here("listing/growth.mjs"), measure, join(root, "../.."), edited(root)]
  return JSON.parse(execFileSync(process.execPath, argv, { env, encoding: "utf8" }))
}

const medians = (samples: ReadonlyArray<Sample>) => {
  const of = (pick: (sample: Sample) => number) => median(samples.map(pick))
  const keys = ["load", "first", "cpu", "count", "memory", "stall", "edit", "repeat"] as const
  const each = Object.fromEntries(keys.map((key) => [key, of((sample) => sample[key])])) as unknown as Sample
  return { ...each, cold: of(({ load, first }) => load + first) }
}

say("Timing the command line on 100 skills")
const small = rootOf(100)
const whole = (...argv: Array<string>) => timed(() => execFileSync(process.execPath, argv, { env, stdio: "ignore" }))
const processes = await interleave(3 * rounds, {
  empty: () => whole("-e", ""),
  list: () => whole(here("../../dist/bin/main.js"), "list", "--root", small)
})
const [empty, command] = [median(processes.empty), median(processes.list)]

say(`Timing ${rounds} rounds on ${figure(count)} skills`)
const root = rootOf(count)
const samples = await interleave(rounds, {
  floor: () => measure("floor", root, false),
  library: () => measure("library", root),
  unwatched: () => measure("unwatched", root, false),
  deepagents: () => measure("deepagents", root),
  mastra: () => measure("mastra", root),
  small: () => measure("library", small)
})
const floor = medians(samples.floor)
const ours = medians(samples.library)
const deepagents = medians(samples.deepagents)
const mastra = medians(samples.mastra)
const best = (key: "first" | "edit") => Math.min(deepagents[key], mastra[key])

const target = (name: string, value: number, bound: "at most" | "at least", goal: number, unit = "×") => [
  name,
  `${figure(value)}${unit}`,
  `${bound} ${figure(goal)}${unit}`,
  (bound === "at most" ? value <= goal : value >= goal) ? "met" : "missed"
]
const targets = [
  target("First listing, against the floor", ours.first / floor.first, "at most", 5),
  target("First listing, faster than the fastest peer", best("first") / ours.first, "at least", 4),
  target("An edit shows, sooner than in the fastest peer", best("edit") / ours.edit, "at least", 10),
  target("Repeated listing, against that of 100 skills", ours.repeat / medians(samples.small).repeat, "at most", 1.5),
  target("Repeated listing, faster than a peer's rescan", deepagents.repeat / ours.repeat, "at least", 1000),
  target("Peak memory", ours.memory, "at most", 130, " MB"),
  target("Longest event-loop stall", ours.stall, "at most", 50, " ms"),
  target(`\`list\` on 100 skills (${figure(command)} ms), against an empty process`, command / empty, "at most", 7)
]

say("Timing cwds, tenants and edits")
const [few, many] = [Math.ceil(count / 10), 3 * count]
const grown = await interleave(Math.min(rounds, 3), {
  cwds: () => grow("cwds", root),
  tenants: () => grow("tenants", root),
  few: () => grow("edit", rootOf(few)),
  many: () => grow("edit", rootOf(many))
})
const of = (measure: keyof typeof grown, key: string) => median(grown[measure].map((sample) => sample[key]))
const [search, editAlone] = [of("tenants", "search"), of("cwds", "editAlone")]
const [editFew, editMany] = [of("few", "edit"), of("many", "edit")]
targets.push(
  target(`First search (${figure(search)} ms), against the floor`, search / floor.cpu, "at most", 30),
  target(
    `One edit among ${figure(many)} (${figure(editMany)} ms), against ${figure(few)}`,
    editMany / editFew,
    "at most",
    1.4
  ),
  target(
    `One edit with 64 cwds, against one (${figure(editAlone)} ms)`,
    of("cwds", "editAmong") / editAlone,
    "at most",
    3
  ),
  ["The same, until all 64 have listed it", `${figure(of("cwds", "editForAll") / editAlone)}×`],
  target("A further cwd, against the first", (100 * of("cwds", "further")) / of("cwds", "first"), "at most", 2, "%"),
  target("A tenant that prompts, searches and loads", of("tenants", "tenant"), "at most", 150, " KB"),
  ["A tenant that also lists every skill", `${figure(of("tenants", "listingTenant"))} KB`]
)

if (!flags["no-scale"]) {
  say(`Timing ${figure(10 * count)} skills`)
  const large = rootOf(10 * count)
  const scaled = await interleave(Math.min(rounds, 3), {
    once: () => measure("library", root),
    tenfold: () => measure("library", large)
  })
  const tenfold = medians(scaled.tenfold)
  const facts = `${figure(tenfold.first)} ms, ${figure(tenfold.memory)} MB, an edit in ${figure(tenfold.edit)} ms`
  const name = `${figure(10 * count)} skills (${facts}), against ${figure(count)}`
  targets.push(target(name, tenfold.first / medians(scaled.once).first, "at most", 12))
}

const row = (name: string, key: Exclude<keyof typeof ours, "polls">) => [
  name,
  ...[floor, ours, medians(samples.unwatched), deepagents, mastra].map((each) =>
    Number.isNaN(each[key]) ? "" : figure(each[key])
  )
]
console.log(`${figure(count)} ${flags.root ? "given" : "generated"} skills, medians of ${rounds}. ${machine()}\n`)
console.log(
  table(
    ["", "Floor", "effect-skills", "Not watching", "deepagents", "Mastra"],
    [
      row("Skills listed", "count"),
      row("First listing, ms", "first"),
      row("The same with module loading, ms", "cold"),
      row("First listing, processor ms on all threads", "cpu"),
      row("An edit shows, ms", "edit"),
      row("Repeated listing, ms", "repeat"),
      row("Peak memory by the first listing, MB", "memory"),
      row("Longest stall, ms", "stall")
    ]
  )
)
console.log(`\n${table(["", "Measured", "Target", ""], targets)}`)
