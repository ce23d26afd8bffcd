import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { binPath, cli } from "../support/cli.js"
import { skillMd, tempTree } from "../support/files.js"

/** Runs the command line from a shell script, in which it is `"$@"`. */
const inShell = (script: string, cwd: string, ...args: Array<string>) =>
  spawnSync("sh", ["-c", script, "sh", process.execPath, binPath, ...args], { cwd, encoding: "utf8" })

describe("a result that is written to a file", () => {
  const bytes = Buffer.alloc(150_000, 1)
  const project = () => tempTree({ "s/a/SKILL.md": skillMd("a", "", "word ".repeat(30_000)), "s/a/data.bin": bytes })

  it.each([["read a data.bin"], ["show a --json"]])("fails `%s` when only a part fits", (words) => {
    const { status, stderr } = inShell('ulimit -f 16; "$@" > out', project(), ...words.split(" "), "--root", "s")
    expect([status, stderr]).toEqual([1, expect.stringContaining("cannot write the result")])
  })

  it("is whole otherwise", () => {
    const cwd = project()
    expect(inShell('"$@" > out', cwd, "read", "a", "data.bin", "--root", "s").status).toBe(0)
    expect(fs.readFileSync(join(cwd, "out")).equals(bytes)).toBe(true)
  })
})

describe("a user with no home", () => {
  // What Node does for a user who has neither HOME nor a passwd entry, which only root could become.
  const homeless = () => {
    const preload = 'require("node:os").homedir = () => { throw new Error("uv_os_homedir returned ENOENT") }'
    return { NODE_OPTIONS: `--require ${join(tempTree({ "preload.cjs": preload }), "preload.cjs")}` }
  }

  it.each([
    ["no HOME", homeless],
    ["an empty HOME", () => ({ HOME: "" })]
  ])("has the project's skills, and those that the environment names, with %s", (_, env) => {
    const cwd = tempTree({ ".agents/skills/kiln/SKILL.md": skillMd("kiln") })
    const CODEX_HOME = tempTree({ "skills/loom/SKILL.md": skillMd("loom") })
    expect(JSON.parse(cli(["list", "--json"], { cwd, env: { ...env(), CODEX_HOME } }).stdout).skills).toMatchObject([
      { name: "kiln", source: "project" },
      { name: "loom", source: "user" }
    ])
  })

  it("is told that a configured ~ leads nowhere", () => {
    const cwd = tempTree({ "config.json": JSON.stringify({ roots: ["~/skills"] }) })
    const { status, stderr } = cli(["list", "--config", "config.json"], { cwd, env: homeless() })
    expect([status, stderr]).toEqual([2, expect.stringContaining("no home folder")])
  })

  it("caches in a temporary folder, unless others can write there", () => {
    const repository = tempTree({ "kiln/SKILL.md": skillMd("kiln") })
    const commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.test commit -qm one"
    expect(spawnSync("sh", ["-c", commit], { cwd: repository }).status).toBe(0)
    const TMPDIR = tempTree()
    const list = () => cli(["list", "--git", repository], { env: { ...homeless(), TMPDIR } }).stdout
    const cache = join(TMPDIR, `effect-skills-cache-${process.getuid()}`)
    expect([list(), fs.readdirSync(cache)]).toEqual([expect.stringContaining("kiln"), ["git"]])
    fs.rmSync(join(cache, "git"), { recursive: true })
    fs.chmodSync(cache, 0o777)
    expect([list(), fs.readdirSync(cache)]).toEqual([expect.stringContaining("kiln"), []])
  })
})

describe("a working directory that has been deleted", () => {
  const ENTER = 'mkdir gone; cd gone; rmdir ../gone; "$@"'

  it("matters only to a relative path, whose failure says why", () => {
    const root = tempTree({ "a/SKILL.md": skillMd("a"), "b/SKILL.md": "No fence." })
    const list = (path: string) => inShell(ENTER, tempTree(), "list", "--root", path, "--cwd", root)
    expect(list(root)).toMatchObject({ status: 0, stderr: expect.stringContaining("frontmatter-missing") })
    expect(list("a")).toMatchObject({ status: 1, stderr: expect.stringContaining("has been deleted") })
  })

  it("does not keep a parser from starting", () => {
    const script = `import { runIsolated } from ${JSON.stringify(resolve("dist/system/isolated.js"))}
      import { runPromise } from ${JSON.stringify(resolve("node_modules/effect/dist/esm/Effect.js"))}
      console.log(await runPromise(runIsolated({ run: () => "ran", packages: {}, input: 0, memoryMiB: 256 })))`
    const cwd = tempTree({ "host.mjs": script })
    const { stdout } = spawnSync("sh", ["-c", ENTER, "sh", process.execPath, join(cwd, "host.mjs")], { cwd })
    expect(String(stdout)).toBe("ran\n")
  })
})
