// Random conversations of tenants, whose skills come, change and go, against a plain model of who has which of the
// host's tools. MODEL_RUNS and MODEL_SEED work as for the service's model.
import { expect, it } from "vitest"
import { z } from "zod"
import { createSkills, defineTool } from "../../src/adapters/promise/index.js"
import { MemoryProvider, Rank } from "../../src/index.js"
import { randomOf } from "../support/random.js"

const RUNS = Number(process.env.MODEL_RUNS ?? 10)
const FIRST_SEED = Number(process.env.MODEL_SEED ?? 1)
const STEPS = 120
const SKILLS = ["a", "b"]
const TOOLS = ["x", "y", "z"]

const play = async (seed: number) => {
  const { below } = randomOf(seed)
  const chance = (percent) => below(100) < percent
  const pick = (items) => items[below(items.length)]
  const some = (items) => items.filter(() => chance(70))
  const ran = []
  let answer = false

  const offer = (owner) => {
    const policy = Object.fromEntries(
      TOOLS.map((name) => [name, pick(["SAFE", "SAFE", "REQUIRES_HITL", "BLOCKED", undefined])])
    )
    const tools = TOOLS.map((name) =>
      defineTool({
        name,
        description: "A tool.",
        parameters: z.object({}),
        handler: () => ran.push(`${owner} ${name}`)
      })
    )
    return { owner, hostTools: { tools, policy } }
  }
  const [ofRoot, ofTenant] = [offer("root"), offer("tenant")]
  await using skills = await createSkills({ roots: [], hostTools: ofRoot.hostTools, approve: () => answer })
  const root = { skills, sources: [], ...ofRoot }
  const services = [
    root,
    { ...ofRoot, skills: await skills.child(), sources: [], parent: root },
    { ...ofTenant, skills: await skills.child({ hostTools: ofTenant.hostTools }), sources: [], parent: root }
  ]
  const talks = await Promise.all(
    [...services, root].map(async (service) => ({
      service,
      conversation: await service.skills.conversation(),
      loaded: new Map()
    }))
  )

  const winnerIn = (service, name) =>
    service && (service.sources.find((each) => each.name === name) ?? winnerIn(service.parent, name))
  const expectedTools = ({ service, loaded }) =>
    TOOLS.filter((tool) => {
      const isAsked = [...loaded].some(
        ([name, source]) => source === winnerIn(service, name) && source.gets.includes(tool)
      )
      return isAsked && (service.hostTools.policy[tool] ?? "BLOCKED") !== "BLOCKED"
    })

  let serial = 0
  const add = async () => {
    const [service, name, asks, isHidden] = [pick(services), pick(SKILLS), some(TOOLS), chance(20)]
    const [isRemote, allowed] = [chance(40), pick([undefined, undefined, true, false, some(TOOLS)])]
    const skill = {
      name,
      description: "A skill.",
      body: "",
      modelInvocable: !isHidden,
      metadata: { include_tools: asks }
    }
    const layer = MemoryProvider.layer([skill], { rank: isRemote ? Rank.remote : undefined })
    const handle = await service.skills.registerProvider({
      layer,
      name: `source-${serial++}`,
      rank: 1,
      hostTools: allowed
    })
    const gets = asks.filter((tool) => (Array.isArray(allowed) ? allowed.includes(tool) : (allowed ?? !isRemote)))
    service.sources.push({ name, gets, isHidden, handle })
  }
  const remove = () => {
    const { sources } = pick(services)
    return sources.splice(below(sources.length || 1), 1)[0]?.handle.close()
  }
  const load = async () => {
    const [{ service, conversation, loaded }, name, isUser] = [pick(talks), pick(SKILLS), chance(30)]
    await (isUser ? conversation.invoke(`/${name}`) : conversation.call("load_skill", { name }))
    const winner = winnerIn(service, name)
    if (winner && (isUser || !winner.isHidden)) loaded.set(name, winner)
  }
  const resume = async () => {
    const talk = pick(talks)
    talk.conversation = await talk.service.skills.conversation({ state: await talk.conversation.state() })
  }
  const call = async () => {
    const [talk, tool] = [pick(talks), pick(TOOLS)]
    const { owner, hostTools } = talk.service
    const expected = expectedTools(talk)
    answer = chance(50)
    expect(
      (await talk.conversation.tools())
        .map(({ name }) => name)
        .filter((name) => TOOLS.includes(name))
        .sort()
    ).toEqual(expected)
    await talk.conversation.call(tool, {})
    const runs = expected.includes(tool) && (answer || hostTools.policy[tool] === "SAFE")
    expect(ran.splice(0)).toEqual(runs ? [`${owner} ${tool}`] : [])
    return runs
  }

  let calls = 0
  for (let step = 0; step < STEPS; step++)
    calls += Number((await pick([add, remove, load, load, load, resume, call, call, call])()) === true)
  return calls
}

it("gives each conversation the host's tools that the reference model does", { timeout: 600_000 }, async () => {
  let calls = 0
  for (let seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++)
    calls += await play(seed).catch((failure) =>
      Promise.reject(Object.assign(failure, { message: `Seed ${seed}: ${failure.message}` }))
    )
  expect(calls).toBeGreaterThan(0)
})
