import * as Context from "effect-4/Context"
import * as Deferred from "effect-4/Deferred"
import * as Duration from "effect-4/Duration"
import * as Effect from "effect-4/Effect"
import * as Exit from "effect-4/Exit"
import * as Fiber from "effect-4/Fiber"
import * as Layer from "effect-4/Layer"
import * as Schema from "effect-4/Schema"
import { describe, expect, it, vi } from "vitest"
import * as V4 from "../../../src/adapters/effect4/index.js"
import { kit, namesOf, pinned, plain, scoped } from "./support.js"

const { ApprovalStore, Approver, MemoryProvider, SecureSkill, SkillService, SkillTool } = V4

const open = <E, R>(layer: Layer.Layer<V4.SkillService, E, R>) =>
  Effect.map(Layer.build(layer), Context.get(SkillService))

const holding = (...skills: Array<V4.MemorySkill>) =>
  open(SkillService.layer({ providers: [MemoryProvider.layer(skills)] }))

class Greeting extends Context.Service<Greeting, string>()("test/Greeting") {}

const done = () => Effect.succeed("done")

describe("a tool's Schemas", () => {
  const toolOf = (parameters: Schema.ConstraintCodec<unknown, unknown>) =>
    SkillTool.make({ name: "act", description: "Act.", parameters, result: Schema.String, handler: done })

  it("give a model an object, whether the struct is empty, a class or recursive", () => {
    class Port extends Schema.Class<Port>("Port")({ name: Schema.String.annotate({ description: "In French." }) }) {}
    const Tree: Schema.Codec<unknown> = Schema.Struct({ parts: Schema.Array(Schema.suspend(() => Tree)) })
    const closed = { type: "object", additionalProperties: false }
    expect(toolOf(Schema.Struct({})).parameters).toEqual({ ...closed, properties: {} })
    expect(toolOf(Port).parameters).toMatchObject({ ...closed, properties: { name: { description: "In French." } } })
    expect(toolOf(Tree).parameters).toMatchObject({ ...closed, required: ["parts"], $defs: expect.any(Object) })
  })

  scoped("decode from JSON and encode to it, and refuse a key that they lack", function* () {
    const next = SkillTool.make({
      name: "next",
      description: "The next day.",
      parameters: Schema.Struct({ day: Schema.Date }),
      result: Schema.Date,
      handler: ({ day }) => Effect.succeed(new Date(day.getTime() + 86_400_000))
    })
    const skills = yield* holding({ ...plain("kit"), category: "standard", tools: [next, toolOf(Schema.Struct({}))] })
    expect(yield* skills.callTool("kit", "next", { day: "2020-01-01T00:00:00Z" })).toBe("2020-01-02T00:00:00.000Z")
    expect(yield* Effect.flip(skills.callTool("kit", "next", { day: 1, extra: 1 }))).toMatchObject({
      _tag: "InvalidToolInput",
      reason: expect.stringMatching(/extra: .*day: /)
    })
    expect(yield* skills.callTool("kit", "act", {})).toBe("done")
    expect(yield* Effect.flip(skills.callTool("kit", "act", { extra: 1 }))).toBeInstanceOf(V4.InvalidToolInput)
  })
})

