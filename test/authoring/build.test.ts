import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { join, relative } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { build } from "../../src/authoring/build/build.js"
import { openSiteFolder } from "../../src/authoring/build/siteFolder.js"
import { MemoryProvider, SkillTool } from "../../src/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import * as HttpProvider from "../../src/sources/http/HttpProvider.js"
import { heartbeat, ownerMark } from "../../src/system/owner.js"
import { testProvider } from "../../src/testing/index.js"
import { skillMd, type Tree, tempTree, writeTree } from "../support/files.js"
import { filesIn } from "../support/filesIn.js"
import { writeFixtures } from "../support/fixtureFolder.js"
import { codesOf, namesOf, puppet, serviceOf, skill } from "../support/service.js"
import { staticServer } from "../support/staticServer.js"

const FOLDER = ".well-known/agent-skills"

const folders = (root: string) => FileSystemProvider.layerNode({ roots: [root], watch: false })
const buildFrom = (provider, out: string, options = {}) =>
  Effect.scoped(Effect.flatMap(serviceOf(provider), (skills) => build(skills, { out, ...options })))
const buildTree = (tree: Tree, out: string, options = {}) => buildFrom(folders(tempTree(tree)), out, options)
const served = (out: string) =>
  Effect.flatMap(staticServer(out), (url) => serviceOf(HttpProvider.layerFetch({ url, poll: false })))
const contentsOf = (root: string) =>
  Object.fromEntries(filesIn(root).map((path) => [relative(root, path), fs.readFileSync(path, "base64")]))
const entriesOf = (out: string) => JSON.parse(fs.readFileSync(join(out, FOLDER, "index.json"), "utf8")).skills

const two = { "a/SKILL.md": skillMd("a"), "b/SKILL.md": skillMd("b"), "b/notes.md": "Notes." }

testProvider("a built site behind http-server", (skills) =>
  Effect.gen(function* () {
    const [root, out] = [tempTree(), tempTree()]
    const replace = (next: typeof skills) => Effect.suspend(() => buildFrom(folders(writeFixtures(root, next)), out))
    yield* replace(skills)
    return { layer: HttpProvider.layerFetch({ url: yield* staticServer(out), poll: 50 }), replace }
  })
)

it.scopedLive("gives back every byte through a static server, with the executable bits", () =>
  Effect.gen(function* () {
    const files = {
      "SKILL.md": `\uFEFF${skillMd("tides").replaceAll("\n", "\r\n")}`,
      "assets/noise.bin": randomBytes(600_000),
      "my notes.md": "With a space.",
      "my%20notes.md": "With a percent sign.",
      "run.sh": "#!/bin/sh\n"
    }
    const [root, out] = [tempTree(), tempTree()]
    fs.chmodSync(join(writeTree(join(root, "tides"), files), "run.sh"), 0o755)
    yield* buildFrom(folders(root), out)
    const skills = yield* served(out)
    for (const [path, content] of Object.entries(files))
      expect(Buffer.from(content).equals(yield* skills.readResource("tides", path)), path).toBe(true)
    expect((yield* skills.listResources("tides")).map(({ executable }) => executable)).toEqual([
      false,
      false,
      false,
      true
    ])
  })
)

it.live("writes the same bytes for the same skills, whatever their times and whatever was built before", () =>
  Effect.gen(function* () {
    const [first, second, root] = [tempTree(), tempTree(), tempTree(two)]
    yield* buildTree(two, first)
    for (const path of filesIn(root)) fs.utimesSync(path, 1e6, 1e6)
    yield* buildTree({ "gone/SKILL.md": skillMd("gone"), ...two, "b/notes.md": "Older." }, second)
    yield* buildFrom(folders(root), second)
    expect(contentsOf(second)).toEqual(contentsOf(first))
    expect(entriesOf(first).map(({ type }) => type)).toEqual(["skill-md", "archive"])
  })
)

it.scopedLive("lists the category and flags of the file, the sidecar and the host", () =>
  Effect.gen(function* () {
    const out = tempTree()
    const root = tempTree({
      "codex/SKILL.md": skillMd("codex"),
      "codex/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
      "hidden/SKILL.md": skillMd("hidden", "user-invocable: false"),
      "risky/SKILL.md": skillMd("risky", "metadata:\n  category: raw")
    })
    const source = yield* serviceOf(folders(root), { layer: MemoryProvider.layer([skill("marked")]), category: "raw" })
    expect((yield* build(source, { out })).diagnostics).toEqual([])
    const skills = yield* served(out)
    expect(
      (yield* skills.list()).map((each) => [each.name, each.category, each.modelInvocable, each.userInvocable])
    ).toEqual([
      ["codex", "standard", false, true],
      ["hidden", "standard", true, false],
      ["marked", "raw", true, true],
      ["risky", "raw", true, true]
    ])
    expect((yield* skills.get("marked")).withheld).toBe(true)
  })
)

