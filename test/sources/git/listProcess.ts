import * as Effect from "effect/Effect"
import { SkillService } from "../../../src/service/SkillService.js"
import * as GitProvider from "../../../src/sources/git/GitProvider.js"

// Lists a git source in a process of its own, for a test to kill.
const providers = [GitProvider.layerNode(JSON.parse(process.argv[2] ?? ""))]
await Effect.flatMap(SkillService, (skills) => skills.list()).pipe(
  Effect.provide(SkillService.layer({ providers })),
  Effect.runPromise
)
