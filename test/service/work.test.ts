// A change costs what it changed. These tests count the work, and time nothing.
import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { vi } from "vitest"
import { makeConversation, SkillService } from "../../src/index.js"
import { Index } from "../../src/search/Index.js"
import * as Entry from "../../src/service/Entry.js"
import * as Parse from "../../src/skill/file/parse.js"
import { disks, follow, layerOn, spyOn } from "../sources/filesystem/live.js"
import { repository } from "../sources/git/repository.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { childOf, namesOf, serviceOf, skill } from "../support/service.js"

const many = (count: number, prefix = "") =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`${prefix}s${at}/SKILL.md`, skillMd(`s${at}`)]))

const NOTHING = { read: [], parsed: [], checked: [], indexed: [] }

/** Gives the function that tells what was done since it was last called, each as the names of the skills. */
const countWork = (reads: Array<string> = []) => {
  const [heads, files] = [vi.spyOn(Parse, "parseSkillHead"), vi.spyOn(Parse, "readSkillFile")]
  const [entries, documents] = [vi.spyOn(Entry, "toEntry"), vi.spyOn(Index.prototype, "add")]
  reads.length = 0
  return () => {
    const work = {
      read: reads.splice(0).flatMap((path) => path.match(/([^/]+)\/SKILL\.md$/)?.[1] ?? []),
      parsed: [...heads.mock.calls.map((call) => call[2].folder), ...files.mock.calls.map((call) => call[1].folder)],
      checked: entries.mock.calls.map(([{ name }]) => name),
      indexed: documents.mock.calls.map(([{ name }]) => name)
    }
    for (const spy of [heads, files, entries, documents]) spy.mockClear()
    return work
  }
}

describe.each(disks)("on %s", (_, real) => {
  /** Many skills in the user's root, which every cwd has. */
  const setUp = Effect.gen(function* () {
    const [home, spy] = [tempTree(many(25, ".agents/skills/")), spyOn(real)]
    const skills = yield* serviceOf(layerOn(spy.disk, { home }))
    return { spy, skills, root: join(home, ".agents/skills") }
  })

  it.scopedLive("reads, parses and indexes one skill for one edit, for all cwds and tenants", () =>
    Effect.gen(function* () {
      const { spy, skills, root } = yield* setUp
      const cwds = [tempTree(), tempTree(), tempTree({ ".agents/skills/own/SKILL.md": skillMd("own") })]
      const tenants = yield* Effect.replicateEffect(childOf(skills), 3)
      for (const tenant of tenants) yield* tenant.register(skill("private"))
      const readers = [skills, ...tenants].flatMap((each) => cwds.map((cwd) => ({ each, cwd })))
      const search = Effect.forEach(readers, ({ each, cwd }) => Effect.map(each.search("zebra", { cwd }), namesOf))
      yield* search
      const until = yield* follow(skills, cwds[0])
      const work = countWork(spy.everyRead)

      const saves = {
        s7: (path: string, text: string) => fs.writeFileSync(path, text),
        s8: (path: string, text: string) => fs.renameSync(join(writeTree(cwds[0], { text }), "text"), path)
      }
      for (const [name, save] of Object.entries(saves)) {
        // Longer than the start that a first scan reads.
        save(join(root, name, "SKILL.md"), skillMd(name, `v: ${name}`, "Zebra. ".repeat(1000)))
        yield* until((now) => now.skills.some(({ frontmatter }) => frontmatter.v === name))
        for (const { each, cwd } of readers) yield* each.list({ cwd })
        expect(work()).toEqual({ read: [name], parsed: [name], checked: [name], indexed: [] })

        // A scan keeps no body, so the first search reads that one.
        for (const found of yield* search) expect(found).toContain(name)
        expect(work()).toEqual({ ...NOTHING, read: [name], indexed: [name] })
      }
    })
  )

  it.scopedLive("does nothing again for a further cwd with the same roots, or for a further tenant", () =>
    Effect.gen(function* () {
      const { spy, skills } = yield* setUp
      const [one, two] = [tempTree(), tempTree()]
      const first = yield* skills.search("body", { cwd: one })
      const work = countWork(spy.everyRead)
      expect(yield* skills.search("body", { cwd: two })).toEqual(first)
      expect(yield* (yield* childOf(skills)).search("body", { cwd: two })).toEqual(first)
      expect([first.length, work()]).toEqual([10, NOTHING])
      expect(yield* skills.list({ cwd: two })).toBe(yield* skills.list({ cwd: one }))
    })
  )

  it.scopedLive("reads a skill's file once for a load", () =>
    Effect.gen(function* () {
      const { spy, skills } = yield* setUp
      const cwd = tempTree()
      yield* skills.list({ cwd })
      const work = countWork(spy.everyRead)
      expect((yield* skills.get("s3", { cwd, invoker: "model" })).body).toBe("Body.")
      expect(work()).toEqual({ ...NOTHING, read: ["s3"], parsed: ["s3"] })

      const conversation = yield* Effect.provideService(makeConversation({ cwd }), SkillService, skills)
      expect(JSON.stringify(yield* conversation.call("load_skill", { name: "s4" }))).toContain("Body.")
      expect(work()).toEqual({ ...NOTHING, read: ["s4"], parsed: ["s4"] })
    })
  )
})

it.scopedLive("indexes only what differs in a new git commit", () =>
  Effect.gen(function* () {
    const repo = repository(many(10))
    const skills = yield* repo.open()
    const work = countWork()
    yield* skills.search("zebra")
    expect(work().indexed).toHaveLength(10)

    repo.git("rm", "-r", "s1")
    repo.commit({ "s2/SKILL.md": skillMd("s2", "", "Zebra."), "s3/notes.md": "", "new/SKILL.md": skillMd("new") })
    yield* skills.refresh
    expect(namesOf(yield* skills.search("zebra"))).toEqual(["s2"])
    expect(work().indexed.sort()).toEqual(["new", "s2"])
    expect(
      namesOf(yield* skills.search("body", { limit: 20 }))
        .sort()
        .join()
    ).toBe("new,s0,s3,s4,s5,s6,s7,s8,s9")
  })
)
