import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Deferred, Effect, Fiber } from "effect"
import { build } from "../../src/authoring/build/build.js"
import { pull } from "../../src/authoring/pull/pull.js"
import { MemoryProvider, providerLayer, SkillUnavailable } from "../../src/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { ownerMark } from "../../src/system/owner.js"
import { skillMd, type Tree, tempTree, writeTree } from "../support/files.js"
import { codesOf, namesOf, serviceOf, skill } from "../support/service.js"

const folders = (root: string) => FileSystemProvider.layerNode({ roots: [root], watch: false })
const bytesOf = (text: string) => new TextEncoder().encode(text)
const read = (...path: Array<string>) => fs.readFileSync(join(...path), "utf8")
const outcomesOf = ({ skills }) => skills.map(({ name, outcome }) => `${name} ${outcome}`)

const setUp = (there: Tree = {}) => {
  const root = tempTree({ "a/SKILL.md": skillMd("a"), "a/bin/run": "echo", "b/SKILL.md": skillMd("b") })
  fs.chmodSync(join(root, "a/bin/run"), 0o755)
  return Effect.map(serviceOf(folders(root)), (skills) => ({ root, skills, out: tempTree(there) }))
}

/** One skill of two files, whose members a test can replace. */
const custom = (members = {}, listed = {}) =>
  providerLayer({
    name: "custom",
    discover: () => Effect.succeed({ candidates: [{ ...skill("c"), locator: "c", ...listed }] }),
    get: () => Effect.succeed(skill("c")),
    listResources: () => Effect.succeed([{ path: "note" }]),
    readResource: (_, path) => Effect.succeed(bytesOf(path === "note" ? "Note." : skillMd("c"))),
    ...members
  })

it.scoped("writes skills byte for byte with their executable bits, and leaves an identical folder alone", () =>
  Effect.gen(function* () {
    const { skills, out } = yield* setUp()
    expect(outcomesOf(yield* pull(skills, { names: ["A", "a"], out }))).toEqual(["a written"])
    expect([read(out, "a/SKILL.md"), fs.statSync(join(out, "a/bin/run")).mode & 0o100]).toEqual([skillMd("a"), 0o100])
    const { ino } = fs.statSync(join(out, "a"))
    expect(outcomesOf(yield* pull(skills, { names: "all", out, force: true }))).toEqual(["a unchanged", "b written"])
    expect([fs.statSync(join(out, "a")).ino, fs.readdirSync(out)]).toEqual([ino, ["a", "b"]])
  })
)

it.scoped("checks every name before it writes", () =>
  Effect.gen(function* () {
    const { skills, out } = yield* setUp()
    const failure = yield* Effect.flip(pull(skills, { names: ["a", "absent"], out: join(out, "new") }))
    expect([failure._tag, fs.readdirSync(out)]).toEqual(["SkillNotFound", []])
  })
)

it.scoped.each([
  ["other bytes", (folder: string) => writeTree(folder, { "bin/run": "ECHO" })],
  ["one more file", (folder: string) => writeTree(folder, { mine: "" })],
  ["one file fewer", (folder: string) => fs.rmSync(join(folder, "bin/run"))],
  ["another mode", (folder: string) => fs.chmodSync(join(folder, "bin/run"), 0o644)]
])("replaces a folder with %s only by force, and otherwise writes nothing", ([, change]) =>
  Effect.gen(function* () {
    const { skills, out } = yield* setUp()
    yield* pull(skills, { names: ["a"], out })
    change(join(out, "a"))
    const failure = yield* Effect.flip(pull(skills, { names: ["b", "a"], out }))
    expect([failure.problem, failure.skills, fs.readdirSync(out)]).toEqual(["differs", ["a"], ["a"]])
    expect(outcomesOf(yield* pull(skills, { names: ["a"], out, force: true }))).toEqual(["a replaced"])
    expect(outcomesOf(yield* pull(skills, { names: ["a"], out }))).toEqual(["a unchanged"])
  })
)

