import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { createSkills } from "../../src/adapters/promise/index.js"
import { validate } from "../../src/authoring/index.js"
import { configuredService } from "../../src/config/providers.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { own, zipOf } from "../archive/archives.js"
import { cli } from "../support/cli.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { codesOf, namesOf, serviceOf } from "../support/service.js"

const packed = () =>
  zipOf([
    ["tides/SKILL.md", own[1]],
    ["tides/run.sh", "RUN", 0o755],
    ["tides/.env", "KEY"]
  ])

it.scopedLive("reads a root that is an archive, under the host's word on folders", () =>
  Effect.gen(function* () {
    const folder = tempTree({
      "download.skill": yield* Effect.promise(packed),
      "bad.zip": "text",
      "folder.zip/knots/SKILL.md": skillMd("knots"),
      "config.json": JSON.stringify({
        roots: ["download.skill", "bad.zip", "folder.zip"],
        folders: { category: "raw", load: "SAFE" }
      })
    })
    const skills = yield* serviceOf(...(yield* configuredService({}, join(folder, "config.json"), false)).providers)
    const snapshot = yield* skills.snapshot()
    expect(snapshot.skills).toMatchObject([{ name: "knots" }, { name: "tides", category: "raw" }])
    expect(codesOf(snapshot)).toEqual(["archive-invalid"])
    expect(yield* skills.listResources("tides", { invoker: "model" })).toEqual([
      { path: "run.sh", size: 3, executable: true }
    ])
    expect(Buffer.from(yield* skills.readResource("tides", "run.sh")).toString()).toBe("RUN")
  })
)

it("names the packed skills in a root, unless they are unpacked or a skill's own files", async () => {
  const root = tempTree({
    ...Object.fromEntries(
      ["a.skill", "b.zip", "sea/c.skill", "sea/data.zip", "d.skill", "d/e.skill"].map((name) => [name, ""])
    ),
    "d/SKILL.md": skillMd("d")
  })
  await using skills = await createSkills({ roots: [root], watch: false })
  expect((await skills.snapshot()).diagnostics.map(({ code, path }) => `${code} ${path}`).sort()).toEqual(
    ["a.skill", "b.zip", "sea/c.skill"].map((name) => `skill-packed ${join(root, name)}`)
  )
})

it("names a packed skill that is given where only a folder will do", async () => {
  const path = join(tempTree({ "tides.skill": await packed() }), "tides.skill")
  const skills = await createSkills({ providers: [FileSystemProvider.layerNode({ roots: [path], watch: false })] })
  const reports = [await skills.snapshot().finally(skills.close), await Effect.runPromise(validate([path]))]
  for (const { diagnostics } of reports)
    expect(diagnostics).toMatchObject([{ severity: "error", message: expect.stringContaining("a packed skill") }])
})

it("reads ~ as the home folder, unless a folder has that name", async () => {
  const HOME = tempTree({ "mine/knots/SKILL.md": skillMd("knots"), "tides.skill": await packed() })
  await using skills = await createSkills({ roots: ["~/mine"], home: HOME, watch: false })
  expect(namesOf(await skills.list())).toEqual(["knots"])
  const cwd = writeTree(tempTree(), { "~/mine/local/SKILL.md": skillMd("local") })
  cli(["pull", "--all", "--root=~/tides.skill", "--root=~/mine", "--out=~/out"], { cwd, env: { HOME } })
  expect(["tides/run.sh", "local", "knots"].map((path) => existsSync(join(HOME, "out", path)))).toEqual([
    true,
    true,
    false
  ])
})
