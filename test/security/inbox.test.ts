import { Effect, Layer } from "effect"
import { describe, expect, it } from "vitest"
import { MemoryProvider, providerLayer, SecureSkill, SkillUnavailable } from "../../src/index.js"
import { membersOf } from "../../src/provider/Provider.js"
import { clientOf, talk } from "../agent/support.js"
import { bank, bankPolicy } from "../support/guarded.js"

const world = async (options = {}) => {
  const { skill, calls } = bank()
  const decisions = []
  const settings = { approve: () => "pending", audit: (event) => decisions.push(event), ...options }
  return { skills: await clientOf([SecureSkill.make(skill, bankPolicy)], settings), calls, decisions }
}

const ask = (skills, caller = "ann", amount = 5) =>
  skills.callTool("bank", "pay", { amount }, { caller, conversation: "c1" }).catch(({ request }) => request)

const granted = async (skills) => (await skills.grantApproval((await ask(skills)).id)).id
const tagOf = (promise) =>
  promise.then(
    () => "ran",
    ({ _tag }) => _tag
  )

const mapStore = (held = new Map()) => ({
  held,
  put: (key, value) => void held.set(key, value),
  take: (key) => [held.get(key), held.delete(key)][0]
})

describe("pendingApprovals", () => {
  it("gives a service its own and its children's, by tenant and caller, until they are answered", async () => {
    const { skills } = await world()
    const [acme, globex] = [await skills.child({ name: "acme" }), await skills.child({ name: "globex" })]
    const [team, namesake] = [await acme.child({ name: "team" }), await globex.child({ name: "acme" })]
    const [first, second] = [await skills.child(), await skills.child()]
    const requests = []
    for (const [at, asker] of [skills, acme, team, globex, namesake, first].entries())
      requests.push(await ask(asker, at === 2 ? "bob" : "ann", at))
    const amounts = async (service, filter?) =>
      (await service.pendingApprovals(filter)).map(({ input }) => input.amount)
    expect(await skills.pendingApprovals()).toEqual(requests)
    expect(await amounts(skills, { tenant: "globex" })).toEqual([3, 4])
    expect(await amounts(acme)).toEqual([1, 2])
    expect(await amounts(acme, { caller: "bob" })).toEqual([2])
    expect(await amounts(acme, { tenant: "globex" })).toEqual([])
    expect([await amounts(first), await amounts(second)]).toEqual([[5], []])
    await acme.grantApproval(requests[1].id)
    await acme.denyApproval(requests[2].id)
    expect(await amounts(acme)).toEqual([])
  })

  it("leaves out what has expired, whatever the store lists", async () => {
    const store = mapStore()
    const pending = () => [...store.held].flatMap(([key, text]) => (key.startsWith("pending-") ? text : []))
    const { skills } = await world({ approvalStore: { ...store, pending }, approval: { expiresAfter: 0 } })
    await ask(skills)
    expect([pending().length, await skills.pendingApprovals()]).toEqual([1, []])
  })

  it("says that a store cannot list, and never that there are none", async () => {
    const { skills } = await world({ approvalStore: mapStore() })
    expect(await tagOf(skills.pendingApprovals())).toBe("ApprovalListingNotSupported")
  })

  it("refuses a misspelt filter, which would show everyone's", async () => {
    await expect((await world()).skills.pendingApprovals({ calller: "ann" })).rejects.toThrow(/Did you mean "caller"/)
  })
})

