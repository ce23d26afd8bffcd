import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import { Context, Effect, Layer, Stream } from "effect"
import { SkillService } from "../../../src/index.js"
import { DiskError } from "../../../src/sources/filesystem/Disk.js"
import { makeMembers } from "../../../src/sources/filesystem/members.js"
import { platformDisk } from "../../../src/sources/filesystem/platformDisk.js"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { codesOf, hold, namesOf, serviceOf, settle } from "../../support/service.js"
import { layers } from "./layers.js"
import { disks, follow, layerOn, shows, spyOn } from "./live.js"

const version = (name: string, number: number) => skillMd(name, `v: ${number}`)
const remove = (path: string) => fs.rmSync(path, { recursive: true })
const saveAtomically = (path: string, text: string) => {
  fs.writeFileSync(`${path}.tmp`, text)
  fs.renameSync(`${path}.tmp`, path)
}
const many = (count: number, number = 0) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`s${at}/SKILL.md`, version(`s${at}`, number)]))

describe.each(layers)("%s", (_, layer) => {
  it.scopedLive("shows edits and repeated atomic saves", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": version("a", 0), "flat.md": version("flat", 0) })
      const until = yield* follow(yield* serviceOf(layer({ roots: [root] })))
      writeTree(root, { "a/SKILL.md": version("a", 1), "flat.md": version("flat", 1) })
      yield* until(shows("a=1", "flat=1"))
      for (const number of [2, 3, 4]) {
        saveAtomically(join(root, "a/SKILL.md"), version("a", number))
        yield* until(shows(`a=${number}`, "flat=1"))
      }
    })
  )

  it.scopedLive("shows skills and categories that are added, renamed and removed", () =>
    Effect.gen(function* () {
      const root = tempTree({ empty: { folder: true } })
      const until = yield* follow(yield* serviceOf(layer({ roots: [root] })))
      writeTree(root, { "x/y/a/SKILL.md": version("a", 0), "empty/SKILL.md": skillMd("empty") })
      yield* until(shows("a=0", "empty"))
      fs.renameSync(join(root, "x"), join(root, "z"))
      writeTree(root, { "x/y/a/SKILL.md": version("b", 0) })
      yield* until(shows("a=0", "b=0", "empty"))
      writeTree(root, { "z/y/a/SKILL.md": version("a", 1), "x/y/a/SKILL.md": version("b", 1) })
      yield* until(shows("a=1", "b=1", "empty"))
      remove(join(root, "z"))
      remove(join(root, "empty/SKILL.md"))
      yield* until(shows("b=1"))
      writeTree(root, { "empty/c/SKILL.md": skillMd("c") })
      yield* until(shows("b=1", "c"))
    })
  )

  it.scopedLive("shows a root that is made later, and one that is removed and remade", () =>
    Effect.gen(function* () {
      const [cwd, home] = [tempTree(), tempTree()]
      const until = yield* follow(yield* serviceOf(layer({ home })), cwd)
      for (const number of [0, 2]) {
        fs.rmSync(join(cwd, ".claude"), { recursive: true, force: true })
        for (const each of [number, number + 1]) {
          writeTree(cwd, { ".claude/skills/a/SKILL.md": version("a", each) })
          yield* until(shows(`a=${each}`))
        }
      }
      fs.renameSync(join(cwd, ".claude"), join(cwd, "old"))
      yield* until(shows())
    })
  )

  it.scopedLive("shows the roots that a new repository brings", () =>
    Effect.gen(function* () {
      const top = tempTree({ ".agents/skills/a/SKILL.md": skillMd("a"), app: { folder: true } })
      const until = yield* follow(yield* serviceOf(layer({ home: tempTree() })), join(top, "app"))
      yield* until(shows())
      writeTree(top, { ".git": { folder: true } })
      yield* until(shows("a"))
    })
  )

  it.scopedLive("shows changes behind links, and to any link on the way", () =>
    Effect.gen(function* () {
      const top = tempTree({
        "one/a/SKILL.md": version("a", 0),
        "one/b.md": version("b", 0),
        current: { link: "one" },
        "root/a": { link: "../current/a" },
        "root/b/SKILL.md": { link: "../../current/b.md" },
        "root/c": { link: "../later/c" }
      })
      const until = yield* follow(yield* serviceOf(layer({ roots: [join(top, "root")] })))
      for (const number of [1, 2]) {
        saveAtomically(join(top, "one/a/SKILL.md"), version("a", number))
        saveAtomically(join(top, "one/b.md"), version("b", number))
        yield* until(shows(`a=${number}`, `b=${number}`))
      }
      writeTree(top, { "two/a/SKILL.md": version("a", 3), "two/b.md": version("b", 3), next: { link: "two" } })
      fs.renameSync(join(top, "next"), join(top, "current"))
      yield* until(shows("a=3", "b=3"))
      writeTree(top, { "later/c/SKILL.md": skillMd("c") })
      expect(codesOf(yield* until(shows("a=3", "b=3", "c")))).toEqual([])
    })
  )

  it.scopedLive("shows a sidecar that is added, edited and removed", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": skillMd("a") })
      const until = yield* follow(yield* serviceOf(layer({ roots: [root] })))
      for (const allows of [false, true, false]) {
        writeTree(root, { "a/agents/openai.yaml": `policy:\n  allow_implicit_invocation: ${allows}\n` })
        yield* until(({ skills }) => skills[0]?.modelInvocable === allows)
      }
      remove(join(root, "a/agents"))
      yield* until(({ skills }) => skills[0]?.modelInvocable === true)
    })
  )

  it.scopedLive("gives a new descriptor with the same content for a new body, and keeps the others", () =>
    Effect.gen(function* () {
      const root = tempTree({
        "a/SKILL.md": skillMd("a", "", "One."),
        "b/SKILL.md": skillMd("b"),
        "b/agents/openai.yaml": ""
      })
      const skills = yield* serviceOf(layer({ roots: [root] }))
      const until = yield* follow(skills)
      const before = yield* skills.list()
      writeTree(root, { "a/SKILL.md": skillMd("a", "", "Two.") })
      const after = (yield* until((now) => now.skills[0] !== before[0])).skills
      expect(JSON.stringify(after)).toBe(JSON.stringify(before))
      expect(after[1]).toBe(before[1])
    })
  )

  it.scopedLive("makes a few revisions of a burst", () =>
    Effect.gen(function* () {
      const root = tempTree(many(100))
      const until = yield* follow(yield* serviceOf(layer({ roots: [root] })))
      const { revision } = yield* until(() => true)
      for (const [path, text] of Object.entries(many(100, 1)))
        yield* Effect.promise(() => fs.promises.writeFile(join(root, path), text))
      const after = yield* until(
        ({ skills }) => skills.filter(({ frontmatter }) => frontmatter.v === "1").length === 100
      )
      expect(after.revision - revision).toBeLessThan(12)
    })
  )

  it.scopedLive("has no feed without watching, and finds a change on refresh", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": version("a", 0), "b/SKILL.md": skillMd("b") })
      const skills = yield* serviceOf(layer({ roots: [root], watch: false }))
      const before = yield* skills.snapshot()
      expect(before.providers.find(({ name }) => name === "filesystem")?.supportsChangeFeed).toBe(false)
      for (let number = 1; number < 10; number++) {
        writeTree(root, { "a/SKILL.md": version("a", number) })
        yield* skills.refresh
        expect(yield* skills.snapshot()).toSatisfy(shows(`a=${number}`, "b"))
      }
      expect((yield* skills.list())[1]).toBe(before.skills[1])
    })
  )
})

