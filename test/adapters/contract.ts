import { expect, it } from "vitest"
import type { SkillsClient } from "../../src/adapters/promise/index.js"
import { type AgentOptions, SecureSkill } from "../../src/index.js"
import { clientOf, skill, TIDE_QUESTION, tides } from "../agent/support.js"
import { bank, bankPolicy } from "../support/guarded.js"

export type Call = [tool: string, input: unknown]
/** A model's reply: calls, made after `before` has run. When the script ends, the model says "Done.". */
export type Reply = { calls: Array<Call>; before?: () => unknown }
/** What the model was sent for one reply. */
export type Seen = { system: string; tools: Array<string>; user: Array<string>; results: Array<string> }
export type Drive = (
  skills: SkillsClient,
  script: Array<Reply>,
  prompt?: string,
  options?: AgentOptions
) => Promise<Array<Seen>>

export const THREE = ["find_skills", "load_skill", "read_skill_resource"]
export const calling = (...calls: Array<Call>): Array<Reply> => calls.map((call) => ({ calls: [call] }))
export const loadBank: Call = ["load_skill", { name: "bank" }]
export const pay: Call = ["bank__pay", { amount: 5 }]

export const guardedBank = async (options = {}, fields = {}) => {
  const { skill: raw, calls } = bank()
  return { calls, skills: await clientOf([SecureSkill.make({ ...raw, ...fields }, bankPolicy)], options) }
}

