import { Effect } from "effect"
import { type FixtureSkill, testProvider } from "../../../src/testing/index.js"
import { writeFixtures } from "../../support/fixtureFolder.js"
import { repository } from "./repository.js"

for (const poll of [100, false]) {
  testProvider(`GitProvider, poll ${poll}`, (skills) => {
    const repo = repository()
    const replace = (next: ReadonlyArray<FixtureSkill>) =>
      Effect.sync(() => {
        writeFixtures(repo.folder, next)
        repo.commit()
      })
    return Effect.as(replace(skills), { layer: repo.layer({ poll }), replace })
  })
}