it.scoped("replaces a link and not what it leads to, and never replaces a repository", () =>
  Effect.gen(function* () {
    const elsewhere = tempTree({ mine: "Mine." })
    const { skills, out } = yield* setUp({ a: { link: elsewhere }, "b/.git/HEAD": "" })
    expect((yield* Effect.flip(pull(skills, { names: ["a"], out }))).problem).toBe("differs")
    yield* pull(skills, { names: ["a"], out, force: true })
    expect([fs.lstatSync(join(out, "a")).isDirectory(), fs.readdirSync(elsewhere)]).toEqual([true, ["mine"]])
    expect((yield* Effect.flip(pull(skills, { names: ["b"], out, force: true }))).problem).toBe("repository")
  })
)

it.scoped("stops where the source cannot list files, or fails on one", () =>
  Effect.gen(function* () {
    const { root, out } = yield* setUp()
    const unlisted = yield* serviceOf(folders(root), custom({ listResources: undefined }))
    expect((yield* Effect.flip(pull(unlisted, { names: "all", out }))).message).toContain("the copy would be partial")
    const failing = yield* serviceOf(
      folders(root),
      custom({ readResource: () => new SkillUnavailable({ reason: "down" }) })
    )
    expect((yield* Effect.flip(pull(failing, { names: "all", out })))._tag).toBe("SkillUnavailable")
    expect(fs.readdirSync(out)).toEqual([])
  })
)

it.scoped("refuses all of an incomplete catalog, but pulls a named skill from it and tells of the outage", () =>
  Effect.gen(function* () {
    const { root, out } = yield* setUp()
    const skills = yield* serviceOf(folders(root), custom({ discover: () => new SkillUnavailable({ reason: "down" }) }))
    expect((yield* Effect.flip(pull(skills, { names: "all", out }))).problem).toBe("incomplete")
    expect(codesOf(yield* pull(skills, { names: ["b"], out }))).toEqual(["provider-failed"])
  })
)

const tool = { name: "t", description: "T.", parameters: { type: "object" }, prepare: () => Effect.void }

it.scoped.each([
  ["tools", "has tools", custom({ tools: () => Effect.succeed([]) }, { category: "standard", tools: [tool] })],
  ["restricted", "is raw", { layer: custom(), category: "raw" }],
  ["restricted", "is blocked", { layer: custom(), category: "raw", load: "BLOCKED" }],
  ["restricted", "closed to models", custom({}, { modelInvocable: false })],
  ["restricted", "closed to users", custom({}, { userInvocable: false })]
])("refuses by name, and skips among all, what a folder cannot hold: %#", ([problem, words, provider]) =>
  Effect.gen(function* () {
    const { root, out } = yield* setUp()
    const skills = yield* serviceOf(folders(root), provider)
    const failure = yield* Effect.flip(pull(skills, { names: ["a", "c"], out, force: true }))
    expect([failure.problem, failure.message, fs.readdirSync(out)]).toEqual([
      problem,
      expect.stringContaining(words),
      []
    ])
    expect(codesOf(yield* pull(skills, { names: "all", out }))).toEqual(["pull-skipped"])
    expect(fs.readdirSync(out)).toEqual(["a", "b"])
  })
)

it.scoped("pulls a skill whose own files hold its restrictions, and warns of a raw one", () =>
  Effect.gen(function* () {
    const sidecar = "policy:\n  allow_implicit_invocation: false\n"
    const root = tempTree({ "quiet/SKILL.md": skillMd("quiet"), "quiet/agents/openai.yaml": sidecar })
    const skills = yield* serviceOf(folders(root), MemoryProvider.layer([skill("risky", { category: "raw" })]))
    const pulled = yield* pull(skills, { names: "all", out: tempTree() })
    expect([namesOf(pulled.skills), codesOf(pulled)]).toEqual([["quiet", "risky"], ["pull-raw"]])
  })
)

it.scoped("copies again when the source moves midway", () =>
  Effect.gen(function* () {
    const out = tempTree()
    let version = "old"
    const readResource = (_: string, path: string) =>
      Effect.gen(function* () {
        if (path === "note" && version === "old") {
          version = "new"
          yield* skills.refresh
        }
        return bytesOf(path === "note" ? version : skillMd("c", "", version))
      })
    const skills = yield* serviceOf(custom({ readResource }))
    yield* pull(skills, { names: ["c"], out })
    expect([read(out, "c/SKILL.md"), read(out, "c/note")]).toEqual([skillMd("c", "", "new"), "new"])
  })
)

