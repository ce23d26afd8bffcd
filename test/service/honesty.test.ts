import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as TestClock from "effect/TestClock"
import { textOf } from "../../src/agent/AgentTool.js"
import { openConversation } from "../../src/agent/Conversation.js"
import {
  DiscoveryNotSupported,
  MemoryProvider,
  providerLayer,
  SkillAccessDenied,
  SkillUnavailable
} from "../../src/index.js"
import { connect, served } from "../adapters/mcp/support.js"
import { cli } from "../support/cli.js"
import { tempTree } from "../support/files.js"
import { codesOf, puppet, serviceOf, settle, skill } from "../support/service.js"

const members = {
  name: "shelf",
  get: (name) => Effect.succeed(skill(name)),
  readResource: () => Effect.succeed(new Uint8Array())
}

it.scoped("gives one answer for both ways of being unable to discover", () =>
  Effect.gen(function* () {
    for (const names of [["tides"], undefined]) {
      let asked = 0
      const discover = () => Effect.suspend(() => ++asked && new DiscoveryNotSupported({}))
      const [lacking, refusing] = yield* Effect.forEach([undefined, discover], (discover) =>
        Effect.gen(function* () {
          const skills = yield* serviceOf(providerLayer({ ...members, names, discover }))
          const { call } = openConversation(skills, {})
          const filtered = openConversation(skills, { names: ["knots"] })
          const results = [
            call("load_skill", { name: "knots" }),
            filtered.call("load_skill", { name: "knots" }),
            call("find_skills", { query: "knots" })
          ]
          return {
            snapshot: yield* skills.snapshot(),
            get: yield* Effect.flip(skills.get("knots")),
            discover: (yield* Effect.flip(skills.discover("shelf")))._tag,
            told: (yield* Effect.all(results)).map(textOf)
          }
        })
      )
      expect(refusing).toEqual(lacking)
      expect(lacking).toMatchObject({
        snapshot: { complete: true },
        get: { _tag: "SkillNotFound", cannotList: ["shelf"] }
      })
      expect(codesOf(lacking.snapshot)).toEqual(names ? [] : ["nothing-pinned"])
      for (const text of lacking.told) expect(text).toMatch(/cannot tell/i)
      yield* Effect.zipRight(TestClock.adjust("5 minutes"), settle)
      expect(asked).toBe(1)
    }
  })
)

it.scoped("logs an outage, a recovery and a lost skill once, for any number of cwds and reads", () => {
  const lines = []
  return Effect.gen(function* () {
    const source = yield* puppet("shelf", "a", "b")
    const skills = yield* serviceOf(source.layer)
    const use = Effect.forEach(["/x", "/y", "/x"], (cwd) =>
      openConversation(skills, { cwd }).call("load_skill", { name: "a" })
    )
    yield* use
    source.state.trouble = new SkillUnavailable({ reason: "no route" })
    yield* Effect.all([source.change("a", "b"), use, TestClock.adjust("10 seconds"), settle, use])
    source.state.trouble = Effect.void
    yield* Effect.all([TestClock.adjust("1 minute"), settle, use, source.change("a"), use, source.change("a"), use])
    expect(lines).toEqual([
      expect.stringMatching(/^WARN Provider "shelf" is down.*no route/),
      'INFO Provider "shelf" answers again.',
      'INFO Provider "shelf" no longer lists "b".'
    ])
  }).pipe(
    Effect.provide(
      Logger.replace(
        Logger.defaultLogger,
        Logger.make(({ logLevel, message }) => void lines.push(`${logLevel.label} ${message}`))
      )
    )
  )
})

it.scoped("says that a skill has not changed only if it has not", () =>
  Effect.gen(function* () {
    let body = "cluster vg"
    const skills = yield* serviceOf(
      providerLayer({ ...members, names: ["a"], get: () => Effect.succeed(skill("a", { body })) })
    )
    const load = Effect.map(
      Effect.suspend(() => conversation.call("load_skill", { name: "a" })),
      textOf
    )
    const conversation = openConversation(skills, {})
    expect(yield* Effect.zipRight(load, load)).toContain("has not changed")
    body = "cluster 0a"
    expect(yield* load).toContain(body)
  })
)

it("tells a model no database, ssh or git address, over MCP either", async () => {
  const sources = [
    "postgres://db.test/skills",
    "git@git.test:crew/kit#abc",
    "ssh://git.test/kit",
    "https://git.test/crew/kit#abc"
  ]
  const failing = (name, failure) =>
    providerLayer({
      ...members,
      name,
      discover: () => Effect.succeed({ candidates: [{ ...skill(name), locator: name }] }),
      get: () => failure
    })
  const { handler } = await served({
    providers: [
      MemoryProvider.layer(
        [...sources, "https://site.example/"].map((source, index) => skill(`s${index}`, { source }))
      ),
      failing("down", new SkillUnavailable({ reason: sources[0] })),
      failing("denied", new SkillAccessDenied({ reason: sources[1] }))
    ]
  })
  const client = await connect(handler)
  const told = async (name) => {
    const asks = [
      client.callTool({ name: "load_skill", arguments: { name } }),
      client.getPrompt({ name }),
      client.readResource({ uri: `skill://${name}/SKILL.md` })
    ]
    return (await Promise.all(asks.map((ask) => ask.then(JSON.stringify, String)))).join()
  }
  for (const name of ["s0", "s1", "s2", "s3", "down", "denied"]) expect(await told(name)).not.toContain(".test")
  expect(await told("s4")).toContain("site.example")
})

it("shows why a named skill's source or file failed", () => {
  const cwd = tempTree({ "root/tides/SKILL.md": "No frontmatter." })
  expect(cli(["show", "tides", "--root", "root"], { cwd }).stderr).toContain("[frontmatter-missing]")
  expect(cli(["read", "tides", "a.md", "--root", "typo"], { cwd }).stderr).toContain("[root-missing]")
  const { stderr } = cli(["pull", "tides", "--out", "out", "--git", "./nowhere"], { cwd })
  expect(stderr).toMatch(/^effect-skills: .*nowhere.*\n$/)
})
