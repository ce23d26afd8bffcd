import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { createSkills } from "../../src/adapters/promise/index.js"
import * as Execution from "../../src/builtins/execution-debugging/index.js"
import { normalize } from "../../src/internal/text.js"
import { omissionOf } from "../../src/skill/files.js"
import { clientOf, skill, talk } from "../agent/support.js"
import { cli } from "../support/cli.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { requiredProgram } from "../support/required.js"

it.each([
  [
    "secret",
    ".env .ENV .env. .env::$DATA .env.local .env.production .envrc .env~ #.env# a/prod.env prod.env.bak .env/x .netrc .npmrc a/.npmrc .ssh/config id_rsa"
  ],
  ["clutter", "node_modules/a/.env .venv/x a/__pycache__/x.pyc .DS_Store ._a.md ..data/a ..2026_01_01/a .mypy_cache/x"],
  ["repository", ".git/config a/.GIT./x"],
  [
    undefined,
    ".env.example .env.local.sample example.env env.md environment.yml .envelope a.env.ts id_rsa.pub .gitignore ..notes cache/a"
  ]
])("takes these for %s: %s", (reason, paths) => {
  for (const path of paths.split(" ")) expect(omissionOf(path)?.reason, path).toBe(reason)
})

const cluttered = {
  "a/SKILL.md": skillMd("a"),
  "a/run.sh": 'cd "$(dirname "$0")"; cat .env node_modules/x/0.js py/lib/y.py',
  "a/.env": "KEY ",
  "a/.env.example": "KEY=",
  "a/py/pyvenv.cfg": "",
  "a/py/lib/y.py": "python",
  ...Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`a/node_modules/x/${index}.js`, "node "]))
}

it("neither lists nor counts clutter, from a folder or from any other source", async () => {
  const folder = await createSkills({ roots: [tempTree(cluttered)], limits: { filesPerSkill: 4 }, watch: false })
  onTestFinished(folder.close)
  const resources = Object.fromEntries(
    Object.entries(cluttered)
      .slice(1)
      .map(([path, text]) => [path.slice(2), text])
  )
  for (const skills of [folder, await clientOf([skill("a", { resources })])]) {
    const paths = async (lookup?) => (await skills.listResources("a", lookup)).map(({ path }) => path)
    expect(await paths()).toEqual([".env", ".env.example", "run.sh"])
    expect(await paths({ invoker: "model" })).toEqual([".env.example", "run.sh"])
    expect(await (await talk(skills)).say("read_skill_resource", { name: "a", path: "py/lib/y.py" })).toContain(
      "python"
    )
  }
})

it.runIf(requiredProgram("bwrap", "bubblewrap"))(
  "gives a script its secrets and packages, and runs it without too many",
  async () => {
    const root = tempTree(cluttered)
    const run = async (script, limits?) => {
      const skills = await createSkills({
        roots: [root],
        limits,
        watch: false,
        providers: [Execution.layer({ policy: { run_skill_script: "SAFE" } })]
      })
      return skills.callTool("execution-debugging", "run_skill_script", { skill: "a", script }).finally(skills.close)
    }
    expect((await run("run.sh")).stdout).toBe("KEY node python")
    expect((await run("run.sh", { filesPerSkill: 4 })).stdout).toBe("KEY ")
    await expect(run(".env")).rejects.toThrow("may hold secrets")
  }
)

it("leaves a user's secrets and packages in a folder that pull replaces", () => {
  const cwd = tempTree({ "root/a/SKILL.md": skillMd("a") })
  const pull = (...flags) => cli(["pull", "a", "--root", "root", "--out", "out", ...flags], { cwd }).stdout
  pull()
  writeTree(cwd, { "out/a/.env": "MINE", "out/a/node_modules/x/index.js": "" })
  expect(pull()).toContain("unchanged")
  writeTree(cwd, { "root/a/SKILL.md": skillMd("a", "", "Newer.") })
  expect(pull("--force")).toContain("replaced")
  expect(fs.readdirSync(join(cwd, "out/a")).sort()).toEqual([".env", "SKILL.md", "node_modules"])
})

it("normalises no run of more than 30 combining marks at once, and ordinary text as ever", () => {
  for (const marks of ["\u0301\u0316", "\uFF9E\u0316"]) {
    const runs = normalize(`a${marks.repeat(500)}`, "NFKC").split("\u034F")
    expect(Math.max(...runs.map(({ length }) => length))).toBeLessThanOrEqual(31)
  }
  const text = "e\u0301te\u0301 हिन्दी ﬁ ".repeat(20)
  expect(normalize(text, "NFKC")).toBe(text.normalize("NFKC"))
})
