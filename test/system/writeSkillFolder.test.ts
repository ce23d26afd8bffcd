import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { MemoryProvider } from "../../src/index.js"
import { materialize, writeSkillFolder } from "../../src/system/skillFolder.js"
import { tempTree } from "../support/files.js"
import { serviceOf, skill } from "../support/service.js"

const resources = { "scripts/run.sh": { content: "echo", executable: true }, "a/b/data.bin": new Uint8Array([0, 255]) }
const service = (options = {}) => serviceOf(MemoryProvider.layer([skill("tool", { resources })], options))
const modeOf = (...path: Array<string>) => fs.statSync(join(...path)).mode & 0o777

it.scoped("writes a skill whole, with its executable bits", () =>
  Effect.gen(function* () {
    const folder = join(tempTree(), "new", "tool")
    const written = yield* writeSkillFolder(yield* service(), "tool", folder)
    expect(written.map(({ path }) => path)).toEqual(["SKILL.md", "a/b/data.bin", "scripts/run.sh"])
    expect(fs.readFileSync(join(folder, "SKILL.md"), "utf8")).toContain("Body of tool.")
    expect([...fs.readFileSync(join(folder, "a/b/data.bin"))]).toEqual([0, 255])
    expect([modeOf(folder, "scripts/run.sh") & 0o100, modeOf(folder, "SKILL.md") & 0o100]).toEqual([0o100, 0])
    expect(fs.readdirSync(dirname(folder))).toEqual(["tool"])
  })
)

it.scoped("leaves nothing when it cannot write everything", () =>
  Effect.gen(function* () {
    const [root, skills] = [tempTree(), yield* service()]
    const listing = (...paths: Array<string>) => ({
      ...skills,
      listResources: () => Effect.succeed(paths.map((path) => ({ path })))
    })
    const cases = [
      [yield* service({ resourceListing: false }), "ResourceListingNotSupported"],
      [listing("../escape"), "InvalidResourcePath"],
      [listing(join(root, "absolute")), "InvalidResourcePath"],
      [listing("a/.GIT/config"), "InvalidResourcePath"],
      [listing("a/b/data.bin", "a//b/data.bin"), "InvalidSkill"],
      [listing("scripts/run.sh", "missing"), "ResourceNotFound"],
      [{ ...listing("a", "a/b"), readResource: () => Effect.succeed(new Uint8Array(1)) }, "SkillWriteFailed"],
      [{ ...listing("a", "b"), readResource: () => Effect.succeed(new Uint8Array(400)) }, "LimitExceeded"]
    ] as const
    for (const [files, tag] of cases) {
      const writing = writeSkillFolder(files, "tool", join(root, "tool"), { limits: { archiveBytes: 1000 } })
      expect((yield* Effect.flip(writing))._tag).toBe(tag)
      expect(fs.readdirSync(root)).toEqual([])
    }
  })
)

it.scoped("fills an empty folder, and keeps out of one that is not", () =>
  Effect.gen(function* () {
    const [root, skills] = [tempTree({ "full/mine": "kept", empty: { folder: true } }), yield* service()]
    yield* writeSkillFolder(skills, "tool", join(root, "empty"))
    expect(fs.readdirSync(join(root, "empty"))).toContain("SKILL.md")
    expect((yield* Effect.flip(writeSkillFolder(skills, "tool", join(root, "full")))).message).toContain("not empty")
    expect(fs.readdirSync(join(root, "full"))).toEqual(["mine"])
  })
)

it.scoped("materializes a skill read-only, for as long as its scope", () =>
  Effect.gen(function* () {
    const folder = yield* materialize(yield* service(), "tool").pipe(
      Effect.tap((made) => {
        const modes = [".", "a", "a/b", "scripts/run.sh", "SKILL.md"].map((path) => modeOf(made, path))
        expect(modes).toEqual([0o555, 0o555, 0o555, 0o555, 0o444])
      }),
      Effect.scoped
    )
    expect(fs.existsSync(dirname(folder))).toBe(false)
  })
)
