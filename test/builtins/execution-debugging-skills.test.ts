// Real skills' scripts in the sandbox, run as their text and their load say.
import * as fs from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { createSkills } from "../../src/adapters/promise/index.js"
import * as Execution from "../../src/builtins/execution-debugging/index.js"
import { MemoryProvider } from "../../src/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { openDatabase } from "../../src/sources/postgres/index.js"
import { connect, served, textOf } from "../adapters/mcp/support.js"
import { skill, talk } from "../agent/support.js"
import { repository } from "../sources/git/repository.js"
import { skillMd, tempTree } from "../support/files.js"
import { hasPostgres, startPostgres } from "../support/postgres.js"
import { required, requiredProgram } from "../support/required.js"

const SANDBOX = "execution-debugging"
const policy = { run_command: "SAFE", run_skill_script: "SAFE" } as const

// biome-ignore lint/suspicious/noTemplateCurlyInString: it is the skill's own variable
const COMMAND = "python ${CLAUDE_SKILL_DIR}/scripts/fill.py letter.txt Oban | ${CLAUDE_SKILL_DIR}/scripts/shout"

const files = {
  "letters/SKILL.md": skillMd("letters", "", `Run this:\n\n    ${COMMAND}\n`),
  "letters/assets/template.txt": "Greetings from PLACE\n",
  "letters/scripts/blanks.py": "def fill(text, place):\n    return text.replace('PLACE', place)\n",
  "letters/scripts/fill.py": `import pathlib, shutil, sys
from blanks import fill
copy = pathlib.Path(sys.argv[1])
shutil.copy(pathlib.Path(__file__).parent.parent / "assets/template.txt", copy)
copy.write_text(fill(copy.read_text(), sys.argv[2]))
print(copy.read_text(), end="")
`,
  "letters/scripts/shout": "#!/bin/sh\ntr a-z A-Z\n",
  "letters/.env": "KEY=secret"
}

const inFolder = (root = tempTree(files)) => {
  fs.chmodSync(join(root, "letters/scripts/shout"), 0o755)
  return FileSystemProvider.layerNode({ roots: [root], watch: false })
}

const open = async (source, options = {}) => {
  const skills = await createSkills({ providers: [source, Execution.layer({ policy, ...options })] })
  onTestFinished(skills.close)
  return skills
}

const talking = async (skills, options = {}) => {
  const conversation = await talk(skills, { substitute: true, ...options })
  return {
    ...conversation,
    load: (name) => conversation.say("load_skill", { name }),
    sh: async (command) => JSON.parse(await conversation.say(`${SANDBOX}__run_command`, { command }))
  }
}

const canRun =
  requiredProgram("bwrap", "bubblewrap") &&
  required("python3", fs.existsSync("/usr/bin/python3"), "apt-get install python3")

