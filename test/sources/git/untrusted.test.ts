import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { vi } from "vitest"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { codesOf, namesOf } from "../../support/service.js"
import { commitsOf, messagesOf, refreshed, repository, textOf } from "./repository.js"

it.scopedLive("follows links inside the repository, even out of `path`, and puts none that leaves it on disk", () =>
  Effect.gen(function* () {
    const outside = tempTree({ "stolen/SKILL.md": skillMd("stolen"), secret: "Secret." })
    const repo = repository({
      ".agents/skills": { link: "../skills" },
      "skills/a/SKILL.md": skillMd("a"),
      "skills/a/alias": { link: "SKILL.md" },
      "skills/a/leak": { link: join(outside, "secret") },
      "skills/a/loop": { link: "loop" },
      "skills/b": { link: "../vendor/b" },
      "skills/stolen": { link: `../top/${"../".repeat(20)}${outside}/stolen` },
      top: { link: "." },
      "vendor/b/SKILL.md": skillMd("b"),
      "unrelated/SKILL.md": skillMd("unrelated")
    })
    const skills = yield* repo.open({ path: "./.agents/skills/" })
    const snapshot = yield* skills.snapshot()
    expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([["a", "b"], Array(3).fill("link-outside")])
    expect((yield* skills.listResources("a")).map(({ path }) => path)).toEqual(["alias"])
    expect((yield* Effect.flip(skills.readResource("a", "leak")))._tag).toBe("ResourceNotFound")
    expect(fs.readdirSync(repo.cache, { recursive: true }).join()).not.toMatch(/leak|stolen|unrelated/)
  })
)

it.scopedLive("runs no hook, filter or submodule, changes no byte, and ignores a parent git's variables", () =>
  Effect.gen(function* () {
    const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
    const files = { "a/SKILL.md": skillMd("a"), "a/note": "$Id$ $Format:%H$\nend\n", "a/big": pointer, "a/none": "" }
    const repo = repository(files)
    const attributes = "* text eol=crlf ident filter=spy diff=spy export-subst\nnone export-ignore\n"
    writeTree(repo.folder, { ".gitattributes": attributes })
    repo.git("add", ".gitattributes")
    repo.git("update-index", "--add", "--cacheinfo", `160000,${repo.first},module`)
    repo.git("commit", "-m", "Attributes")
    const spy = join(repo.home, "hooks/reference-transaction")
    writeTree(repo.home, {
      "hooks/reference-transaction": `#!/bin/sh\ntouch ${repo.home}/ran\n`,
      ".gitconfig": `[core]\nautocrlf = true\nhooksPath = ${repo.home}/hooks\nfsmonitor = ${spy}\n[filter "spy"]\nsmudge = ${spy}\n[diff "spy"]\ntextconv = ${spy}\n[protocol]\nallow = always\n[url "ext::${spy} "]\ninsteadOf = alias:\n`
    })
    fs.chmodSync(spy, 0o755)
    for (const name of ["GIT_DIR", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE", "GIT_NAMESPACE"])
      vi.stubEnv(name, join(repo.home, "parent"))

    const skills = yield* repo.open()
    expect(codesOf(yield* skills.snapshot()).sort()).toEqual(["git-lfs-pointer", "git-submodule"])
    for (const [path, text] of Object.entries(files))
      expect(textOf(yield* skills.readResource("a", path.slice(2)))).toBe(text)
    expect(messagesOf(yield* repo.snapshot({ git: "alias:x" }))).toContain("transport 'ext' not allowed")
    expect(fs.readdirSync(repo.home)).toEqual([".gitconfig", "hooks"])
  })
)

it.scopedLive("leaves out the names of a hand-made tree that git would not check out", () =>
  Effect.gen(function* () {
    const repo = repository({ "SKILL.md": skillMd("skills") })
    const blob = repo.git("rev-parse", "HEAD:SKILL.md")
    const inner = repo.feed(`100644 blob ${blob}\tplanted\n`, "mktree")
    const lines = [
      `100644 blob ${blob}\tSKILL.md`,
      ...["..", ".GIT", "x".repeat(300)].map((name) => `040000 tree ${inner}\t${name}`)
    ]
    repo.git("update-ref", "HEAD", repo.git("commit-tree", "-m", "Odd", repo.feed(`${lines.join("\n")}\n`, "mktree")))
    const snapshot = yield* repo.snapshot()
    expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([["skills"], Array(3).fill("git-file-skipped")])
    expect(fs.readdirSync(repo.cache, { recursive: true }).join()).not.toContain("planted")
  })
)

it.scopedLive("refuses a commit over a limit by its name, and goes on serving the one before", () =>
  Effect.gen(function* () {
    const repo = repository({ "a/SKILL.md": skillMd("a") })
    const skills = yield* repo.open({ limits: { checkoutBytes: 1000 } })
    yield* skills.list()
    repo.commit({ "a/big": randomBytes(50_000) })
    const snapshot = yield* refreshed(skills)
    expect([commitsOf(snapshot), messagesOf(snapshot)]).toEqual([
      [repo.first],
      expect.stringContaining("limits.checkoutBytes")
    ])
    for (const limit of ["checkoutFiles", "downloadBytes", "indexBytes"])
      expect(messagesOf(yield* repo.snapshot({ limits: { [limit]: 1 } }))).toContain(`limits.${limit}`)
  })
)

it.scopedLive("refuses wrong options without repeating a secret", () =>
  Effect.gen(function* () {
    const repo = repository()
    for (const options of [
      { git: "ext::false SECRET" },
      { git: "https://me:SEC/RET@host.invalid/x" },
      { git: "https://host.invalid/x?token=SECRET" },
      { git: "http://me:SECRET@host.invalid/x" },
      { git: "ssh://me:SECRET@host.invalid/x" },
      { git: "me:SECRET@host.invalid:x" },
      { git: "https://me:1#SECRET@host.invalid/x" },
      { git: "https://me:1/a/b/tree/SECRET@host.invalid/x" },
      { git: "https://SECRET@host.invalid/x#a", ref: "b" },
      { git: ["SECRET"] },
      ...[{ ref: "a:b" }, { ref: "v*" }, { path: "../x" }, { poll: "soon" }, { branch: "main" }].map((wrong) => ({
        git: "https://SECRET@host.invalid/x",
        ...wrong
      }))
    ]) {
      const failure = yield* Effect.flip(repo.open(options))
      expect([failure._tag, JSON.stringify(failure)]).toEqual(["InvalidOptions", expect.not.stringMatching(/SEC/)])
    }
  })
)