/** What every adapter does, through its framework's own loop. */
export const adapterContract = (drive: Drive, { unknownToolFails = false } = {}) => {
  /** A framework may end the run on a call to a tool that it was not given. */
  const attempt = (skills: SkillsClient, script: Array<Reply>) =>
    unknownToolFails ? expect(drive(skills, script)).rejects.toThrow(/bank__/) : drive(skills, script)

  it("finds, loads and reads a skill that is added between steps", async () => {
    const skills = await clientOf([skill("first")])
    const added = skill("tides", { resources: { "ports.md": "Brest" } })
    const seen = await drive(skills, [
      { calls: [["load_skill", { name: "first" }]], before: () => skills.register(added) },
      ...calling(
        ["find_skills", { query: "tides", limit: "5" }],
        ["load_skill", { name: "tides", task_progress: "- [ ] load" }],
        ["read_skill_resource", { name: "tides", path: "ports.md", page: "1" }],
        ["load_skill", { name: "tides" }]
      )
    ])
    expect(seen[0]).toMatchObject({ tools: THREE, system: expect.stringMatching(/^Be brief\..*<name>first/s) })
    expect(seen.map(({ system }) => system.includes("tides"))).toEqual([false, true, true, true, true, true])
    expect(seen[5]?.results).toEqual(
      ["Do first.", "- tides (standard)", "Do tides.", "Brest", "already loaded"].map((text) =>
        expect.stringContaining(text)
      )
    )
  })

  it("goes on after an invented name, a path outside the skill and wrong arguments", async () => {
    const { skills } = await guardedBank()
    const script = calling(
      ["load_skill", { name: "banks" }],
      ["read_skill_resource", { name: "bank", path: "../x" }],
      ["load_skill", { name: 7 }],
      loadBank,
      ["bank__quote", { amount: "x" }]
    )
    expect((await drive(skills, script)).at(-1)?.results).toEqual(
      ["Did you mean bank?", "outside", "are wrong", "Be careful.", "are wrong"].map((text) =>
        expect.stringContaining(text)
      )
    )
  })

  it("suggests after the message, and changes no byte of that or of the system prompt", async () => {
    const skills = await clientOf([tides, skill("knots"), skill("house")])
    const rival = skill("tide-tables", { description: tides.description })
    const script = [
      { calls: [["load_skill", { name: "tides" }]], before: () => skills.register(rival) },
      ...calling(["load_skill", { name: "knots" }])
    ]
    const seen = await drive(skills, script, TIDE_QUESTION, { suggest: 5, pinned: ["house"] })
    expect(seen[0]?.system.match(/<name>.*?<\/name>|find_skills/g)).toEqual(["<name>house</name>", "find_skills"])
    expect(seen[0]?.user).toEqual([TIDE_QUESTION, expect.stringMatching(/^<suggested_skills>.*<name>tides</s)])
    for (const step of seen) expect(step).toMatchObject({ system: seen[0]?.system, user: seen[0]?.user })
    expect(seen[2]?.results[1]).toContain("Do knots.")
  })

  it("has a preloaded skill's text and tools at the first step", async () => {
    const { skills, calls } = await guardedBank({}, { modelInvocable: false })
    const seen = await drive(skills, calling(["bank__quote", { amount: 2 }]), "Hi", { preload: ["bank"] })
    expect(seen[0]).toMatchObject({
      system: expect.stringMatching(/^Be brief\..*Be careful\./s),
      tools: [...THREE, "bank__quote", "bank__pay"]
    })
    expect([seen[1]?.system, calls.length]).toEqual([seen[0]?.system, 1])
  })

  it("asks the filter at each step, and at each call", async () => {
    const { skills, calls } = await guardedBank()
    await skills.register(skill("other"))
    let isOpen = false
    const script = [
      { calls: [loadBank] },
      { calls: [loadBank], before: () => (isOpen = true) },
      { calls: [["bank__quote", { amount: 1 }]], before: () => (isOpen = false) }
    ]
    const seen = await drive(skills, script, "Hi", { filter: ({ name }) => name !== "bank" || isOpen })
    expect(seen.map(({ system, tools }) => [system.includes("bank"), tools.length])).toEqual([
      [false, 3],
      [false, 3],
      [true, 5],
      [false, 3]
    ])
    expect([seen[1]?.results[0], calls]).toEqual([expect.stringContaining("no skill"), []])
  })

  it("gives neither a catalog nor a tool when there are no skills", async () => {
    expect(await drive(await clientOf([]), [])).toMatchObject([{ system: "Be brief.", tools: [] }])
  })

  it("offers a skill's permitted tools once it is loaded, and calls them in the caller's name", async () => {
    const { skills, calls } = await guardedBank()
    const seen = await drive(skills, calling(loadBank, ["bank__quote", { amount: 2 }]), "Hi", {
      caller: "c",
      conversation: "one"
    })
    expect(seen.slice(0, 2).map(({ tools }) => tools)).toEqual([THREE, [...THREE, "bank__quote", "bank__pay"]])
    expect(seen[2]?.results[1]).toBe('{"moved":2}')
    expect(calls).toMatchObject([{ context: { caller: "c", conversation: "one" } }])
  })

  it("loads a manual-only skill that the user invokes, with its files and tools", async () => {
    const { skills, calls } = await guardedBank({}, { modelInvocable: false, resources: { a: "Rates." } })
    const script = calling(["read_skill_resource", { name: "bank", path: "a" }], ["bank__quote", { amount: 1 }])
    const last = (await drive(skills, script, "/bank now")).at(-1)
    expect(last?.user).toEqual(["/bank now", expect.stringContaining("Be careful.")])
    expect([last?.results[0], calls.length]).toEqual([expect.stringContaining("Rates."), 1])
  })

  it("never reaches a handler of an unwrapped raw skill", async () => {
    const { skill: raw, calls } = bank()
    const skills = await clientOf([raw, skill("other")], { approve: () => true })
    await attempt(skills, calling(loadBank, ["bank__quote", { amount: 1 }]))
    expect(calls).toEqual([])
  })

  it.each([
    ["blocked", [loadBank, ["bank__close", { amount: 1 }]]],
    ["unnamed", [loadBank, ["bank__unnamed", { amount: 1 }]]],
    ["not loaded", [["bank__quote", { amount: 1 }]]]
  ])("never reaches a handler that is %s", async (_, script) => {
    const { skills, calls } = await guardedBank({ approve: () => true })
    await attempt(skills, calling(...script))
    expect(calls).toEqual([])
  })

  it("never reaches a handler whose skill was released after it was shown", async () => {
    const { skill: raw, calls } = bank()
    const skills = await clientOf([skill("other")])
    const handle = await skills.register(SecureSkill.make(raw, bankPolicy))
    const seen = await drive(skills, [
      ...calling(loadBank),
      { calls: [["bank__quote", { amount: 1 }]], before: handle.close }
    ])
    expect([seen[1]?.tools.length, seen[2]?.tools, calls]).toEqual([5, THREE, []])
  })

  it.each([
    ["says no", () => false, "it was denied"],
    ["fails", () => Promise.reject(new Error("down")), "asking for it failed"],
    ["is silent", () => new Promise(() => {}), "nobody answered"],
    ["leaves it pending", () => "pending", "waits for"]
  ])("never reaches a handler when the approver %s", async (kind, approve, message) => {
    const { skills, calls } = await guardedBank({ approve, approval: kind === "is silent" ? { timeout: 1 } : {} })
    expect((await drive(skills, calling(loadBank, pay))).at(-1)?.results[1]).toContain(message)
    expect(calls).toEqual([])
  })

  it("never reaches a handler when there is no approver", async () => {
    const { skills, calls } = await guardedBank()
    const seen = await drive(skills, calling(loadBank, pay))
    expect([seen[1]?.tools.at(-1), calls]).toEqual(["bank__pay", []])
  })

  it("reaches a handler once for each approval", async () => {
    const answers = [true, false, true]
    const { skills, calls } = await guardedBank({ approve: () => answers.shift() })
    await drive(skills, calling(loadBank, ...[1, 2, 3].map((amount): Call => ["bank__pay", { amount }])))
    expect([calls.map(({ amount }) => amount), answers]).toEqual([[1, 3], []])
  })

  it("offers the host's tools under their own names once a skill that names them is loaded", async () => {
    const { skill: raw, calls } = bank()
    const skills = await clientOf([skill("orders", { metadata: { include_tools: "quote pay close" } })], {
      hostTools: { tools: raw.tools, policy: bankPolicy },
      approve: () => false
    })
    const script = calling(["load_skill", { name: "orders" }], ["quote", { amount: 2 }], ["pay", { amount: 3 }])
    const seen = await drive(skills, script)
    expect(seen.slice(0, 2).map(({ tools }) => tools)).toEqual([THREE, [...THREE, "quote", "pay"]])
    expect([seen[3]?.results[1], calls.length]).toEqual(['{"moved":2}', 1])
  })

  it("shows each tenant's model its own skills", async () => {
    const skills = await clientOf([skill("shared")])
    const [one, two] = [await skills.child(), await skills.child()]
    await one.register(skill("mine"))
    const results = async (tenant) => (await drive(tenant, calling(["load_skill", { name: "mine" }])))[1]?.results[0]
    expect([await results(one), await results(two)]).toEqual([
      expect.stringContaining("Do mine."),
      expect.stringContaining("no skill")
    ])
  })
}

/** Plays a script, and gives each call an id. */
export const player = (script: Array<Reply>, prefix = "call") => {
  const seen: Array<Seen> = []
  const next = async (sent: Seen) => {
    const reply = script[seen.length]
    seen.push(sent)
    await reply?.before?.()
    return (reply?.calls ?? []).map(([name, input], index) => ({
      id: `${prefix}-${seen.length}-${index}`,
      name,
      input
    }))
  }
  return { seen, next }
}