describe.runIf(canRun)("a loaded skill in the sandbox", () => {
  const hasDatabase = hasPostgres()
  let postgres: Awaited<ReturnType<typeof startPostgres>>
  beforeAll(async () => {
    if (hasDatabase) postgres = await startPostgres()
  })
  afterAll(() => postgres?.close())

  const sources = {
    "a folder": inFolder,
    git: () => {
      const { folder, commit, layer } = repository(files)
      inFolder(folder)
      commit()
      return layer()
    },
    ...(hasDatabase && {
      PostgreSQL: async () => {
        const database = await openDatabase({ url: postgres.url, poll: false })
        onTestFinished(database.close)
        await database.publish([inFolder()])
        return database.provider()
      }
    })
  }

  it.each(Object.keys(sources))("works as its text says, from %s", async (source) => {
    const workspace = tempTree()
    const { load, sh, say } = await talking(await open(await sources[source](), { workspace }))
    await load(SANDBOX)
    const text = await load("letters")
    expect(text).toContain('folder="/skills/letters"')
    expect(text).toContain(`Run its scripts with ${SANDBOX}__run_command`)
    expect(await sh(/^ {4}(.*)/m.exec(text)[1])).toMatchObject({ stdout: "GREETINGS FROM OBAN\n", stderr: "" })
    expect(fs.readFileSync(join(workspace, "letter.txt"), "utf8")).toBe("Greetings from Oban\n")
    const { stdout, stderr } = await sh(
      "cd /skills/letters; stat -c %a . assets/* scripts/shout; ls -A; touch SKILL.md"
    )
    expect([stdout, stderr]).toEqual([
      "755\n644\n755\nSKILL.md\nassets\nscripts\n",
      expect.stringContaining("Read-only")
    ])
    const call = { skill: "letters", script: "scripts/fill.py", args: ["second.txt", "Brest"] }
    expect(await say(`${SANDBOX}__run_skill_script`, call)).toContain("Greetings from Brest")
  })

  it("keeps the host's folder until the sandbox's skill is loaded, which then says where it is", async () => {
    const root = tempTree(files)
    const skills = await open(inFolder(root))
    const [first, other] = [await talking(skills), await talking(skills)]
    const before = await first.load("letters")
    expect(before).toContain(`python ${root}/letters/scripts/fill.py`)
    expect(before).toContain(`first load the skill "${SANDBOX}"`)
    expect(await first.load(SANDBOX)).toContain("at /skills/letters, and not in any folder that you were told before")
    expect(await first.load("letters")).toContain("python /skills/letters/scripts/fill.py")
    expect(await other.load("letters")).toBe(before)
  })

  it("is told the sandbox's folder when preloaded or invoked with it, in any order, and when a history is recovered", async () => {
    const skills = await open(inFolder())
    const history = [`/${SANDBOX}`, "/letters"].map((text) => ({ role: "user", text }))
    const texts = [
      await skills.prompt({ preload: ["letters", SANDBOX] }),
      await (await talking(skills, { preload: [SANDBOX] })).invoke("/letters"),
      await (await talking(skills)).invoke(`/letters /${SANDBOX}`),
      (await (await talking(skills)).recover(history))[1]
    ]
    for (const text of texts) expect(text).toContain('folder="/skills/letters"')
  })

  it("is alone there: no skill that is unloaded, filtered out since, or another conversation's", async () => {
    const skills = await open(MemoryProvider.layer(["a", "b", "c"].map((name) => skill(name))))
    let closed = ""
    const { load, sh } = await talking(skills, { preload: [SANDBOX], filter: ({ name }) => name !== closed })
    await (await talking(skills)).load("c")
    for (const name of ["a", "b"]) await load(name)
    expect((await sh("ls /skills")).stdout).toBe(`a\nb\n${SANDBOX}\n`)
    closed = "b"
    expect((await sh("ls /skills")).stdout).toBe(`a\n${SANDBOX}\n`)
  })

  it("that cannot be laid out stops no command, and is named", async () => {
    const skills = await open(MemoryProvider.layer([skill("a")], { resourceListing: false }))
    const { sh } = await talking(skills, { preload: [SANDBOX, "a"] })
    expect(await sh("echo hi")).toMatchObject({
      stdout: "hi\n",
      stderr: expect.stringMatching(/^\[\/skills\/a is missing\. .*list/)
    })
  })

  it.each([
    ["commands are blocked", () => ({ policy: { run_skill_script: "SAFE" } })],
    ["the host has a mount of its own at /skills", () => ({ mounts: [{ path: tempTree(), at: "/skills" }] })]
  ])("is promised no folder where %s", async (_, options) => {
    const text = await (await talking(await open(inFolder(), options()), { preload: [SANDBOX] })).load("letters")
    expect(text).toContain(`Run its scripts with ${SANDBOX}__run_skill_script`)
    expect(text).not.toContain("/skills/letters")
  })

  it("is there for an MCP client too", async () => {
    const client = await connect(
      (await served({ providers: [inFolder(), Execution.layer({ policy })] }, { substitute: true })).handler
    )
    const call = async (name, input) => textOf(await client.callTool({ name, arguments: input }))
    await call("load_skill", { name: SANDBOX })
    const [, command] = /^ {4}(.*)/m.exec(await call("load_skill", { name: "letters" }))
    expect(await call(`${SANDBOX}__run_command`, { command })).toContain("GREETINGS FROM OBAN")
  })
})

describe.runIf(canRun)("a workspace that is a function of the caller", () => {
  const run = (skills, caller, command) => skills.callTool(SANDBOX, "run_command", { command }, { caller })

  it("keeps two callers apart, and lets the host fetch their files", async () => {
    const root = tempTree()
    const skills = await open(MemoryProvider.layer([]), { workspace: async ({ caller }) => join(root, caller) })
    await Promise.all(["ann", "bob"].map((caller) => run(skills, caller, `echo ${caller} > of-${caller}`)))
    const { stdout } = await run(
      skills,
      "bob",
      `ls /work; ls ../ann ${root} 2>/dev/null; find / -name 'of-*' -not -path '/usr/*' -not -path '/proc/*'`
    )
    expect(stdout).toBe("of-bob\n/work/of-bob\n")
    expect(fs.readFileSync(join(root, "ann/of-ann"), "utf8")).toBe("ann\n")
  })

  it("runs nothing if the function fails, gives no path, or gives one that holds a mount", async () => {
    const root = tempTree({ "logs/a.log": "" })
    const answers = { fails: () => Promise.reject(new Error(root)), empty: () => "", above: () => root }
    const skills = await open(MemoryProvider.layer([]), {
      workspace: ({ caller }) => answers[caller](),
      mounts: [{ path: join(root, "logs"), at: "/logs" }]
    })
    for (const caller of Object.keys(answers))
      await expect(run(skills, caller, "touch ran")).rejects.toThrow(
        /no work folder for this caller\. Tell the user\.$/
      )
    expect(fs.readdirSync(root)).toEqual(["logs"])
  })
})