it.scopedLive("leaves out .git and .env files, and a site that lies inside the skill", () =>
  Effect.gen(function* () {
    const secrets = Object.fromEntries(
      [".env", ".env.local", "deploy/prod.env", ".git/config"].map((path) => [`a/${path}`, "x"])
    )
    const root = tempTree({ "a/SKILL.md": skillMd("a"), "a/environment.md": "", "a/.gitignore": "", ...secrets })
    const out = join(root, "a/site")
    yield* buildFrom(folders(root), out)
    expect(codesOf(yield* buildFrom(folders(root), out))).toEqual(Array(3).fill("file-left-out"))
    expect((yield* (yield* served(out)).listResources("a")).map(({ path }) => path)).toEqual([
      ".gitignore",
      "environment.md"
    ])
  })
)

it.live("says that it skips a skill with tools, and that it cuts a description", () =>
  Effect.gen(function* () {
    const tool = SkillTool.make({
      name: "ping",
      description: "Ping.",
      parameters: Schema.Struct({}),
      result: Schema.String,
      handler: () => Effect.succeed("pong")
    })
    const out = tempTree()
    const skills = [
      skill("coded", { category: "standard", tools: [tool] }),
      skill("long", { description: "🌊".repeat(1100) })
    ]
    const site = yield* buildFrom(MemoryProvider.layer(skills), out)
    expect([namesOf(site.skills), codesOf(site)]).toEqual([["long"], ["tools-left-out", "description-cut"]])
    expect([...entriesOf(out)[0].description]).toHaveLength(1024)
  })
)

it.live.each<[string, Tree, RegExp]>([
  [
    "has no description",
    { "broken/SKILL.md": "---\nname: broken\n---\n" },
    /broken\/SKILL.md: There is no description/
  ],
  ["has a name that is not ASCII", { "marée/SKILL.md": skillMd("marée") }, /"marée" cannot be published/],
  ["is too large", { "big/SKILL.md": skillMd("big"), "big/x": "x".repeat(2000) }, /"big" cannot be .*archiveBytes/]
])("refuses by name a skill that $0, and leaves the site as it was", ([, tree, expected]) =>
  Effect.gen(function* () {
    const out = tempTree()
    yield* buildTree(two, out)
    const before = contentsOf(out)
    const refusal = yield* Effect.flip(
      buildTree({ "new/SKILL.md": skillMd("new"), ...tree }, out, { limits: { archiveBytes: 1000 } })
    )
    expect([refusal._tag, refusal.message]).toEqual(["BuildRefused", expect.stringMatching(expected)])
    expect(contentsOf(out)).toEqual(before)
  })
)

it.scopedLive("refuses an incomplete catalog, and a skill whose files cannot be listed", () =>
  Effect.gen(function* () {
    const out = tempTree()
    const source = yield* puppet("flaky", "a")
    expect((yield* Effect.flip(buildFrom(source.layer, out))).message).toMatch(
      /"a" cannot be published.*cannot be listed/
    )
    source.state.trouble = Effect.die("down")
    expect(codesOf(yield* Effect.flip(buildFrom(source.layer, out)))).toEqual(["provider-failed"])
    expect(filesIn(out)).toEqual([])
  })
)

it.live("deletes only what it wrote, and will not replace another's index", () =>
  Effect.gen(function* () {
    const theirs = { "index.html": "Home", [`${FOLDER}/_headers`]: "x", [`${FOLDER}/a.0123456789abcdef.md`]: "Mine." }
    const out = tempTree(theirs)
    const before = contentsOf(out)
    yield* buildTree(two, out)
    yield* buildTree({}, out)
    expect(contentsOf(out)).toEqual({ ...before, ".nojekyll": "", [`${FOLDER}/index.json`]: expect.any(String) })
    writeTree(out, { [`${FOLDER}/index.json`]: '{"skills": ["by-hand"]}' })
    expect((yield* Effect.flip(buildTree(two, out))).message).toMatch(/index.json is not from a build/)
    expect(entriesOf(out)).toEqual(["by-hand"])
  })
)

