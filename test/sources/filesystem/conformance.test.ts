import { Effect } from "effect"
import { type FixtureSkill, testProvider } from "../../../src/testing/index.js"
import { tempTree } from "../../support/files.js"
import { writeFixtures } from "../../support/fixtureFolder.js"
import { layers } from "./layers.js"

for (const [name, layer] of layers) {
  for (const watch of [true, false]) {
    testProvider(`FileSystemProvider.${name}, watch ${watch}`, (skills) => {
      const root = writeFixtures(tempTree(), skills)
      const replace = (next: ReadonlyArray<FixtureSkill>) => Effect.sync(() => writeFixtures(root, next))
      return Effect.succeed({ layer: layer({ roots: [root], watch }), replace })
    })
  }
}
