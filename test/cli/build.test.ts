import { join } from "node:path"
import { expect, it } from "vitest"
import { cli } from "../support/cli.js"
import { skillMd, tempTree } from "../support/files.js"
import { filesIn } from "../support/filesIn.js"

it("builds a site, and says what it left out", () => {
  const cwd = tempTree({ "skills/a/SKILL.md": skillMd("a"), "skills/a/.env": "KEY=1" })
  const { status, stdout, stderr } = cli(["build", "--root", "skills", "--out", "site"], { cwd })
  expect([status, stdout]).toEqual([0, "Built 1 skill: site/.well-known/agent-skills/index.json\n"])
  expect(stderr).toContain("[file-left-out]")
  expect(filesIn(join(cwd, "site"))).toHaveLength(3)
})

it("exits 1 and names an invalid skill, and exits 2 without --out", () => {
  const cwd = tempTree({ "skills/a/SKILL.md": skillMd("a"), "skills/broken/SKILL.md": "No frontmatter." })
  const { status, stdout, stderr } = cli(["build", "--root", "skills", "--out", "site"], { cwd })
  expect([status, stdout, filesIn(cwd).length]).toEqual([1, "", 2])
  expect(stderr).toMatch(/skills\/broken\/SKILL.md:1: error: .*\nNothing was built.\n$/)
  expect(cli(["build", "--root", "skills"], { cwd }).status).toBe(2)
})
