import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { skillMd, tempTree } from "../../support/files.js"
import { codesOf, namesOf, serviceOf } from "../../support/service.js"
import { layers } from "./layers.js"

const pathsOf = (resources: ReadonlyArray<{ path: string }>) => resources.map(({ path }) => path)

describe.each(layers)("%s", (_, layer) => {
  it.scoped("loses only the broken files, and names each", () =>
    Effect.gen(function* () {
      const root = tempTree({
        "a/SKILL.md": "# No frontmatter",
        "b/SKILL.md": { fifo: true },
        c: { link: "gone" },
        "deep/d/SKILL.md": skillMd("d")
      })
      const snapshot = yield* (yield* serviceOf(layer({ roots: [root] }))).snapshot()
      expect([namesOf(snapshot.skills), snapshot.complete]).toEqual([["d"], true])
      expect(codesOf(snapshot).sort()).toEqual(["frontmatter-missing", "link-broken", "unreadable"])
    })
  )

  it.scoped("reads a body afresh, and the skill's own file byte for byte", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/skill.md": skillMd("a"), "flat.md": skillMd("flat") })
      const skills = yield* serviceOf(layer({ roots: [root] }))
      yield* skills.list()
      const edited = Buffer.from(`\uFEFF${skillMd("a", "", "New.")}`.replaceAll("\n", "\r\n"))
      fs.writeFileSync(join(root, "a/skill.md"), edited)
      expect(yield* skills.get("a")).toMatchObject({
        body: "New.",
        resourceBase: { kind: "directory", path: join(root, "a") }
      })
      expect(Buffer.from(yield* skills.readResource("a", "SKILL.md"))).toEqual(edited)
      expect(yield* skills.listResources("flat")).toEqual([])
      expect((yield* Effect.flip(skills.readResource("flat", "a/skill.md")))._tag).toBe("ResourceNotFound")
    })
  )

  it.scoped("lists and reads exactly the files inside a skill", () =>
    Effect.gen(function* () {
      const root = tempTree({
        "a/SKILL.md": skillMd("a"),
        "a/assets/Logo.bin": new Uint8Array([0, 255, 13]),
        "a/same.bin": { link: "assets/Logo.bin" },
        "a/loop": { link: "." },
        "a/pipe": { fifo: true },
        "a/.git/config": "token",
        "a/out.txt": { link: "../secret.txt" },
        "a/other.md": { link: "../b/notes.md" },
        "secret.txt": "secret",
        "b/SKILL.md": skillMd("b"),
        "b/notes.md": "notes"
      })
      const skills = yield* serviceOf(layer({ roots: [root] }))
      const failure = (path: string) => Effect.flip(skills.readResource("a", path))
      expect(pathsOf(yield* skills.listResources("a"))).toEqual(["assets/Logo.bin", "same.bin"])
      expect([...(yield* skills.readResource("a", "./Assets/logo.bin"))]).toEqual([0, 255, 13])
      for (const path of ["out.txt", "../secret.txt", ".git/config"])
        expect((yield* failure(path))._tag).toBe("InvalidResourcePath")
      for (const path of ["pipe", "assets", "none"]) expect((yield* failure(path))._tag).toBe("ResourceNotFound")
      for (const path of ["other.md", "../b/notes.md", join(root, "b/notes.md")]) {
        expect((yield* failure(path)).message).toContain('Read "notes.md" from skill "b"')
      }
    })
  )

  it.scoped("keeps a listed skill's files out of its parent's", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": skillMd("a"), "a/b/SKILL.md": skillMd("b"), "a/b/x.md": "", "a/y.md": "" })
      const plain = yield* serviceOf(layer({ roots: [root] }))
      const nested = yield* serviceOf(layer({ roots: [root], nested: true }))
      expect(pathsOf(yield* plain.listResources("a"))).toEqual(["b/SKILL.md", "b/x.md", "y.md"])
      expect(pathsOf(yield* nested.listResources("a"))).toEqual(["y.md"])
      expect(yield* Effect.flip(nested.readResource("a", "b/x.md"))).toMatchObject({
        instead: { skill: "b", path: "x.md" }
      })
    })
  )

  it.scoped("names the limit that a skill's files are over", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": skillMd("a"), "a/x": "12345", "a/y": "" })
      const skills = yield* serviceOf(layer({ roots: [root], limits: { resourceBytes: 4, filesPerSkill: 1 } }))
      expect(yield* Effect.flip(skills.readResource("a", "x"))).toMatchObject({
        _tag: "LimitExceeded",
        limit: "resourceBytes"
      })
      expect((yield* Effect.flip(skills.listResources("a"))).message).toContain("limits.filesPerSkill")
    })
  )
})
