import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Stream, TestClock } from "effect"
import { vi } from "vitest"
import { membersOf } from "../../../src/provider/Provider.js"
import { HOUR_MILLIS } from "../../support/clock.js"
import { skillMd } from "../../support/files.js"
import { codesOf, namesOf } from "../../support/service.js"
import { commitsOf, messagesOf, refreshed, repository, textOf, until } from "./repository.js"
import { gitServer } from "./server.js"

const version = (label: string) => ({
  "a/SKILL.md": skillMd("a", "", label),
  "a/note": label,
  "b/SKILL.md": skillMd("b", "", label)
})
const checkoutsIn = (names: Array<string>) => names.filter((name) => /^[\da-f]{40}$/.test(name)).sort()

it.scopedLive("hears of a commit and of a force-push, and says which commit each skill is from", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    const skills = yield* repo.open({ poll: 50 })
    expect(fs.existsSync(repo.cache)).toBe(false)
    expect((yield* skills.get("a")).source).toBe(`${repo.folder}#${repo.first}`)
    for (const [label, ...flags] of [["two"], ["three", "--amend"]]) {
      const commit = repo.commit(version(label), ...flags)
      yield* until(skills.snapshot(), (snapshot) => commitsOf(snapshot).includes(commit))
      expect((yield* skills.get("b")).body).toBe(label)
    }
  })
)

it.scopedLive("shows a reader during updates one whole commit or the next, and clears the old ones", () =>
  Effect.gen(function* () {
    const repo = repository(version("0"))
    const skills = yield* repo.open({ poll: 20 })
    const labels = new Map([[repo.first, "0"]])
    const seen = new Set<string>()
    const look = Effect.gen(function* () {
      const [snapshot, skill] = [yield* skills.snapshot(), yield* skills.get("b")]
      expect([namesOf(snapshot.skills), commitsOf(snapshot).length, snapshot.complete]).toEqual([["a", "b"], 1, true])
      expect(skill.body).toBe(labels.get(skill.source.split("#")[1]))
      expect([...labels.values()]).toContain(textOf(yield* skills.readResource("a", "note")))
      seen.add(skill.body)
    })
    yield* look
    for (const label of ["1", "2", "3"]) {
      labels.set(repo.commit(version(label)), label)
      yield* until(look, () => seen.has(label))
    }
    expect(checkoutsIn(repo.stored())).toEqual([...labels.keys()].slice(-2).sort())
  })
)

it.scopedLive("clears no checkout that another reader holds, and recovers if the cache is wiped", () =>
  Effect.gen(function* () {
    const repo = repository(version("old"))
    const slow = yield* repo.open()
    yield* slow.list()
    let newest = ""
    for (const label of ["newer", "newest"]) {
      newest = repo.commit(version(label))
      yield* repo.snapshot()
    }
    expect(checkoutsIn(repo.stored())).toEqual([repo.first, newest].sort())
    fs.rmSync(repo.cache, { recursive: true })
    expect(textOf(yield* slow.readResource("a", "note"))).toBe("old")
  })
)

it.scopedLive("lets several providers fill one cache at once, and mends a damaged checkout", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    const all = yield* Effect.all([repo.snapshot(), repo.snapshot(), repo.snapshot()], { concurrency: 3 })
    expect(all.map(commitsOf)).toEqual([[repo.first], [repo.first], [repo.first]])
    expect(repo.stored().sort()).toEqual([repo.first, "last"])
    fs.writeFileSync(join(repo.stores()[0], repo.first, "checkout.json"), "{")
    expect(yield* repo.snapshot()).toMatchObject({ complete: true, skills: [{ name: "a" }, { name: "b" }] })
  })
)

it.scopedLive("clears a source that nobody has used for a month", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    yield* repo.snapshot({ ref: repo.first })
    const [unused] = repo.stores()
    yield* repo.snapshot()
    expect(fs.existsSync(unused)).toBe(true)
    fs.utimesSync(unused, 0, 0)
    yield* repo.snapshot()
    expect(fs.existsSync(unused)).toBe(false)
  })
)

it.scopedLive("lets what is stamped in the future age from now, and renews a lease after the clock is set back", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    yield* repo.snapshot({ ref: repo.first })
    const [unused] = repo.stores()
    const nextYear = new Date(Date.now() + 365 * 24 * HOUR_MILLIS)
    fs.utimesSync(unused, nextYear, nextYear)
    const skills = yield* repo.open()
    yield* skills.list()
    expect(fs.statSync(unused).mtimeMs).toBeLessThan(Date.now() + HOUR_MILLIS)

    const store = repo.stores().find((each) => each !== unused)
    const leases = () => fs.readdirSync(store).filter((name) => name.startsWith("lease."))
    for (const name of leases()) fs.rmSync(join(store, name))
    vi.spyOn(Date, "now").mockReturnValue(Date.now() - 24 * HOUR_MILLIS)
    yield* skills.get("a")
    expect(leases()).toHaveLength(1)
  })
)

it.scopedLive("does not hold against a commit the fault of one that overtook it during the fetch", () =>
  Effect.gen(function* () {
    const repo = repository({ "a/SKILL.md": skillMd("a") })
    const { state, url } = yield* gitServer(repo.folder)
    let greetings = 0
    state.onGreeting = () => void (++greetings === 2 && repo.commit({ big: "x".repeat(2000) }))
    const { discover } = membersOf(yield* Layer.build(repo.layer({ git: url(), limits: { checkoutBytes: 1000 } })))
    expect((yield* Effect.flip(discover({ cwd: "/" }))).message).toContain("checkoutBytes")
    repo.git("reset", "--hard", repo.first)
    expect(namesOf((yield* discover({ cwd: "/" })).candidates)).toEqual(["a"])
  })
)

