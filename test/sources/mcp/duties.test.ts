// What MCP's Skills extension asks of a host, beyond checking each read.

import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { textOf } from "../../../src/agent/AgentTool.js"
import { openConversation } from "../../../src/agent/Conversation.js"
import * as Execution from "../../../src/builtins/execution-debugging/index.js"
import { ApprovalStore, Approver, grantApproval, MemoryProvider } from "../../../src/index.js"
import * as McpProvider from "../../../src/sources/mcp/McpProvider.js"
import { requiredProgram } from "../../support/required.js"
import { serviceOf, skill } from "../../support/service.js"
import { scriptedServer, served } from "./servers.js"

const tides = (text = "one") =>
  served("tides", { files: { "ports.md": `PORTS-${text}`, "run.sh": `echo RAN-${text}` } })
const from = ({ url }, name = "sea") => McpProvider.layer({ url, name, poll: false })

/** A conversation whose approver keeps what it was asked, and gives `state.answer`. */
const talkTo = (skills, options = {}) => {
  const conversation = openConversation(skills, options)
  const state = { asked: [], answer: true }
  const approver = Approver.layerCallback((request) => state.asked.push(request) && state.answer)
  const say = (tool, input) => Effect.provide(Effect.map(conversation.call(tool, input), textOf), approver)
  return {
    state,
    conversation,
    load: (name) => say("load_skill", { name }),
    read: (name, path) => say("read_skill_resource", { name, path }),
    run: Effect.zipRight(
      say("load_skill", { name: "execution-debugging" }),
      say("execution-debugging__run_skill_script", { skill: "tides", script: "run.sh" })
    )
  }
}

it.scopedLive("holds a conversation to the entry that it loaded, also from its state or its messages", () =>
  Effect.gen(function* () {
    const server = yield* scriptedServer(tides())
    const skills = yield* serviceOf(from(server))
    const first = talkTo(skills)
    const text = yield* first.load("tides")
    const [stored, recovered] = [talkTo(skills, { state: yield* first.conversation.state }), talkTo(skills)]
    yield* recovered.conversation.recover([{ role: "tool", tool: "load_skill", text }])
    server.state.skills = [tides("two")]
    for (const held of [first, stored, recovered]) {
      for (const name of ["tides", "sea:tides"])
        expect(yield* held.read(name, "ports.md")).toMatch(/changed since it was loaded. Load it again/)
      expect(yield* held.load("tides")).toContain("Body.")
      expect(yield* held.read("tides", "ports.md")).toContain("PORTS-two")
    }
    server.state.skills = [tides("three")]
    expect(yield* talkTo(skills).read("tides", "ports.md")).toContain("PORTS-three")
  })
)

it.scopedLive("asks before it fetches, and again when any file has changed", () =>
  Effect.gen(function* () {
    const server = yield* scriptedServer(tides())
    const skills = yield* serviceOf({ layer: from(server), load: { tides: "REQUIRES_HITL" } })
    const { state, load, read } = talkTo(skills)
    state.answer = false
    yield* Effect.all([load("tides"), read("tides", "ports.md"), skills.listResources("tides", { invoker: "model" })])
    expect(server.count("resources/read")).toBe(0)
    state.answer = true
    yield* Effect.all([load("tides"), read("tides", "ports.md")])
    expect(state.asked).toHaveLength(3)
    server.state.skills = [tides("two")]
    yield* Effect.all([skills.refresh, load("tides")])
    expect(state.asked.map(({ digest }) => digest === state.asked[0].digest)).toEqual([true, true, true, false])
  })
)

it.scopedLive("reaches a shadowed skill by its server's label, and asks before reading across servers", () =>
  Effect.gen(function* () {
    const [sea, land] = [
      yield* scriptedServer(tides()),
      yield* scriptedServer(served("maps", { files: { "a.md": "MAP" } }))
    ]
    const skills = yield* serviceOf(MemoryProvider.layer([skill("tides")]), from(sea), from(land, "land"))
    expect((yield* skills.snapshot()).diagnostics[0].message).toContain('"sea:tides"')
    const { state, load, read } = talkTo(skills)
    expect(yield* load("sea:tides")).toContain('source="mcp:sea"')
    expect([yield* read("maps", "a.md"), yield* read("maps", "a.md")]).toEqual(
      Array(2).fill(expect.stringContaining("MAP"))
    )
    expect(state.asked).toMatchObject(
      Array(2).fill({ action: "read", input: { server: "land", whileFollowing: ["sea"] } })
    )
    state.answer = false
    expect(yield* read("maps", "a.md")).toContain("needs a person's approval")
  })
)

it.scopedLive("keeps its holds when the loaded skill is shadowed, and when its successor is loaded", () =>
  Effect.gen(function* () {
    const sea = yield* scriptedServer(tides())
    const land = yield* scriptedServer(served("maps", { files: { "a.md": "MAP" } }))
    const skills = yield* serviceOf(from(sea), from(land, "land"))
    const first = talkTo(skills)
    const texts = [yield* first.load("tides")]
    yield* skills.register(skill("tides"))
    sea.state.skills = [tides("two")]
    yield* skills.refresh
    const expectHolds = Effect.fnUntraced(function* ({ state, read }) {
      expect(yield* read("sea:tides", "ports.md")).toContain("changed since it was loaded")
      state.answer = false
      expect(yield* read("maps", "a.md")).toContain("needs a person's approval")
      expect(state.asked.at(-1).input.whileFollowing).toEqual(["sea"])
    })
    yield* expectHolds(first)
    texts.push(yield* first.load("tides"))
    const [stored, recovered] = [talkTo(skills, { state: yield* first.conversation.state }), talkTo(skills)]
    yield* recovered.conversation.recover(texts.map((text) => ({ role: "tool", tool: "load_skill", text })))
    yield* Effect.forEach([first, stored, recovered], expectHolds)
    yield* first.load("sea:tides")
    expect(yield* first.read("sea:tides", "ports.md")).toContain("PORTS-two")
  })
)

