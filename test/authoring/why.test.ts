import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { why } from "../../src/authoring/index.js"
import { MemoryProvider, providerLayer, SkillService, SkillUnavailable } from "../../src/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { skillMd, tempTree } from "../support/files.js"

const ask = (name, providers, cwd) =>
  Effect.runPromise(Effect.provide(why(name), SkillService.layer({ providers, cwd })))

const askOfDisk = async (name, tree, options = {}) => {
  const root = tempTree(tree)
  const answer = await ask(name, [FileSystemProvider.layerNode({ roots: [root], watch: false, ...options })])
  return { ...answer, fates: answer.sightings.map(({ fate, path }) => `${fate} ${relative(root, path)}`) }
}

const tides = skillMd("tides")

it.each([
  ["won", "tides/SKILL.md", tides, "listed"],
  ["hidden", "tides/SKILL.md", skillMd("tides", "disable-model-invocation: yes"), "disable-model-invocation: yes"],
  ["hidden", "tides/SKILL.md", skillMd("tides", "user-invocable: maybe"), "user-invocable: maybe"],
  ["withheld", "tides/SKILL.md", skillMd("tides", "metadata:\n  category: raw"), '"load"'],
  ["skipped", "tides/SKILL.md", "# Tides", "frontmatter"],
  ["skipped", "tides/SKILL.md", { fifo: true }, "regular file"],
  ["skipped", "tides.md", "---\nname: tides\n---\n", "description"],
  ["skipped", "tides", { link: "nowhere" }, "link"],
  ["skipped", "tides", "../elsewhere/tides", "checked out as text"],
  ["nested", "sea/tides/SKILL.md", tides, "sea/SKILL.md"],
  ["ignored", "node_modules/pkg/other/SKILL.md", tides, "node_modules"],
  ["ignored", ".venv/tides/SKILL.md", tides, ".venv"],
  ["too-deep", `${"d/".repeat(12)}tides/SKILL.md`, tides, "limits.depth"],
  ["misnamed", "tides/SKILLS.md", tides, "Rename"],
  ["misnamed", "other/SKILL.md.txt", tides, "Rename"],
  ["misnamed", "group/tides.md", tides, "directly in a root"],
  ["no-skill-file", "tides", { folder: true }, "no SKILL.md"]
])("says %s of %s", async (fate, path, content, reason) => {
  const answer = await askOfDisk("tides", { "sea/SKILL.md": skillMd("sea"), "sea/tides.md": "Notes", [path]: content })
  expect(answer.fates).toEqual([`${fate} ${path}`])
  expect(answer.sightings[0].reason).toContain(reason)
  expect(answer.listed).toBe(["won", "hidden", "withheld"].includes(fate))
})

it("names the winner, and the sidecar that hides it", async () => {
  const { fates, sightings } = await askOfDisk("Tides", {
    "a/tides/SKILL.md": tides,
    "a/tides/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false",
    "b/tides/SKILL.md": tides
  })
  expect(fates).toEqual(["hidden a/tides/SKILL.md", "shadowed b/tides/SKILL.md"])
  expect(sightings.map(({ reason }) => reason)).toEqual([
    expect.stringContaining("agents/openai.yaml"),
    expect.stringContaining("a/tides/SKILL.md")
  ])
})

it("finds a broken file by the name that it declares, and gives the line", async () => {
  const { sightings } = await askOfDisk("tides", { "other/SKILL.md": '\n---\nname: "tides"\ndescription: x\n' })
  expect(sightings).toMatchObject([{ fate: "skipped", line: 2, diagnostics: [{ code: "frontmatter-unclosed" }] }])
})

it("matches a title, a folder and a link, and suggests the listed name", async () => {
  const tree = {
    "sea/SKILL.md": skillMd("High Water"),
    "folder/SKILL.md": tides,
    alias: { link: "sea" },
    loop: { link: "." }
  }
  expect(await askOfDisk("high water", tree)).toMatchObject({ listed: false, suggestions: ["sea"] })
  expect(await askOfDisk("folder", tree)).toMatchObject({ listed: false, suggestions: ["tides"] })
  expect(await askOfDisk("tidse", tree)).toMatchObject({ fates: [], suggestions: ["tides"] })
  expect((await askOfDisk("alias", tree)).fates).toEqual(["linked alias/SKILL.md"])
})

it("tells of a skill in a project that is not trusted", async () => {
  const cwd = tempTree({ ".agents/skills/tides/SKILL.md": tides })
  const answer = await ask(
    "tides",
    [FileSystemProvider.layerNode({ home: tempTree(), trustProject: false, watch: false })],
    cwd
  )
  expect(answer.sightings).toMatchObject([{ fate: "untrusted", path: join(cwd, ".agents/skills/tides/SKILL.md") }])
})

it.each([
  [".", "tides/SKILL.md", "Move its folder into"],
  [".", "skills/sea/tides/SKILL.md", "skills/sea/tides with --extra-root"],
  ["lib/src", ".claude/skills/tides/SKILL.md", "lib, which is a git repository of its own"],
  ["plain", ".agents/skills/tides/SKILL.md", "Outside a git repository"]
])("from %s, notices %s, which is in no root", async (cwd, path, reason) => {
  const top = tempTree({
    [path]: tides,
    "lib/.git": "gitdir: x",
    "lib/src/a": "",
    "plain/node_modules/tides/SKILL.md": tides
  })
  const answer = await ask("tides", [FileSystemProvider.layerNode({ home: tempTree(), watch: false })], join(top, cwd))
  expect(answer.sightings).toMatchObject([
    { fate: "outside", path: join(top, path), reason: expect.stringContaining(reason) }
  ])
})

it("explains skills that are on no disk", async () => {
  const greet = { name: "greet", description: "Greets.", body: "Hello." }
  const providers = [
    { layer: MemoryProvider.layer([greet]), name: "one" },
    { layer: MemoryProvider.layer([greet]), name: "two" }
  ]
  expect((await ask("greet", providers)).sightings).toMatchObject([
    { fate: "won", provider: "one" },
    { fate: "shadowed", provider: "two", reason: expect.stringContaining('provider "one"') }
  ])
})

it("does not say that there is none while a provider is down", async () => {
  const fail = () => Effect.fail(new SkillUnavailable({ reason: "no route" }))
  const answer = await ask("tides", [providerLayer({ name: "far", discover: fail, get: fail, readResource: fail })])
  expect(answer).toMatchObject({
    listed: false,
    complete: false,
    diagnostics: [{ message: expect.stringContaining("no route") }]
  })
})

it.each([
  ["won", tides],
  ["skipped", "# Tides"]
])("tells of a second skill file beside one that is %s", async (fate, text) => {
  const { sightings } = await askOfDisk("tides", { "tides/SKILL.md": text, "tides/skill.md": tides })
  expect(sightings).toMatchObject([{ fate }])
  expect(sightings[0].diagnostics.at(-1)).toMatchObject({
    code: "skill-file-doubled",
    message: expect.stringContaining("skill.md is ignored beside SKILL.md")
  })
})