describe.each(disks)("on %s", (_, real) => {
  it.scopedLive("rereads one file for one edit, and says nothing of files that are not skills", () =>
    Effect.gen(function* () {
      const [root, spy] = [tempTree(many(20)), spyOn(real)]
      const until = yield* follow(yield* serviceOf(layerOn(spy.disk, { roots: [root] })))
      const { revision } = yield* until(() => true)
      spy.reads.clear()
      spy.stats = 0
      writeTree(root, { "s1/notes.md": "", "s2/scripts/run.sh": "", "s0/SKILL.md": version("s0", 1) })
      const after = yield* until(({ skills }) => skills[0]?.frontmatter.v === "1")
      expect([[...spy.reads], spy.stats, after.revision]).toEqual([[join(root, "s0/SKILL.md")], 0, revision + 1])
    })
  )

  it.scopedLive("finds on refresh what no watch reported", () =>
    Effect.gen(function* () {
      const [root, spy] = [tempTree({ "a/SKILL.md": version("a", 0) }), spyOn(real)]
      const skills = yield* serviceOf(layerOn(spy.disk, { roots: [root] }))
      const until = yield* follow(skills)
      spy.isDeaf = true
      remove(join(root, "a"))
      writeTree(root, { "a/SKILL.md": version("a", 1), "b/SKILL.md": skillMd("b") })
      yield* skills.refresh
      expect(namesOf(yield* skills.list())).toEqual(["a", "b"])
      yield* Effect.promise(() => fs.promises.stat(root))
      spy.isDeaf = false
      writeTree(root, { "a/SKILL.md": version("a", 2) })
      yield* until(shows("a=2", "b"))
    })
  )

  it.scopedLive("finds it too while an announced change is still unread", () =>
    Effect.gen(function* () {
      const [root, spy] = [tempTree(), spyOn(real)]
      const skills = yield* serviceOf(layerOn(spy.disk, { roots: [root] }))
      yield* skills.list()
      const announced = yield* Effect.fork(Stream.runHead(skills.changes))
      yield* settle
      writeTree(root, { "a/SKILL.md": skillMd("a") })
      yield* announced.await
      spy.isDeaf = true
      writeTree(root, { "b/SKILL.md": skillMd("b") })
      yield* skills.refresh
      expect(namesOf(yield* skills.list())).toEqual(["a", "b"])
    })
  )

  it.scopedLive("misses no change that is made during the first scan, or before anyone subscribes", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": version("a", 0), "z/SKILL.md": skillMd("z") })
      let isFirst = true
      const read: typeof real.read = (path, ...limits) =>
        Effect.tap(real.read(path, ...limits), () => {
          if (!path.endsWith("z/SKILL.md") || !isFirst) return
          isFirst = false
          writeTree(root, { "a/SKILL.md": version("a", 1), "b/SKILL.md": skillMd("b") })
        })
      const { discover, changes } = yield* makeMembers({ ...real, read, immediate: undefined }, { roots: [root] })
      const ask = discover?.({ cwd: root }) ?? Effect.die("no discovery")
      expect(namesOf((yield* ask).candidates)).toEqual(["a", "z"])
      yield* Stream.runHead(changes ?? Stream.die("no feed"))
      expect((yield* ask).candidates).toMatchObject([{ frontmatter: { v: "1" } }, { name: "b" }, { name: "z" }])
    })
  )

  it.scopedLive("shares watches between cwds, lets go on eviction, and stays out of a skill's folders", () =>
    Effect.gen(function* () {
      const home = tempTree({ ".agents/skills/a/SKILL.md": skillMd("a"), ".agents/skills/a/node_modules/x/y": "" })
      const [one, two] = [tempTree({ ".agents/skills/b/SKILL.md": skillMd("b") }), tempTree()]
      const spy = spyOn(real)
      const skills = Context.get(yield* Layer.build(SkillService.layer({ maxCwds: 2 })), SkillService)
      const release = yield* hold(skills.registerProvider(layerOn(spy.disk, { home })))
      yield* Effect.all([skills.list({ cwd: one }), skills.list({ cwd: two })], { concurrency: 2 })
      expect(spy.watched.filter((path) => path.includes("skills/a"))).toEqual([join(home, ".agents/skills/a")])
      expect(spy.watched).toContain(join(one, ".agents/skills/b"))
      yield* skills.list({ cwd: two })
      const until = yield* follow(skills, tempTree())
      expect(spy.watched.filter((path) => path.startsWith(one))).toEqual([])
      writeTree(home, { ".agents/skills/a/SKILL.md": version("a", 1) })
      yield* until(shows("a=1"))
      expect(yield* skills.snapshot({ cwd: two })).toSatisfy(shows("a=1"))
      yield* release
      expect(spy.watched).toEqual([])
    })
  )

  it.scopedLive("polls, with a diagnostic, when the system refuses a watch", () =>
    Effect.gen(function* () {
      const [root, spy] = [tempTree(many(20)), spyOn(real)]
      spy.maxWatches = 15
      const until = yield* follow(yield* serviceOf(layerOn(spy.disk, { roots: [root] })))
      writeTree(root, { "s9/SKILL.md": version("s9", 1) })
      const snapshot = yield* until(({ skills }) => skills.at(-1)?.frontmatter.v === "1")
      expect([codesOf(snapshot), snapshot.complete, spy.watched]).toEqual([["watch-refused"], true, []])
    })
  )

  it.scopedLive("finds the change whose event a full queue dropped", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": version("a", 0), "b/SKILL.md": skillMd("b"), "b/x": "", "b/y": "" })
      const until = yield* follow(yield* serviceOf(layerOn(real, { roots: [root] })))
      // In turns, since the system merges an event with a like one before it.
      const files = ["b/x", "b/y"].map((path) => fs.openSync(join(root, path), "w"))
      for (let count = 0; count < 9000; count++) for (const file of files) fs.writeSync(file, ".")
      for (const file of files) fs.closeSync(file)
      writeTree(root, { "a/SKILL.md": version("a", 1) })
      yield* until(shows("a=1", "b"))
    })
  )
})

it.scopedLive("polls a FileSystem whose folders the system cannot watch", () =>
  Effect.gen(function* () {
    const root = tempTree()
    const disk = platformDisk(yield* Effect.provide(FileSystem, NodeFileSystem.layer))
    const unwatchable = { ...disk, watch: (path: string) => new DiskError({ path, code: "ENOENT" }) }
    const until = yield* follow(yield* serviceOf(layerOn(unwatchable, { roots: [root] })))
    writeTree(root, { "a/SKILL.md": skillMd("a") })
    yield* until(shows("a"))
  })
)

it("keeps no process alive", () => {
  const root = tempTree({ "a/SKILL.md": skillMd("a") })
  const program = `import { createSkills } from "effect-skills/promise"
    const skills = await createSkills({ roots: [${JSON.stringify(root)}] })
    console.log((await skills.snapshot()).providers.some((each) => each.name === "filesystem" && each.supportsChangeFeed))`
  const { status, stdout } = spawnSync(process.execPath, ["--input-type=module", "-e", program], {
    encoding: "utf8",
    timeout: 30_000
  })
  expect([status, stdout]).toEqual([0, "true\n"])
})
