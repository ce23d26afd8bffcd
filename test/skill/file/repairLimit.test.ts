import { expect, it } from "vitest"
import { parseSkillFile } from "../../../src/skill/file/parse.js"
import { defaultLimits } from "../../../src/skill/Limits.js"
import { skillMd } from "../../support/files.js"

const withBrokenKeys = (count: number) => {
  const keys = Array.from({ length: count }, (_, index) => `key${index}: @`).join("\n")
  return parseSkillFile(Buffer.from(skillMd("a", keys)), { path: "a/SKILL.md", folder: "a", limits: defaultLimits })
}

it("repairs 200 broken keys, and gives up on more, at the line of the first", () => {
  expect(withBrokenKeys(200).fields?.frontmatter?.key199).toBe("@")
  expect(withBrokenKeys(201)).toMatchObject({
    fields: undefined,
    diagnostics: [{ code: "yaml-invalid", line: 4, message: expect.stringContaining("too many mistakes") }]
  })
})

it("gives one error, and not a warning each, for a key that is repeated thousands of times", () => {
  const file = Buffer.from(skillMd("a", "s:\n".repeat(15_000)))
  expect(parseSkillFile(file, { path: "a/SKILL.md", folder: "a", limits: defaultLimits }).diagnostics).toMatchObject([
    { code: "yaml-invalid", message: expect.stringContaining("too many mistakes") }
  ])
})
