import { CommandExecutor } from "@effect/platform/CommandExecutor"
import * as NodeCommandExecutor from "@effect/platform-node/NodeCommandExecutor"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Scheduler } from "effect"
import { makeRunGit } from "../../../src/sources/git/runGit.js"
import { repository } from "./repository.js"

it.live("loses no output of a quick git when the host's fibers are kept waiting", () =>
  Effect.gen(function* () {
    const { folder, first } = repository({ file: "" })
    const run = makeRunGit(yield* CommandExecutor)
    const { stdout } = yield* run({ gitDir: `${folder}/.git`, args: ["rev-parse", "HEAD"] }).pipe(
      Effect.withScheduler(Scheduler.timer(100)),
      Effect.timeout("10 seconds")
    )
    expect(stdout.toString()).toBe(`${first}\n`)
  }).pipe(Effect.provide(Layer.provide(NodeCommandExecutor.layer, NodeFileSystem.layer)))
)
