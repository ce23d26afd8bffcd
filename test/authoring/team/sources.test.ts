import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { vi } from "vitest"
import { build } from "../../../src/authoring/index.js"
import { meaningOf } from "../../../src/authoring/team/Origin.js"
import { MemoryProvider } from "../../../src/index.js"
import { repository } from "../../sources/git/repository.js"
import { gitServer } from "../../sources/git/server.js"
import { skillMd, tempTree } from "../../support/files.js"
import { outcomesOf, project } from "../../support/lock.js"
import { codesOf, serviceOf, skill } from "../../support/service.js"
import { staticServer } from "../../support/staticServer.js"

const tree = {
  "skills/tides/SKILL.md": skillMd("tides"),
  "skills/tides/run.sh": "echo one\n",
  "skills/tides/shared.md": { link: "../../docs/shared.md" },
  "skills/tides/inner/SKILL.md": skillMd("inner"),
  "skills/knots/SKILL.md": skillMd("knots"),
  "docs/shared.md": "SHARED"
}

/** Another machine has the lock, and nothing in its cache. */
const anotherMachine = (lock: string) => {
  vi.stubEnv("XDG_CACHE_HOME", tempTree())
  return project(lock)
}

it("gives two machines the same bytes after the source has moved, with one fetch", async () => {
  const repo = repository(tree)
  fs.chmodSync(join(repo.folder, "skills/tides/run.sh"), 0o755)
  const commit = repo.commit()
  const server = await Effect.runPromise(gitServer(repo.folder))
  const first = project()
  // Each by its own folder, so that the other machine unpacks another part of the repository.
  await first.add({ source: `${server.url()}/-/tree/main/skills/tides`, names: ["tides"] })
  await first.add({ source: `${server.url()}#main`, names: ["knots"] })
  expect(first.entries().tides).toMatchObject({
    sourceUrl: server.url(),
    ref: "main",
    skillPath: "skills/tides/SKILL.md",
    effectSkills: { commit, files: { "run.sh": { executable: true } } }
  })
  const next = repo.commit({ "skills/tides/run.sh": "echo two\n" })

  const second = anotherMachine(first.text())
  server.state.packs = 0
  const progress = []
  await second.sync({ onProgress: (...counts) => Effect.sync(() => progress.push(counts.join("/"))) })
  expect([server.state.packs, progress]).toEqual([1, ["1/2", "2/2"]])
  expect(second.installed()).toEqual(first.installed())
  expect(second.installed()).toMatchObject({ "tides/run.sh": "echo one\n(x)", "tides/shared.md": "SHARED" })
  expect(second.text()).toBe(first.text())

  second.write("tides/run.sh", "EDITED")
  const { skills } = await second.update({ force: true })
  expect(skills[1]).toMatchObject({ commit: next, previousCommit: commit })
  expect(skills[1].changes).toEqual([
    { path: "run.sh", kind: "changed", diff: "@@ -1,1 +1,1 @@\n-echo one\n+echo two" }
  ])
})

it("fails on a moved tag or a wrong digest, and changes nothing", async () => {
  const repo = repository(tree)
  repo.git("tag", "-am", "One", "v1")
  const first = project()
  await first.add({ source: `${repo.folder}#v1`, names: "all" })
  const second = anotherMachine(first.text())
  second.editLock(({ skills }) =>
    Object.assign(skills.tides.effectSkills.files["run.sh"], { digest: `sha256:${"0".repeat(64)}` })
  )
  await expect(second.sync()).rejects.toThrow(/not what the lock records: "run.sh" has changed/)
  expect(Object.keys(second.all())).toEqual(["skills-lock.json"])

  const moved = repo.commit({ "skills/tides/run.sh": "echo two\n" })
  repo.git("tag", "-f", "v1")
  const [third, before] = [project(first.text()), first.all()]
  for (const command of [third.sync, first.update, () => first.add({ source: `${repo.folder}#v1`, names: ["tides"] })])
    await expect(command()).rejects.toMatchObject({ problem: "moved" })
  expect([Object.keys(third.all()), first.all()]).toEqual([["skills-lock.json"], before])
  repo.git("tag", "v2")
  expect(outcomesOf(await first.add({ source: `${repo.folder}#v2`, names: ["tides"] }))).toEqual({ tides: "updated" })
  expect(first.entries().tides).toMatchObject({ ref: "v2", effectSkills: { commit: moved, tag: true } })
})

