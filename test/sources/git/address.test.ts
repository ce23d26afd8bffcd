import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { vi } from "vitest"
import { settingsOf } from "../../../src/sources/git/options.js"
import { readRepository, readSite } from "../../../src/sources/git/shorthand.js"
import { cli } from "../../support/cli.js"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { codesOf, namesOf } from "../../support/service.js"
import { commitsOf, repository } from "./repository.js"

const skills = (...names: Array<string>) =>
  Object.fromEntries(names.map((path) => [`${path}/SKILL.md`, skillMd(path.split("/").at(-1))]))

/** A repository that `crew/kit` leads to on two hosts. Git may use nothing but local folders. */
const forge = () => {
  const repo = repository(skills("sea/tides", "land/knots"))
  const hosts = ["https://forge.invalid/", "https://github.com/"].map((host) => `insteadOf = ${host}`)
  writeTree(repo.home, {
    ".gitconfig": [`[url "file://${repo.home}/"]`, ...hosts, "[uploadpack]", "allowFilter = true"].join("\n"),
    "crew/kit": { link: repo.folder }
  })
  vi.stubEnv("GIT_ALLOW_PROTOCOL", "file")
  return repo
}

const KIT = "https://github.com/crew/kit"

it.effect.each([
  [`${KIT}/tree/main/sea/tide%20tables/`, KIT, "main", "sea/tide tables"],
  [`${KIT}/blob/v1/sea/tides/SKILL.md?plain=1#L4`, KIT, "v1", "sea/tides"],
  [`${KIT}/tree/HEAD/src/tree/a`, KIT, undefined, "src/tree/a"],
  [`${KIT}/commit/1234abc`, KIT, "1234abc", ""],
  [`${KIT}/releases/tag/kit%401.0`, KIT, "kit@1.0", ""],
  [`${KIT}?tab=readme-ov-file#usage`, KIT, undefined, ""],
  [`${KIT}.git#feature/x`, `${KIT}.git`, "feature/x", ""],
  ["https://a.invalid/x/y/src/z/-/tree/main/sea?ref_type=heads", "https://a.invalid/x/y/src/z", "main", "sea"],
  ["https://codeberg.org/crew/kit/src/branch/main/sea", "https://codeberg.org/crew/kit", "main", "sea"],
  ["git@a.invalid:crew/kit.git#v1", "git@a.invalid:crew/kit.git", "v1", ""]
])("reads %s", ([git, url, ref, path]) =>
  Effect.map(settingsOf({ git }), (settings) => expect(settings).toMatchObject({ address: { url }, ref, path }))
)

it.scopedLive("finds where a branch's name ends in a page's address, and remembers that offline", () =>
  Effect.gen(function* () {
    const repo = forge()
    repo.git("switch", "-c", "feature/sea")
    repo.commit(skills("sea/waves"))
    const git = "https://forge.invalid/crew/kit/tree/feature/sea/sea"
    expect(namesOf((yield* repo.snapshot({ git })).skills)).toEqual(["tides", "waves"])
    repo.goOffline()
    const offline = yield* repo.snapshot({ git })
    expect([namesOf(offline.skills), codesOf(offline)]).toEqual([
      ["tides", "waves"],
      ["git-stale", "provider-failed"]
    ])
  })
)

it.scopedLive("takes an address at its word where a repository is there", () =>
  Effect.gen(function* () {
    const other = repository(skills("other"))
    const repo = forge()
    const addresses = [`${repo.folder}#main`, "https://forge.invalid/crew/kit/tree/main/sea"]
    const listed = Effect.forEach(addresses, (git) => Effect.map(repo.snapshot({ git }), (all) => namesOf(all.skills)))
    expect(yield* listed).toEqual([["knots", "tides"], ["tides"]])
    writeTree(repo.base, { "skills#main": { link: other.folder }, "skills/tree/main/sea": { link: other.folder } })
    expect(yield* listed).toEqual([["other"], ["other"]])
  })
)

it.scopedLive("finds a commit by a short id, unless a branch has that name", () =>
  Effect.gen(function* () {
    const repo = forge()
    const second = repo.commit(skills("waves"))
    const short = repo.first.slice(0, 7)
    const served = Effect.map(repo.snapshot({ git: `${KIT}#${short}` }), commitsOf)
    expect([yield* served, yield* served]).toEqual([[repo.first], [repo.first]])
    repo.git("branch", short)
    expect(yield* served).toEqual([second])
  })
)

it.scopedLive.each([
  ["crew/kit", { git: KIT }],
  ["crew/kit/sea/@tides#v1", { git: KIT, ref: "v1", path: "sea", include: ["tides"] }],
  ["crew/kit/sea/tides/SKILL.md", { git: KIT, path: "sea/tides" }],
  ["crew/kit/tree/main/sea", { git: `${KIT}/tree/main/sea` }],
  ["crew/kit#v1@tides", { git: KIT, ref: "v1", include: ["tides"] }],
  ["crew/kit#kit@1.0", { git: KIT, ref: "kit@1.0" }],
  ["github.com/crew/kit/tree/main", { git: `${KIT}/tree/main` }],
  ["github:crew/kit#v1", { git: KIT, ref: "v1" }],
  ["gitlab:crew/sea/kit", { git: "https://gitlab.com/crew/sea/kit" }]
])("spells out the shorthand %s", ([text, whole]) =>
  Effect.gen(function* () {
    repository()
    vi.stubEnv("GIT_ALLOW_PROTOCOL", "file")
    expect(yield* readRepository(text)).toEqual({
      kind: "repository",
      repository: whole,
      notice: expect.stringContaining(whole.git)
    })
  })
)

it.scopedLive("leaves github:owner/repo to an ssh host of that name", () =>
  Effect.gen(function* () {
    repository()
    vi.stubEnv("GIT_SSH_VARIANT", "simple")
    for (const [said, git] of [
      ["Permission denied (publickey).", "github:crew/kit"],
      ["ssh: Could not resolve hostname github.com: Try again", "github:crew/kit"],
      ["ssh: Could not resolve hostname github: Name or service not known", KIT]
    ]) {
      vi.stubEnv("GIT_SSH_COMMAND", `f() { echo '${said}' >&2; exit 255; }; f`)
      expect(yield* readRepository("github:crew/kit")).toMatchObject({ repository: { git } })
    }
  })
)

it("takes a forge's page for a repository, and its downloads for files", () => {
  const urls = [
    `${KIT}/blob/main/SKILL.md`,
    "https://gitlab.com/a/b/-/raw/main/src/a.zip",
    "https://a.invalid/x/y/tree/z"
  ]
  expect(urls.map((url) => readSite(url).kind)).toEqual(["repository", "site", "site"])
})

it("prints a shorthand's address, prefers a path to it, and reads none from a file", () => {
  const other = repository(skills("other"))
  const { home } = forge()
  const cwd = tempTree({ "config.json": JSON.stringify({ repositories: ["crew/kit"] }) })
  const list = (...args: Array<string>) =>
    cli(["list", ...args], { cwd, env: { HOME: home, GIT_ALLOW_PROTOCOL: "file" } })
  expect(list("--git", "crew/kit@tides")).toMatchObject({
    stdout: expect.stringMatching(/^tides .*\n$/),
    stderr: expect.stringContaining(KIT)
  })
  expect(list("--config", "config.json").stderr).toContain("there is no repository at")
  writeTree(cwd, { "crew/kit.git": { link: other.folder } })
  expect(list("--git", "crew/kit#main")).toMatchObject({ stdout: expect.stringMatching(/^other /), stderr: "" })
})
