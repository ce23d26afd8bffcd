// What other systems and failing disks do, played on real files through the disk port.
import * as fs from "node:fs"
import { join, relative } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import type { Disk, WatchListener } from "../../../src/sources/filesystem/Disk.js"
import { nodeDisk } from "../../../src/sources/filesystem/nodeDisk.js"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { childOf, codesOf, hold, namesOf, serviceOf } from "../../support/service.js"
import { follow, layerOn, shows, spyOn } from "./live.js"

const version = (name: string, number: number) => skillMd(name, `v: ${number}`)

/** Node's disk as it is on macOS and Windows. The test sends the events, in the form that those systems give them. */
const recursiveSystem = (lateError?: string) => {
  const opened: Array<{ folder: string; isRecursive: boolean; listener: WatchListener; isOpen: boolean }> = []
  const disk: Disk = {
    ...nodeDisk,
    watchesRecursively: true,
    immediate: nodeDisk.immediate && { ...nodeDisk.immediate, readPlainFile: undefined },
    watch: (folder, listener, isRecursive) => {
      const watch = { folder, isRecursive, listener, isOpen: true }
      opened.push(watch)
      if (lateError !== undefined) setImmediate(() => watch.isOpen && listener("error", lateError))
      return {
        close: () => {
          watch.isOpen = false
        }
      }
    }
  }
  const live = () => opened.filter(({ isOpen }) => isOpen)
  const send = (event: "rename" | "change", path: string) => {
    for (const { folder, listener } of live())
      if (path.startsWith(`${folder}/`)) listener(event, relative(folder, path))
  }
  return { disk, opened, live, send, watched: () => live().map(({ folder }) => folder) }
}

describe("on macOS and Windows", () => {
  it.scopedLive("opens one recursive watch for each root, which cwds share, and hears all that is below it", () =>
    Effect.gen(function* () {
      const home = tempTree({ ".agents/skills/x/y/a/SKILL.md": version("a", 0) })
      const cwd = tempTree({ ".claude/skills/b/SKILL.md": skillMd("b"), ".claude/skills/b/agents/openai.yaml": "" })
      const [user, project] = [join(home, ".agents/skills"), join(cwd, ".claude/skills")]
      const { disk, opened, send, watched } = recursiveSystem()
      const skills = yield* serviceOf()
      const release = yield* hold(skills.registerProvider(layerOn(disk, { home })))
      const until = yield* follow(skills, cwd)
      yield* skills.list({ cwd: tempTree() })
      expect(opened).toMatchObject([project, user].map((folder) => ({ folder, isRecursive: true })))

      // A full check would find these too, but a change without an event makes it open the watch again.
      const seen = (holds: Parameters<typeof until>[0]) =>
        Effect.map(until(holds), () => expect(opened).toHaveLength(2))
      writeTree(user, { "x/y/a/SKILL.md": version("a", 1) })
      send("change", join(user, "x/y/a/SKILL.md"))
      yield* seen(shows("a=1", "b"))
      writeTree(user, { "x/z/c/SKILL.md": skillMd("c") })
      send("rename", join(user, "x/z"))
      yield* seen(shows("a=1", "b", "c"))
      writeTree(project, { "b/agents/openai.yaml": "policy: {allow_implicit_invocation: false}" })
      send("change", join(project, "b/agents/openai.yaml"))
      yield* seen((now) => now.skills[1]?.modelInvocable === false)
      fs.rmSync(join(user, "x/y"), { recursive: true })
      send("rename", join(user, "x/y"))
      yield* seen(shows("b", "c"))
      yield* release
      expect(watched()).toEqual([])
    })
  )

  it.scopedLive("polls the way to a root, and finds what a new watch was too late for", () =>
    Effect.gen(function* () {
      const [early, top] = [tempTree(), tempTree()]
      const [one, two] = [recursiveSystem(), recursiveSystem()]
      const later = join(top, "made/later")
      const until = yield* follow(
        yield* serviceOf(layerOn(one.disk, { roots: [early] }), layerOn(two.disk, { roots: [later] }))
      )
      expect(two.opened).toEqual([])
      writeTree(early, { "a/SKILL.md": skillMd("a") })
      writeTree(later, { "b/SKILL.md": skillMd("b") })
      yield* until(shows("a", "b"))
      expect([one.watched(), two.watched()]).toEqual([[early], [later]])
    })
  )

  it.scopedLive("polls, with a diagnostic and no further try, when a watch is refused late", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": version("a", 0) })
      const systems = ["EMFILE", "UNKNOWN"].map(recursiveSystem)
      const waits = yield* Effect.forEach(systems, ({ disk }) =>
        Effect.flatMap(serviceOf(layerOn(disk, { roots: [root] })), (skills) => follow(skills))
      )
      for (const until of waits) yield* until((now) => codesOf(now).includes("watch-refused"))
      writeTree(root, { "a/SKILL.md": version("a", 1) })
      const [first] = yield* Effect.forEach(waits, (until) => until(shows("a=1")))
      expect(first).toMatchObject({ complete: true, diagnostics: [{ message: expect.stringContaining("EMFILE") }] })
      for (const { opened } of systems) expect(opened).toMatchObject([{ folder: root, isOpen: false }])
    })
  )

  it.scopedLive("takes the EPERM with which Windows ends the watch on a removed folder for no refusal", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": skillMd("a") })
      const { disk, opened } = recursiveSystem()
      const until = yield* follow(yield* serviceOf(layerOn(disk, { roots: [root] })))
      fs.rmSync(root, { recursive: true })
      writeTree(root, { "b/SKILL.md": skillMd("b") })
      opened[0].listener("error", "EPERM")
      expect(codesOf(yield* until(shows("b")))).toEqual([])
      expect(opened).toMatchObject([false, true].map((isOpen) => ({ folder: root, isOpen })))
    })
  )
})

