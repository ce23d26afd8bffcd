import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { type Disk, DiskError } from "../../../src/sources/filesystem/Disk.js"
import type { Settings } from "../../../src/sources/filesystem/Options.js"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { codesOf, namesOf, serviceOf } from "../../support/service.js"
import { disks, layerOn } from "./live.js"

describe.each(disks)("on %s", (_, real) => {
  /** The names and the diagnostics' codes. */
  const scanned = (settings: Settings, disk: Disk = real) =>
    serviceOf(layerOn(disk, settings)).pipe(
      Effect.flatMap((skills) => skills.snapshot()),
      Effect.map((snapshot) => [namesOf(snapshot.skills), codesOf(snapshot)])
    )

  it.scoped("searches eight levels of categories, and says where it stopped", () =>
    Effect.gen(function* () {
      const root = tempTree({
        [`${"x/".repeat(8)}a/SKILL.md`]: skillMd("a"),
        [`${"y/".repeat(9)}b/SKILL.md`]: skillMd("b")
      })
      expect(yield* scanned({ roots: [root] })).toEqual([["a"], ["too-deep"]])
      expect(yield* scanned({ roots: [root], limits: { foldersPerRoot: 10 } })).toEqual([["a"], ["too-many-folders"]])
    })
  )

  it.scoped("stays out of dependencies and virtual environments, whatever their names", () =>
    Effect.gen(function* () {
      const root = tempTree({
        "env/pyvenv.cfg": "",
        "env/lib/a/SKILL.md": skillMd("a"),
        "conda/conda-meta/history": "",
        "conda/b/SKILL.md": skillMd("b"),
        "venv/SKILL.md": skillMd("venv"),
        "venv/node_modules/c/SKILL.md": skillMd("c")
      })
      expect(yield* scanned({ roots: [root], nested: true })).toEqual([["venv"], []])
    })
  )

  it.scoped("passes over flat files that are not skills, however large", () =>
    Effect.gen(function* () {
      const root = tempTree({
        "CHANGELOG.md": `# Changes\n${"x".repeat(9000)}`,
        "page.md": "---\ntitle: Page\n---\n",
        "large.md": skillMd("large", "", "x".repeat(9000)),
        "long.md": skillMd("long", `notes: ${"x".repeat(5000)}`),
        "category/deeper.md": skillMd("deeper")
      })
      expect(yield* scanned({ roots: [root], limits: { skillFileBytes: 8000 } })).toEqual([
        ["long"],
        ["file-too-large"]
      ])
    })
  )

  it.scoped("goes on below a root that is itself a skill", () =>
    Effect.gen(function* () {
      const top = tempTree({ "a/SKILL.md": skillMd("a"), "a/notes.md": skillMd("notes"), "a/b/SKILL.md": skillMd("b") })
      expect(yield* scanned({ roots: [join(top, "a")] })).toEqual([["a", "b"], []])
      expect(yield* scanned({ roots: [top, join(top, "a")] })).toEqual([["a", "b"], []])
    })
  )

  it.scoped("lists once what two roots or two paths reach, by its own path", () =>
    Effect.gen(function* () {
      const root = tempTree({
        "alias/SKILL.md": { link: "../x/b/SKILL.md" },
        "x/b/SKILL.md": skillMd("b"),
        "x/flat.md": skillMd("flat")
      })
      expect(yield* scanned({ roots: [root, join(root, "x"), root] })).toEqual([["b", "flat"], []])
    })
  )

  it.scoped.runIf(process.platform === "linux")("reports a name that is not UTF-8", () =>
    Effect.gen(function* () {
      const root = tempTree({ "a/SKILL.md": skillMd("a"), "b/SKILL.md": skillMd("b") })
      const misnamed = Buffer.concat([Buffer.from(`${root}/caf`), Buffer.from([0xe9])])
      fs.renameSync(join(root, "b"), misnamed)
      const { skills, diagnostics } = yield* (yield* serviceOf(layerOn(real, { roots: [root] }))).snapshot()
      fs.renameSync(misnamed, join(root, "b"))
      expect([namesOf(skills), diagnostics]).toMatchObject([["a"], [{ message: expect.stringContaining("not UTF-8") }]])
    })
  )

  it.scoped("says nothing of what vanishes in the middle of a scan, and is incomplete when the disk fails", () =>
    Effect.gen(function* () {
      const root = tempTree(Object.fromEntries(["a", "b", "c"].map((name) => [`${name}/SKILL.md`, skillMd(name)])))
      const readDirectory: Disk["readDirectory"] = (path) =>
        Effect.tap(real.readDirectory(path), () => {
          if (path.endsWith("/a"))
            for (const gone of ["a/SKILL.md", "b"]) fs.rmSync(join(root, gone), { recursive: true })
        })
      const settings = { roots: [root], watch: false }
      expect(yield* scanned(settings, { ...real, immediate: undefined, readDirectory })).toEqual([["c"], []])
      const read: Disk["read"] = (path) => Effect.fail(new DiskError({ path, code: "EIO" }))
      expect(yield* scanned(settings, { ...real, immediate: undefined, read })).toEqual([
        [],
        ["unreadable", "provider-failed"]
      ])
    })
  )

  it.scoped("follows no link out of the folder that it is confined to", () =>
    Effect.gen(function* () {
      const top = tempTree({
        "checkout-private/SKILL.md": skillMd("private"),
        "checkout-private/agents/openai.yaml": "policy: {}",
        "checkout/shared/inside.md": skillMd("inside"),
        "checkout/linked-root": { link: "../checkout-private" },
        "checkout/skills/folder": { link: "../../checkout-private" },
        "checkout/skills/flat.md": { link: "../../checkout-private/SKILL.md" },
        "checkout/skills/file/SKILL.md": { link: "../../../checkout-private/SKILL.md" },
        "checkout/skills/inside/SKILL.md": { link: "../../shared/inside.md" },
        "checkout/skills/inside/agents": { link: "../../../checkout-private/agents" },
        "checkout/skills/inside/notes.md": { link: "../../../checkout-private/SKILL.md" }
      })
      const confineTo = join(top, "checkout")
      const roots = [join(confineTo, "skills"), join(confineTo, "linked-root")]
      const skills = yield* serviceOf(layerOn(real, { roots, confineTo, watch: false }))
      const snapshot = yield* skills.snapshot()
      expect(snapshot.skills).toMatchObject([{ name: "inside", modelInvocable: false }])
      expect(codesOf(snapshot).sort()).toEqual([...Array(4).fill("link-outside"), "sidecar-unreadable"])
      expect(yield* skills.listResources("inside")).toEqual([])
      expect((yield* Effect.flip(skills.readResource("inside", "notes.md")))._tag).toBe("InvalidResourcePath")

      fs.rmSync(join(confineTo, "shared/inside.md"))
      writeTree(confineTo, { "shared/inside.md": { link: "../../checkout-private/SKILL.md" } })
      expect((yield* Effect.flip(skills.get("inside"))).message).toContain("a link leads out")
      expect((yield* Effect.flip(skills.readResource("inside", "SKILL.md"))).message).toContain("a link leads out")
    })
  )
})
