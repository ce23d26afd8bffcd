import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { pull, why } from "../../../src/authoring/index.js"
import { SkillService } from "../../../src/index.js"
import { skillMd } from "../../support/files.js"
import { repository, textOf } from "./repository.js"

const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
const placesOf = ({ diagnostics }) => diagnostics.map(({ code, path = "" }) => `${code} ${path}`).sort()

it.scopedLive("copies what a link leads to in the repository, also from outside `path`, unless it is a skill's", () =>
  Effect.gen(function* () {
    const repo = repository({
      ".mcp.json": "{}",
      "shared/ports.md": "Ports.",
      "shared/chart.png": pointer,
      "drafts/b/SKILL.md": skillMd("b"),
      "drafts/b/notes.md": "",
      "skills/a/SKILL.md": skillMd("a"),
      "skills/a/shared": { link: "../../shared" },
      "skills/a/mcp.json": { link: "../../.mcp.json" },
      "skills/a/notes.md": { link: "../../drafts/b/notes.md" },
      "skills/a/out": { link: "../../../out" }
    })
    const out = join(repo.base, "out")
    const pulled = yield* pull(yield* repo.open({ path: "skills" }), { names: ["a"], out })
    expect(fs.readdirSync(join(out, "a")).sort()).toEqual(["SKILL.md", "shared"])
    expect(fs.readFileSync(join(out, "a/shared/ports.md"), "utf8")).toBe("Ports.")
    expect(placesOf(pulled)).toEqual([
      "file-left-out skills/a/SKILL.md",
      "git-lfs-pointer skills/a/shared/chart.png",
      "link-left-out skills/a/SKILL.md",
      "link-outside skills/a/out"
    ])
  })
)

it.scopedLive("says only what concerns a skill, by its path in the repository", () =>
  Effect.gen(function* () {
    const deep = "d/".repeat(10)
    const repo = repository({
      "skills/a/SKILL.md": skillMd("a"),
      "skills/a/art": { link: "../../art" },
      "skills/old/SKILL.md": skillMd("a", "", "Old."),
      "skills/b/SKILL.md": pointer,
      "skills/c": { link: "/c" },
      "skills/e": { link: "gone" },
      [`skills/${deep}SKILL.md`]: skillMd("d"),
      "art/chart.png": pointer,
      "tests/video.mp4": pointer,
      "bin/python": { link: "/usr/bin/python" },
      "bin/gone": { link: "nothing" },
      [`src/${deep}Main.java`]: ""
    })
    for (const path of ["skills/more", "vendor/x", "vendor/y"])
      repo.git("update-index", "--add", "--cacheinfo", `160000,${repo.first},${path}`)
    repo.git("commit", "-m", "Submodules")
    const skills = yield* repo.open()
    const snapshot = yield* skills.snapshot()
    expect(placesOf(snapshot)).toEqual([
      "frontmatter-missing skills/b/SKILL.md",
      "git-lfs-pointer art/chart.png",
      "git-submodule ",
      "git-submodule skills/more",
      "link-broken skills/e",
      "link-outside skills/c",
      "name-mismatch skills/old/SKILL.md",
      "shadowed skills/old/SKILL.md",
      `too-deep skills/${"d/".repeat(8)}d`
    ])
    expect(JSON.stringify(snapshot.diagnostics)).not.toContain(repo.cache)
    const { sightings } = yield* Effect.provideService(why("b"), SkillService, skills)
    expect(sightings).toMatchObject([{ fate: "skipped", reason: expect.stringContaining("Git LFS pointer") }])
  })
)

it.scopedLive("lets a plugin's skill read the plugin's shared files, and nothing else in the repository", () =>
  Effect.gen(function* () {
    const repo = repository({
      ".claude-plugin/marketplace.json": JSON.stringify({ plugins: [{ name: "sea", source: "./sea" }] }),
      "notes.md": "",
      "sea/.mcp.json": "{}",
      "sea/scripts/fetch.sh": "Fetch.",
      "sea/scripts/notes.md": { link: "../../notes.md" },
      "sea/skills/a/SKILL.md": skillMd("a")
    })
    const skills = yield* repo.open()
    const read = (path: string) => skills.readResource("a", path, { invoker: "model" })
    expect(textOf(yield* read(`$\{CLAUDE_PLUGIN_ROOT}/scripts/fetch.sh`))).toBe("Fetch.")
    for (const path of ["../../.mcp.json", "../../../notes.md", "../../scripts/notes.md"])
      expect((yield* Effect.flip(read(path)))._tag).toBe("InvalidResourcePath")
  })
)

it.scopedLive("says each thing once in a pull, and explains a name, by the paths in the repository", () =>
  Effect.gen(function* () {
    const repo = repository({
      ".claude-plugin/marketplace.json": JSON.stringify({
        plugins: ["ferry", "tram"].map((name) => ({ name, source: `./${name}` }))
      }),
      "ferry/skills/setup/SKILL.md": skillMd("setup", "", "Ferry."),
      "ferry/skills/sea/setup/SKILL.md": skillMd("setup", "", "Old."),
      "tram/skills/setup/SKILL.md": skillMd("setup", "", "Tram."),
      "skills/plain/SKILL.md": "---\ndescription: No name.\n---\n",
      "skills/plain/setup/SKILL.md": skillMd("setup"),
      "tests/fixtures/sample/SKILL.md": skillMd("sample")
    })
    const [skills, out] = [yield* repo.open(), join(repo.base, "out")]
    expect(placesOf(yield* pull(skills, { names: "all", out }))).toEqual([
      "not-for-users tests/fixtures/sample/SKILL.md",
      `pull-unnamed ${join(out, "plain/SKILL.md")}`,
      "shadowed ferry/skills/sea/setup/SKILL.md",
      "shadowed tram/skills/setup/SKILL.md"
    ])
    expect(placesOf(yield* pull(skills, { names: ["tram:setup"], out, force: true }))).toEqual([])
    const { sightings } = yield* Effect.provideService(why("setup"), SkillService, skills)
    expect(sightings.map(({ repositoryPath, reason }) => `${repositoryPath}: ${reason}`)).toEqual([
      expect.stringMatching(/^ferry\/skills\/setup\/SKILL.md: It is listed/),
      expect.stringMatching(/^ferry\/skills\/sea\/.* goes to ferry\/skills\/setup\/SKILL.md, .* Rename one/),
      expect.stringMatching(/^tram\/.* Ask for it as "tram:setup"/),
      expect.stringMatching(/^skills\/plain\/setup\/SKILL.md: It is inside the skill skills\/plain\/SKILL.md/)
    ])
  })
)
