import { HttpApi, HttpApiBuilder, HttpApiEndpoint, HttpApiGroup, HttpServer, OpenApi } from "@effect/platform"
import { Context, Effect, Layer, Logger, Schema, Tracer } from "effect"
import { describe, expect, it } from "vitest"
import { contextOf } from "../../src/adapters/promise/client.js"
import { createSkills } from "../../src/adapters/promise/index.js"
import { pull } from "../../src/authoring/index.js"
import {
  MemoryProvider,
  makeConversation,
  Resource,
  SearchHit,
  SecureSkill,
  SkillDefinition,
  SkillDescriptor,
  SkillNotFound,
  SkillService,
  UsageEvent,
  UsageLog
} from "../../src/index.js"
import { drive as aiSdk } from "../adapters/ai-sdk/drive.js"
import { calling } from "../adapters/contract.js"
import { drive as effectAi } from "../adapters/effect-ai/drive.js"
import { drive as langchain } from "../adapters/langchain/drive.js"
import { connect, served } from "../adapters/mcp/support.js"
import { clientOf, skill, TIDE_QUESTION, tides } from "../agent/support.js"
import { skillMd, tempTree } from "../support/files.js"
import { bank, bankPolicy } from "../support/guarded.js"

const catalog = () => [
  { ...tides, resources: { "docs/ports.md": "Brest" } },
  skill("knots"),
  SecureSkill.make(bank().skill, bankPolicy)
]

const brief = ({ type, skill, path, tool, error, hits }) =>
  [type, skill, path, tool, error, hits && `[${hits}]`].filter(Boolean).join(" ")

/** The events of all that `use` does. Closing delivers the last ones. */
const eventsOf = async (use, options = {}) => {
  const events = []
  const skills = await clientOf(catalog(), { onEvent: (event) => events.push(event), ...options })
  await use(skills)
  await skills.close()
  for (const event of events)
    expect(Schema.decodeSync(UsageEvent)(JSON.parse(JSON.stringify(event)))).toStrictEqual(event)
  return events
}

