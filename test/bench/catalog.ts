// What a turn costs as the catalog grows. Run with: npx tsx test/bench/catalog.ts
import * as Effect from "effect/Effect"
import { providerLayer, renderCatalog } from "effect-skills"
import { createSkills } from "effect-skills/promise"
import { interleave, median, timed } from "./support/statistics.js"
import { figure, machine, table } from "./support/table.js"

const description =
  "Turn a table of <measurements> into a chart & explain it. Use it when someone asks for a plot. ".repeat(3)
const rows: Array<Array<string>> = []

for (const size of [1_000, 10_000, 100_000]) {
  const candidates = Array.from({ length: size }, (_, index) => ({
    name: `skill-${index}`,
    locator: `${index}`,
    description
  }))
  const provider = providerLayer({
    name: "generated",
    discover: () => Effect.succeed({ candidates }),
    get: () => Effect.dieMessage("No skill is loaded here."),
    readResource: () => Effect.dieMessage("No file is read here.")
  })
  await using skills = await createSkills({ providers: [provider] })
  const listed = await skills.list()
  if (listed.length !== size) throw new Error(`${listed.length} of ${size} skills are listed.`)
  const conversation = await skills.conversation()
  // A copy of the listing is rendered afresh.
  const samples = await interleave(7, {
    budgeted: () => timed(() => renderCatalog([...listed])),
    whole: () => timed(() => renderCatalog([...listed], { budget: Infinity })),
    turn: () => timed(() => Promise.all([conversation.catalog(), conversation.tools()]))
  })
  rows.push([size, median(samples.budgeted), median(samples.whole), median(samples.turn)].map(figure))
}

console.log(`${machine()}. Medians of 7, in milliseconds.\n`)
console.log(table(["Skills", "Default budget", "No budget", "A turn with no change"], rows))
