// Folders and code as one catalog. Run with: npx tsx examples/compose-layers.ts
import { Console, Effect } from "effect"
import { MemoryProvider, SkillService } from "effect-skills"
import * as FileSystemProvider from "effect-skills/filesystem"

const SkillsLive = SkillService.layer({
  providers: [
    FileSystemProvider.layerNode({ roots: ["examples/skills"] }),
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