it.scoped("shows a scan nothing of a copy under way, and leaves nothing when it is interrupted", () =>
  Effect.gen(function* () {
    const out = tempTree()
    const midway = yield* Deferred.make<void>()
    const readResource = (_: string, path: string) =>
      path === "note"
        ? Effect.zipRight(Deferred.succeed(midway, undefined), Effect.never)
        : Effect.succeed(bytesOf(skillMd("c")))
    const pulling = yield* Effect.fork(pull(yield* serviceOf(custom({ readResource })), { names: ["c"], out }))
    yield* midway
    expect(fs.readdirSync(out, { recursive: true }).join()).toContain("SKILL.md")
    expect(yield* (yield* serviceOf(folders(out))).list()).toEqual([])
    yield* Fiber.interrupt(pulling)
    expect(fs.readdirSync(out)).toEqual([])
  })
)

it.scoped("puts nothing in place once its drafts have been cleared", () =>
  Effect.gen(function* () {
    const { skills, out } = yield* setUp()
    const clear = () => {
      for (const name of fs.readdirSync(out)) fs.rmSync(join(out, name, "intact"), { recursive: true })
    }
    const failure = yield* Effect.flip(pull(skills, { names: ["b"], out, onProgress: () => Effect.sync(clear) }))
    expect([failure.message, fs.existsSync(join(out, "b"))]).toEqual([expect.stringContaining("Pull again"), false])
  })
)

it.scoped("clears the drafts of a pull that was killed, and not those of one that runs", () =>
  Effect.gen(function* () {
    const running = `.pulling-${ownerMark()}`
    const killed = running.replace(`-${process.pid}-`, `-${spawnSync("true").pid}-`)
    const samePid = `.pulling-${ownerMark().replace(/-\w+/, "-ffffffff")}`
    const container = `.pulling-${ownerMark().replace(/^\w+/, "ffffffff")}`
    const { skills, out } = yield* setUp(
      Object.fromEntries([running, killed, samePid, container].map((name) => [`${name}/draft`, ""]))
    )
    yield* pull(skills, { names: ["b"], out })
    expect(fs.readdirSync(out)).toEqual([running, "b"])
  })
)

it.scoped("leaves internal skills and test fixtures out of all, pulls them by name, and build warns of them", () =>
  Effect.gen(function* () {
    const root = tempTree({
      "skills/tests/real/SKILL.md": skillMd("real"),
      "skills/fixtures/SKILL.md": skillMd("fixtures"),
      ".claude/skills/release/SKILL.md": skillMd("release", "metadata:\n  internal: true"),
      "tools/tests/sample/SKILL.md": skillMd("sample"),
      "tools/__fixtures__/kit/skills/other/SKILL.md": skillMd("other")
    })
    const [skills, out] = [yield* serviceOf(folders(root)), tempTree()]
    const warnings = Array(3).fill("not-for-users")
    const all = yield* pull(skills, { names: "all", out })
    expect([fs.readdirSync(out), codesOf(all)]).toEqual([["fixtures", "real"], warnings])
    expect(outcomesOf(yield* pull(skills, { names: ["release", "sample"], out }))).toHaveLength(2)
    const built = yield* build(skills, { out: tempTree() })
    expect([built.skills.length, codesOf(built)]).toEqual([5, warnings])
  })
)

it.scoped("leaves out a skill that only its file calls internal", () =>
  Effect.gen(function* () {
    const get = () => Effect.succeed(skill("c", { metadata: { internal: true } }))
    const out = tempTree()
    const pulled = yield* pull(yield* serviceOf(custom({ get })), { names: "all", out })
    expect([fs.readdirSync(out), codesOf(pulled)]).toEqual([[], ["not-for-users"]])
  })
)

it.scoped("warns of a skill with no name, whatever its source", () =>
  Effect.gen(function* () {
    const readResource = () => Effect.succeed(bytesOf("---\ndescription: About c.\n---\n"))
    const skills = yield* serviceOf(custom({ readResource }), MemoryProvider.layer([skill("named")]))
    const { diagnostics } = yield* pull(skills, { names: ["c", "named"], out: tempTree() })
    expect(diagnostics).toMatchObject([{ code: "pull-unnamed", message: expect.stringContaining('"name: c"') }])
  })
)
