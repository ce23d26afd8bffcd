import * as fs from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import { describe, expect, it } from "vitest"
import { own, zipOf } from "../../archive/archives.js"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { contentsOf, outcomesOf, project } from "../../support/lock.js"
import { codesOf } from "../../support/service.js"

const tides = { "tides/SKILL.md": skillMd("tides", "", "One.\nTwo."), "tides/ports.md": "Dover\n" }
const knots = { "knots/SKILL.md": skillMd("knots") }

/** A folder is the quickest source, and all that follows the copying is the same for each. */
const team = async (tree = { ...tides, ...knots }) => {
  const [source, mine] = [tempTree(tree), project()]
  await mine.add({ source, names: "all" })
  return { ...mine, source }
}

describe("add", () => {
  it("takes the only skill unnamed, and else names those that there are", async () => {
    const mine = project()
    await expect(mine.add({ source: tempTree({ ...tides, ...knots }) })).rejects.toThrow(/--all\. .* has knots, tides/)
    await expect(mine.add({ source: tempTree(tides), names: ["tide"] })).rejects.toThrow("Did you mean tides?")
    const broken = tempTree({ "tides/SKILL.md": "Prose." })
    await expect(mine.add({ source: broken, names: ["tides"] })).rejects.toThrow("There is no frontmatter")
    expect(mine.all()).toEqual({})
    expect(outcomesOf(await mine.add({ source: tempTree(tides) }))).toEqual({ tides: "added" })
  })

  it("leaves out secrets and internal skills, and says so", async () => {
    const internal = skillMd("release", "metadata: { internal: true }")
    const mine = project()
    const added = await mine.add({
      source: tempTree({ ...tides, "tides/.env": "KEY", "release/SKILL.md": internal }),
      names: "all"
    })
    expect(mine.installed()).toEqual(tides)
    expect(codesOf(added)).toEqual(["not-for-users", "file-left-out"])
  })

  it("takes one skill's archive", async () => {
    const mine = project()
    await mine.add({ source: join(tempTree({ "a.zip": await zipOf([["tides/SKILL.md", own[1]]]) }), "a.zip") })
    const other = project(mine.text())
    await other.sync()
    expect(Object.keys(other.installed())).toEqual(["tides/SKILL.md"])
  })

  it("replaces neither another source's skill nor the user's, unless forced", async () => {
    const mine = await team(tides)
    mine.write("knots/SKILL.md", "MINE")
    const before = mine.all()
    await expect(mine.add({ source: tempTree(tides) })).rejects.toMatchObject({ problem: "taken" })
    await expect(mine.add({ source: tempTree(knots) })).rejects.toMatchObject({ problem: "edited" })
    expect(mine.all()).toEqual(before)
    await mine.add({ source: tempTree(knots), force: true })
    expect([mine.installed(), mine.saved()]).toEqual([{ ...tides, ...knots }, ["MINE"]])
  })

  it("records another skills folder, which must lie below the lock", async () => {
    const [source, mine] = [tempTree(tides), project()]
    for (const out of [tempTree(), mine.folder, join(mine.folder, ".github/workflows")])
      await expect(mine.add({ source, out })).rejects.toThrow("Skills cannot be kept in")
    await mine.add({ source, out: join(mine.folder, "vendor/team") })
    const other = project(mine.text())
    await other.sync()
    expect(contentsOf(join(other.folder, "vendor/team"))).toEqual(tides)
  })

  it("locks a team's own skill where it lies, and never removes it", async () => {
    const mine = project()
    writeTree(mine.skills, tides)
    await mine.add({ source: join(mine.skills, "tides") })
    mine.write("tides/ports.md", "Calais\n")
    await expect(mine.sync()).rejects.toMatchObject({ problem: "mismatch" })
    expect(outcomesOf(await mine.update())).toEqual({ tides: "updated" })
    expect(codesOf(await mine.sync({ check: true }))).toEqual([])
    await mine.remove({ names: ["tides"] })
    await mine.sync()
    expect(mine.installed()).toEqual({ ...tides, "tides/ports.md": "Calais\n" })
  })

  it("loses no entry when several commands run at once", async () => {
    const mine = await team(knots)
    const names = ["a", "b", "c", "d"]
    const source = tempTree(Object.fromEntries(names.map((name) => [`${name}/SKILL.md`, skillMd(name)])))
    await Promise.all([...names.map((name) => mine.add({ source, names: [name] })), mine.remove({ names: ["knots"] })])
    expect([Object.keys(mine.entries()), fs.readdirSync(mine.skills)]).toEqual([names, names])
  })

  it("does not overwrite what another program has written to the lock meanwhile", async () => {
    const mine = await team(knots)
    const theirs = { source: "a/b", sourceType: "github" }
    const onReview = () => Effect.sync(() => mine.editLock(({ skills }) => Object.assign(skills, { theirs })))
    await expect(mine.add({ source: tempTree(tides), onReview })).rejects.toMatchObject({ problem: "busy" })
    expect([Object.keys(mine.entries()), mine.installed()]).toEqual([["knots", "theirs"], knots])
  })
})

