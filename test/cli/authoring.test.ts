import { spawn } from "node:child_process"
import { once } from "node:events"
import { expect, it } from "vitest"
import { binPath, cli } from "../support/cli.js"
import { skillMd, tempTree } from "../support/files.js"

it("creates a skill once, which then validates with advice and is explained", () => {
  const cwd = tempTree()
  const run = (...args) => cli(args, { cwd })
  expect(run("init", "tides", "--root", ".agents/skills")).toMatchObject({
    status: 0,
    stdout: ".agents/skills/tides/SKILL.md\n"
  })
  expect(run("init", "tides", "--root", ".agents/skills").status).toBe(1)
  expect(run("init", "Not Valid").status).toBe(2)
  expect(run("validate", "--strict", ".")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^.agents\/skills\/tides\/SKILL.md:3: warning: .*\[description-placeholder\]/)
  })
  expect(run("why", "tides")).toMatchObject({ status: 0, stdout: expect.stringContaining("won: .agents/skills/tides") })
  const missing = run("why", "tidse", "--json")
  expect([missing.status, JSON.parse(missing.stdout).suggestions]).toEqual([1, ["tides"]])
})

it("reads --extra-root beside the default roots", () => {
  const cwd = tempTree({ ".claude/skills/a/SKILL.md": skillMd("a"), "more/b/SKILL.md": skillMd("b") })
  expect(cli(["list", "--extra-root", "more"], { cwd }).stdout).toBe("a  project   About a.\nb  explicit  About b.\n")
})

it("writes annotations with relative, escaped paths", () => {
  const cwd = tempTree({ "a,b:c%\nd/SKILL.md": skillMd("a"), "bad/SKILL.md": "" })
  const { status, stdout } = cli(["validate", cwd, "--format", "github"], { cwd })
  expect([status, ...stdout.split("\n").slice(0, 2)]).toEqual([
    1,
    expect.stringMatching(/^::warning file=a%2Cb%3Ac%25%0Ad\/SKILL.md,line=2,title=name-mismatch::.*"a,b:c%25%0Ad"/),
    expect.stringMatching(/^::error file=bad\/SKILL.md,line=1,title=frontmatter-missing::There is no/)
  ])
})

const folder = "::stop-commands::x\n::error::\u001B[2J\u009B\u202E##[error]"
const description = "::error::x\u001B]0;title\u0007\u009B31m\u2066\u{E0041}\r::error::##[error]"
const hostile = () =>
  tempTree({
    [`${folder}/SKILL.md`]: `---\nname: a\ndescription: ${JSON.stringify(description).replace("\u009B", "\\x9B")}\n---\n  ::error::y\u001B[2J`,
    [`${folder}/::error::\u001B.md`]: ""
  })

it.each([
  "list --root .",
  "list --root . --json",
  "show a --root .",
  "prompt --root .",
  "why a --root .",
  "validate .",
  "validate . --format json",
  "validate . --format github"
])("lets no skill text command a terminal or a runner: %s", (call) => {
  const { status, stdout, stderr } = cli(call.split(" "), { cwd: hostile() })
  expect([status, stdout.includes("error")]).toEqual([0, true])
  expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n\t]|[\u202E\u2066\u{E0041}]|##\[|^\s*::(?!warning file=)/mu)
})

it("keeps the values in JSON as they are", () => {
  expect(JSON.parse(cli(["list", "--json", "--root", hostile()]).stdout).skills[0].description).toBe(description)
})

it("folds a listing's repeated warnings, and never its errors", () => {
  const numbers = [1, 2, 3, 4, 5]
  const root = tempTree(
    Object.fromEntries(
      numbers.flatMap((n) => [
        [`w${n}/SKILL.md`, skillMd(`n${n}`)],
        [`e${n}/SKILL.md`, ""]
      ])
    )
  )
  const { stderr } = cli(["list", "--root", root])
  expect([stderr.match(/ error: /g).length, stderr.match(/ warning: /g).length]).toEqual([5, 3])
  expect(stderr).toContain("2 more warnings [name-mismatch]")
})

it.each([
  [["list", "--root", "a"], 0],
  [["validate", "."], 1]
])("takes a closed pipe quietly, and keeps the verdict of %j", async (args, status) => {
  const cwd = tempTree({ "a/SKILL.md": skillMd("a"), "bad/SKILL.md": "" })
  const child = spawn(process.execPath, [binPath, ...args], { cwd })
  child.stdout.destroy()
  const [[code], stderr] = await Promise.all([once(child, "exit"), child.stderr.toArray()])
  expect([code, stderr.join("")]).toEqual([status, ""])
})

it("says what to run next, after init and when why had nowhere to look", () => {
  const cwd = tempTree()
  const run = (...args) => cli(args, { cwd })
  expect(run("init", "a", "--root", "skills").stderr).toContain("effect-skills validate skills/a/SKILL.md\n")
  expect(run("init", "a", "--root", "Jo's skills").stderr).toContain("validate 'Jo'\\''s skills/a/SKILL.md'\n")
  expect(run("why", "a").stdout).toContain("--root DIR")
  expect(run("why", "b", "--root", "skills").stdout).not.toContain("--root DIR")
})

it("validates the default roots when it is given no path, and fails over --max-warnings", () => {
  const cwd = tempTree({ ".agents/skills/a/SKILL.md": skillMd("a", "", ""), ".claude/skills": { folder: true } })
  expect(cli(["validate", "--max-warnings", "1"], { cwd })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Checked 1 skill: 0 errors, 1 warning.")
  })
  expect(cli(["validate", "--max-warnings", "0"], { cwd })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--max-warnings is 0")
  })
  expect(cli(["validate"], { cwd: tempTree() })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("no-skills")
  })
})
