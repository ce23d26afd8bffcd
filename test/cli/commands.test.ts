import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { cli } from "../support/cli.js"
import { skillMd, tempTree } from "../support/files.js"

const library = () =>
  tempTree({ "tides/SKILL.md": skillMd("tides"), "tides/-x.bin": new Uint8Array([0, 255]), "bad/SKILL.md": "" })

it("lists skills on stdout and problems on stderr, and exits 0", () => {
  const { status, stdout, stderr } = cli(["list", "--root", library()])
  expect([
    status,
    stdout.includes("About tides."),
    stdout.includes("bad/SKILL.md"),
    stderr.includes("bad/SKILL.md")
  ]).toEqual([0, true, false, true])
})

it("lists one category", () => {
  const root = tempTree({ "a/SKILL.md": skillMd("a"), "b/SKILL.md": skillMd("b", "metadata:\n  category: raw") })
  expect(cli(["list", "--category", "raw", "--root", root]).stdout).toMatch(/^b .*\n$/)
  expect(JSON.parse(cli(["list", "--category=standard", "--json", "--root", root]).stdout)).toMatchObject({
    skills: [{ name: "a" }],
    complete: true
  })
})

it("takes options before or after the arguments, in either spelling", () => {
  const root = library()
  for (const args of [
    ["tides", "--json", `--root=${root}`],
    ["--root", root, "--json", "tides"]
  ]) {
    expect(JSON.parse(cli(["show", ...args]).stdout)).toMatchObject({
      name: "tides",
      body: "Body.",
      resources: [{ path: "-x.bin" }]
    })
  }
})

it("reads a file byte for byte", () => {
  expect([...cli(["read", "tides", "--root", library(), "--", "-x.bin"]).bytes]).toEqual([0, 255])
})

it("prints the catalog for --cwd, and nothing when there are no skills", () => {
  expect(cli(["prompt", "--cwd", tempTree({ ".claude/skills/a/SKILL.md": skillMd("a") })]).stdout).toContain("About a.")
  expect(cli(["prompt", "--cwd", tempTree()])).toMatchObject({ status: 0, stdout: "" })
})

it.each([
  [["show", "tidse"], 1, "Did you mean tides?"],
  [["read", "tides", "../bad/SKILL.md"], 1, "outside"],
  [["lsit"], 2, "Did you mean list?"],
  [["help", "lsit"], 2, "Did you mean list?"],
  [["show"], 2, "NAME"],
  [["show", "--bogus"], 2, "--bogus"],
  [["list", "--ROOT", "x"], 2, "Did you mean --root?"],
  [["list", "--cwd"], 2, "--cwd needs a value"],
  [["list", "extra"], 2, "extra"],
  [["list", "-root", "x"], 2, 'Unknown option "-root". Did you mean --root?'],
  [["list", "-hx"], 2, '"-hx"'],
  [["list", "--cwd="], 2, "--cwd needs a value"],
  [["list", "--json=true"], 2, "--json takes no value"],
  [["list", "--json", "--json"], 2, "--json can be given only once"],
  [["find", "x", "--limit", "-1"], 2, "--limit takes a whole number from 1"],
  [["prompt", "--format", "XML"], 2, "--format takes one of xml, markdown"],
  [["build"], 2, "Missing option --out"],
  [["list", "postgres://me:hunter2@127.0.0.1/db"], 2, '"postgres://…"']
])("answers %j with exit %i and one line", (args, status, message) => {
  const result = cli([...args, "--root", library()])
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringContaining(message) })
  expect(result.stderr.trimEnd()).not.toContain("\n")
})

it("takes a value that begins with a dash, and any argument after --", () => {
  const cwd = tempTree({ "-a/one/SKILL.md": skillMd("one"), "--b/two/SKILL.md": skillMd("two") })
  expect(cli(["list", "--root", "-a", "--root=--b"], { cwd }).stdout).toMatch(/^one .*\ntwo /)
  expect(cli(["show", "--root=-a", "--", "--help"], { cwd }).stderr).toContain('no skill named "--help"')
})

it("lists local skills without reading the code of other commands, sources or the configuration file", () => {
  const cwd = tempTree({
    "report.cjs": `process.on("exit", () => fs.writeFileSync("loaded", Object.keys(require.cache).slice(1).map((path) => fs.readFileSync(path)).join("")))
      const fs = require("node:fs")`
  })
  expect(cli(["list", "--root", library()], { cwd, env: { NODE_OPTIONS: "--require ./report.cjs" } }).status).toBe(0)
  const code = readFileSync(join(cwd, "loaded"), "utf8")
  expect(code).toContain("No skills found")
  expect(
    ["Nothing was pulled", "It is not valid JSON", "node:zlib", "node:http"].filter((each) => code.includes(each))
  ).toEqual([])
})

it("prints help without colour codes into a pipe", () => {
  const { status, stdout } = cli(["help", "list"])
  expect([status, stdout.includes("A folder of skills"), stdout.includes("\u001B")]).toEqual([0, true, false])
})
