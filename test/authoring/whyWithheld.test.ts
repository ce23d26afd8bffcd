import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { why } from "../../src/authoring/index.js"
import { MemoryProvider, SecureSkill, SkillService } from "../../src/index.js"
import { bank, bankPolicy } from "../support/guarded.js"
import { serviceOf, skill } from "../support/service.js"

it.scoped.each([
  [skill("bank", { category: "raw" }), undefined, 'give it a "load" level'],
  [bank().skill, "SAFE", "wrap it with SecureSkill.make"],
  [SecureSkill.make(bank().skill, bankPolicy), "BLOCKED", 'the host has set its "load" level to BLOCKED']
])("gives the true cause of a withheld skill, as its diagnostic does (%#)", ([served, load, cause]) =>
  Effect.gen(function* () {
    const skills = yield* serviceOf({ layer: MemoryProvider.layer([served]), load })
    const { sightings } = yield* Effect.provideService(why("bank"), SkillService, skills)
    expect(sightings[0].reason).toContain(cause)
    expect((yield* skills.snapshot()).diagnostics[0].message).toContain(cause)
  })
)
