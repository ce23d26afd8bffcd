import * as fs from "node:fs"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { Effect, Layer } from "effect"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { contextOf } from "../../../src/adapters/promise/client.js"
import { createSkills } from "../../../src/adapters/promise/index.js"
import { why } from "../../../src/authoring/index.js"
import { configuredService } from "../../../src/config/providers.js"
import { MemoryProvider, providerLayer } from "../../../src/index.js"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"
import { nodeDisk } from "../../../src/sources/filesystem/nodeDisk.js"
import { openFolders } from "../../../src/sources/filesystem/open.js"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { project } from "../../support/lock.js"
import { codesOf, namesOf, skill } from "../../support/service.js"

const SIDECAR = "agents/openai.yaml"
const policy = (isOpen: boolean) => `policy:\n  allow_implicit_invocation: ${isOpen}\n`
const model = { invoker: "model" } as const

const team = async (more = {}) => {
  const source = tempTree({
    "tides/SKILL.md": skillMd("tides"),
    "tides/docs/ports.md": "Dover",
    "knots/SKILL.md": skillMd("knots"),
    ...more
  })
  const mine = project()
  await mine.add({ source, names: "all" })
  const open = async (options = {}) => {
    const skills = await createSkills({ lock: mine.lock, roots: [], watch: false, ...options })
    onTestFinished(skills.close)
    const explain = (name: string) => Effect.runPromise(Effect.provide(why(name), contextOf(skills)))
    return { ...skills, explain, offered: async () => namesOf(await skills.list(model)) }
  }
  return { ...mine, source, open, at: (path: string) => join(mine.skills, path) }
}

const moveBehindLink = ({ at, folder }, path: string) => {
  fs.renameSync(at(path), join(folder, "moved"))
  fs.symlinkSync(join(folder, "moved"), at(path))
}

describe("a skill that has drifted", () => {
  it.each([
    [
      "an edited SKILL.md",
      (mine) => mine.write("tides/SKILL.md", skillMd("tides", "", "Other.")),
      '"SKILL.md" has changed'
    ],
    [
      "a SKILL.md with another name",
      (mine) => mine.write("tides/SKILL.md", skillMd("knots")),
      '"SKILL.md" has changed'
    ],
    ["a SKILL.md that no longer loads", (mine) => mine.write("tides/SKILL.md", "Prose."), '"SKILL.md" has changed'],
    ["a sidecar that was added", (mine) => mine.write(`tides/${SIDECAR}`, policy(false)), `"${SIDECAR}" was added`],
    ["a folder that is gone", (mine) => fs.rmSync(mine.at("tides"), { recursive: true }), "its folder is missing"]
  ])("is withheld when it is listed, and keeps its name, for %s", async (_, drift, cause) => {
    const mine = await team()
    drift(mine)
    const skills = await mine.open({ providers: [MemoryProvider.layer([skill("tides")])] })
    expect(await skills.offered()).toEqual(["knots"])
    expect(codesOf(await skills.snapshot())).toEqual(expect.arrayContaining(["lock-drift", "shadowed"]))
    expect((await skills.explain("tides")).sightings[0]).toMatchObject({
      fate: "withheld",
      reason: expect.stringContaining(cause)
    })
    await expect(skills.get("tides")).rejects.toMatchObject({ _tag: "SkillVerificationFailed" })
    await skills.assertSecured()
  })

  it.each([
    ["an edited file", (mine) => mine.write("tides/docs/ports.md", "Calais"), '"docs/ports.md" has changed'],
    ["an added file", (mine) => mine.write("tides/docs/.more.md", ""), '"docs/.more.md" was added'],
    ["a deleted file", (mine) => fs.rmSync(mine.at("tides/docs/ports.md")), '"docs/ports.md" is missing'],
    ["an executable bit", (mine) => fs.chmodSync(mine.at("tides/docs/ports.md"), 0o755), "another executable bit"],
    ["a marker of an environment", (mine) => mine.write("tides/docs/pyvenv.cfg", ""), '"docs/pyvenv.cfg" was added'],
    ["a pipe", (mine) => writeTree(mine.skills, { "tides/pipe": { fifo: true } }), '"pipe" was added'],
    ["a link for a file", (mine) => moveBehindLink(mine, "tides/SKILL.md"), '"SKILL.md" is a link'],
    ["a link for a folder", (mine) => moveBehindLink(mine, "tides/docs"), '"docs" is a link'],
    ["a link for the skill", (mine) => moveBehindLink(mine, "tides"), "its folder is a link"]
  ])("is withheld from its first load on, for %s", async (_, drift, cause) => {
    const mine = await team()
    drift(mine)
    const skills = await mine.open()
    await expect(skills.get("tides", model)).rejects.toThrow("It differs from the lock")
    expect(await skills.offered()).toEqual(["knots"])
    expect((await (await mine.open()).explain("tides")).sightings[0]).toMatchObject({
      fate: "withheld",
      reason: expect.stringContaining(cause)
    })
  })

  it.each([
    ["edited", (path) => fs.writeFileSync(path, policy(true))],
    ["deleted", (path) => fs.rmSync(path)]
  ])("is not opened to models by a sidecar that is %s", async (_, drift) => {
    const mine = await team({ [`tides/${SIDECAR}`]: policy(false) })
    const skills = await mine.open()
    expect(await skills.list()).toMatchObject([{}, { modelInvocable: false, withheld: false }])
    drift(mine.at(`tides/${SIDECAR}`))
    await skills.refresh()
    expect(await skills.list()).toMatchObject([{}, { withheld: true }])
  })

  it("gains nothing from a file that is right only while it is checked", async () => {
    const mine = await team()
    const swapped = new TextEncoder().encode(skillMd("tides", "", "SWAPPED").replace("About", "SWAPPED"))
    // Each run swaps one more of the reads, be it the scan's, a check's or the last.
    let [count, served] = [0, 0]
    for (let target = 0; target === 0 || target < count; target++) {
      count = 0
      const read = (path, ...rest) =>
        Effect.map(nodeDisk.read(path, ...rest), (file) =>
          path.includes("tides") && count++ === target ? { ...file, bytes: swapped, size: swapped.length } : file
        )
      const opened = openFolders(
        { ...nodeDisk, immediate: undefined, read },
        { lock: mine.lock, roots: [], watch: false }
      )
      await using skills = await createSkills({
        providers: [providerLayer(Effect.map(opened, ([members]) => members))]
      })
      const outputs = [await skills.list(model), await skills.search("swapped")]
      outputs.push(await skills.get("tides", model).catch(String))
      outputs.push(
        await skills.readResource("tides", "docs/ports.md").then((bytes) => Buffer.from(bytes).toString(), String)
      )
      expect([JSON.stringify(outputs).includes("SWAPPED"), outputs[1]]).toEqual([false, []])
      if (outputs[3] === "Dover") served++
    }
    expect(served).toBeGreaterThan(0)
  })

  it("is served again once it is restored, or the lock has changed, with no refresh", async () => {
    const mine = await team()
    const skills = await mine.open({ watch: true })
    const until = (names) => vi.waitFor(async () => expect(await skills.offered()).toEqual(names), { timeout: 30_000 })
    await until(["knots", "tides"])
    mine.write("knots/SKILL.md", skillMd("knots", "", "Other."))
    mine.write("tides/docs/ports.md", "Calais")
    await expect(skills.get("tides")).rejects.toThrow("differs")
    await until([])
    mine.write("tides/docs/ports.md", "Dover")
    await mine.sync()
    await until(["knots", "tides"])
    await mine.add({ source: tempTree({ "SKILL.md": skillMd("charts") }), out: join(mine.folder, "vendor") })
    mine.editLock(({ skills }) => delete skills.knots)
    await until(["charts", "tides"])
  })
})

