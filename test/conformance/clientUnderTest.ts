// What MCP's conformance suite runs: it lists the skills, and loads them unless the scenario is about prefetching.
import { Effect } from "effect"
import { SkillService } from "../../src/index.js"
import * as McpProvider from "../../src/sources/mcp/McpProvider.js"

const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? ""
const layer = SkillService.layer({ providers: [McpProvider.layer({ url: process.argv.at(-1), poll: false })] })

await Effect.gen(function* () {
  const skills = yield* SkillService
  const listed = yield* skills.discover("mcp")
  console.log(`listed ${listed.length}`)
  if (scenario.endsWith("no-prefetch")) return
  for (const { name } of listed) {
    // A skill that loads has its files read, which is how the suite sees that it was accepted.
    yield* skills.get(name).pipe(
      Effect.andThen(skills.listResources(name)),
      Effect.andThen(Effect.forEach(({ path }) => skills.readResource(name, path))),
      Effect.catchTag("SkillVerificationFailed", ({ reason }) => Effect.sync(() => console.log(`refused: ${reason}`)))
    )
  }
}).pipe(Effect.provide(layer), Effect.runPromise)