it.scopedLive("asks before reading another server's copy that has taken the loaded skill's name", () =>
  Effect.gen(function* () {
    const skills = yield* serviceOf(from(yield* scriptedServer(tides())))
    const { state, load, read } = talkTo(skills)
    yield* load("tides")
    yield* skills.registerProvider({ layer: from(yield* scriptedServer(tides()), "land"), rank: 1 })
    for (const name of ["tides", "land:tides", "sea:tides"]) expect(yield* read(name, "ports.md")).toContain("PORTS")
    expect(state.asked).toMatchObject(Array(2).fill({ input: { server: "land", whileFollowing: ["sea"] } }))
  })
)

it.scopedLive("restricts a renamed skill by its original name, and opens it only by its new one", () =>
  Effect.gen(function* () {
    const server = yield* scriptedServer(served("a/tides"), served("b/tides"))
    for (const [word, expected] of [
      [{ exclude: ["tides"] }, undefined],
      [{ exclude: ["sea:tid*"] }, undefined],
      [{ include: ["tides"] }, undefined],
      [{ include: ["b-tides"] }, "open"],
      [{ load: { tides: "BLOCKED", "b-tides": "SAFE" } }, "withheld"],
      [{ load: { "sea:tides": "REQUIRES_HITL" } }, "REQUIRES_HITL"],
      [{ load: { tides: "SAFE" } }, "open"],
      [{ category: "raw", load: { tides: "SAFE" } }, "withheld"],
      [{ category: "raw", load: { tides: "REQUIRES_HITL" } }, "withheld"]
    ]) {
      const skills = yield* serviceOf({ layer: from(server), ...word })
      const listed = (yield* skills.list()).find(({ name }) => name === "b-tides")
      for (const found of [listed, listed && (yield* skills.get("b-tides"))])
        expect(found && (found.withheld ? "withheld" : (found.load ?? "open")), JSON.stringify(word)).toBe(expected)
    }
  })
)

it.scopedLive("gives a nested skill's files through its parent only if that skill is open", () =>
  Effect.gen(function* () {
    const inner = served("tides/moon", { files: { "a.md": "MOON" } })
    const files = { "moon/SKILL.md": inner.texts["skill://tides/moon/SKILL.md"], "moon/a.md": "MOON" }
    const server = yield* scriptedServer(served("tides", { files }), inner)
    for (const word of [
      {},
      { exclude: ["moon"] },
      { load: { moon: "BLOCKED" } },
      { load: { moon: "REQUIRES_HITL" } }
    ]) {
      const { load, read } = talkTo(yield* serviceOf({ layer: from(server), ...word }))
      const isOpen = Object.keys(word).length === 0
      expect([
        (yield* load("tides")).includes("moon/a.md"),
        (yield* read("tides", "Moon/a.md")).includes("MOON")
      ]).toEqual([isOpen, isOpen])
    }
  })
)

if (requiredProgram("bwrap", "bubblewrap")) {
  const sandbox = (level = "SAFE") => Execution.layer({ policy: { run_skill_script: level } })

  it.scopedLive("asks for each skill before its scripts run, once for a conversation and a version", () =>
    Effect.gen(function* () {
      const server = yield* scriptedServer(tides())
      const skills = yield* serviceOf({ layer: from(server), include: ["*"] }, sandbox())
      const { state, run } = talkTo(skills)
      state.answer = false
      expect([yield* run, server.count("resources/read")]).toEqual([
        expect.stringContaining('Running the scripts of skill "tides" needs'),
        0
      ])
      state.answer = true
      expect([yield* run, yield* run]).toEqual(Array(2).fill(expect.stringContaining("RAN-one")))
      expect(state.asked).toMatchObject(Array(2).fill({ skill: "tides", action: "run" }))
      server.state.skills = [tides("two")]
      expect(yield* run).toContain("changed since its scripts were approved")
      expect([yield* run, state.asked.length]).toEqual([expect.stringContaining("RAN-two"), 3])
    })
  )

  it.scopedLive("asks once about runs that come together", () =>
    Effect.gen(function* () {
      const { state, run } = talkTo(yield* serviceOf(from(yield* scriptedServer(tides())), sandbox()))
      const results = yield* Effect.all([run, run, run], { concurrency: "unbounded" })
      expect([results, state.asked.length]).toEqual([Array(3).fill(expect.stringContaining("RAN-one")), 1])
    })
  )

  it.scopedLive("asks nobody about a skill that the host has named", () =>
    Effect.gen(function* () {
      const server = yield* scriptedServer(tides())
      for (const word of [{ include: ["tides"] }, { load: { tides: "SAFE" } }]) {
        const { state, run } = talkTo(yield* serviceOf({ layer: from(server), ...word }, sandbox()))
        expect([yield* run, state.asked]).toEqual([expect.stringContaining("RAN-one"), []])
      }
    })
  )

  it.scopedLive("needs one grant for a script, whatever the tool's own level", () =>
    Effect.gen(function* () {
      const server = yield* scriptedServer(tides())
      for (const level of ["SAFE", "REQUIRES_HITL"]) {
        const skills = yield* serviceOf(from(server), sandbox(level))
        const run = skills.callTool("execution-debugging", "run_skill_script", { skill: "tides", script: "run.sh" })
        yield* grantApproval((yield* Effect.flip(run)).request.id)
        expect(yield* run).toMatchObject({ stdout: "RAN-one\n" })
      }
    }).pipe(Effect.provide([ApprovalStore.layerMemory, Approver.layerCallback(() => "pending")]))
  )
}