describe("usage events", () => {
  it("do not count a copy as a load", async () => {
    const copy = (skills) =>
      Effect.runPromise(pull(Context.get(contextOf(skills), SkillService), { names: ["tides"], out: tempTree() }))
    expect(await eventsOf(copy)).toEqual([])
  })

  it("tell of each of the host's own calls, by the skill's true name", async () => {
    const origin = { caller: "ann", conversation: "c1" }
    const events = await eventsOf(async (skills) => {
      await skills.list()
      await skills.listResources("tides")
      await skills.search("harbour", origin)
      await skills.search("zzz", origin)
      await skills.suggest(TIDE_QUESTION, origin)
      await skills.get("TIDES", origin)
      await skills.get("tidez", origin).catch(() => {})
      await skills.readResource("Tides", "docs/ports.md", origin)
      await skills.callTool("BANK", "quote", { amount: 31_337 }, origin)
      await skills.callTool("bank", "close", { amount: 1 }, origin).catch(() => {})
    })
    expect(events.map(brief)).toEqual([
      "search [tides]",
      "search []",
      "suggest [tides]",
      "load tides",
      "load tidez SkillNotFound",
      "read tides docs/ports.md",
      "call bank quote",
      "call bank close ToolBlocked"
    ])
    for (const event of events) expect(event).toMatchObject({ ...origin, ok: event.error === undefined })
    expect([events[0].query, events[3].provider, events[4].provider]).toEqual(["harbour", "memory", undefined])
    expect(JSON.stringify(events)).not.toContain("amount")
  })

  it("are one for each call of a model, with the outcome that the model got", async () => {
    const events = await eventsOf(async (skills) => {
      const { call } = await skills.conversation({ caller: "ann", conversation: "c1", names: ["tides", "bank"] })
      await call("find_skills", { query: "harbour" }, { callId: "first" })
      await call("load_skill", { name: "Tides" })
      await call("load_skill", { name: "tides", section: "None" })
      await call("load_skill", { name: "knots" })
      await call("read_skill_resource", { name: "tides", path: "docs" })
      await call("read_skill_resource", { name: "tides", path: "gone.md" })
      await call("load_skill", { name: "bank" })
      await call("bank__pay", { amount: 1 })
    })
    expect(events.map(brief)).toEqual([
      "search [tides]",
      "load tides",
      "load tides WrongCall",
      "load knots SkillNotFound",
      "read tides docs",
      "read tides gone.md ResourceNotFound",
      "load bank",
      "call bank pay ApprovalDenied"
    ])
    for (const event of events) expect(event).toMatchObject({ caller: "ann", conversation: "c1", invoker: "model" })
    expect(events[0].callId).toBe("first")
  })

  it("count /name, a preload and a suggestion once, and not again when they are replayed", async () => {
    const events = await eventsOf(async (skills) => {
      const options = { conversation: "c1", suggest: 3 }
      const first = await skills.conversation({ ...options, preload: ["bank"] })
      await first.invoke("/knots tie one")
      await first.reinject()
      await first.catalog()
      const history = ["/knots tie one", "Something of the past.", TIDE_QUESTION].map((text) => ({
        role: "user",
        text
      }))
      await (await skills.conversation(options)).recover(history)
    })
    expect(events.map(brief)).toEqual(["load bank", "load knots", "suggest [tides]"])
    expect(events.slice(0, 2)).toMatchObject([{ preloaded: true }, { invoker: "user", conversation: "c1" }])
  })

  it.each([
    ["the AI SDK", aiSdk],
    ["@effect/ai", effectAi],
    ["LangChain", langchain]
  ])("are not repeated by the steps of a run in %s", async (_, drive) => {
    const script = calling(["load_skill", { name: "bank" }], ["bank__quote", { amount: 1 }])
    const events = await eventsOf((skills) => drive(skills, script, "/knots now", { caller: "ann", suggest: 2 }))
    expect(events.map(({ type, skill, caller }) => [type, skill, caller])).toEqual([
      ["load", "knots", "ann"],
      ["suggest", undefined, "ann"],
      ["load", "bank", "ann"],
      ["call", "bank", "ann"]
    ])
  })

  it("tell what an MCP client uses, and not what the server reads for digests", async () => {
    const events = []
    const roots = [tempTree({ "tides/SKILL.md": skillMd("tides"), "tides/ports.md": "Brest" })]
    const { skills, handler } = await served(
      { roots, onEvent: (event) => events.push(event) },
      { authenticate: () => ({ caller: "ann" }) }
    )
    const client = await connect(handler)
    const anything = { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } }
    const download = (file) => handler.fetch(new Request(`http://localhost/.well-known/agent-skills/${file}`))
    await client.request({ method: "skills/list" }, anything)
    await download("index.json")
    await client.getPrompt({ name: "tides" })
    await client.callTool({ name: "load_skill", arguments: { name: "tides" } })
    await client.readResource({ uri: "skill://tides/SKILL.md" })
    await client.readResource({ uri: "skill://tides/ports.md" })
    await client.readResource({ uri: "skill://gone/ports.md" }).catch(() => {})
    await download("tides.tar.gz")
    await skills.close()
    expect(events.map(brief)).toEqual([
      ...Array(3).fill("load tides"),
      "read tides ports.md",
      "read gone ports.md WrongCall",
      "load tides"
    ])
    for (const event of events) expect(event.caller).toBe("ann")
  })

  it("go from a tenant to its own listener and its parent's, and to no sibling's", async () => {
    const [own, sibling] = [[], []]
    const events = await eventsOf(async (skills) => {
      await skills.child({ name: "globex", onEvent: (event) => sibling.push(event) })
      await (await skills.child({ name: "acme", onEvent: (event) => own.push(event) })).get("tides")
      await (await skills.child({ name: "initech" })).get("knots")
    })
    expect([events.map(({ tenant }) => tenant), own, sibling]).toEqual([["acme", "initech"], [events[0]], []])
  })

  it("cut a long query", async () => {
    const [{ query, error }] = await eventsOf((skills) => skills.search("tide ".repeat(5000)).catch(() => {}))
    expect([query.length, error]).toEqual([2000, "QueryTooLong"])
  })
})