it.scopedLive("never shows a reader an index whose files are missing", () =>
  Effect.gen(function* () {
    const out = tempTree()
    const edition = (body: string) =>
      MemoryProvider.layer(Array.from({ length: 30 }, (_, n) => skill(`s${n}`, { body })))
    yield* buildFrom(edition("First."), out)
    const seen = new Set<string>()
    const missing: Array<string> = []
    const look = () => {
      const urls = entriesOf(out).map(({ url }) => url)
      const absent = urls.filter((url) => !fs.existsSync(join(out, FOLDER, url)))
      if (entriesOf(out)[0].url === urls[0]) missing.push(...absent)
      seen.add(urls[0])
      reader = setImmediate(look)
    }
    let reader = setImmediate(look)
    yield* Effect.addFinalizer(() => Effect.sync(() => clearImmediate(reader)))
    yield* buildFrom(edition("Second."), out)
    expect([seen.size, missing]).toEqual([2, []])
  })
)

it.live("reports progress, keeps a second build out, and takes over from one that died", () =>
  Effect.gen(function* () {
    // Above any process id.
    const out = tempTree({ [`${FOLDER}/.building/pid`]: String(2 ** 30) })
    const heard: Array<unknown> = []
    const onProgress = (done: number, total: number) =>
      Effect.map(Effect.flip(buildTree({}, out)), ({ message }) =>
        heard.push([done, total, /another build/.test(message)])
      )
    yield* buildTree({ "a/SKILL.md": skillMd("a") }, out, { onProgress })
    expect([heard, fs.existsSync(join(out, FOLDER, ".building"))]).toEqual([[[1, 1, true]], false])
  })
)

const LOCK = `${FOLDER}/.building`
/** This process's mark, as from another pid namespace, or from an earlier process with this pid. */
const fromContainer = () => ownerMark().replace(/^\w+/, "ffffffff")
const fromEarlier = () => ownerMark().replace(/-\w+/, "-ffffffff")

it.live.each<[string, Tree]>([
  ["an empty lock", { [LOCK]: { folder: true } }],
  ["a pid that a full disk cut", { [`${LOCK}/pid`]: "", [`${LOCK}/a.md`]: "" }],
  ["a pid that is now its own", { [`${LOCK}/pid`]: String(process.pid) }],
  ["an earlier process with its pid", { [`${LOCK}/${fromEarlier()}/a.md`]: "" }],
  ["a container that has gone", { [`${LOCK}/${fromContainer()}/a.md`]: "" }]
])("takes over from %s", ([, left]) =>
  Effect.gen(function* () {
    const out = tempTree(left)
    yield* buildTree(two, out)
    expect([namesOf(entriesOf(out)), fs.existsSync(join(out, LOCK))]).toEqual([["a", "b"], false])
  })
)

it.scopedLive("yields to a build in another container, and leaves its drafts", () =>
  Effect.gen(function* () {
    const drafts = `${LOCK}/${fromContainer()}`
    const out = tempTree({ [`${drafts}/a.md`]: "" })
    yield* heartbeat(join(out, drafts))
    expect((yield* Effect.flip(buildTree(two, out))).message).toContain("another build")
    expect(fs.readdirSync(join(out, drafts))).toEqual(["a.md"])
  })
)

it.live("publishes nothing once its lock has been taken", () =>
  Effect.gen(function* () {
    const out = tempTree()
    const onProgress = () => Effect.sync(() => fs.rmSync(join(out, LOCK), { recursive: true, force: true }))
    yield* Effect.flip(buildTree(two, out, { onProgress }))
    expect(fs.readdirSync(join(out, FOLDER))).toEqual([])
  })
)

it.scopedLive("gives a dead lock to exactly one of many builds that arrive together", () =>
  Effect.gen(function* () {
    const folder = tempTree({ [`.building/${fromEarlier()}/a.md`]: "" })
    const claims = Array.from({ length: 8 }, () => Effect.isSuccess(openSiteFolder(folder)))
    expect((yield* Effect.all(claims, { concurrency: "unbounded" })).filter(Boolean)).toHaveLength(1)
  })
)

it.live("does not empty the site for a source that cannot list and has no names", () =>
  Effect.gen(function* () {
    const out = tempTree()
    yield* buildTree(two, out)
    const blind = HttpProvider.layerFetch({ url: "http://127.0.0.1", layout: "plain", poll: false })
    expect(codesOf(yield* Effect.flip(buildFrom(blind, out)))).toEqual(["nothing-pinned"])
    expect(namesOf(entriesOf(out))).toEqual(["a", "b"])
  })
)

it.scopedLive("turns Jekyll off for GitHub Pages, unless the site is made with it", () =>
  Effect.gen(function* () {
    const [plain, jekyll] = [tempTree(), tempTree({ "_config.yml": "" })]
    for (const out of [plain, plain, jekyll]) yield* buildTree(two, out)
    expect([plain, jekyll].map((out) => fs.existsSync(join(out, ".nojekyll")))).toEqual([true, false])
  })
)