it("serves a checkout with Windows line ends, and neither secrets nor clutter", async () => {
  const mine = await team()
  mine.write("tides/SKILL.md", skillMd("tides").replaceAll("\n", "\r\n"))
  for (const path of ["tides/.env", "tides/node_modules/x.js", "tides/py/pyvenv.cfg"]) mine.write(path, "X")
  const skills = await mine.open()
  expect(await skills.listResources("tides")).toEqual([{ path: "docs/ports.md", size: 5, executable: false }])
  expect(Buffer.from(await skills.readResource("tides", "Docs/Ports.md", model)).toString()).toBe("Dover")
  for (const path of [".env", "node_modules/x.js", "py/pyvenv.cfg", "constructor"])
    await expect(skills.readResource("tides", path)).rejects.toMatchObject({ _tag: "ResourceNotFound" })
})

it("holds the lock on the platform's disk too", async () => {
  const mine = await team()
  mine.write("knots/SKILL.md", skillMd("knots", "", "Other."))
  const layer = Layer.provide(
    FileSystemProvider.layer({ lock: mine.lock, roots: [], watch: false }),
    NodeFileSystem.layer
  )
  const skills = await mine.open({ lock: undefined, providers: [layer] })
  expect([await skills.offered(), (await skills.get("tides", model)).body]).toEqual([["tides"], "Body."])
  moveBehindLink(mine, "tides/docs")
  await expect(skills.listResources("tides")).rejects.toThrow('"docs" is a link')
})

it("checks each file of a large skill as it is read", async () => {
  const mine = await team(Object.fromEntries(Array.from({ length: 101 }, (_, index) => [`tides/${index}.md`, "A"])))
  const skills = await mine.open()
  await skills.get("tides")
  mine.write("tides/7.md", "B")
  await expect(skills.readResource("tides", "7.md")).rejects.toThrow('"7.md" has changed')
})