describe("a handler", () => {
  scoped("has the services of its Layer, and the span of its caller", function* () {
    const skill = kit("standard", () =>
      Effect.zipWith(Greeting, Effect.currentSpan, (greeting, span) => `${greeting} in ${span.name}`)
    )
    const skills = yield* open(SkillService.layer({ providers: [MemoryProvider.layer([skill])] })).pipe(
      Effect.provideService(Greeting, "hello"),
      Effect.withSpan("start-up")
    )
    const call = skills.callTool("kit", "act", {}).pipe(Effect.provideService(Greeting, "other"))
    expect(yield* Effect.withSpan(call, "request")).toBe("hello in request")
  })

  scoped("is interrupted with its caller, who waits for its finalizers", function* () {
    const [started, released] = [yield* Deferred.make<void>(), vi.fn()]
    const skills = yield* holding()
    yield* skills.register(
      kit("standard", () =>
        Effect.addFinalizer(() => Effect.andThen(Effect.sleep(1), Effect.sync(released))).pipe(
          Effect.andThen(Deferred.succeed(started, undefined)),
          Effect.andThen(Effect.never)
        )
      )
    )
    const call = yield* Effect.forkChild(skills.callTool("kit", "act", {}))
    yield* Deferred.await(started)
    yield* Fiber.interrupt(call)
    expect(released).toHaveBeenCalledOnce()
  })

  scoped("tells a model its failure, but no defect and no source's own words", function* () {
    const failing = (effect: Effect.Effect<never, unknown>) =>
      Effect.flatMap(holding(kit("standard", () => effect)), (skills) => Effect.flip(skills.callTool("kit", "act", {})))
    const own = new Error("The port is closed.")
    const failed = yield* failing(Effect.fail(own))
    expect(failed.message).toContain("The port is closed.")
    expect(failed.cause).toBe(own)
    expect((yield* failing(Effect.die("secret"))).message).not.toContain("secret")
    const outage = yield* failing(new V4.SkillUnavailable({ reason: "secret.internal is down" }))
    expect(outage.message).not.toContain("secret")
    expect(outage.cause).toBeInstanceOf(V4.SkillUnavailable)
  })

  scoped("reads skills, or else the files that its caller gives", function* () {
    const reading = kit("standard", ({ text = "" }, { files }) =>
      Effect.all([files.get(text), files.listResources(text), files.readResource(text, "a.md")]).pipe(
        Effect.map(([{ name }, listed, bytes]) => `${name} ${listed.length} ${bytes.length}`),
        Effect.catchTag("SkillNotFound", () => Effect.succeed("none"))
      )
    )
    const skills = yield* holding(reading, { ...plain("tides"), resources: { "a.md": "abc" } })
    const files = { ...(yield* holding({ ...plain("winds"), resources: { "a.md": "a" } })) }
    expect(yield* skills.callTool("kit", "act", { text: "tides" })).toBe("tides 1 3")
    expect(yield* skills.callTool("kit", "act", { text: "tides" }, { files })).toBe("none")
    expect(yield* skills.callTool("kit", "act", { text: "winds" }, { files })).toBe("winds 1 1")
  })

  scoped("can come from a host's own provider, with its policy", function* () {
    const skill = SecureSkill.make(kit("raw", done), { act: "SAFE" })
    const layer = V4.providerLayer({
      ...pinned("kit"),
      discover: () => Effect.succeed({ candidates: [{ ...skill, locator: "kit" }] }),
      tools: () => Effect.succeed(skill.tools)
    })
    expect(yield* (yield* open(SkillService.layer({ providers: [layer] }))).callTool("kit", "act", {})).toBe("done")
  })
})

describe("the gate", () => {
  const asking = SecureSkill.make(kit("raw", done), { act: "REQUIRES_HITL" })

  scoped("refuses a raw skill that plain JavaScript did not wrap", function* () {
    const refusal = yield* Effect.flip((yield* holding()).register(kit("raw", done) as never))
    expect(refusal).toBeInstanceOf(V4.UnsecuredRawSkill)
  })

  scoped("runs a rule that is an Effect, and blocks when that fails", function* () {
    const skills = yield* holding(
      SecureSkill.make(kit("raw", done), { act: ({ text = "" }, { files }) => Effect.as(files.get(text), "SAFE") })
    )
    expect(yield* skills.callTool("kit", "act", { text: "kit" })).toBe("done")
    expect(yield* Effect.flip(skills.callTool("kit", "act", { text: "other" }))).toBeInstanceOf(V4.ToolBlocked)
  })

  scoped("asks the caller's approver, and records each decision once", function* () {
    const decisions: Array<string> = []
    const audited = Effect.provideService(V4.AuditLog, {
      record: ({ decision }) => Effect.sync(() => void decisions.push(decision))
    })
    const call = audited((yield* audited(holding(asking))).callTool("kit", "act", {}))
    expect(yield* Effect.flip(call)).toBeInstanceOf(V4.ApprovalDenied)
    for (const yes of [true, Promise.resolve(true), Effect.succeed(true)])
      expect(
        yield* Effect.provide(
          call,
          Approver.layerCallback(() => yes)
        )
      ).toBe("done")
    const silent = Approver.layerCallback(() => Effect.never, { timeout: Duration.millis(1) })
    expect(yield* Effect.flip(Effect.provide(call, silent))).toBeInstanceOf(V4.ApprovalDenied)
    expect(decisions).toEqual(["denied", "approved", "approved", "approved", "denied"])
  })

  const ownStore = Layer.effect(
    ApprovalStore,
    ApprovalStore.useSync((store) => ({ ...store }))
  ).pipe(Layer.provide(ApprovalStore.layerMemory))

  for (const [which, store] of [
    ["the memory store", ApprovalStore.layerMemory],
    ["a host's store", ownStore]
  ] as const)
    scoped(`keeps a request in ${which}, and runs it once when it is granted`, function* () {
      const skills = yield* holding(asking)
      yield* Effect.gen(function* () {
        const pending = yield* Effect.flip(skills.callTool("kit", "act", {}, { caller: "support" }))
        const other = yield* skills.requestApproval("kit", "act", { text: "other" })
        yield* V4.denyApproval(other.id)
        const [request, ...rest] = yield* V4.pendingApprovals()
        expect([pending, rest]).toMatchObject([{ _tag: "ApprovalPending", request: { id: request.id } }, []])
        yield* V4.grantApproval(request.id)
        expect(yield* V4.runApproved(request.id)).toBe("done")
        expect(yield* Effect.flip(V4.runApproved(request.id))).toBeInstanceOf(V4.ApprovalNotFound)
      }).pipe(
        Effect.provide([store, Approver.layerCallback(() => "pending")]),
        Effect.provideService(SkillService, skills)
      )
    })
})

