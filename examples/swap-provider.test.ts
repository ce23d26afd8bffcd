// The code under test asks only for SkillService, so a test gives it any provider. Run with: npx vitest run examples
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { MemoryProvider, SkillService } from "effect-skills"

const describeFiles = (name: string) =>
  Effect.flatMap(SkillService, (skills) => skills.listResources(name)).pipe(
    Effect.map((files) => `${files.length} file(s)`),
    Effect.catchTag("ResourceListingNotSupported", () => Effect.succeed("unknown"))
  )

const tides = {
  name: "tides",
  description: "Predict tides.",
  body: "See ports.csv.",
  resources: { "ports.csv": "Brest" }
}

const skillsWith = (options: MemoryProvider.Options) =>
  SkillService.layer({ providers: [MemoryProvider.layer([tides], options)] })

it.effect("counts a skill's files", () =>
  Effect.gen(function* () {
    expect(yield* describeFiles("tides")).toBe("1 file(s)")
  }).pipe(Effect.provide(skillsWith({})))
)

it.effect("does not claim that there are none when the provider cannot tell", () =>
  Effect.gen(function* () {
    expect(yield* describeFiles("tides")).toBe("unknown")
  }).pipe(Effect.provide(skillsWith({ resourceListing: false })))
)
