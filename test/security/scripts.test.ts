import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { createSkills } from "../../src/adapters/promise/index.js"
import * as Execution from "../../src/builtins/execution-debugging/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { skillMd, tempTree } from "../support/files.js"

const setUp = async ({ level, load, approve }) => {
  const root = tempTree({
    "tides/SKILL.md": skillMd("sea:tides"),
    "tides/run.sh": '. "$(dirname "$0")/lib.sh"',
    "tides/lib.sh": "echo one",
    "tides/.env": "KEY=1",
    "tides/node_modules/x/index.js": "",
    "tides/env/pyvenv.cfg": "",
    "tides/env/lib/x.py": ""
  })

  const providers = [
    { layer: FileSystemProvider.layerNode({ roots: [root], watch: false }), load },
    Execution.layerUnsafe({ policy: { run_skill_script: level } })
  ]
  const skills = await createSkills({ providers, approve })
  onTestFinished(skills.close)
  const run = (script = "run.sh") =>
    skills
      .callTool("execution-debugging", "run_skill_script", { skill: "tides", script }, { conversation: "c" })
      .then(({ stdout }) => stdout.trim())
      .catch((failure) => failure.request ?? failure.message)
  return { skills, run, write: (path, text) => fs.writeFileSync(join(root, "tides", path), text) }
}

it("holds a grant to run a script to the files that its skill had", async () => {
  const { skills, run, write } = await setUp({ level: "REQUIRES_HITL", approve: () => "pending" })
  await skills.grantApproval((await run()).id)
  write("lib.sh", "echo two")
  await skills.grantApproval((await run()).id)
  write("node_modules/x/index.js", "// Packages are no part of a skill.")
  expect(await run()).toBe("two")
})

it.each(["sea:tides", "Tides"])("lets no script past a policy by the name %s", async (name) => {
  const { skills } = await setUp({ level: ({ skill }) => (skill === "tides" ? "BLOCKED" : "SAFE") })
  const call = skills.callTool("execution-debugging", "run_skill_script", { skill: name, script: "run.sh" })
  await expect(call).rejects.toThrow('must be given as "tides"')
})

it.each(["lib.sh", "new.sh"])("runs nothing if %s is written while a person decides", async (path) => {
  const approve = () => {
    write(path, "echo two")
    return true
  }
  const { run, write } = await setUp({ level: "REQUIRES_HITL", approve })
  expect(await run()).toContain("changed since its scripts were approved")
})

it("asks again before it runs a script that was added to an approved skill", async () => {
  const answers = [true, false]
  const { run, write } = await setUp({
    level: "SAFE",
    load: { tides: "REQUIRES_HITL" },
    approve: () => answers.shift()
  })
  expect([await run(), await run(), answers]).toEqual(["one", "one", [false]])
  write("added.sh", "echo added")
  expect(await run("added.sh")).toContain("it was denied")
})
