import { describe, expect, it } from "@effect/vitest"
import { Context, Deferred, Effect, Fiber, Layer, Logger, LogLevel, Schema, TestClock } from "effect"
import {
  Approver,
  type AuditEvent,
  AuditLog,
  defineSkill,
  MemoryProvider,
  SecureSkill,
  SkillTool
} from "../../src/index.js"
import { bank, bankPolicy } from "../support/guarded.js"
import { childOf, codesOf, hold, serviceOf, settle, skill } from "../support/service.js"

const answering = (...args: Parameters<typeof Approver.layerCallback>) =>
  Effect.provide(Approver.layerCallback(...args))
const quietly = Logger.withMinimumLogLevel(LogLevel.None)
const tagOf = <A, E extends { _tag: string }, R>(call: Effect.Effect<A, E, R>) =>
  quietly(Effect.map(Effect.flip(call), ({ _tag }) => _tag))

const securedBank = Effect.gen(function* () {
  const { skill, calls } = bank()
  const events: Array<AuditEvent> = []
  const skills = yield* Effect.provideService(serviceOf(), AuditLog, {
    record: (event) => Effect.sync(() => events.push(event))
  })
  const release = yield* hold(skills.register(SecureSkill.make(skill, bankPolicy)))
  return { skills, calls, events, release, pay: skills.callTool("bank", "pay", { amount: 5 }, { caller: "tenant-1" }) }
})

describe("a raw skill without a policy", () => {
  it.scoped("cannot be registered, even past the types", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf()
      expect(yield* tagOf(skills.register(bank().skill as never))).toBe("UnsecuredRawSkill")
      expect(yield* tagOf(skills.register(skill("a", { metadata: { category: "raw" } })))).toBe("UnsecuredRawSkill")
    })
  )

  it.scoped("is withheld when a provider brings it, whatever its load level", () =>
    Effect.gen(function* () {
      const { skill, calls } = bank()
      for (const layer of [
        MemoryProvider.layer([skill as never]),
        MemoryProvider.layer([{ ...skill, category: "standard" }])
      ]) {
        const skills = yield* serviceOf({ layer, category: "raw", load: "SAFE" })
        expect(codesOf(yield* skills.snapshot())).toEqual(["withheld"])
        expect(yield* tagOf(skills.callTool("bank", "quote", { amount: 1 }))).toBe("UnsecuredRawSkill")
        expect(yield* tagOf(skills.callTool("bank", "quote", { amount: 1 }, { invoker: "model" }))).toBe(
          "SkillNotFound"
        )
        expect(yield* Effect.flip(skills.assertSecured())).toMatchObject({
          _tag: "UnsecuredRawSkill",
          skills: ["bank"]
        })
      }
      expect(calls).toEqual([])
    })
  )

  it.scoped("is refused with a mistaken policy or no category", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf()
      const raw = bank().skill
      for (const made of [
        SecureSkill.make(raw, { payy: "SAFE" } as never),
        SecureSkill.make(raw, { pay: "safe" } as never),
        { ...raw, category: undefined }
      ]) {
        expect(yield* tagOf(skills.register(made as never))).toBe("InvalidSkill")
      }
    })
  )
})

