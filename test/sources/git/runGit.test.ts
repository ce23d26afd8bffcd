import { CommandExecutor } from "@effect/platform/CommandExecutor"
import * as NodeCommandExecutor from "@effect/platform-node/NodeCommandExecutor"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Scheduler } from "effect"
import * as GitProvider from "../../../src/sources/git/GitProvider.js"
import { makeRunGit } from "../../../src/sources/git/runGit.js"
import { nodeSpawner } from "../../../src/sources/git/spawn.js"
import { skillMd } from "../../support/files.js"
import { serviceOf } from "../../support/service.js"
import { repository } from "./repository.js"

const platform = Layer.provide(NodeCommandExecutor.layer, NodeFileSystem.layer)

describe.each([
  ["the platform's executor", Effect.provide(CommandExecutor, platform)],
  ["Node alone", Effect.succeed(nodeSpawner)]
])("with %s", (_, spawner) => {
  it.live("loses no output of a quick git when the host's fibers are kept waiting", () =>
    Effect.gen(function* () {
      const { folder, first } = repository({ file: "" })
      const run = makeRunGit(yield* spawner)
      const { stdout } = yield* run({ gitDir: `${folder}/.git`, args: ["rev-parse", "HEAD"] }).pipe(
        Effect.withScheduler(Scheduler.timer(100)),
        Effect.timeout("10 seconds")
      )
      expect(stdout.toString()).toBe(`${first}\n`)
    })
  )

  it.live("fails, and gives no exit code, when a signal ends git", () =>
    Effect.gen(function* () {
      const args = ["-c", "alias.die=!kill -KILL $PPID", "die"]
      const { reason } = yield* Effect.flip(makeRunGit(yield* spawner)({ gitDir: `${repository().folder}/.git`, args }))
      expect(reason).toContain("git did not run to its end")
    })
  )
})

it.live("fails with a reason when the system refuses the arguments", () =>
  Effect.gen(function* () {
    const { reason } = yield* Effect.flip(makeRunGit(nodeSpawner)({ gitDir: "absent", args: ["x".repeat(1 << 22)] }))
    expect(reason).toContain("git did not run to its end")
  })
)

it.scopedLive("lists skills through the host's CommandExecutor", () =>
  Effect.gen(function* () {
    const options = repository({ "a/SKILL.md": skillMd("a") }).options({})
    const skills = yield* serviceOf(Layer.provide(GitProvider.layer(options), platform))
    expect((yield* skills.get("a")).body).toBe("Body.")
  })
)
