import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { why } from "../../src/authoring/index.js"
import { SkillService } from "../../src/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { skillMd, tempTree } from "../support/files.js"
import { serviceOf } from "../support/service.js"

it.scopedLive.each(["pyvenv.cfg", "conda-meta/history"])("explains a skill in an environment marked by %s", (mark) =>
  Effect.gen(function* () {
    const root = tempTree({ [`env/${mark}`]: "", "env/lib/tides/SKILL.md": skillMd("tides") })
    const skills = yield* serviceOf(FileSystemProvider.layerNode({ roots: [root], watch: false }))
    const { listed, sightings } = yield* Effect.provideService(why("tides"), SkillService, skills)
    expect([listed, sightings]).toMatchObject([false, [{ fate: "ignored" }]])
  })
)