describe("a listener", () => {
  it("starts only after its call has been answered, and holds up no later event", async () => {
    const order = []
    const onEvent = () => {
      order.push("event")
      return new Promise(() => {})
    }
    const skills = await clientOf(catalog(), { onEvent })
    order.push((await skills.get("tides")).name)
    await expect.poll(() => order).toEqual(["tides", "event"])
    await skills.get("knots")
    await skills.close()
    expect(order).toEqual(["tides", "event", "event"])
  })

  const logsOf = async (record, uses) => {
    const lines = []
    const layer = Layer.provide(
      SkillService.layer({ providers: [MemoryProvider.layer(catalog())] }),
      Layer.succeed(UsageLog, { record })
    )
    await Effect.flatMap(SkillService, uses).pipe(
      Effect.provide(layer),
      Effect.provide(
        Logger.replace(
          Logger.defaultLogger,
          Logger.make(({ message }) => lines.push(String(message)))
        )
      ),
      Effect.runPromise
    )
    return lines
  }

  it("that fails is reported once, and fails no call", async () => {
    const lines = await logsOf(
      () => Effect.die("broken"),
      (skills) => Effect.repeatN(skills.get("tides"), 3)
    )
    expect(lines).toEqual([expect.stringContaining("The usage log failed")])
  })

  it("that never ends is given a bounded number of events", async () => {
    let started = 0
    const release = Effect.unsafeMakeLatch()
    const record = () =>
      Effect.zipRight(
        Effect.sync(() => started++),
        release.await
      )
    const lines = await logsOf(record, (skills) =>
      Effect.zipRight(Effect.repeatN(skills.search(""), 10_050), release.open)
    )
    expect([started, lines]).toEqual([10_000, [expect.stringContaining("too slow")]])
  })
})

it("puts the skill's true name on the spans of a model's calls", async () => {
  const spans = []
  const native = await Effect.runPromise(Effect.tracer)
  const span = (...given) => spans[spans.push(native.span(...given)) - 1]
  await Effect.gen(function* () {
    const { call } = yield* makeConversation()
    yield* call("load_skill", { name: "TIDES" })
    yield* call("read_skill_resource", { name: "Tides", path: "docs/ports.md" })
  }).pipe(
    Effect.provide(SkillService.layer({ providers: [MemoryProvider.layer(catalog())] })),
    Effect.withTracer(Tracer.make({ span, context: (run) => run() })),
    Effect.runPromise
  )
  const names = ["load_skill", "SkillService.get", "read_skill_resource", "SkillService.readResource"]
  expect(names.map((name) => spans.find((each) => each.name === name).attributes.get("skill.name"))).toEqual(
    Array(4).fill("tides")
  )
})

it("has Schemas that carry descriptors through an HttpApi whole", async () => {
  const frontmatter = "license: MIT\ntags: [sea]\nallowed-tools: Read\nmetadata:\n  deep: { list: [1, true] }"
  await using skills = await createSkills({
    roots: [tempTree({ "charts/SKILL.md": skillMd("charts", frontmatter), "charts/a.txt": "a" })],
    providers: [MemoryProvider.layer(catalog())]
  })
  const Answer = Schema.Tuple(
    Schema.Array(SkillDescriptor),
    SkillDefinition,
    Schema.Array(SearchHit),
    Schema.Array(Resource)
  )
  const answer = await Promise.all([
    skills.list(),
    skills.get("charts"),
    skills.search("money"),
    skills.listResources("charts")
  ])
  const api = HttpApi.make("api").add(
    HttpApiGroup.make("skills").add(HttpApiEndpoint.get("all", "/").addSuccess(Answer).addError(SkillNotFound))
  )
  const group = HttpApiBuilder.group(api, "skills", (handlers) => handlers.handle("all", () => Effect.succeed(answer)))
  const { handler, dispose } = HttpApiBuilder.toWebHandler(
    Layer.merge(Layer.provide(HttpApiBuilder.api(api), group), HttpServer.layerContext)
  )
  expect(await (await handler(new Request("http://localhost/"))).json()).toEqual(answer)
  await dispose()
  expect(Object.keys(OpenApi.fromApi(api).components.schemas)).toEqual(
    expect.arrayContaining(["SkillDescriptor", "SkillDefinition"])
  )
})