describe("sync", () => {
  it("names each file that differs, and writes nothing, with check", async () => {
    const mine = await team({ ...tides, ...knots, "tides/a.md": "A", "tides/b.md": "B", "tides/c.md": "C" })
    fs.rmSync(mine.source, { recursive: true })
    for (const path of ["tides/ports.md", "tides/new/d.md", "tides/.env", "tides/node_modules/x.js", "mine/SKILL.md"])
      mine.write(path, "X")
    fs.rmSync(join(mine.skills, "tides/a.md"))
    fs.chmodSync(join(mine.skills, "tides/b.md"), 0o755)
    fs.renameSync(join(mine.skills, "tides/c.md"), join(mine.folder, "c.md"))
    fs.symlinkSync(join(mine.folder, "c.md"), join(mine.skills, "tides/c.md"))
    const before = mine.all()
    const checked = await mine.sync({ check: true })
    expect(outcomesOf(checked)).toEqual({ knots: "unchanged", tides: "differs" })
    expect(checked.diagnostics.map(({ severity, message }) => `${severity} ${message.split(": ")[1]}`)).toEqual([
      'error "a.md" is missing.',
      'error "b.md" has another executable bit.',
      'error "c.md" is a link, or another kind of file.',
      'error "new/d.md" was added.',
      'error "ports.md" has changed.',
      expect.stringMatching(/^warning/)
    ])
    expect(mine.all()).toEqual(before)
  })

  it("takes either line end for the same text, and not for the same binary", async () => {
    const mine = await team({ ...tides, "tides/run.bat": "a\r\nb\r\n", "tides/data.bin": "\0\n" })
    mine.write("tides/SKILL.md", tides["tides/SKILL.md"].replaceAll("\n", "\r\n"))
    mine.write("tides/run.bat", "a\nb\n")
    fs.writeFileSync(mine.lock, `\uFEFF${mine.text().replaceAll("\n", "\r\n")}`)
    const before = mine.all()
    expect(codesOf(await mine.sync({ check: true }))).toEqual([])
    expect([outcomesOf(await mine.update()), mine.all()]).toEqual([{ tides: "unchanged" }, before])
    mine.write("tides/data.bin", "\0\r\n")
    expect(codesOf(await mine.sync({ check: true }))).toEqual(["lock-drift"])
  })

  it("saves an edit before it restores it, and keeps the user's files until forced", async () => {
    const mine = await team(tides)
    const users = { "tides/notes.md": "NOTES", "tides/.env": "KEY" }
    writeTree(mine.skills, { ...users, "tides/ports.md": "EDITED" })
    expect(codesOf(await mine.sync())).toEqual(["lock-files-kept", "lock-saved"])
    expect([mine.installed(), mine.saved()]).toEqual([{ ...tides, ...users }, ["EDITED"]])
    fs.rmSync(mine.source, { recursive: true })
    await mine.sync({ force: true })
    expect([mine.installed(), mine.saved()]).toEqual([{ ...tides, "tides/.env": "KEY" }, ["EDITED", "NOTES"]])
  })

  it("removes only what it wrote and the lock has dropped", async () => {
    const skill = (name) => ({ [`${name}/SKILL.md`]: skillMd(name) })
    const first = await team({ ...tides, ...knots, ...skill("edited"), ...skill("by-hand") })
    const mine = project(first.text())
    writeTree(mine.skills, { ...skill("by-hand"), ...skill("mine") })
    await mine.sync()
    const users = { "tides/notes.md": "NOTES", "edited/SKILL.md": "EDITED" }
    writeTree(mine.skills, users)
    mine.editLock((json) => Object.assign(json, { skills: {} }))
    expect(outcomesOf(await mine.sync({ check: true }))).toEqual({
      edited: "differs",
      knots: "differs",
      tides: "differs"
    })
    expect(outcomesOf(await mine.sync())).toEqual({ edited: "differs", knots: "removed", tides: "removed" })
    expect(mine.installed()).toEqual({ ...users, ...skill("by-hand"), ...skill("mine") })
  })

  it("follows a teammate's update, also where a file became a folder", async () => {
    const first = await team({ ...tides, "tides/docs": "FILE", "tides/old/a.md": "A" })
    const mine = project(first.text())
    await mine.sync()
    mine.write("tides/old/mine.md", "MINE")
    for (const path of ["tides/docs", "tides/old", "tides/ports.md"])
      fs.rmSync(join(first.source, path), { recursive: true })
    writeTree(first.source, { "tides/docs/a.md": "A", "tides/old": "FILE" })
    await first.update()
    fs.writeFileSync(mine.lock, first.text())
    await mine.sync()
    expect([mine.installed(), mine.saved()]).toEqual([contentsOf(first.source), ["MINE"]])
  })

  it("replaces a link in a skill's place, and never writes through one", async () => {
    const { text } = await team(tides)
    const [outside, mine, linked] = [tempTree({ "SKILL.md": "THEIRS" }), project(text()), project(text())]
    writeTree(mine.skills, { tides: { link: outside } })
    await mine.sync()
    expect(mine.installed()).toEqual(tides)
    writeTree(linked.folder, { ".agents/skills": { link: outside } })
    await expect(linked.sync()).rejects.toThrow(`Skills cannot be kept in ${outside}`)
    await expect(project(text(), tempTree({ ".effect-skills": { link: outside } })).sync()).rejects.toThrow(
      "it is a link"
    )
    expect(contentsOf(outside)).toEqual({ "SKILL.md": "THEIRS" })
  })

  it("writes into no folder that is not a skill, and replaces no repository", async () => {
    const { text } = await team(tides)
    const mine = project(text(), tempTree({ "src/tides/index.js": "CODE", ".agents/skills/tides/.git/HEAD": "" }))
    await expect(mine.sync({ force: true })).rejects.toThrow("is a git repository")
    mine.editLock(({ skills }) => Object.assign(skills.tides.effectSkills, { out: "src" }))
    await expect(mine.sync({ force: true })).rejects.toThrow("is no skill")
  })

  it("keeps more, and says so, if its record is damaged", async () => {
    const mine = await team(tides)
    fs.writeFileSync(join(mine.folder, ".effect-skills/written.skills-lock.json"), "{")
    mine.editLock((json) => Object.assign(json, { skills: {} }))
    expect([codesOf(await mine.sync()), mine.installed()]).toEqual([["lock-record-damaged", "lock-unlisted"], tides])
  })
})

