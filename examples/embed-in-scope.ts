// A plugin's skills last as long as its Scope. Run with: npx tsx examples/embed-in-scope.ts
import { Console, Effect } from "effect"
import { MemoryProvider, SkillService } from "effect-skills"
import * as FileSystemProvider from "effect-skills/filesystem"

const report = (label: string) =>
  Effect.flatMap(SkillService, (skills) => skills.list()).pipe(
    Effect.flatMap((listed) => Console.log(`${label}: ${listed.map(({ name }) => name).join(", ")}`))
  )

const plugin = Effect.gen(function* () {
  const skills = yield* SkillService
  yield* skills.register({
    name: "stand-up",
    description: "Write a stand-up note.",
    body: "Done, next, blocked: a line each."
  })
  yield* skills.registerProvider(FileSystemProvider.layerNode({ roots: ["examples/skills"] }))
  yield* report("with the plugin")
})

const HostSkills = SkillService.layer({
  providers: [MemoryProvider.layer([{ name: "greet", description: "Greet a new user.", body: "Say hello." }])]
})

await Effect.runPromise(Effect.scoped(plugin).pipe(Effect.zipRight(report("after")), Effect.provide(HostSkills)))