describe.each([
  ["Linux", () => nodeDisk],
  ["macOS and Windows", () => recursiveSystem().disk]
])("on %s", (_, diskOf) => {
  it.scopedLive("reopens no watch in a full check", () =>
    Effect.gen(function* () {
      const [root, spy] = [tempTree({ "x/a/SKILL.md": skillMd("a"), "flat.md": skillMd("flat") }), spyOn(diskOf())]
      const skills = yield* serviceOf(layerOn(spy.disk, { roots: [root] }))
      yield* skills.list()
      const { opened } = spy
      spy.listed.length = 0
      yield* skills.refresh
      yield* skills.list()
      expect(spy.listed).toContain(root)
      expect(spy.watched).toContain(root)
      expect(spy.opened).toBe(opened)
    })
  )

  it.scopedLive("never watches the top of the disk, even for a cwd there or a root directly below it", () =>
    Effect.gen(function* () {
      const [root, spy] = [tempTree({ "a/SKILL.md": skillMd("a") }), spyOn(diskOf())]
      const extraRoots = [root, "/effect-skills-has-no-such-root"]
      const skills = yield* serviceOf(layerOn(spy.disk, { home: tempTree(), extraRoots }))
      yield* skills.list({ cwd: "/" })
      expect(spy.watched).toContain(root)
      expect(spy.watched).not.toContain("/")
    })
  )
})

it.scopedLive.each([true, false])("loads a skill all through a Kubernetes ConfigMap's update (watch: %s)", (watch) =>
  Effect.gen(function* () {
    const root = tempTree({
      "..2026_01_01_00_00_00.1/kiln/SKILL.md": skillMd("kiln", "", "Old."),
      "..data": { link: "..2026_01_01_00_00_00.1" },
      kiln: { link: "..data/kiln" }
    })
    const skills = yield* serviceOf(layerOn(nodeDisk, { roots: [root], watch }))
    expect(yield* skills.list()).toMatchObject([{ path: join(root, "kiln/SKILL.md") }])

    writeTree(root, {
      "..2026_01_01_00_00_01.2/kiln/SKILL.md": skillMd("kiln", "", "New."),
      "..data_tmp": { link: "..2026_01_01_00_00_01.2" }
    })
    yield* skills.refresh
    expect([(yield* skills.get("kiln")).body, codesOf(yield* skills.snapshot())]).toEqual(["Old.", []])
    fs.renameSync(join(root, "..data_tmp"), join(root, "..data"))
    fs.rmSync(join(root, "..2026_01_01_00_00_00.1"), { recursive: true })
    expect((yield* skills.get("kiln")).body).toBe("New.")
  })
)

it.scopedLive("finds an edit whose event was lost to a flood under another provider", () =>
  Effect.gen(function* () {
    const [busy, quiet] = [tempTree(), tempTree({ "a/SKILL.md": version("a", 0) })]
    const [flooded, deaf] = [recursiveSystem(), spyOn(nodeDisk)]
    const parent = yield* serviceOf(layerOn(flooded.disk, { roots: [busy] }))
    const until = yield* follow(yield* childOf(parent, layerOn(deaf.disk, { roots: [quiet] })))
    deaf.isDeaf = true
    writeTree(quiet, { "a/SKILL.md": version("a", 1) })
    for (let count = 0; count < 2000; count++) flooded.send("change", join(busy, "log"))
    expect(namesOf((yield* until(shows("a=1"))).skills)).toEqual(["a"])
  })
)

it.scopedLive.each(["before the first listing", "after it"])("blocks on no mount that freezes %s", (when) =>
  Effect.gen(function* () {
    const [local, mount] = [tempTree({ "a/SKILL.md": skillMd("a") }), tempTree({ "skills/b/SKILL.md": skillMd("b") })]
    const answers = yield* Effect.makeLatch(true)
    // On a real mount, each of these would stop the whole process.
    const blocked: Array<string> = []
    let isFrozen = false
    const guarded = <Calls extends object>(calls: Calls) =>
      new Proxy(calls, {
        get: (_, key) =>
          typeof calls[key] !== "function" || key === "probe"
            ? calls[key]
            : (path: string, ...rest: Array<unknown>) => {
                if (isFrozen && path.startsWith(mount)) blocked.push(path)
                return calls[key](path, ...rest)
              }
      })
    const probe = (path: string) => (path.startsWith(mount) ? answers.await : Effect.void)
    const disk = guarded({ ...nodeDisk, probe, immediate: guarded(nodeDisk.immediate) })
    const skills = yield* serviceOf(layerOn(nodeDisk, { roots: [local] }), {
      layer: layerOn(disk, { roots: [join(mount, "skills")] }),
      timeout: "200 millis"
    })
    const isListed = when === "after it"
    if (isListed) yield* Effect.repeat(skills.snapshot(), { until: ({ complete }) => complete })

    isFrozen = true
    yield* answers.close
    yield* skills.refresh
    const frozen = yield* skills.snapshot()
    expect([blocked, frozen.complete, codesOf(frozen)]).toEqual([[], false, ["provider-failed"]])
    expect(namesOf(frozen.skills)).toEqual(isListed ? ["a", "b"] : ["a"])

    isFrozen = false
    yield* answers.open
    yield* skills.refresh
    yield* (yield* follow(skills))((now) => now.complete && shows("a", "b")(now))
  })
)