it("writes no token, and takes one from the host for the same address", async () => {
  const server = await Effect.runPromise(gitServer(repository(tree).folder))
  server.state.login = "ci:hunter2"
  const first = project()
  const added = await first.add({ source: server.url("ci:hunter2"), names: ["knots"] })
  expect(codesOf(added)).toEqual(["lock-credentials"])
  expect(JSON.stringify([added, first.all()])).not.toContain("hunter2")
  const second = anotherMachine(first.text())
  await expect(second.sync({ repositories: [{ git: `${server.url("ci:hunter2")}-other` }] })).rejects.toThrow(
    "refused the credentials"
  )
  expect(outcomesOf(await second.sync({ repositories: [{ git: server.url("ci:hunter2") }] }))).toEqual({
    knots: "written"
  })
})

it("records the whole address of a shorthand, and follows a skill to another folder", async () => {
  const repo = repository(tree)
  const settings = `[url "${repo.base}/"]\ninsteadOf = https://github.com/team/\n[protocol "https"]\nallow = never\n`
  fs.writeFileSync(join(repo.home, ".gitconfig"), settings)
  const [mine, notices] = [project(), []]
  await mine.add({ source: "team/skills@knots", onAddress: (text) => Effect.sync(() => notices.push(text)) })
  expect(notices).toEqual(["Reading team/skills@knots as https://github.com/team/skills, for the skill knots"])
  expect(mine.entries()).toEqual({ knots: expect.objectContaining({ source: "https://github.com/team/skills" }) })
  repo.git("mv", "skills/knots", "docs/knots")
  repo.commit()
  await mine.update()
  expect(mine.entries().knots.skillPath).toBe("docs/knots/SKILL.md")
})

it.scopedLive("adds from a site, and fails once the site has other bytes", () =>
  Effect.gen(function* () {
    const out = tempTree()
    const publish = (body: string) =>
      Effect.flatMap(
        serviceOf(MemoryProvider.layer([skill("tides", { body }), skill("release", { metadata: { internal: true } })])),
        (skills) => build(skills, { out })
      )
    yield* publish("One.")
    const url = yield* staticServer(out)
    const first = project()
    yield* Effect.promise(async () => {
      await first.add({ source: `${url}/?token=hunter2`, names: "all" })
      expect(first.entries()).toEqual({
        tides: expect.objectContaining({ sourceUrl: `${url}/`, sourceType: "well-known" })
      })
      const second = project(first.text())
      await second.sync()
      expect(second.installed()).toEqual(first.installed())
    })
    yield* publish("Two.")
    yield* Effect.promise(async () => {
      await expect(project(first.text()).sync()).rejects.toMatchObject({ problem: "mismatch" })
      expect((await first.update()).skills[0].changes[0].diff).toContain("-One.\n+Two.")
    })
  })
)

// Only parsed: nothing is fetched.
it.each([
  ["https://github.com/team/skills", "git"],
  ["https://github.com/team/skills/blob/main/tides/SKILL.md", "git"],
  ["https://github.com/team/skills/releases/download/v1/tides.zip", "site"],
  ["https://git.example.com/team/skills.git#v1", "git"],
  ["git@git.example.com:team/skills.git", "git"],
  ["https://skills.example.com", "site"],
  ["https://example.com/team/skills", "site git"],
  ["https://example.com/team/skills#v1", "git site"]
])("reads %s as: %s", (address, kinds) => {
  expect(
    Effect.runSync(meaningOf(address))
      .origins.map(({ kind }) => kind)
      .join(" ")
  ).toBe(kinds)
})
