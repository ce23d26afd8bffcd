// The code under test asks only for SkillService, so a test gives it any provider. In a project on Effect 4, run: node --test
import { strictEqual } from "node:assert"
import { test } from "node:test"
import { Effect } from "effect"
import { MemoryProvider, SkillService } from "effect-skills-v4"

const describeFiles = (name: string) =>
  SkillService.use((skills) => skills.listResources(name)).pipe(
    Effect.map((files) => `${files.length} file(s)`),
    Effect.catchTag("ResourceListingNotSupported", () => Effect.succeed("unknown"))
  )

const tides = {
  name: "tides",
  description: "Predict tides.",
  body: "See ports.csv.",
  resources: { "ports.csv": "Brest" }
}

const describeWith = (options: MemoryProvider.Options) =>
  describeFiles("tides").pipe(
    Effect.provide(SkillService.layer({ providers: [MemoryProvider.layer([tides], options)] })),
    Effect.runPromise
  )

test("counts a skill's files", async () => {
  strictEqual(await describeWith({}), "1 file(s)")
})

test("does not claim that there are none when the provider cannot tell", async () => {
  strictEqual(await describeWith({ resourceListing: false }), "unknown")
})
