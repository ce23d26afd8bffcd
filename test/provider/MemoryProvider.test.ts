import { expect, it } from "@effect/vitest"
import { Effect, Either } from "effect"
import { MemoryProvider } from "../../src/index.js"
import { readSkillFile } from "../../src/skill/file/parse.js"
import { defaultLimits } from "../../src/skill/Limits.js"
import { codesOf, namesOf, serviceOf, skill } from "../support/service.js"

it.scoped("serves files as bytes that no caller can change", () =>
  Effect.gen(function* () {
    const bytes = Buffer.from([0, 255])
    const resources = { "./b/Data.bin": bytes, "run.sh": { content: "true", executable: true } }
    const skills = yield* serviceOf(MemoryProvider.layer([skill("a", { resources })]))
    bytes.fill(1)
    ;(yield* skills.readResource("a", "b/Data.bin")).fill(2)
    expect([...(yield* skills.readResource("a", "b/data.bin"))]).toEqual([0, 255])
    expect(yield* skills.listResources("a")).toEqual([
      { path: "b/Data.bin", size: 2, executable: false },
      { path: "run.sh", size: 4, executable: true }
    ])
  })
)

it.scoped("renders a SKILL.md that reads back as the same skill", () =>
  Effect.gen(function* () {
    const made = skill("a", {
      description: "Use when: x\n---\n# y",
      whenToUse: "Now.",
      category: "raw",
      modelInvocable: false
    })
    const skills = yield* serviceOf(MemoryProvider.layer([made]))
    const file = yield* skills.readResource("a", "skill.md")
    expect(Either.getOrThrow(readSkillFile(file, { path: "a", folder: "a", limits: defaultLimits }))).toMatchObject(
      made
    )
  })
)

it.scoped("skips only the skills that are invalid or too large", () =>
  Effect.gen(function* () {
    const made = [
      skill("a", { resources: { "../x": "" } }),
      skill("b", { description: " " }),
      skill("c", { resources: { x: "12345" } }),
      skill("d")
    ]
    const snapshot = yield* (yield* serviceOf(MemoryProvider.layer(made, { limits: { resourceBytes: 4 } }))).snapshot()
    expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([["d"], Array(3).fill("skill-invalid")])
    expect(snapshot.diagnostics[2]?.message).toContain("limits.resourceBytes")
  })
)
