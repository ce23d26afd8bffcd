import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { membersOf, TextKey } from "../../../src/provider/Provider.js"
import { skillMd } from "../../support/files.js"
import { repository } from "./repository.js"

const keysIn = (repo: ReturnType<typeof repository>, options = {}) =>
  Layer.build(repo.layer(options)).pipe(
    Effect.flatMap((built) => membersOf(built).discover({ cwd: "/" })),
    Effect.map(({ candidates }) => Object.fromEntries(candidates.map((each) => [each.name, each[TextKey]]))),
    Effect.scoped
  )

it.live("keys each skill by its file's bytes, through links too", () =>
  Effect.gen(function* () {
    const files = { plain: "skills/plain/SKILL.md", flat: "skills/flat.md", far: "lib/far/SKILL.md", odd: "lib/text" }
    const repo = repository({
      ...Object.fromEntries(Object.entries(files).map(([name, path]) => [path, skillMd(name)])),
      "skills/far": { link: "../lib/far" },
      "skills/odd/SKILL.md": { link: "../../lib/text" }
    })
    const blobIds = () =>
      Object.fromEntries(Object.entries(files).map(([name, path]) => [name, repo.git("rev-parse", `HEAD:${path}`)]))
    const before = yield* keysIn(repo, { path: "skills" })
    expect(before).toEqual(blobIds())

    repo.commit({ [files.odd]: skillMd("odd", "", "Edited."), "skills/plain/notes.md": "New." })
    const after = yield* keysIn(repo, { path: "skills" })
    expect(after).toEqual(blobIds())
    expect(Object.keys(after).filter((name) => after[name] !== before[name])).toEqual(["odd"])
  })
)

it.live("serves a checkout that has no blob ids, with no keys", () =>
  Effect.gen(function* () {
    const repo = repository({ "a/SKILL.md": skillMd("a") })
    yield* keysIn(repo)
    const manifest = join(repo.stores()[0], repo.first, "checkout.json")
    fs.writeFileSync(manifest, JSON.stringify({ ...JSON.parse(fs.readFileSync(manifest, "utf8")), blobs: undefined }))
    expect(yield* keysIn(repo)).toStrictEqual({ a: undefined })
  })
)