describe("the gate", () => {
  it.scoped("runs a safe tool, and lists levels but no handler", () =>
    Effect.gen(function* () {
      const { skills, calls, events } = yield* securedBank
      const origin = { caller: "tenant-1", conversation: "c", callId: "1" }
      expect(yield* skills.callTool("bank", "quote", { amount: 2 }, origin)).toEqual({ moved: 2 })
      expect([calls, events]).toMatchObject([
        [{ context: origin }],
        [{ ...origin, decision: "allowed", input: { amount: 2 } }]
      ])
      const definition = yield* skills.get("bank")
      expect(definition.tools.map(({ level }) => level)).toEqual(["SAFE", "REQUIRES_HITL", "BLOCKED", "BLOCKED"])
      expect(structuredClone(definition)).toEqual(definition)
      expect(Object.getOwnPropertySymbols(definition)).toEqual([])
      yield* skills.assertSecured()
    })
  )

  it.scoped("refuses and records what is blocked, unnamed, unknown or malformed", () =>
    Effect.gen(function* () {
      const { skills, calls, events } = yield* securedBank
      const call = (tool: string, input: unknown) =>
        tagOf(skills.callTool("bank", tool, input)).pipe(answering(() => true))
      expect(
        yield* Effect.all([call("close", { amount: 1 }), call("unnamed", { amount: 1 }), call("toString", {})])
      ).toEqual(["ToolBlocked", "ToolBlocked", "ToolNotFound"])
      for (const input of [{ amount: "1" }, { amount: 1, extra: 2 }, { amount: 1n }])
        expect(yield* call("pay", input)).toBe("InvalidToolInput")
      expect([calls, events.map(({ decision }) => decision)]).toEqual([[], Array(6).fill("blocked")])
    })
  )

  it.scoped("takes a missing, refusing, failing, vague, silent or interrupted approver for a no", () =>
    Effect.gen(function* () {
      const { pay, calls, events } = yield* securedBank
      expect(yield* tagOf(pay)).toBe("ApprovalDenied")
      for (const ask of [
        () => false,
        () => Promise.reject(new Error("down")),
        () => JSON.parse("{"),
        () => "yes" as never,
        () => "pending" as const
      ]) {
        expect(yield* tagOf(pay).pipe(answering(ask))).toBe("ApprovalDenied")
      }
      const [silent, dropped] = yield* Effect.replicateEffect(
        Effect.fork(tagOf(pay).pipe(answering(() => Effect.never))),
        2
      )
      yield* Effect.all([settle, Fiber.interrupt(dropped), TestClock.adjust("5 minutes")])
      expect(yield* Fiber.join(silent)).toBe("ApprovalDenied")
      expect([calls, events.map(({ decision }) => decision)]).toEqual([[], Array(8).fill("denied")])
    })
  )

  it.scoped("runs once for each approval, with the arguments that were approved", () =>
    Effect.gen(function* () {
      const { skills, calls } = yield* securedBank
      const input = { amount: 5 }
      const asked: Array<unknown> = []
      yield* skills.callTool("bank", "pay", input).pipe(
        answering((request) => {
          asked.push(structuredClone(request.input))
          Object.assign(request.input as object, { amount: 500 })
          input.amount = 900
          return true
        })
      )
      expect([asked, calls]).toMatchObject([[{ amount: 5 }], [{ amount: 5 }]])
    })
  )

  it.scoped("decides a level from the arguments and the caller, and blocks when that fails", () =>
    Effect.gen(function* () {
      const { skill, calls } = bank()
      const secured = SecureSkill.make(skill, {
        pay: ({ amount }, { caller }) => (amount > 100 && caller !== "owner" ? "REQUIRES_HITL" : "SAFE"),
        close: () => Promise.reject(new Error("down"))
      })
      const skills = yield* serviceOf(MemoryProvider.layer([secured]))
      yield* skills.callTool("bank", "pay", { amount: 100 })
      yield* skills.callTool("bank", "pay", { amount: 200 }, { caller: "owner" })
      expect(yield* tagOf(skills.callTool("bank", "pay", { amount: 101 }))).toBe("ApprovalDenied")
      expect(yield* tagOf(skills.callTool("bank", "close", { amount: 1 }))).toBe("ToolBlocked")
      expect(calls.map(({ amount }) => amount)).toEqual([100, 200])
    })
  )

  it.scoped("refuses a skill that was shadowed since it was shown, or released while a person decided", () =>
    Effect.gen(function* () {
      const { skills, pay, calls, release } = yield* securedBank
      const other = bank()
      const child = yield* childOf(skills, MemoryProvider.layer([SecureSkill.make(other.skill, bankPolicy)]))
      expect(yield* tagOf(child.callTool("bank", "quote", { amount: 1 }, { shown: yield* skills.get("bank") }))).toBe(
        "ToolBlocked"
      )
      const answer = yield* Deferred.make<boolean>()
      const waiting = yield* Effect.fork(tagOf(pay).pipe(answering(() => Deferred.await(answer))))
      yield* Effect.all([settle, release, Deferred.succeed(answer, true)])
      expect([yield* Fiber.join(waiting), yield* tagOf(pay), calls, other.calls]).toEqual([
        "ToolBlocked",
        "SkillNotFound",
        [],
        []
      ])
    })
  )

  it.scoped("does not hand a call to a later registration of the same name, in this service or a child", () =>
    Effect.gen(function* () {
      const { skills, release } = yield* securedBank
      const shown = yield* skills.get("bank")
      const other = bank()
      const child = yield* childOf(skills)
      for (const service of [skills, child]) yield* service.register(SecureSkill.make(other.skill, bankPolicy))
      yield* release
      for (const service of [skills, child]) {
        expect(yield* tagOf(service.callTool("bank", "quote", { amount: 1 }, { shown }))).toBe("ToolBlocked")
      }
      expect(other.calls).toEqual([])
      expect(yield* child.callTool("bank", "quote", { amount: 1 }, { shown: yield* child.get("bank") })).toEqual({
        moved: 1
      })
    })
  )

  it.scoped("runs nothing that it cannot record", () =>
    Effect.gen(function* () {
      const { skills, pay, calls } = yield* securedBank
      const broken = Effect.provideService(AuditLog, { record: () => Effect.fail("full") })
      expect(yield* tagOf(skills.callTool("bank", "quote", { amount: 1 })).pipe(broken)).toBe("ToolBlocked")
      expect([
        yield* tagOf(pay).pipe(
          broken,
          answering(() => true)
        ),
        calls
      ]).toEqual(["ApprovalDenied", []])
    })
  )

  it.scoped("asks once a conversation before it loads a skill whose level says so", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf({
        layer: MemoryProvider.layer([skill("a")]),
        category: "raw",
        load: "REQUIRES_HITL"
      })
      const read = (conversation: string) => skills.readResource("a", "SKILL.md", { invoker: "model", conversation })
      expect(yield* tagOf(read("one"))).toBe("ApprovalDenied")
      yield* skills.get("a", { invoker: "model", conversation: "one" }).pipe(answering(() => true))
      expect((yield* read("one")).length).toBeGreaterThan(0)
      expect(yield* tagOf(read("two"))).toBe("ApprovalDenied")
    })
  )
})