it("withholds what has no entry or no digests, by whichever path it is found, and no other folder's skill", async () => {
  const mine = await team()
  mine.editLock(({ skills }) => delete skills.knots.effectSkills)
  writeTree(mine.folder, {
    ".agents/skills/a/SKILL.md": skillMd("tides"),
    ".agents/skills/flat.md": skillMd("flat"),
    ".agents/skills/group/deep/SKILL.md": skillMd("deep"),
    ".agents/skills/linked": { link: tempTree({ "SKILL.md": skillMd("linked") }) },
    alias: { link: ".agents/skills" },
    "own/free/SKILL.md": skillMd("free"),
    "own/knots": { link: "../.agents/skills/knots" }
  })
  for (const roots of [["own"], ["alias", "own"]]) {
    const skills = await mine.open({ roots: roots.map((root) => join(mine.folder, root)) })
    expect(await skills.offered()).toEqual(["free", "tides"])
    expect(codesOf(await skills.snapshot()).filter((code) => code.startsWith("lock-"))).toEqual([
      "lock-unverified",
      ...Array(4).fill("lock-unlisted")
    ])
    expect((await skills.get("free", model)).body).toBe("Body.")
    await expect(skills.get("flat")).rejects.toThrow("the lock has no entry")
  }
})

it("fails closed while the lock is missing or malformed", async () => {
  const mine = await team()
  const [running, good] = [await mine.open(), mine.text()]
  await running.list()
  fs.writeFileSync(mine.lock, `<<<<<<< HEAD\n${good}`)
  await expect(running.get("tides")).rejects.toThrow("conflict markers")
  expect(await running.offered()).toEqual([])
  await expect(mine.open()).rejects.toMatchObject({ _tag: "InvalidLock" })
  fs.rmSync(mine.lock)
  const layer = FileSystemProvider.layerNode({ lock: mine.lock, roots: [mine.skills], watch: false })
  const late = await mine.open({ lock: undefined, providers: [layer] })
  expect([await late.offered(), codesOf(await late.snapshot())]).toEqual([[], ["lock-invalid", "provider-failed"]])
  fs.writeFileSync(mine.lock, good)
  await late.refresh()
  expect(await late.offered()).toEqual(["knots", "tides"])
})

describe("packages", () => {
  const pnpm = "node_modules/.pnpm/@team+kit@1.0.0/node_modules/@team/kit"
  const installed = () =>
    tempTree({
      ...Object.fromEntries(
        ["one", "built", "bare", "unnamed"].map((name) => [`node_modules/${name}/package.json`, "{}"])
      ),
      "node_modules/one/SKILL.md": skillMd("one"),
      "node_modules/one/node_modules/inner/SKILL.md": skillMd("inner"),
      "node_modules/built/dist/skills/built/SKILL.md": skillMd("built"),
      "node_modules/built/examples/sample/SKILL.md": skillMd("sample"),
      "node_modules/unnamed/skills/unnamed/SKILL.md": skillMd("unnamed"),
      [`${pnpm}/package.json`]: "{}",
      [`${pnpm}/skills/kit/SKILL.md`]: skillMd("kit"),
      [`${pnpm}/skills/kit/a.md`]: "A",
      "node_modules/@team/kit": { link: `../../${pnpm}` },
      "apps/web": { folder: true }
    })

  it("serves those of the named dependencies alone, under npm's and pnpm's layouts", async () => {
    const packages = ["one", "built", "@team/kit", "bare", "absent", "@team", "*", "../node_modules/unnamed"]
    await using skills = await createSkills({ cwd: join(installed(), "apps/web"), roots: [], packages, watch: false })
    expect(namesOf(await skills.list(model))).toEqual(["built", "kit", "one"])
    expect(await skills.listResources("kit", model)).toMatchObject([{ path: "a.md" }])
    expect(codesOf(await skills.snapshot())).toEqual(["package-empty", ...Array(4).fill("package-missing")])
  })

  it("takes none from a project that is not trusted", async () => {
    await using skills = await createSkills({ cwd: installed(), roots: [], packages: ["one"], trustProject: false })
    expect((await skills.snapshot()).diagnostics[0].message).toContain("Untrusted projects")
  })

  it("finds a configuration file's packages and lock from the file", async () => {
    const mine = project(undefined, installed())
    await mine.add({ source: tempTree({ "SKILL.md": skillMd("tides") }) })
    mine.write("stray/SKILL.md", skillMd("stray"))
    writeTree(mine.folder, {
      "config.json": JSON.stringify({ roots: [], packages: ["one"], lock: "skills-lock.json" })
    })
    const { providers } = await Effect.runPromise(configuredService({}, join(mine.folder, "config.json"), false))
    await using skills = await createSkills({ providers })
    expect(namesOf(await skills.list(model))).toEqual(["one", "tides"])
  })
})
