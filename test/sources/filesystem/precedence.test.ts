import { rmSync } from "node:fs"
import { join, relative } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"
import { skillMd, type Tree, tempTree, writeTree } from "../../support/files.js"
import { codesOf, namesOf, serviceOf } from "../../support/service.js"
import { repository } from "../git/repository.js"
import { follow } from "./live.js"

const marketplace = (...names: Array<string>) => ({
  ".claude-plugin/marketplace.json": JSON.stringify({ plugins: names.map((name) => ({ name, source: `./${name}` })) })
})

/** A different `tides` at each path, which is also its body. */
const copies = (paths: ReadonlyArray<string>): Tree =>
  Object.fromEntries(
    paths.map((path) => [path.endsWith(".md") ? path : `${path}/SKILL.md`, skillMd("tides", "", path)])
  )

const open = Effect.fnUntraced(function* (tree: Tree, roots = ["."], watch = false) {
  const top = tempTree(tree)
  const skills = yield* serviceOf(FileSystemProvider.layerNode({ roots: roots.map((root) => join(top, root)), watch }))
  return { top, skills, snapshot: yield* skills.snapshot() }
})

const BEST_FIRST = [
  "sea/skills/tides",
  "air/skills/tides",
  "skills/tides",
  "docs/de/skills/tides",
  ".cursor/skills/tides",
  "tides",
  "examples/tides",
  "a-copy",
  "DESIGN.md",
  ".archive/tides",
  ".backup/skills/tides",
  ".tides-0412",
  "a/tests/skills/tides"
]

it.scoped("ranks the copies in a folder and in a repository by one order", () =>
  Effect.gen(function* () {
    const tree = { ...marketplace("sea", "air"), ...copies(BEST_FIRST) }
    const { top, snapshot } = yield* open(tree)
    const fromGit = yield* repository(tree).snapshot()
    for (const { skills, shadowed } of [snapshot, fromGit]) {
      const root = skills[0].path.replace("/sea/skills/tides/SKILL.md", "")
      expect([...skills, ...shadowed].map(({ path }) => relative(root, path).replace("/SKILL.md", ""))).toEqual(
        BEST_FIRST
      )
      expect([skills[0].plugin, shadowed[0].plugin, shadowed[1].plugin]).toEqual(["sea", "air", undefined])
    }
    expect(snapshot.skills[0].path).toBe(join(top, "sea/skills/tides/SKILL.md"))
  })
)

it.scoped.each([
  [".", "./dist", "dist/tides", "skills/tides"],
  [".", "./", "skills/tides", "tides"],
  ["sea", "./lib", "sea/lib/tides", "docs/tides"]
])("with a plugin at %s that names %s, prefers %s to %s", ([plugin, skills, ...paths]) =>
  Effect.gen(function* () {
    const manifest = { [`${plugin}/.claude-plugin/plugin.json`]: JSON.stringify({ skills }) }
    const { top, snapshot } = yield* open({ ...copies(paths), ...manifest })
    const asPlugin = yield* serviceOf(
      FileSystemProvider.layerNode({ roots: [], plugins: [join(top, plugin)], watch: false })
    )
    for (const [winner] of [snapshot.skills, yield* asPlugin.list()])
      expect(winner.path).toBe(join(top, paths[0], "SKILL.md"))
  })
)

it.scoped("prefers a skills folder's own skill to a vendored plugin's, which stays within reach", () =>
  Effect.gen(function* () {
    const { skills } = yield* open(
      { ...copies(["skills/tides", "skills/kit/skills/tides"]), "skills/kit/.codex-plugin/plugin.json": "{}" },
      ["skills"]
    )
    expect((yield* skills.get("tides")).body).toBe("skills/tides")
    expect((yield* skills.get("kit:tides")).body).toBe("skills/kit/skills/tides")
  })
)

it.scoped("searches no trash, but lists a skill that is called so", () =>
  Effect.gen(function* () {
    const binned = [".trash", ".Trash-1000/files/tides", "a/_trash/tides", "$RECYCLE.BIN/tides", "b/Trash/tides"]
    const { snapshot } = yield* open({ ...copies(binned), "trash/SKILL.md": skillMd("trash") })
    expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([["trash"], []])
  })
)

it.scoped("says nothing of identical copies, and warns of one that differs only far into its body", () =>
  Effect.gen(function* () {
    const text = (end: string) => skillMd("tides", "", `${"Long. ".repeat(2000)}${end}`)
    const tree = { "a/tides/SKILL.md": text("1"), "b/tides/SKILL.md": text("1"), "c/tides/SKILL.md": text("2") }
    const { top, skills, snapshot } = yield* open(tree, ["a", "b", "c"])
    const warned = ({ diagnostics }) => diagnostics.map(({ code, path }) => `${code} ${relative(top, path)}`)
    expect([snapshot.shadowed.length, warned(snapshot)]).toEqual([2, ["shadowed c/tides/SKILL.md"]])
    writeTree(top, { "a/tides/SKILL.md": text("2") })
    yield* skills.refresh
    expect(warned(yield* skills.snapshot())).toEqual(["shadowed b/tides/SKILL.md"])
    expect(codesOf(yield* repository(tree).snapshot())).toEqual(["shadowed"])
  })
)

it.scoped("lists both of two skills that declare different names and have one folder name", () =>
  Effect.gen(function* () {
    const { skills, snapshot } = yield* open({
      "ferry/setup/SKILL.md": skillMd("ferry/setup", "", "Ferry."),
      "tram/setup/SKILL.md": skillMd("tram/setup", "", "Tram.")
    })
    expect([namesOf(snapshot.skills), codesOf(snapshot)[0]]).toEqual([["setup", "tram-setup"], "name-taken"])
    const bodies = yield* Effect.forEach(["ferry/setup", "tram/setup"], (name) => skills.get(name))
    expect(bodies.map(({ body }) => body)).toEqual(["Ferry.", "Tram."])
  })
)

it.scopedLive("ranks again when a name or a manifest changes", () =>
  Effect.gen(function* () {
    const { top, skills } = yield* open(
      { ...copies([".old/tides", "sea/skills/tides"]), "skills/tides/SKILL.md": skillMd("other") },
      ["."],
      true
    )
    const until = yield* follow(skills)
    const winsAt = (folder: string) =>
      until((snapshot) => snapshot.skills.at(-1).path === join(top, folder, "tides/SKILL.md"))
    writeTree(top, copies(["skills/tides"]))
    yield* winsAt("skills")
    writeTree(top, marketplace("sea"))
    expect((yield* winsAt("sea/skills")).skills[0].plugin).toBe("sea")
    writeTree(top, marketplace())
    yield* winsAt("skills")
    rmSync(join(top, "skills"), { recursive: true })
    expect((yield* winsAt("sea/skills")).skills[0].plugin).toBeUndefined()
  })
)
