// Opens and closes services and children, with watchers, edits, a lock and host tools, and walks many cwds. Exits 1
// unless heap, handles and fibers end level.
// Usage: npm run soak -- [CYCLES] [CWDS]
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Context, Effect, Layer, Metric, Schema, Supervisor } from "effect"
import { MemoryProvider, makeConversation, SkillService, SkillTool, UsageLog } from "effect-skills"
import { add } from "effect-skills/authoring"
import * as FileSystemProvider from "effect-skills/filesystem"

const [cycles = 10_000, cwds = 1000] = process.argv.slice(2).map(Number)
const HEAP_SLACK_MB = 3

const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "effect-skills-soak-")))
process.on("exit", () => fs.rmSync(top, { recursive: true, force: true }))

const writeSkill = (root: string, name: string, description: string) => {
  fs.mkdirSync(join(root, name), { recursive: true })
  const frontmatter = `name: ${name}\ndescription: ${description}\nmetadata: { include_tools: ping }`
  fs.writeFileSync(join(root, name, "SKILL.md"), `---\n${frontmatter}\n---\nBody.\n`)
}
const shared = join(top, "shared")
for (const name of ["a", "b", "c"]) writeSkill(shared, name, "Shared.")
const projects = Array.from({ length: cwds }, (_, index) => join(top, `project-${index}`))
for (const project of projects) writeSkill(join(project, ".agents/skills"), "local", "Local.")

const [lock, lockedFolder] = [join(top, "skills-lock.json"), join(top, ".agents/skills")]
writeSkill(join(top, "upstream"), "locked", "Locked.")
await Effect.runPromise(add({ lock, source: join(top, "upstream") }))

const ping = SkillTool.make({
  name: "ping",
  description: "Answer.",
  parameters: Schema.Struct({}),
  result: Schema.String,
  handler: () => Effect.succeed("pong")
})
const hostTools = { tools: [ping], policy: { ping: "SAFE" } } as const

/** Loads the locked skill and calls its tool, which must work unless the skill has drifted. */
const useLocked = Effect.fnUntraced(function* (hasDrifted: boolean) {
  const { call } = yield* makeConversation()
  yield* call("load_skill", { name: "locked" })
  if ((yield* call("ping", {})).isError !== hasDrifted) throw new Error("The lock and the host's tool disagree.")
})

/** Linux shows each inotify watch as a line in its descriptor's info. */
const countWatches = () =>
  fs.readdirSync("/proc/self/fdinfo").reduce((count, descriptor) => {
    const path = `/proc/self/fdinfo/${descriptor}`
    return count + (fs.existsSync(path) ? fs.readFileSync(path, "utf8").split("inotify wd:").length - 1 : 0)
  }, 0)

const program = Effect.gen(function* () {
  const fibers = yield* Supervisor.track
  const measure = Effect.gen(function* () {
    yield* Effect.sleep("500 millis")
    for (let pass = 0; pass < 3; pass++)
      yield* Effect.zipRight(
        Effect.sync(() => globalThis.gc?.()),
        Effect.sleep("20 millis")
      )
    return {
      heapMB: Math.round(process.memoryUsage().heapUsed / 1e5) / 10,
      descriptors: fs.readdirSync("/proc/self/fd").length,
      watches: countWatches(),
      fibers: (yield* fibers.value).length,
      metrics: (yield* Metric.snapshot).length
    }
  })

  const phases = Effect.gen(function* () {
    const context = yield* Layer.build(
      SkillService.layer({ providers: [FileSystemProvider.layerNode({ home: join(top, "home"), lock })] })
    )
    const host = Context.get(context, SkillService)

    const cycle = (index: number) =>
      Effect.gen(function* () {
        const hasDrifted = index % 7 === 0
        if (index % 7 <= 1) writeSkill(lockedFolder, "locked", hasDrifted ? `Edit ${index}.` : "Locked.")
        const providers = [{ layer: FileSystemProvider.layerNode({ roots: [shared], lock }), name: `tenant-${index}` }]
        const layer =
          index % 2 === 0
            ? SkillService.layer({ providers, hostTools })
            : Layer.provide(SkillService.layerChild({ providers, hostTools }), Layer.succeedContext(context))
        const skills = Context.get(yield* Layer.build(layer), SkillService)
        yield* host.register({ name: `plugin-${index}`, description: "Brief.", body: "" })
        yield* host.registerProvider(MemoryProvider.layer([{ name: "extra", description: "Brief.", body: "" }]))
        yield* Effect.all([
          skills.get("a", { cwd: top }),
          skills.search("shared", { cwd: top }),
          host.search("brief", { cwd: top })
        ])
        yield* Effect.provideService(useLocked(hasDrifted), SkillService, skills)
        if (index % 10 === 0) writeSkill(shared, "b", `Shared, edit ${index}.`)
      }).pipe(Effect.scoped)
    const runCycles = (from: number, count: number) =>
      Effect.forEach(
        Array.from({ length: count }, (_, index) => from + index),
        cycle,
        { discard: true }
      )
    const visit = (folders: Array<string>) =>
      Effect.forEach(folders, (cwd) => Effect.all([host.get("local", { cwd }), host.search("local", { cwd })]), {
        discard: true
      })

    // Each baseline follows a warm-up, so that compiled code and a full cwd cache are part of it.
    const beforeCycles = yield* Effect.zipRight(runCycles(0, 1000), measure)
    const afterCycles = yield* Effect.zipRight(runCycles(1000, cycles), measure)
    const beforeCwds = yield* Effect.zipRight(visit(projects.slice(-200)), measure)
    const afterCwds = yield* Effect.zipRight(visit(projects), measure)
    return { beforeCycles, afterCycles, beforeCwds, afterCwds }
  })

  const readings = yield* phases.pipe(
    Effect.scoped,
    Effect.provideService(UsageLog, { record: () => Effect.void }),
    Effect.supervised(fibers)
  )
  return { ...readings, closed: yield* measure }
})

const readings = await Effect.runPromise(program)
console.log(`${cycles} cycles, ${cwds} cwds`)
console.table(readings)

const isLevel = (before: typeof readings.closed, after: typeof readings.closed) =>
  after.heapMB <= before.heapMB + HEAP_SLACK_MB &&
  (["descriptors", "watches", "fibers", "metrics"] as const).every((key) => after[key] <= before[key])
const { beforeCycles, afterCycles, beforeCwds, afterCwds, closed } = readings
const holds =
  isLevel(beforeCycles, afterCycles) && isLevel(beforeCwds, afterCwds) && closed.watches + closed.fibers === 0
console.log(holds ? "Level." : "Not level.")
process.exitCode = holds ? 0 : 1
