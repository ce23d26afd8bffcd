// tsx test/bench/eval.ts [--root DIR] [--rounds N]
// Every figure is processor time, and every contender has a new service that has listed the skills and searched none.

import * as fs from "node:fs"
import { join } from "node:path"
import { parseArgs } from "node:util"
import * as Effect from "effect/Effect"
import { SkillService } from "effect-skills"
import { evaluate, validate } from "effect-skills/authoring"
import * as FileSystemProvider from "effect-skills/filesystem"
import { overlapAdvice } from "../../dist/authoring/validate/overlap.js"
import { generatedSkill, scratchFolder, writeSkills } from "./support/skills.js"
import { interleave, median } from "./support/statistics.js"
import { figure, machine, table } from "./support/table.js"
import { type Text, textsIn } from "./support/texts.js"

const [SKILLS, TESTED, QUERIES_EACH] = [10_000, 50, 20]

const { values } = parseArgs({ options: { root: { type: "string" }, rounds: { type: "string", default: "3" } } })
const rounds = Number(values.rounds)

const texts = await textsIn(values.root)
const skillAt = (index: number) => {
  const { name: stem, description, body } = texts[index % texts.length] as Text
  const name = `${stem.slice(0, 50).replace(/-$/, "")}-${index}`
  return {
    name,
    description,
    body,
    text: `---\nname: ${name}\ndescription: ${JSON.stringify(description)}\n---\n${body}`
  }
}
const root = writeSkills(scratchFolder(), SKILLS, skillAt)

// Half of each set is from the skill's own text. The rest is from others', so that its rank is far down.
const queries = Array.from({ length: TESTED }, (_, at) => {
  const index = (at * SKILLS) / TESTED
  const set = Array.from({ length: QUERIES_EACH }, (_, turn) => {
    const { description, body } = skillAt(turn % 2 === 0 ? index : index + turn)
    return {
      query: `${description} ${body}`
        .split(/\s+/)
        .slice(turn, turn + 20)
        .join(" "),
      should_trigger: turn % 2 === 0
    }
  })
  fs.mkdirSync(join(root, skillAt(index).name, "evals"))
  fs.writeFileSync(join(root, skillAt(index).name, "evals/trigger-evals.json"), JSON.stringify(set))
  return set.map(({ query }) => query)
}).flat()

const cpuMillis = (work) =>
  Effect.suspend(() => {
    const start = process.cpuUsage()
    return Effect.map(work, () => Object.values(process.cpuUsage(start)).reduce((sum, micros) => sum + micros) / 1000)
  })

const withService = (job) => () =>
  SkillService.pipe(
    Effect.tap((skills) => skills.list()),
    Effect.flatMap(job),
    Effect.provide(SkillService.layer({ providers: [FileSystemProvider.layerNode({ roots: [root], watch: false })] })),
    Effect.runPromise
  )

const ranked = Effect.tap(evaluate([root]), ({ skills }) => {
  if (skills.flatMap((skill) => skill.queries).length !== queries.length) throw new Error("Some queries were not run.")
})

const times = await interleave(rounds, {
  searches: withService((skills) =>
    Effect.all([cpuMillis(skills.search("first")), cpuMillis(Effect.forEach(queries, (query) => skills.search(query)))])
  ),
  evaluation: withService(() => cpuMillis(ranked))
})
const [first, ordinary] = [0, 1].map((at) => median(times.searches.map((pair) => pair[at])))
const share = median(times.evaluation) / (2 * first + ordinary)

console.log(`${machine()}\n`)
console.log(
  table(
    ["First search ms", "1,000 searches ms", "1,000 queries ms", "Against two first searches and 1,000 others"],
    [[first, ordinary, median(times.evaluation), share].map(figure)]
  )
)

const growth = async (label: string, jobOf: (count: number) => unknown) => {
  const [small, large] = [SKILLS / 10, SKILLS].map(jobOf).map((job) => () => Effect.runPromise(cpuMillis(job)))
  await small()
  const samples = await interleave(rounds, { small, large })
  return [
    label,
    ...[median(samples.small), median(samples.large), median(samples.large) / median(samples.small)].map(figure)
  ]
}

const overlapOf = (describe: (index: number) => string) => (count: number) =>
  overlapAdvice(
    Array.from({ length: count }, (_, index) => ({ name: `s${index}`, text: describe(index), path: `${index}` }))
  )

const rows = [
  await growth(
    "Overlap",
    overlapOf((index) => skillAt(index).description)
  ),
  await growth(
    "Overlap, all from the same 60 words",
    overlapOf((index) => generatedSkill(index).description)
  ),
  await growth(
    "Overlap, all from one template",
    overlapOf((index) => `${generatedSkill(0).description} For s${index}.`)
  ),
  await growth("All of validate", (count) =>
    validate([count === SKILLS ? root : writeSkills(scratchFolder(), count, skillAt)])
  )
]
console.log(`\n${table(["", "1,000 skills ms", "10,000 skills ms", "Ratio"], rows)}`)
process.exitCode = share <= 1 ? 0 : 1
