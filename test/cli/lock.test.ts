// The lock's commands as real processes: what they print, and what a kill or a full disk leaves.
import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import { expect, it } from "vitest"
import { repository } from "../sources/git/repository.js"
import { gitServer } from "../sources/git/server.js"
import { binPath, cli } from "../support/cli.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { contentsOf, project } from "../support/lock.js"
import { codesOf } from "../support/service.js"

const version = (text: string) => ({
  ...{ "a/SKILL.md": skillMd("a", "", text), [`a/${text}.md`]: text },
  ...{ "b/SKILL.md": skillMd("b", "", text), [`b/${text}.md`]: text }
})

const started = async (args: Array<string>, cwd: string, env = {}) => {
  const child = spawn(process.execPath, [binPath, ...args], {
    cwd,
    stdio: "ignore",
    env: { PATH: process.env.PATH, HOME: tempTree(), ...env }
  })
  return (await once(child, "exit"))[0]
}

it("takes a skill from add to remove, and lets none of its text command the terminal", () => {
  const [source, mine] = [tempTree({ "SKILL.md": skillMd("tides", "allowed-tools: Read") }), project()]
  writeTree(mine.folder, { ".git/HEAD": "", "src/deep": { folder: true } })
  const run = (...args: Array<string>) =>
    cli(args, { cwd: join(mine.folder, fs.existsSync(mine.lock) ? "src/deep" : ".") })
  expect(run("list", "--locked")).toMatchObject({ status: 2, stderr: expect.stringContaining("It does not exist") })
  expect(run("add", source).stdout).toBe("tides\nFacts:\n  allowed-tools      Read\n\nadded     .agents/skills/tides\n")

  const hostile = "\u001B[2J\u202E\n::error::x\n<!-- \u001B]0;a\u0007 -->"
  writeTree(source, { "SKILL.md": skillMd("tides", "allowed-tools: Read", hostile), "\u001B[2J\n::x.sh": "" })
  for (const { stdout, stderr } of [run("update", "--dry-run"), run("update", "--dry-run", "--json")]) {
    expect(stdout).toContain("::error::x")
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202E|^\s*::/mu)
  }
  expect(run("update").stdout).toMatch(/^-Body\.$[\s\S]*^ {2}new hidden comment/m)
  expect(run("show", "tides", "--locked").stdout).toContain("hidden characters  U+202E in SKILL.md")

  mine.write("tides/more.md", "")
  expect(run("sync", "--check")).toMatchObject({ status: 1, stderr: expect.stringContaining("tides/more.md: error") })
  expect(run("why", "tides", "--locked").stdout).toContain('"more.md" was added')
  expect(run("sync", "--force").status).toBe(0)
  expect(run("sync", "--check").status).toBe(0)
  expect([run("remove", "tides").status, mine.installed()]).toEqual([0, {}])
})

it("takes a token for a private repository from the configuration file", async () => {
  const server = await Effect.runPromise(gitServer(repository(version("old")).folder))
  server.state.login = "ci:hunter2"
  const mine = project(
    undefined,
    tempTree({ "ci.json": JSON.stringify({ repositories: [server.url("ci:$" + "{TOKEN}")] }) })
  )
  expect(await started(["add", server.url(), "--all", "--config", "ci.json"], mine.folder, { TOKEN: "hunter2" })).toBe(
    0
  )
  expect([mine.installed(), mine.text().includes("hunter2")]).toEqual([version("old"), false])
})

it("loses no entry when several processes add at once", async () => {
  const names = ["a", "b", "c", "d", "e"]
  const [source, mine] = [
    tempTree(Object.fromEntries(names.map((name) => [`${name}/SKILL.md`, skillMd(name)]))),
    project()
  ]
  expect(await Promise.all(names.map((name) => started(["add", source, name], mine.folder)))).toEqual(
    names.map(() => 0)
  )
  expect([Object.keys(mine.entries()), fs.readdirSync(mine.skills)]).toEqual([names, names])
})

/** Loaded before the command. It makes the Nth of the named calls kill the process, or find the disk full. */
const FAULT = `
const fs = require("node:fs")
let left = Number(process.env.AT)
for (const name of process.env.CALLS.split(",")) {
  const owner = name.endsWith("Sync") ? fs : fs.promises
  const real = owner[name]
  owner[name] = (...args) => {
    if (left-- !== 0) return real(...args)
    fs.closeSync(fs.openSync(process.env.HIT, "w"))
    if (process.env.FAULT === "kill") process.kill(process.pid, "SIGKILL")
    return Promise.reject(Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" }))
  }
}`

it.each([
  ["kill", "rename,renameSync"],
  ["full", "writeFile,cp"]
])("leaves each skill and the lock whole, at every step of an update: %s", async (fault, calls) => {
  const tools = tempTree({ "fault.cjs": FAULT })
  const [users, hit] = [{ "a/notes.md": "MINE" }, join(tools, "hit")]
  let at = 0
  for (; at === 0 || fs.existsSync(hit); at++) {
    fs.rmSync(hit, { force: true })
    const [source, mine] = [tempTree(version("old")), project()]
    await mine.add({ source, names: "all" })
    writeTree(mine.skills, users)
    fs.rmSync(source, { recursive: true })
    writeTree(source, version("new"))
    const before = mine.all()
    const env = { AT: String(at), CALLS: calls, FAULT: fault, HIT: hit }
    const { status } = spawnSync(process.execPath, ["-r", join(tools, "fault.cjs"), binPath, "update"], {
      cwd: mine.folder,
      env
    })
    if (fault === "full" && status !== 0) expect(mine.all()).toEqual(before)

    expect(Object.keys(mine.entries())).toEqual(["a", "b"])
    // The next command of any kind puts back a skill that was between its two renames.
    await mine.update({ names: [] })
    for (const name of ["a", "b"]) {
      const wholes = ["old", "new"].map((text) => contentsOf(join(tempTree({ ...version(text), ...users }), name)))
      expect(wholes).toContainEqual(contentsOf(join(mine.skills, name)))
    }
    expect(codesOf(await mine.update()).filter((code) => code !== "lock-diff-inexact")).toEqual(["lock-files-kept"])
    expect(mine.installed()).toEqual({ ...version("new"), ...users })
    expect(fs.readdirSync(mine.folder)).toEqual([".agents", ".effect-skills", "skills-lock.json"])
  }
  expect(at).toBeGreaterThan(8)
})
