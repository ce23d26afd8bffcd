import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { onTestFinished, vi } from "vitest"
import { build, pull } from "../../../src/authoring/index.js"
import { skillMd, tempTree } from "../../support/files.js"
import { codesOf, serviceOf } from "../../support/service.js"
import { layers } from "./layers.js"

const link = (target: string) => ({ link: target })
const pathsIn = (skills, name = "a") => Effect.map(skills.listResources(name), (all) => all.map(({ path }) => path))

/** A file's text, or why it was refused. */
const answer = (skills, path: string) =>
  Effect.match(skills.readResource("a", path, { invoker: "model" }), {
    onSuccess: (bytes) => Buffer.from(bytes).toString(),
    onFailure: (failure) => failure.reason ?? failure._tag
  })

describe.each(layers)("%s", (_, layer) => {
  const open = (options) => serviceOf(layer({ roots: [], watch: false, ...options }))

  it.scoped("judges each link by its target, and names each one that it leaves out", () =>
    Effect.gen(function* () {
      const top = tempTree({
        "outside.md": "",
        "kit/.git/config": "",
        "kit/.claude/settings.json": "",
        "kit/docs/ports.md": "Ports.",
        "kit/docs/.mcp.json": "",
        "kit/docs/prod.env": "",
        "kit/docs/out.md": link("../../outside.md"),
        "kit/docs/inner/skill.md": "Too broken to be listed.",
        "kit/.claude/skills/_shared/tone.md": "Tone.",
        "kit/.claude/skills/flat.md": skillMd("flat"),
        "kit/.claude/skills/a/SKILL.md": skillMd("a"),
        "kit/.claude/skills/a/docs": link("../../../docs"),
        "kit/.claude/skills/a/tone.md": link("../_shared/tone.md"),
        "kit/.claude/skills/a/flat.md": link("../flat.md"),
        "kit/.claude/skills/a/settings": link("../../settings.json"),
        "kit/.claude/skills/a/git": link("../../../.git"),
        "kit/.claude/skills/a/gone": link("nothing"),
        "kit/.claude/skills/a/up": link("../../..")
      })
      const skills = yield* open({ roots: [join(top, "kit/.claude/skills")] })
      const { diagnostics } = yield* pull(skills, { names: ["a"], out: join(top, "out") })
      const copied = fs.readdirSync(join(top, "out/a"), { recursive: true }).sort()
      expect(copied).toEqual(["SKILL.md", "docs", "docs/ports.md", "tone.md"])
      expect(fs.lstatSync(join(top, "out/a/tone.md")).isFile()).toBe(true)
      expect(diagnostics.map(({ code, message }) => `${code} ${message}`)).toEqual(
        [
          'file-left-out "docs/.mcp.json" leads to a dot file',
          'link-left-out "docs/inner" leads into another skill',
          'link-left-out "docs/out.md" is a link that leads out',
          'file-left-out "docs/prod.env" may hold secrets',
          'link-left-out "flat.md" leads into another skill',
          'file-left-out "git" is a repository\'s own data',
          'link-left-out "gone" is a link that leads to nothing',
          'file-left-out "settings" leads to a dot file, or into a dot folder',
          'file-left-out "up" is a link to a folder that holds it'
        ].map((start) => expect.stringContaining(start))
      )
      expect(yield* answer(skills, "Docs/Ports.md")).toBe("Ports.")
      expect(yield* answer(skills, "up/docs/.mcp.json")).toContain("a dot file")
      expect(yield* answer(skills, "docs/inner/skill.md")).toContain("another skill")
    })
  )

  it.scoped("reaches the real folder of a linked SKILL.md, but not the folder of a file with another name", () =>
    Effect.gen(function* () {
      const top = tempTree({
        "store/a/SKILL.md": skillMd("a"),
        "store/a/docs/ports.md": "Ports.",
        "store/a/unlinked.md": "",
        "store/b.md": skillMd("b"),
        "store/private.md": "",
        "root/a/SKILL.md": link("../../store/a/SKILL.md"),
        "root/a/docs/ports.md": link("../../../store/a/docs/ports.md"),
        "root/a/private.md": link("../../store/private.md"),
        "root/b/SKILL.md": link("../../store/b.md"),
        "root/b/private.md": link("../../store/private.md")
      })
      const skills = yield* open({ roots: [join(top, "root")] })
      expect([yield* pathsIn(skills), yield* pathsIn(skills, "b")]).toEqual([["docs/ports.md"], []])
    })
  )

  it.scoped("does not take a home folder that is kept in git for a repository", () =>
    Effect.gen(function* () {
      const home = tempTree({
        ".git/HEAD": "",
        "taxes.md": "",
        "skills/a/SKILL.md": skillMd("a"),
        "skills/a/taxes.md": link("../../taxes.md")
      })
      const skills = yield* open({ roots: [join(home, "skills")] })
      expect(yield* pathsIn(skills)).toEqual(["taxes.md"])
      vi.stubEnv("HOME", home)
      onTestFinished(() => void vi.unstubAllEnvs())
      expect(yield* pathsIn(skills)).toEqual([])
    })
  )

  it.scoped("reads a plugin's shared files in each spelling, and only for a plugin's skill", () =>
    Effect.gen(function* () {
      const top = tempTree({
        "outside.md": "",
        ".cache/sea/scripts/fetch.sh": "Fetch.",
        ".cache/sea/skills/a/SKILL.md": skillMd("a", "", `Run $\{CLAUDE_PLUGIN_ROOT}/scripts/fetch.sh.`),
        ".cache/sea/skills/a/own.md": "Own.",
        ".cache/sea/skills/b/SKILL.md": skillMd("b")
      })
      const sea = join(top, ".cache/sea")
      const skills = yield* open({ plugins: [sea] })
      const starts = ["../..", "x/../../..", sea, "$CLAUDE_PLUGIN_ROOT", `$\{PLUGIN_ROOT}`, "{baseDir}/../.."]
      for (const start of starts) expect(yield* answer(skills, `${start}/scripts/fetch.sh`)).toBe("Fetch.")
      expect(yield* answer(skills, `$\{CLAUDE_PLUGIN_ROOT}/skills/a/own.md`)).toBe("Own.")
      expect(yield* answer(skills, "../../scripts/none.sh")).toBe("ResourceNotFound")
      expect(yield* answer(skills, "../../../../outside.md")).toContain("outside")
      // A missing file gets the same answer, so nothing tells which files another skill has.
      for (const path of ["SKILL.md", "none.md"])
        expect(yield* Effect.flip(skills.readResource("a", `../b/${path}`))).toMatchObject({
          instead: { skill: "b", path }
        })
      expect(codesOf(yield* pull(skills, { names: "all", out: join(top, "out") }))).toEqual(["plugin-files-left-out"])
      expect(yield* answer(yield* open({ roots: [join(sea, "skills")] }), "../../scripts/fetch.sh")).toContain(
        "outside"
      )
    })
  )

  it.scoped("names each link that git checked out as text, and no other small file", () =>
    Effect.gen(function* () {
      const cwd = tempTree({
        ".agents/skills/a/SKILL.md": "../../../SKILL.md",
        ".agents/skills/b": "../../skills/b",
        ".agents/skills/c": "group",
        ".agents/skills/flat.md": "../../flat.md",
        ".agents/skills/group/d": "../../../skills/d",
        ".agents/skills/LATEST": "group\n",
        ".agents/skills/VERSION": "1.0",
        ".claude/skills": "../.agents/skills",
        ".cursor": ".agents"
      })
      const skills = yield* open({ roots: undefined, home: tempTree() })
      const { diagnostics } = yield* skills.snapshot({ cwd })
      expect(diagnostics.filter(({ message }) => !message.includes("checked out as text"))).toEqual([])
      expect(diagnostics.map(({ code, path }) => `${code} ${path.slice(cwd.length + 1)}`).sort()).toEqual([
        "frontmatter-missing .agents/skills/a/SKILL.md",
        ...["b", "c", "flat.md", "group/d"].map((name) => `link-as-text .agents/skills/${name}`),
        "link-as-text .claude/skills",
        "link-as-text .cursor"
      ])
    })
  )
})

it.scoped("builds the same site again when a skill links to the folder that it is built in", () =>
  Effect.gen(function* () {
    const top = tempTree({
      ".git/HEAD": "",
      "public/logo.txt": "",
      "skills/a/SKILL.md": skillMd("a"),
      "skills/a/public": link("../../public")
    })
    const skills = yield* serviceOf(layers[0][1]({ roots: [join(top, "skills")], watch: false }))
    const digests = Effect.map(build(skills, { out: join(top, "public") }), (site) => site.skills)
    expect(yield* digests).toEqual(yield* digests)
  })
)
