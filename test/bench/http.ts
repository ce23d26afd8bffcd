// npx tsx test/bench/http.ts [COUNT…]
// A built site behind http-server: what a listing and a refresh transfer, and their time against fetch and JSON.parse.
import * as fs from "node:fs"
import { monitorEventLoopDelay } from "node:perf_hooks"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { MemoryProvider, SkillService } from "effect-skills"
import { build } from "effect-skills/authoring"
import * as HttpProvider from "effect-skills/http"
import { staticServer } from "../support/staticServer.js"
import { generatedSkill, scratchFolder } from "./support/skills.js"
import { median } from "./support/statistics.js"
import { figure, machine, table } from "./support/table.js"

const ROUNDS = 5
const counts = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10_000]

const serviceOver = (provider) =>
  Effect.map(Layer.build(SkillService.layer({ providers: [provider] })), Context.get(SkillService))

const bench = Effect.fnUntraced(function* (count: number) {
  const out = scratchFolder()
  const skills = Array.from({ length: count }, (_, index) => {
    const { name, description } = generatedSkill(index)
    return { name, description, body: name }
  })
  const { index } = yield* Effect.scoped(
    Effect.flatMap(serviceOver(MemoryProvider.layer(skills)), (source) => build(source, { out }))
  )
  const responses = []
  const url = yield* staticServer(out, { logFn: (_, response) => responses.push(response) })

  const samples = new Map<string, Array<{ millis: number; pause: number; requests: number; bytes: number }>>()
  const measure = Effect.fnUntraced(function* (label: string, listing: Effect.Effect<ReadonlyArray<unknown>>) {
    const delay = monitorEventLoopDelay({ resolution: 1 })
    responses.length = 0
    delay.enable()
    yield* Effect.sleep(3)
    const start = performance.now()
    const { length } = yield* listing
    const millis = performance.now() - start
    yield* Effect.sleep(3)
    delay.disable()
    if (length !== count) throw new Error(`${label} gave ${length} skills of ${count}.`)
    const bodies = responses.filter(({ statusCode }) => statusCode !== 304)
    const bytes = bodies.reduce((sum, response) => sum + Number(response.getHeader("content-length")), 0)
    samples.set(label, [
      ...(samples.get(label) ?? []),
      { millis, pause: delay.max / 1e6, requests: responses.length, bytes }
    ])
  })

  const floor = Effect.promise(async () => (await (await fetch(url + index.slice(out.length))).json()).skills)
  for (let round = 0; round < ROUNDS; round++) {
    yield* measure("fetch and JSON.parse", floor)
    yield* Effect.scoped(
      Effect.gen(function* () {
        const remote = yield* serviceOver(HttpProvider.layerFetch({ url, poll: false }))
        yield* measure("first listing", remote.list())
        yield* measure("unchanged refresh", Effect.zipRight(remote.refresh, remote.list()))
      })
    )
  }

  const middle = (label: string, key: "millis" | "pause") => median(samples.get(label).map((each) => each[key]))
  const rows = Array.from(samples, ([label, runs]) => [
    label,
    figure(Math.max(...runs.map(({ requests }) => requests))),
    figure(Math.max(...runs.map(({ bytes }) => bytes))),
    figure(middle(label, "millis")),
    `${figure(middle(label, "millis") / middle("fetch and JSON.parse", "millis"))}×`,
    figure(middle(label, "pause"))
  ])
  console.log(`\n${figure(count)} skills, an index of ${figure(fs.statSync(index).size)} bytes, medians of ${ROUNDS}\n`)
  console.log(table(["", "Requests", "Body bytes", "ms", "Ratio", "Longest pause, ms"], rows))
  const isOneRequest = samples.get("first listing").every(({ requests }) => requests === 1)
  if (!isOneRequest || samples.get("unchanged refresh").some(({ bytes }) => bytes !== 0)) process.exitCode = 1
}, Effect.scoped)

console.log(machine())
for (const count of counts) await Effect.runPromise(bench(count))
