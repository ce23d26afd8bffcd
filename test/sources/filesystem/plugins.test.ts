import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { skillMd, type Tree, tempTree, writeTree } from "../../support/files.js"
import { codesOf, serviceOf } from "../../support/service.js"
import { layers } from "./layers.js"

const PLUGIN = "p/.claude-plugin/plugin.json"
const MARKETPLACE = "p/.claude-plugin/marketplace.json"
const json = JSON.stringify

describe.each(layers)("the plugins of %s", (_, layer) => {
  const open = Effect.fnUntraced(function* (tree: Tree) {
    const top = tempTree({ own: { folder: true }, ...tree })
    const skills = yield* serviceOf(layer({ roots: [join(top, "own")], plugins: [join(top, "p")], watch: false }))
    const snapshot = yield* skills.snapshot()
    const found = snapshot.skills.map(({ plugin, name }) => `${plugin}:${name}`)
    return { skills, snapshot, found, codes: codesOf(snapshot) }
  })

  it.scoped("are the skills folder and those that the manifest adds", () =>
    Effect.gen(function* () {
      const { snapshot, found, codes } = yield* open({
        [PLUGIN]: `\ufeff${json({ name: "studio", version: 1, skills: ["./more/", ".\\single"] })}`,
        "p/skills/a/SKILL.md": skillMd("a"),
        "p/more/b/SKILL.md": skillMd("b"),
        "p/single/SKILL.md": skillMd("single"),
        "p/unnamed/c/SKILL.md": skillMd("c")
      })
      expect([found, codes]).toEqual([["studio:a", "studio:b", "studio:single"], []])
      expect(snapshot.skills[0]?.source).toBe("plugin")
    })
  )

  it.scoped("describe only the first of very many faults, count the rest, and keep the good entry", () =>
    Effect.gen(function* () {
      const { snapshot, found } = yield* open({
        [MARKETPLACE]: json({ plugins: [...Array(50_000).fill(1), { name: "good", source: "./good" }] }),
        "p/good/skills/a/SKILL.md": skillMd("a")
      })
      expect([found, snapshot.diagnostics.length]).toEqual([["good:a"], 21])
      expect(snapshot.diagnostics.map(({ message }) => message).join()).toContain("49980 more")
    })
  )

  it.scoped("need no manifest, and may be a lone SKILL.md", () =>
    Effect.gen(function* () {
      expect(yield* open({ "p/SKILL.md": skillMd("p") })).toMatchObject({ found: ["p:p"], codes: [] })
    })
  )

  it.scoped("answer to plugin:skill when the name is shadowed", () =>
    Effect.gen(function* () {
      const { skills } = yield* open({
        [PLUGIN]: json({ name: "studio" }),
        "p/skills/a/SKILL.md": skillMd("a", "", "plugin's"),
        "own/a/SKILL.md": skillMd("a", "", "own")
      })
      expect([(yield* skills.get("a")).body, (yield* skills.get("studio:a")).body]).toEqual(["own", "plugin's"])
      expect((yield* Effect.flip(skills.get("other:a")))._tag).toBe("SkillNotFound")
    })
  )

  it.scoped("come from a marketplace, where a broken or remote entry costs no other", () =>
    Effect.gen(function* () {
      const plugins = [
        { name: "shared", source: "./", skills: ["./skills/a"] },
        { source: "./nameless" },
        { name: "far", source: { source: "github", repo: "x/y" } },
        { name: "out", source: "../own" },
        { name: "near", source: "near" }
      ]
      const { found, codes } = yield* open({
        [MARKETPLACE]: json({ metadata: { pluginRoot: "./plugins" }, plugins }),
        "p/skills/a/SKILL.md": skillMd("a"),
        "p/skills/unlisted/SKILL.md": skillMd("unlisted"),
        "p/plugins/near/skills/b/SKILL.md": skillMd("b")
      })
      expect(found).toEqual(["shared:a", "near:b"])
      expect(codes.toSorted()).toEqual(["plugin-invalid", "plugin-invalid", "plugin-remote"])
    })
  )

  it.scoped("come from Codex's manifests too", () =>
    Effect.gen(function* () {
      const plugins = [{ name: "sea", source: { source: "local", path: "./plugins/sea" } }]
      const opened = yield* open({
        "p/.agents/plugins/marketplace.json": json({ plugins }),
        "p/plugins/sea/.codex-plugin/plugin.json": json({ name: "sea", skills: "./more/" }),
        "p/plugins/sea/more/a/SKILL.md": skillMd("a"),
        "p/skills/own/SKILL.md": skillMd("own")
      })
      expect(opened).toMatchObject({ found: ["sea:a", "p:own"], codes: [] })
    })
  )

  const installed = (settings: Tree) => {
    const top = tempTree({
      ...settings,
      "claude/plugins/cache/sea/1/skills/old/SKILL.md": skillMd("old"),
      "claude/plugins/cache/sea/2/skills/new/SKILL.md": skillMd("new"),
      "claude/plugins/cache/all/.claude-plugin/marketplace.json": json({
        plugins: ["docs", "art"].map((name) => ({ name, source: "./", skills: [`./skills/${name}`] }))
      }),
      "claude/plugins/cache/all/skills/docs/SKILL.md": skillMd("docs"),
      "claude/plugins/cache/all/skills/art/SKILL.md": skillMd("art"),
      "outside/skills/out/SKILL.md": skillMd("out")
    })
    const at = (path: string) => ({ installPath: join(top, "claude/plugins", path) })
    const plugins = {
      "sea@m": [at("cache/sea/2"), { ...at("cache/sea/1"), projectPath: join(top, "project") }],
      "docs@m": at("cache/all"),
      "out@m": [at("../../outside")],
      "broken@m": 3
    }
    writeTree(top, { "claude/plugins/installed_plugins.json": json({ version: 2, plugins }) })
    return Effect.map(
      serviceOf(layer({ roots: [], plugins: [join(top, "claude/plugins")], watch: false })),
      (skills) => (cwd: string) =>
        Effect.map(skills.snapshot({ cwd: join(top, cwd) }), (snapshot) =>
          [...snapshot.skills.map(({ plugin, name }) => `${plugin}:${name}`), ...codesOf(snapshot)].join(" ")
        )
    )
  }

  it.scoped("are those that Claude Code has installed and switched on for the cwd", () =>
    Effect.gen(function* () {
      const seenFrom = yield* installed({
        "claude/settings.json": json({ enabledPlugins: { "sea@m": true, "docs@m": true } }),
        "project/.claude/settings.local.json": json({ enabledPlugins: { "docs@m": false } })
      })
      expect(yield* seenFrom(".")).toBe("docs:docs sea:new plugin-invalid plugin-disabled")
      expect(yield* seenFrom("project")).toBe("sea:old plugin-invalid plugin-disabled")
    })
  )

  it.scoped("are all that lie in Claude Code's folder if it has no settings, and none if those are broken", () =>
    Effect.gen(function* () {
      expect(yield* (yield* installed({}))(".")).toBe("docs:docs sea:new plugin-invalid plugin-invalid")
      const seenFrom = yield* installed({ "claude/settings.json": "{" })
      expect(yield* seenFrom(".")).toBe("plugin-invalid plugin-invalid plugin-disabled")
    })
  )

  const broken: Array<[string, Tree[string], string]> = [
    ["is not JSON", "{ name: ", "Mend its JSON"],
    ["has a wrong type", json({ skills: 3 }), '"skills"'],
    ["has a name with a control character", json({ name: "a\u001b" }), "control character"],
    ["is too large", " ".repeat(2 ** 20 + 1), "limits.skillFileBytes"],
    ["is a pipe", { fifo: true }, "not a regular file"],
    ["names a missing folder", json({ skills: "./gone" }), "does not exist"],
    ["names a folder outside", json({ skills: "../outside" }), "leads outside"],
    ["names an absolute path", json({ skills: "/" }), "leads outside"],
    ["names a link that leaves", json({ skills: "./link" }), "leads outside"]
  ]

  it.scoped.each(broken)("keep their skills folder when the manifest %s", ([, manifest, cause]) =>
    Effect.gen(function* () {
      const { snapshot, found, codes } = yield* open({
        [PLUGIN]: manifest,
        "p/skills/a/SKILL.md": skillMd("a"),
        "p/link": { link: "../outside" },
        "outside/b/SKILL.md": skillMd("b")
      })
      expect([found, codes]).toEqual([["p:a"], ["plugin-invalid"]])
      expect(snapshot.diagnostics[0]?.message).toContain(cause)
    })
  )

  it.scoped("are reported when the folder holds none", () =>
    Effect.map(open({}), ({ codes }) => expect(codes).toEqual(["root-missing"]))
  )
})
