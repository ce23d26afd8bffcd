// A plugin's skills last as long as its Scope. Copy it and examples/skills into a project on Effect 4, and run: node embed-in-scope.ts
import { Console, Effect } from "effect"
import { MemoryProvider, providerLayer, ResourceNotFound, SkillService } from "effect-skills-v4"
import * as FileSystemProvider from "effect-skills-v4/filesystem"

const report = Effect.fn(function* (label: string) {
  const listed = yield* SkillService.use((skills) => skills.list())
  yield* Console.log(`${label}: ${listed.map(({ name }) => name).join(", ")}`)
})

const OnCall = providerLayer(
  Effect.gen(function* () {
    // The timer stands for a connection, which keeps the process alive until it is closed.
    yield* Effect.acquireRelease(
      Effect.sync(() => setInterval(() => {}, 1000)),
      (timer) => Effect.sync(() => clearInterval(timer)).pipe(Effect.andThen(Console.log("connection closed")))
    )
    return {
      name: "rota",
      names: ["on-call"],
      get: (name: string) => Effect.succeed({ name, description: "Find who is on call.", body: "Ask the rota." }),
      readResource: (_name: string, path: string) => Effect.fail(new ResourceNotFound({ path }))
    }
  })
)

const plugin = Effect.gen(function* () {
  const skills = yield* SkillService
  yield* skills.register({
    name: "stand-up",
    description: "Write a stand-up note.",
    body: "Done, next, blocked: a line each."
  })
  yield* skills.registerProvider(FileSystemProvider.layerNode({ roots: ["skills"] }))
  yield* skills.registerProvider(OnCall)
  yield* report("with the plugin")
})

const HostSkills = SkillService.layer({
  providers: [MemoryProvider.layer([{ name: "greet", description: "Greet a new user.", body: "Say hello." }])]
})

await Effect.runPromise(Effect.scoped(plugin).pipe(Effect.andThen(report("after")), Effect.provide(HostSkills)))
