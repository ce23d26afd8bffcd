import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { contentsOf, outcomesOf, project } from "../../support/lock.js"
import { codesOf } from "../../support/service.js"

/** A project with a stored lock, and the folder that its entries come from. */
const stored = (name: string) => {
  const folder = tempTree()
  fs.cpSync("test/stored/lock-1/source", join(folder, "source"), { recursive: true })
  return project(fs.readFileSync(`test/stored/lock-1/${name}`), folder)
}

it("opens a stored lock, and writes the same bytes for the same skills", async () => {
  const [mine, again] = [stored("ours.json"), stored("ours.json")]
  await mine.sync()
  expect(mine.installed()).toEqual(contentsOf("test/stored/lock-1/source"))
  fs.rmSync(again.lock)
  await again.add({ source: join(again.folder, "source"), names: "all" })
  expect(again.text()).toBe(mine.text())
})

it("removes a dropped skill by a stored record", async () => {
  const mine = project('{ "version": 1, "skills": {} }')
  fs.cpSync("test/stored/lock-1/source", mine.skills, { recursive: true })
  writeTree(mine.folder, {
    ".effect-skills/written.skills-lock.json": fs.readFileSync("test/stored/lock-1/written.json")
  })
  expect(outcomesOf(await mine.sync())).toEqual({ knots: "removed", tides: "removed" })
})

it("verifies the entries of Vercel's tool when it syncs them, and keeps its hash", async () => {
  const mine = stored("theirs.json")
  const before = mine.entries()
  expect(codesOf(await mine.sync({ check: true }))).toEqual(["lock-unverified", "lock-unverified"])
  await mine.sync()
  expect(codesOf(await mine.sync({ check: true }))).toEqual([])
  expect(mine.entries()).toMatchObject(before)
  expect(mine.installed()).toEqual(contentsOf("test/stored/lock-1/source"))
})

it("does not sync an unverified entry whose source has changed, and updates it with a diff", async () => {
  const mine = stored("theirs.json")
  fs.cpSync(join(mine.folder, "source"), mine.skills, { recursive: true })
  writeTree(mine.folder, { "source/tides/new.md": "NEW" })
  await expect(mine.sync()).rejects.toThrow('its "computedHash" differs')
  expect((await mine.update({ names: ["tides"] })).skills[0].changes).toMatchObject([{ path: "new.md", kind: "added" }])
})

it("syncs an entry that Vercel's tool made from an npm package", async () => {
  const files = { "node_modules/kit/package.json": "{}", "node_modules/kit/skills/a/SKILL.md": skillMd("a") }
  const skills = { a: { source: "kit", sourceType: "node_modules" } }
  expect(outcomesOf(await project(JSON.stringify({ version: 1, skills }), tempTree(files)).sync())).toEqual({
    a: "written"
  })
})

it("keeps unknown keys and entries", async () => {
  const mine = stored("ours.json")
  const foreign = { source: "x", sourceType: "registry", files: [1] }
  mine.editLock((json) => {
    json.note = { a: 1 }
    json.skills.foreign = foreign
    json.skills.tides.subagents = ["a"]
    json.skills.tides.effectSkills.later = true
  })
  writeTree(mine.folder, { "source/tides/new.md": "NEW" })
  expect(codesOf(await mine.update())).toContain("lock-source-unknown")
  expect(JSON.parse(mine.text())).toMatchObject({
    note: { a: 1 },
    skills: { foreign, tides: { subagents: ["a"], effectSkills: { later: true, files: { "new.md": {} } } } }
  })
})

const digest = `sha256:${"0".repeat(64)}`
const lockOf = (skills) => JSON.stringify({ version: 1, skills }, null, 2)
const entry = (effectSkills = {}, more = {}) => ({
  source: ".",
  sourceType: "local",
  effectSkills: { files: { "SKILL.md": { digest } }, ...effectSkills },
  ...more
})
const withFile = (path, file = { digest }) => lockOf({ a: entry({ files: { "SKILL.md": { digest }, [path]: file } }) })

it.each([
  ["", "It is empty"],
  ['{\n"version": 1,\n"skills": nope\n}', "not valid JSON at line 3"],
  ['{\n"version": 1,\n"skills": {', "not valid JSON at line 3"],
  ['{\n<<<<<<< HEAD\n"a": 1\n=======\n>>>>>>> other\n}', "conflict markers of a merge, from line 2"],
  ['{"version": 1, "skills": {},\n"note": "\\":",\n"skills": {}}', "line 3 stands twice"],
  [`{"version": 1, "skills": {}, "a": ${"[".repeat(40)}${"]".repeat(40)}}`, "nested more than 32"],
  ["[]", 'an object with "version"'],
  ['{"version": 2, "skills": {}}', "version: It must be 1"],
  ['{"version": 1, "skills": []}', "skills: It must be an object"],
  [lockOf({ "../evil": entry() }), "skills.../evil: It must be a skill's name"],
  [lockOf({ "/tmp/evil": entry() }), "It must be a skill's name"],
  [lockOf({ "Sea Charts": entry(), "sea-charts": entry() }), 'named apart from "Sea Charts"'],
  [lockOf({ a: entry({}, { skillPath: "../SKILL.md" }) }), "skills.a.skillPath"],
  [lockOf({ a: entry({ commit: "--help" }) }), "skills.a.effectSkills.commit"],
  ...["..", "/tmp", ".", ".git/hooks", ".github/workflows", "a/../../b", "node_modules"].map((out) => [
    lockOf({ a: entry({ out }) }),
    "skills.a.effectSkills.out"
  ]),
  [lockOf({ a: entry({ out: "skills" }), b: entry({ out: "skills/a" }) }), "inside another skills folder"],
  [lockOf({ a: entry({ files: {} }) }), 'files: It must be an object with "SKILL.md"'],
  ...["../b", "/b", "a\\b", ".git/config"].map((path) => [withFile(path), `files.${path}: It must be a path inside`]),
  [withFile("b", { digest: "0" }), "files.b.digest"]
])("refuses a malformed lock with its place, and leaves it as it is: %#", async (text, place) => {
  const mine = project(text)
  for (const command of [mine.sync, () => mine.add({ source: "test/stored/lock-1/source", names: "all" })])
    await expect(command()).rejects.toMatchObject({ _tag: "InvalidLock", message: expect.stringContaining(place) })
  expect(mine.all()).toEqual({ "skills-lock.json": text })
})

it("takes no missing or oversized lock for an empty one", async () => {
  await expect(project().sync()).rejects.toThrow("It does not exist")
  await expect(stored("ours.json").sync({ limits: { indexBytes: 100 } })).rejects.toThrow("limits.indexBytes")
})