describe("a conversation", () => {
  const asker = { ...plain("tides"), metadata: { include_tools: "act" }, resources: { "a.md": "High water." } }
  const withHostTool = open(
    SkillService.layer({
      providers: [MemoryProvider.layer([asker])],
      hostTools: { tools: kit("standard", () => Greeting).tools, policy: { act: () => Effect.succeed("SAFE") } }
    })
  ).pipe(Effect.provideService(Greeting, "hello"))

  const talkTo = (skills: V4.Skills, options?: V4.ConversationOptions) =>
    Effect.provideService(V4.makeConversation(options), SkillService, skills)

  for (const remote of [false, true])
    scoped(
      `${remote ? "keeps the host's tools from" : "gives the host's tools to"} a provider whose remote is ${remote}`,
      function* () {
        const provider = V4.providerLayer({ ...pinned("tides"), remote, get: () => Effect.succeed(asker) })
        const hostTools = {
          tools: kit("standard", () => Effect.succeed("done")).tools,
          policy: { act: "SAFE" }
        } as const
        const conversation = yield* talkTo(yield* open(SkillService.layer({ providers: [provider], hostTools })))
        expect(yield* conversation.invoke("/tides")).toContain("Body of tides.")
        expect(namesOf(yield* conversation.tools).includes("act")).toBe(!remote)
      }
    )

  for (const [which, present] of [
    ["the service", (skills: V4.Skills) => skills],
    ["a stand-in for the service", (skills: V4.Skills) => ({ ...skills })]
  ] as const)
    scoped(`loads a skill and calls the host's tool, through ${which}`, function* () {
      const conversation = yield* talkTo(present(yield* withHostTool))
      const said = (tool: string, input: unknown) => Effect.map(conversation.call(tool, input), JSON.stringify)
      expect((yield* conversation.catalog).text).toContain("About tides.")
      expect(yield* conversation.catalogUpdate).toBeUndefined()
      expect(yield* conversation.suggest("thanks")).toBeUndefined()
      expect(yield* said("find_skills", { query: "tides" })).toContain("About tides.")
      expect(yield* conversation.invoke("/tides")).toContain("Body of tides.")
      expect(yield* said("read_skill_resource", { name: "tides", path: "a.md" })).toContain("High water.")
      const tool = (yield* conversation.tools).at(-1)
      expect(yield* tool.requestApproval({})).toBeUndefined()
      expect(yield* tool.run({})).toMatchObject({
        isError: false,
        content: [{ text: expect.stringContaining("hello") }]
      })
      expect(yield* conversation.reinject).toContain("Body of tides.")
      expect(namesOf((yield* conversation.state).loaded)).toEqual(["tides"])
      yield* conversation.recover([])
      expect((yield* conversation.state).loaded).toEqual([])
    })

  scoped("runs an onLoad that is an Effect, and does not take an Effect from a filter for a yes", function* () {
    const skills = yield* holding(plain("tides"))
    const hooked = yield* talkTo(skills, { onLoad: ({ skill }) => Effect.succeed(`Not ${skill.name}.`) })
    expect(JSON.stringify(yield* hooked.call("load_skill", { name: "tides" }))).toContain("Not tides.")
    const filter = () => Effect.succeed(false) as never
    expect(Exit.hasDies(yield* Effect.exit((yield* talkTo(skills, { filter })).catalog))).toBe(true)
    const listed = yield* skills.list()
    expect(() => V4.renderCatalog(listed, { filter })).toThrow("not a Promise or an Effect")
    expect(V4.renderCatalog(listed).text).toContain("tides")
  })
})
