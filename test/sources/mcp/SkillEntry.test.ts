import * as Either from "effect/Either"
import { expect, it } from "vitest"
import { defaultLimits } from "../../../src/skill/Limits.js"
import { readEntry } from "../../../src/sources/mcp/SkillEntry.js"
import { clutter } from "../../support/files.js"
import { served } from "./servers.js"

it("does not count clutter against filesPerSkill, but bounds it", () => {
  const refusalOf = (paths) => {
    const { entry } = served("tides", { files: Object.fromEntries(["a.md", ...paths].map((path) => [path, ""])) })
    return Either.getOrUndefined(Either.flip(readEntry(entry, { ...defaultLimits, filesPerSkill: 1 })))
  }
  expect(refusalOf(clutter)).toBeUndefined()
  expect(refusalOf([...clutter, "b.md"])).toContain("limit of 1.")
  expect(refusalOf(Array.from({ length: 50_000 }, (_, index) => `node_modules/${index}`))).toContain("limit of 50,001")
})
