import { execFileSync } from "node:child_process"
import { Terminal } from "@effect/platform/Terminal"
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Mailbox, Option, TestClock } from "effect"
import {
  type ApprovalPending,
  ApprovalStore,
  Approver,
  denyApproval,
  grantApproval,
  MemoryProvider,
  SecureSkill
} from "../../src/index.js"
import { bundled } from "../support/bundled.js"
import { tempTree } from "../support/files.js"
import { bank, bankPolicy } from "../support/guarded.js"
import { serviceOf } from "../support/service.js"

const later = Effect.provide(
  Layer.merge(
    ApprovalStore.layerMemory,
    Approver.layerCallback(() => "pending", { expiresAfter: "10 minutes" })
  )
)

const setUp = Effect.gen(function* () {
  const { skill, calls } = bank()
  const skills = yield* serviceOf(
    MemoryProvider.layer([SecureSkill.make(skill, { ...bankPolicy, close: "REQUIRES_HITL" })])
  )
  const call = (tool = "pay", amount = 5, caller = "tenant-1") => skills.callTool("bank", tool, { amount }, { caller })
  const pendingId = (...args: Parameters<typeof call>) =>
    Effect.map(Effect.flip(call(...args)), (failure) => (failure as ApprovalPending).request.id)
  return { skills, calls, call, pendingId }
})

it("is granted in a fresh process and runs once in a third", () => {
  const folder = tempTree()
  const step = (...args: Array<string>) =>
    JSON.parse(
      execFileSync(process.execPath, [bundled("test/security/pendingProcess.ts"), folder, ...args], {
        encoding: "utf8"
      })
    )
  const asked = step("call")
  expect(asked).toMatchObject({
    ran: 0,
    results: Array(3).fill({ tool: "pay", input: { amount: 5 }, caller: "tenant-1" })
  })
  step("grant", asked.results[0].id)
  expect(step("call").ran).toBe(1)
})

it.scoped("is no good for other arguments, another caller, another tool or a replay", () =>
  Effect.gen(function* () {
    const { calls, call, pendingId } = yield* setUp
    const id = yield* pendingId()
    yield* grantApproval(id)
    yield* Effect.all([pendingId("pay", 6), pendingId("pay", 5, "tenant-2"), pendingId("close")])
    expect(calls).toEqual([])
    expect(yield* call()).toEqual({ moved: 5 })
    expect((yield* Effect.flip(grantApproval(id)))._tag).toBe("ApprovalNotFound")
    yield* pendingId()
    expect(calls).toHaveLength(1)
  }).pipe(later)
)

it.scoped("is no good once it has expired or been denied", () =>
  Effect.gen(function* () {
    const { calls, pendingId } = yield* setUp
    const [granted, late, denied] = yield* Effect.forEach([5, 6, 7], (amount) => pendingId("pay", amount))
    yield* Effect.all([grantApproval(granted), denyApproval(denied)])
    expect((yield* Effect.flip(grantApproval(denied)))._tag).toBe("ApprovalNotFound")
    yield* TestClock.adjust("10 minutes")
    expect((yield* Effect.flip(grantApproval(late)))._tag).toBe("ApprovalNotFound")
    yield* pendingId()
    expect(calls).toEqual([])
  }).pipe(later)
)

it.scoped("can be requested ahead, which runs nothing", () =>
  Effect.gen(function* () {
    const { skills, calls, call } = yield* setUp
    expect(yield* skills.requestApproval("bank", "quote", { amount: 5 })).toBeUndefined()
    const request = yield* skills.requestApproval("bank", "pay", { amount: 5 }, { caller: "tenant-1" })
    expect(calls).toEqual([])
    yield* grantApproval(request?.id ?? "")
    expect(yield* call()).toEqual({ moved: 5 })
  }).pipe(later)
)

it.scoped("shows what is typed at a terminal, obeys a backspace, and takes Ctrl-C for a no", () =>
  Effect.gen(function* () {
    const { call } = yield* setUp
    const answer = Effect.fnUntraced(function* (typed: string) {
      const [keys, echoed, shown] = [yield* Mailbox.make(), yield* Effect.makeLatch(), []]
      yield* keys.offerAll(Array.from(typed, (key) => ({ input: Option.some(key) })))
      if (typed.endsWith("\x03")) yield* keys.end
      const terminal = {
        isTTY: Effect.succeed(true),
        display: (text: string) => Effect.suspend(() => (shown.push(text) && text === "y" ? echoed.open : Effect.void)),
        readInput: Effect.succeed(keys),
        readLine: typed.endsWith("\x03") ? Effect.never : Effect.as(echoed.await, typed)
      }
      const approver = Layer.provide(Approver.layerTerminal(), Layer.succeed(Terminal, terminal as never))
      return [yield* Effect.provide(Effect.isSuccess(call("pay", 5)), approver), shown.slice(1).join("")]
    })
    expect(yield* answer("n\x7fy")).toEqual([true, "n\b \by\n"])
    expect(yield* answer("y\x03")).toEqual([false, "y\n"])
  })
)

it.scoped("is asked at a terminal with nothing hidden, and needs a plain yes", () =>
  Effect.gen(function* () {
    const { calls, call } = yield* setUp
    const typed = ["", "yes please", " Y "]
    const shown: Array<string> = []
    const terminal = {
      display: (text: string) => Effect.sync(() => shown.push(text)),
      readLine: Effect.sync(() => typed.shift())
    }
    const approver = Layer.provide(Approver.layerTerminal(), Layer.succeed(Terminal, terminal as never))
    const outcomes = yield* Effect.provide(
      Effect.replicateEffect(Effect.isSuccess(call("pay", 5, "a\u009B2J\u202E")), 3),
      approver
    )
    expect([outcomes, calls.length]).toEqual([[false, false, true], 1])
    expect(shown[0]).toContain('"a\\u{9b}2J\\u{202e}" needs your approval.\n{\n  "amount": 5\n}')
  })
)
