// Folders and code as one catalog. Copy it and examples/skills into a project on Effect 4, and run: node compose-layers.ts
import { Console, Effect } from "effect"
import { MemoryProvider, SkillService } from "effect-skills-v4"
import * as FileSystemProvider from "effect-skills-v4/filesystem"

const SkillsLive = SkillService.layer({
  providers: [
    FileSystemProvider.layerNode({ roots: ["skills"] }),
    MemoryProvider.layer([
      { name: "greet", description: "Greet a new user.", body: "Say hello, and ask what they are building." }
    ])
  ]
})

const program = Effect.gen(function* () {
  const skills = yield* SkillService
  for (const { name, provider } of yield* skills.list()) yield* Console.log(`${name} (${provider})`)

  const review = yield* skills.get("incident-review")
  const files = yield* skills.listResources(review.name)
  yield* Console.log(`\n${review.body}\n\nFiles: ${files.map(({ path }) => path).join(", ")}`)
})

await Effect.runPromise(Effect.provide(program, SkillsLive))