describe("update", () => {
  const next = { "tides/SKILL.md": skillMd("tides", "allowed-tools: Bash", "One.\nThree."), "tides/a.png": "\0" }

  it("shows the diff and what is new before it changes anything, and stops there with dryRun", async () => {
    const mine = await team({ ...tides, "tides/go.md": "https://old.example.com" })
    writeTree(mine.source, next)
    fs.rmSync(join(mine.source, "tides/ports.md"))
    fs.chmodSync(join(mine.source, "tides/go.md"), 0o755)
    const before = mine.all()
    const [{ changes, facts }] = (await mine.update({ dryRun: true })).skills
    expect(mine.all()).toEqual(before)
    expect(changes).toEqual([
      {
        path: "SKILL.md",
        kind: "changed",
        diff: expect.stringContaining("+allowed-tools: Bash\n ---\n One.\n-Two.\n+Three.")
      },
      { path: "a.png", kind: "added", diff: "Binary, from 0 to 1 bytes" },
      { path: "go.md", kind: "changed", executable: true, diff: "" },
      { path: "ports.md", kind: "removed", diff: "@@ -1,1 +0,0 @@\n-Dover" }
    ])
    expect(facts.map(({ value, isNew }) => [value, isNew])).toEqual([
      ["Bash", true],
      ["go.md", true],
      ["a.png", true],
      ["old.example.com", false]
    ])
    const seen = []
    await mine.update({ onReview: () => Effect.sync(() => seen.push(mine.installed()["tides/ports.md"])) })
    expect([seen, mine.installed()]).toEqual([["Dover\n"], contentsOf(mine.source)])
  })

  it("shows every line of a file that has too many edits to align", async () => {
    const lines = (word) => Array.from({ length: 1500 }, (_, index) => `${word} ${index}`).join("\n")
    const mine = await team({ ...tides, "tides/ports.md": lines("old") })
    writeTree(mine.source, { "tides/ports.md": lines("new") })
    const [{ changes }] = (await mine.update({ dryRun: true })).skills
    expect(changes[0].diff).toBe(`@@ -1,1500 +1,1500 @@\n${lines("-old")}\n${lines("+new")}`)
  })

  it.each([
    ["an edit", (mine) => mine.write("tides/ports.md", "EDITED"), ["EDITED"]],
    ["a deleted file", (mine) => fs.rmSync(join(mine.skills, "tides/ports.md")), []],
    ["a file where the source now has one", (mine) => mine.write("tides/a.png", "MINE"), ["MINE"]]
  ])("stops on %s, even one made during the review, and saves it when forced", async (_, edit, saved) => {
    const mine = await team()
    writeTree(mine.source, { ...next, "knots/more.md": "" })
    const lock = mine.text()
    const updating = mine.update({ onReview: () => Effect.sync(() => edit(mine)) })
    await expect(updating).rejects.toMatchObject({ problem: "edited", skills: ["tides"] })
    expect([mine.text(), mine.installed()["knots/more.md"]]).toEqual([lock, undefined])
    await mine.update({ force: true })
    expect([mine.installed(), mine.saved()]).toEqual([contentsOf(mine.source), saved])
  })

  it("keeps the files that only the user has, and an edit where the source has nothing new", async () => {
    const mine = await team()
    const users = {
      "tides/notes/a.md": "A",
      "tides/.env": "KEY",
      "tides/node_modules/x.js": "X",
      "knots/SKILL.md": "EDITED"
    }
    writeTree(mine.skills, users)
    writeTree(mine.source, next)
    expect(codesOf(await mine.update())).toEqual(["lock-edited", "lock-files-kept"])
    expect(mine.installed()).toEqual({ ...tides, ...next, ...users })
  })

  it("updates the rest when the source has dropped one", async () => {
    const mine = await team()
    writeTree(mine.source, next)
    fs.rmSync(join(mine.source, "knots"), { recursive: true })
    const updated = await mine.update()
    expect([outcomesOf(updated), codesOf(updated)]).toEqual([{ tides: "updated" }, ["lock-skill-gone"]])
    expect(mine.installed()).toEqual({ ...tides, ...next, ...knots })
  })
})