describe("runApproved", () => {
  it("runs a model's stored call once, in its caller's name, and leaves nothing in the store", async () => {
    const approvalStore = mapStore()
    const { skills, calls, decisions } = await world({ approvalStore })
    const { call } = await talk(skills, { caller: "ann", conversation: "c1" })
    await call("load_skill", { name: "bank" })
    const { id } = (await call("bank__pay", { amount: 5 }, { callId: "call-1" })).pending
    await skills.grantApproval(id)
    const outcomes = await Promise.allSettled([1, 2, 3].map(() => skills.runApproved(id)))
    expect(outcomes.map(({ value, reason }) => value ?? reason._tag)).toEqual([
      { moved: 5 },
      "ApprovalNotFound",
      "ApprovalNotFound"
    ])
    expect(calls).toMatchObject([{ context: { caller: "ann", conversation: "c1", callId: "call-1" } }])
    expect(decisions.map(({ decision, approval }) => [decision, approval])).toEqual([
      ["pending", id],
      ["approved", id]
    ])
    expect([...approvalStore.held.keys()]).toEqual([])
    expect((await call("bank__pay", { amount: 5 })).pending).toBeDefined()
  })

  it("runs nothing that waits, was denied or is unknown, even where the approver now says yes", async () => {
    let answer = "pending"
    const { skills, calls } = await world({ approve: () => answer })
    const [waiting, denied] = [await ask(skills), await ask(skills, "bob")]
    await skills.denyApproval(denied.id)
    answer = true
    for (const id of [waiting.id, denied.id, "../x", 7])
      await expect(skills.runApproved(id)).rejects.toThrow(/Grant it first/)
    expect([calls, await skills.pendingApprovals()]).toEqual([[], [waiting]])
  })

  it("does not run again what the model has repeated, nor use a later yes", async () => {
    const { skills, calls } = await world()
    const id = await granted(skills)
    await Promise.allSettled([ask(skills), skills.runApproved(id)])
    expect(calls).toHaveLength(1)
    for (const { id } of await skills.pendingApprovals()) await skills.denyApproval(id)
    const [earlier, later] = await Promise.all(
      ["c1", "c2"].map((conversation) =>
        skills.callTool("bank", "pay", { amount: 5 }, { conversation }).catch(({ request }) => request.id)
      )
    )
    for (const each of [earlier, later]) await skills.grantApproval(each)
    expect([
      await tagOf(skills.runApproved(id)),
      await tagOf(skills.runApproved(earlier)),
      await tagOf(skills.runApproved(later))
    ]).toEqual(["ApprovalNotFound", "ApprovalNotFound", "ran"])
  })

  it("runs only in the service that asked, and a wrong one does not use the grant up", async () => {
    const { skills } = await world()
    const [acme, unnamed] = [await skills.child({ name: "acme" }), await skills.child()]
    const id = await granted(acme)
    for (const other of [skills, unnamed, await skills.child({ name: "globex" }), await acme.child()])
      expect(await tagOf(other.runApproved(id))).toBe("ApprovalNotFound")
    expect(await tagOf((await skills.child({ name: "acme" })).runApproved(id))).toBe("ran")
  })

  it.each([
    ["its text has changed", { body: "Be bold." }, bankPolicy, "ApprovalDenied"],
    ["its tool is blocked", {}, { pay: "BLOCKED" }, "ToolBlocked"]
  ])("meets the gate as it is now: %s", async (_, fields, policy, tag) => {
    const approvalStore = mapStore()
    const id = await granted((await world({ approvalStore })).skills)
    const { skill, calls } = bank()
    const later = await clientOf([SecureSkill.make({ ...skill, ...fields }, policy)], {
      approvalStore,
      approve: () => true
    })
    expect([await tagOf(later.runApproved(id)), calls]).toEqual([tag, []])
  })

  it("keeps the grant through an outage", async () => {
    const { skill, calls } = bank()
    let isDown = false
    const flaky = providerLayer(
      Effect.map(Layer.build(MemoryProvider.layer([SecureSkill.make(skill, bankPolicy)])), (built) => {
        const members = membersOf(built)
        return {
          ...members,
          get: (locator) => (isDown ? new SkillUnavailable({ reason: "down" }) : members.get(locator))
        }
      })
    )
    const skills = await clientOf([], { providers: [flaky], approve: () => "pending" })
    const id = await granted(skills)
    isDown = true
    expect(await tagOf(skills.runApproved(id))).toBe("SkillUnavailable")
    isDown = false
    expect([await skills.runApproved(id), calls.length]).toEqual([{ moved: 5 }, 1])
  })
})
