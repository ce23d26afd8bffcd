import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { cli } from "../support/cli.js"
import { skillMd, tempTree } from "../support/files.js"

it("pulls by name or all, and overwrites only with --force", () => {
  const cwd = tempTree({ "from/a/SKILL.md": skillMd("a"), "from/b/SKILL.md": skillMd("b"), "to/b/SKILL.md": "Mine." })
  const pull = (...words: Array<string>) => cli(["pull", ...words, "--root", "from", "--out", "to"], { cwd })
  expect(pull()).toMatchObject({ status: 2, stderr: expect.stringContaining("--all") })
  expect(pull("a")).toMatchObject({ status: 0, stdout: "written   to/a\n" })
  expect(pull("--all")).toMatchObject({ status: 1, stderr: expect.stringContaining("--force") })
  expect(pull("--all", "--force")).toMatchObject({ status: 0, stdout: "unchanged to/a\nreplaced  to/b\n" })
  expect(fs.readFileSync(join(cwd, "to/b/SKILL.md"), "utf8")).toBe(skillMd("b"))
})

it("folds only the warnings that list has too", () => {
  const names = ["a", "b", "c", "d", "e"]
  const cwd = tempTree(
    Object.fromEntries(names.map((name) => [`from/x${name}/SKILL.md`, skillMd(name, "metadata:\n  internal: true")]))
  )
  const { stderr } = cli(["pull", "--all", "--root", "from", "--out", "to"], { cwd })
  expect(stderr.match(/\[not-for-users\]$/gm)).toHaveLength(5)
  expect(stderr).toContain('2 more warnings [name-mismatch]: see "list --json".')
})