describe("a handler", () => {
  class Greeting extends Context.Tag("Greeting")<Greeting, string>() {}

  const callHandler = <R>(handler: SkillTool.Definition<"run", object, object, string, string, R>["handler"]) => {
    const tools = [
      SkillTool.make({
        name: "run",
        description: "Run.",
        parameters: Schema.Struct({}),
        result: Schema.String,
        handler
      })
    ]
    const layer = MemoryProvider.layer([
      defineSkill({ ...skill("a"), category: "standard", tools }),
      skill("manual", { modelInvocable: false })
    ])
    return Effect.flatMap(serviceOf(Layer.provide(layer, Layer.succeed(Greeting, "hello"))), (skills) =>
      skills.callTool("a", "run", undefined)
    )
  }

  it.scoped("gets its requirements from the provider's Layer", () =>
    Effect.map(
      callHandler(() => Greeting),
      (result) => expect(result).toBe("hello")
    )
  )

  it.scoped("can read only the skills that a model may", () =>
    Effect.gen(function* () {
      const bodyOf = (name: string) => callHandler((_, { files }) => Effect.map(files.get(name), ({ body }) => body))
      expect(yield* bodyOf("a")).toBe("Body of a.")
      expect(yield* Effect.flip(bodyOf("manual"))).toMatchObject({
        _tag: "ToolFailed",
        cause: { _tag: "SkillNotFound" }
      })
    })
  )

  it.scoped("tells the model of a failure, but not the text of a defect", () =>
    Effect.gen(function* () {
      expect((yield* Effect.flip(callHandler(() => Effect.fail(new Error("no such port"))))).message).toContain(
        "no such port"
      )
      expect((yield* quietly(Effect.flip(callHandler(() => Effect.die("password=1"))))).message).toMatch(
        /failed: the tool had an internal error\.$/
      )
    })
  )
})
