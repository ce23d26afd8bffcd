// tsx test/bench/search.ts [--root DIR] [--count N]...
// Bodies are served from memory, so the figures are the index's and not the disk's.

import { monitorEventLoopDelay } from "node:perf_hooks"
import { setTimeout } from "node:timers/promises"
import { parseArgs } from "node:util"
import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import { createSkills } from "effect-skills/promise"
import MiniSearch from "minisearch"
import { stemmer } from "stemmer"
import { stopWords } from "../../dist/search/terms.js"
import { median, timed } from "./support/statistics.js"
import { figure, machine, table } from "./support/table.js"
import { memoryProvider, queriesFrom, type Text, textsIn } from "./support/texts.js"

const QUERIES = 15
const MAX_PEER_COUNT = 10_000

const { values } = parseArgs({
  options: { root: { type: "string" }, count: { type: "string", multiple: true, default: ["10000", "100000"] } }
})

const texts = await textsIn(values.root)
const textAt = (index: number) => texts[index % texts.length] as Text
const queries = queriesFrom(texts, QUERIES)

setFlagsFromString("--expose-gc")
const heldMegabytes = async () => {
  // Twice, because the memory of typed arrays is given back after the collection that finds them dead.
  for (let round = 0; round < 2; round++) await setTimeout(50, runInNewContext("gc")())
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return (heapUsed + arrayBuffers) / 1e6
}

const miniSearchOver = (count: number) => {
  const index = new MiniSearch({
    fields: ["name", "description", "body"],
    processTerm: (term) => (stopWords.has(term.toLowerCase()) ? null : stemmer(term)),
    searchOptions: { boost: { name: 2, body: 0.5 } }
  })
  for (let id = 0; id < count; id++) index.add({ ...textAt(id), id, body: textAt(id).body.slice(0, 16_000) })
  return index
}

const measure = async (count: number) => {
  const skills = await createSkills({ providers: [memoryProvider(texts, count)] })
  const listed = (await skills.list()).length
  const before = await heldMegabytes()
  const delays = monitorEventLoopDelay({ resolution: 1 })
  delays.enable()
  await setTimeout(5)
  const build = await timed(() => skills.search("first"))
  await setTimeout(5)
  delays.disable()
  const memory = (await heldMegabytes()) - before

  const peer = count <= MAX_PEER_COUNT ? miniSearchOver(count) : undefined
  const ours: Array<number> = []
  const theirs: Array<number> = []
  for (const query of queries) await skills.search(query)
  for (const query of queries) {
    ours.push(await timed(() => skills.search(query)))
    if (peer) theirs.push(await timed(() => peer.search(query)))
  }

  await skills.register({ name: "added", description: "One more.", body: "One more." })
  await skills.list()
  const update = await timed(() => skills.search("added"))
  await skills.close()
  const comparison = peer ? [figure(median(theirs)), `1/${figure(median(theirs) / median(ours))}`] : ["", ""]
  return [...[listed, build / 1000, delays.max / 1e6, memory, update, median(ours)].map(figure), ...comparison]
}

const rows: Array<Array<string>> = []
for (const count of values.count) rows.push(await measure(Number(count)))
const header = [
  "Skills",
  "Build s",
  "Longest stall ms",
  "Index MB",
  "After a change ms",
  "Query ms",
  "MiniSearch ms",
  "Ratio"
]
console.log(`${machine()}\n\n${table(header, rows)}\n`)
console.log(
  `Queries have 200 words; medians of ${queries.length}. The stall is the build's. MiniSearch has stems, stop words and boosts.`
)
console.log(
  `Beyond ${figure(texts.length)} the texts repeat, so the vocabulary is smaller than that of as many distinct skills.`
)
