// tsx test/bench/suggest.ts [--root DIR]
// The embedder answers at once from a table, so the figures leave its time out.

import { parseArgs } from "node:util"
import { createSkills } from "effect-skills/promise"
import { median, timed } from "./support/statistics.js"
import { figure, machine, table } from "./support/table.js"
import { memoryProvider, queriesFrom, textsIn } from "./support/texts.js"

const CATALOG = 2600
const FUSED = 10_000
const ROUNDS = 5

const { values } = parseArgs({ options: { root: { type: "string" } } })
const texts = await textsIn(values.root)
const queries = queriesFrom(texts, 40)
const briefQueries = texts.slice(0, 40).map(({ description }) => description.split(/\s+/, 8).join(" "))

/** The median time of each task. They take turns, after a round to warm up. */
const race = async (inputs: Array<string>, ...tasks: Array<(input: string) => unknown>) => {
  const times = tasks.map((): Array<number> => [])
  for (let round = 0; round <= ROUNDS; round++)
    for (const input of inputs)
      for (const [at, task] of tasks.entries()) {
        const time = await timed(async () => task(input))
        if (round > 0) times[at].push(time)
      }
  return times.map(median)
}

const rows: Array<Array<string>> = []
const report = (what: string, [ours, against]: Array<number>, most: number) => {
  const isMissed = ours / against > most
  if (isMissed) process.exitCode = 1
  const target = `${most.toFixed(2)}${isMissed ? ": missed" : ""}`
  rows.push([what, figure(ours), figure(against), (ours / against).toFixed(2), target])
}

{
  await using skills = await createSkills({ providers: [memoryProvider(texts, CATALOG)] })
  const conversation = await skills.conversation({ suggest: 5 })
  const offers = await Promise.all([...queries, ...briefQueries].map((query) => conversation.suggest(query)))
  if (!offers.some(Boolean)) throw new Error("No message got a suggestion, so there is no step to measure.")
  const step = (await conversation.catalog()).text.length + Math.max(...offers.map((offer) => offer?.length ?? 0))
  report("The longest step's characters, against the catalog's", [step, (await skills.prompt()).length], 1 / 6)
  const tasks = [(query) => skills.suggest(query), (query) => skills.search(query)]
  report("`suggest` on 200 words, against `search`, ms", await race(queries, ...tasks), 1.2)
  report("`suggest` on 8 words, against `search`, ms", await race(briefQueries, ...tasks), 1.2)
}

for (const dimensions of [384, 1536]) {
  const vectors = Array.from({ length: FUSED }, (_, row) =>
    Float32Array.from({ length: dimensions }, (_, at) => Math.sin((row + 1) * (at + 1)))
  )
  let asked = 0
  const embed = async (batch: ReadonlyArray<string>) => batch.map(() => vectors[asked++ % FUSED])
  await using skills = await createSkills({
    providers: [memoryProvider(texts, FUSED)],
    embedder: { id: "table", embed, cache: false }
  })
  await skills.search("first")
  if (asked < FUSED) throw new Error("The skills were not embedded.")

  const scan = () => {
    const [query, cosines] = [vectors[0], new Float64Array(FUSED)]
    for (let row = 0; row < FUSED; row++) {
      const vector = vectors[row]
      let sum = 0
      for (let at = 0; at < query.length; at++) sum += query[at] * vector[at]
      cosines[row] = sum
    }
    return cosines
  }
  for (const [words, inputs] of [
    [200, queries],
    [8, briefQueries]
  ] as const) {
    const times = await race(inputs, (query) => skills.search(query), scan)
    report(`A fused query of ${words} words, against a bare scan of ${dimensions} numbers a skill, ms`, times, 2)
  }
}

console.log(`${machine()}\n\n${table(["", "Measured", "Against", "Ratio", "At most"], rows)}`)
