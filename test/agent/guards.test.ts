import { expect, it } from "@effect/vitest"
import { Effect, Logger } from "effect"
import { textOf } from "../../src/agent/AgentTool.js"
import { openConversation } from "../../src/agent/Conversation.js"
import { MemoryProvider } from "../../src/index.js"
import { puppet, serviceOf, skill } from "../support/service.js"

it.scoped("tells the log, and not the model, why a provider failed", () =>
  Effect.gen(function* () {
    const source = yield* puppet("source", "tides")
    const conversation = openConversation(yield* serviceOf(source.layer), {})
    yield* conversation.catalog
    source.state.trouble = Effect.die(new Error("Cannot connect with the password hunter2"))
    const logged = []
    const texts = yield* Effect.all([
      Effect.map(conversation.call("load_skill", { name: "tides" }), textOf),
      Effect.map(conversation.call("read_skill_resource", { name: "tides", path: "a.md" }), textOf),
      conversation.invoke("/tides")
    ]).pipe(
      Effect.provide(
        Logger.replace(
          Logger.defaultLogger,
          Logger.make(({ message }) => logged.push(String(message)))
        )
      )
    )
    for (const text of texts) {
      expect(text).toMatch(/Cannot reach skill "tides".*Try again later/)
      expect(text).not.toContain("hunter2")
    }
    expect(logged.filter((line) => line.includes("hunter2"))).toHaveLength(3)
  })
)

it.scoped("looks at the catalog once for all that a message mentions, and once for each load", () =>
  Effect.gen(function* () {
    const skills = yield* serviceOf(MemoryProvider.layer([skill("tides")]))
    let looks = 0
    const snapshot = (lookup) => Effect.tap(skills.snapshot(lookup), () => void looks++)
    const mentions = Array.from({ length: 1000 }, (_, index) => `$x${index}`).join(" ")
    expect(yield* openConversation({ ...skills, snapshot }, {}).invoke(`${mentions} $tides`)).toContain(
      "Body of tides."
    )
    expect(looks).toBe(2)
  })
)