it("removes the folder and the entry, and saves what was the user's", async () => {
  const mine = await team()
  writeTree(mine.skills, { "tides/SKILL.md": "EDITED", "tides/.env": "KEY", "tides/node_modules/x.js": "X" })
  await expect(mine.remove({ names: ["tides", "knot"] })).rejects.toThrow("Did you mean knots?")
  await mine.remove({ names: ["tides"] })
  expect([mine.installed(), Object.keys(mine.entries()), mine.saved()]).toEqual([knots, ["knots"], ["EDITED", "KEY"]])
  expect(Object.keys(mine.all()).filter((path) => path.endsWith("SKILL.md"))).toHaveLength(1)
})

it("tells a teammate's update from a local change when it syncs, and passes a check only after that", async () => {
  const [source, mine] = [tempTree({ "tides/SKILL.md": skillMd("tides") }), project()]
  await mine.add({ source })
  const theirs = project(mine.text())
  expect(outcomesOf(await theirs.sync())).toEqual({ tides: "written" })
  writeTree(source, { "tides/SKILL.md": skillMd("tides", "", "Newer.") })
  await mine.update()
  fs.copyFileSync(mine.lock, theirs.lock)
  expect(await theirs.sync({ check: true })).toMatchObject({ passed: false })
  expect(await theirs.sync()).toMatchObject({ passed: true, skills: [{ outcome: "updated" }] })
  theirs.write("tides/SKILL.md", "Mine.")
  expect(outcomesOf(await theirs.sync())).toEqual({ tides: "restored" })
})
