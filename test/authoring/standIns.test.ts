import { join, relative } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { build, pull, validate } from "../../src/authoring/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { clientOf, talk } from "../agent/support.js"
import { skillMd, tempTree } from "../support/files.js"
import { serviceOf } from "../support/service.js"

const tree = {
  "a/SKILL.md": skillMd("a", "", "See files/."),
  "a/files/chart.png": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
  "a/files/far.md": "../../../shared/ports.md",
  "a/files/near.md": "word.txt",
  "a/files/word.txt": "Oban",
  "a/files/list.txt": "word.txt\n",
  "b/SKILL.md": skillMd("b"),
  "b/gone.md": { link: "nothing" }
}

it.scoped("names a Git LFS pointer, a link that is text and a broken link, in validate, build and pull", () =>
  Effect.gen(function* () {
    const root = tempTree(tree)
    const skills = yield* serviceOf(FileSystemProvider.layerNode({ roots: [root], watch: false }))
    for (const { diagnostics } of [
      yield* validate([root]),
      yield* build(skills, { out: tempTree() }),
      yield* pull(skills, { names: "all", out: join(tempTree(), "out") })
    ])
      expect(diagnostics.map(({ code, path }) => `${code} ${relative(root, path)}`).sort()).toEqual([
        "git-lfs-pointer a/files/chart.png",
        "link-as-text a/files/far.md",
        "link-as-text a/files/near.md",
        "link-left-out b/SKILL.md"
      ])
  })
)

it("names them to a model", async () => {
  const { say } = await talk(await clientOf([], { roots: [tempTree(tree)] }))
  const read = (path: string) => say("read_skill_resource", { name: "a", path })
  expect(await read("files/chart.png")).toContain("<skill_note>This is a Git LFS pointer")
  expect(await read("files/far.md")).toContain("checked out as text")
  expect(await read("files/word.txt")).not.toContain("skill_note")
  expect(await say("load_skill", { name: "b" })).toMatch(/Body.\n<skill_note>This skill has 1 link that cannot be/)
})