it.scopedLive("serves the last good commit offline, also after a restart, and says so", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    const running = yield* repo.open()
    yield* Effect.all([running.list(), repo.snapshot({ ref: repo.first })])
    repo.goOffline()
    for (const skills of [running, yield* repo.open()]) {
      const snapshot = yield* refreshed(skills)
      expect([snapshot.complete, commitsOf(snapshot), snapshot.shadowed]).toEqual([false, [repo.first], []])
      expect(codesOf(snapshot).sort()).toEqual(["git-stale", "provider-failed"])
      expect((yield* skills.get("a")).body).toBe("one")
    }
    expect(yield* repo.snapshot({ ref: repo.first })).toMatchObject({ complete: true, diagnostics: [] })
    repo.goOnline()
    expect((yield* refreshed(running)).complete).toBe(true)
  })
)

it.scopedLive("does not mix two commits when it goes offline before a commit was read", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    const skills = yield* repo.open({ poll: 50 })
    yield* skills.list()
    const after = (change: () => unknown) =>
      Effect.gen(function* () {
        const heard = yield* Effect.fork(Stream.runHead(skills.changes))
        yield* Effect.repeatN(Effect.yieldNow(), 50)
        const result = change()
        return yield* Effect.as(Fiber.join(heard), result)
      })
    fs.rmSync(join(repo.folder, "b"), { recursive: true })
    const second = yield* after(() => repo.commit())
    yield* after(repo.goOffline)
    const snapshot = yield* until(skills.snapshot(), ({ complete }) => !complete)
    expect([namesOf(snapshot.skills), commitsOf(snapshot), snapshot.shadowed]).toEqual([["a"], [second], []])
  })
)

it.scopedLive("follows a branch, an annotated tag that moves, a pin and the default branch", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    repo.git("tag", "-a", "-m", "Release", "v1")
    repo.git("update-ref", "refs/heads/-dash", repo.first)
    const second = repo.commit(version("two"))
    const tagged = yield* repo.open({ ref: "v1" })
    expect(commitsOf(yield* tagged.snapshot())).toEqual([repo.first])
    for (const ref of ["-dash", repo.first.toUpperCase(), repo.git("rev-parse", "v1")])
      expect(commitsOf(yield* repo.snapshot({ ref }))).toEqual([repo.first])
    expect(commitsOf(yield* repo.snapshot())).toEqual([second])
    repo.git("tag", "-f", "-a", "-m", "Again", "v1")
    expect(commitsOf(yield* refreshed(tagged))).toEqual([second])
    expect(membersOf(yield* Layer.build(repo.layer({ ref: second, poll: 50 }))).changes).toBeUndefined()
  })
)

it.scopedLive("gets a pin from a server that gives out only its refs", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    repo.commit(version("two"))
    fs.writeFileSync(join(repo.home, ".gitconfig"), "[protocol]\nversion = 0\n")
    expect(commitsOf(yield* repo.snapshot({ ref: repo.first }))).toEqual([repo.first])
  })
)

it.scopedLive("takes an empty repository as having no skills until its first commit, SHA-256 included", () =>
  Effect.gen(function* () {
    const repo = repository(undefined, "--object-format=sha256")
    const skills = yield* repo.open()
    const empty = yield* skills.snapshot()
    expect([empty.complete, codesOf(empty)]).toEqual([true, ["git-empty"]])
    const commit = repo.commit(version("one"))
    expect(commitsOf(yield* refreshed(skills))).toEqual([commit])
  })
)

it.scopedLive("names a missing ref, commit, folder and repository", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    for (const [options, words] of [
      [{ ref: "mian" }, 'no branch or tag "mian". Its branches include main'],
      [{ ref: "--upload-pack=x" }, 'no branch or tag "--upload-pack=x"'],
      [{ ref: "1234abcd" }, 'no branch, tag or commit "1234abcd"'],
      [{ ref: "1".repeat(40) }, `has no commit ${"1".repeat(40)}`],
      [{ path: "a/note" }, 'has no folder "a/note"'],
      [{ git: "--upload-pack=x" }, `there is no repository at ${process.cwd()}/--upload-pack=x`]
    ]) {
      const snapshot = yield* repo.snapshot(options)
      expect([snapshot.complete, messagesOf(snapshot)]).toEqual([false, expect.stringContaining(words)])
    }
    repo.git("symbolic-ref", "HEAD", "refs/heads/gone")
    expect(messagesOf(yield* repo.snapshot())).toContain("no default branch")
  })
)

it.scoped("asks the remote at a refresh, even if a poll has announced a commit that nobody has read yet", () =>
  Effect.gen(function* () {
    const repo = repository(version("one"))
    const { discover, changes } = membersOf(yield* Layer.build(repo.layer({ poll: "1 hour", timeout: "1 day" })))
    yield* discover({ cwd: "/" })
    repo.commit(version("two"))
    yield* TestClock.adjust("1 hour")
    yield* Stream.runHead(changes)
    const newest = repo.commit(version("three"))
    expect(commitsOf({ skills: (yield* discover({ cwd: "/" })).candidates })).toEqual([newest])
  })
)

it.scopedLive("gives two files with the same bytes each its own", () =>
  Effect.gen(function* () {
    const skills = yield* repository({ "a/SKILL.md": skillMd("a"), "a/x": "same", "a/y": "same", "a/z": "last" }).open()
    const files = yield* Effect.forEach(["x", "y", "z"], (path) => skills.readResource("a", path))
    expect(files.map(textOf)).toEqual(["same", "same", "last"])
  })
)
