import { Deferred, Effect, Fiber, Schema } from "effect"
import { expect, it } from "vitest"
import { bearerToken, layerHttp, RunningServer } from "../../../src/adapters/mcp/index.js"
import { defineSkill, MemoryProvider, SkillService, SkillTool } from "../../../src/index.js"
import { connect, namesOf, requestFor, send, served, textOf } from "./support.js"

const note = (name: string) => ({ name, description: `About ${name}.`, body: "Body." })
const health = (headers = {}) => new Request("http://localhost/health", { headers })

it("serves each principal its tenant's skills, and tells it of their changes alone", async () => {
  const tenants = new Map()
  const { skills, handler } = await served(
    { providers: [MemoryProvider.layer([note("shared")])] },
    { authenticate: async ({ headers }) => tenants.get(headers.get("x-user")) }
  )
  const heard = { ann: 0, bob: 0 }
  const clients = {}
  for (const caller of ["ann", "bob"]) {
    tenants.set(caller, { caller, skills: await skills.child({ providers: [MemoryProvider.layer([note(caller)])] }) })
    clients[caller] = await connect(handler, { headers: { "x-user": caller } })
    clients[caller].setNotificationHandler("notifications/prompts/list_changed", () => void heard[caller]++)
    await clients[caller].listen({ promptsListChanged: true })
  }
  await tenants.get("ann").skills.register(note("drafts"))
  await expect.poll(() => heard.ann).toBe(1)
  expect(namesOf((await clients.ann.listPrompts()).prompts)).toEqual(["ann", "drafts", "shared"])
  expect(namesOf((await clients.bob.listPrompts()).prompts)).toEqual(["bob", "shared"])
  expect(clients.bob.getInstructions()).not.toContain("About ann")
  expect(heard.bob).toBe(0)
  await skills.register(note("news"))
  await expect.poll(() => heard).toEqual({ ann: 2, bob: 1 })
  for (const method of ["server/discover", "tools/list", "prompts/list", "resources/list", "skills/list"])
    expect((await send(handler, method, {}, { "x-user": "bob" })).result.cacheScope, method).toBe("private")
})

it("admits the token alone, and shows a stranger nothing of its health", async () => {
  const { handler } = await served({}, { authenticate: bearerToken("sesame") })
  const statusFor = async (headers) => (await handler.fetch(requestFor("tools/list", {}, headers))).status
  for (const authorization of ["", "Bearer", "Bearer sesam", "Bearer sesame2", "Basic sesame", "sesame"])
    expect(await statusFor({ authorization })).toBe(401)
  expect(await statusFor({ authorization: "bearer sesame" })).toBe(200)
  expect(await (await handler.fetch(health())).json()).toEqual({ status: "up" })
  expect(await (await handler.fetch(health({ authorization: "Bearer sesame" }))).json()).toHaveProperty("providers")
  expect(() => bearerToken("")).toThrow(RangeError)
})

it.each([
  ["throws", () => Promise.reject(new Error("password is hunter2")), 500],
  ["fails", () => Effect.fail("password is hunter2"), 500],
  ["misspells the principal's skills", () => ({ caller: "ann", skill: {} }), 500],
  ["gives no principal", () => true, 401]
])("lets nobody in when authenticate %s", async (_, authenticate, status) => {
  const response = await (await served({}, { authenticate })).handler.fetch(requestFor("tools/list"))
  expect(response.status).toBe(status)
  expect(await response.text()).not.toContain("hunter2")
})

it("checks Host and Origin, and wants authentication for any name but loopback's", async () => {
  const allowedHosts = ["Skills.example:8443"]
  const { handler } = await served({}, { allowedHosts, authenticate: () => ({ caller: "ann", role: "admin" }) })
  const statusFor = async (headers) => (await handler.fetch(requestFor("tools/list", {}, headers))).status
  expect(await statusFor({ host: "skills.example", origin: "https://skills.example" })).toBe(200)
  for (const headers of [{ host: "other.example" }, { origin: "https://other.example" }, { origin: "null" }])
    expect(await statusFor(headers)).toBe(403)
  await expect(served({}, { allowedHosts })).rejects.toThrow('needs "authenticate"')
  await expect(served({}, { allowedHosts: ["https://skills.example"] })).rejects.toThrow("not a host name")
})

it("refuses a body that is too large or malformed, and goes on", async () => {
  const { handler } = await served({}, { maxRequestBytes: 1000 })
  const post = async (body) => {
    const response = await handler.fetch(new Request(requestFor("tools/list"), { body }))
    return [response.status, (await response.json()).error.code]
  }
  expect(await post(" ".repeat(1001))).toEqual([413, -32600])
  expect(await post("{")).toEqual([400, -32700])
  for (const body of ["null", "[]", '{"id":1}']) expect(await post(body)).toEqual([400, -32600])
  expect((await send(handler, "tools/list")).result.tools).toHaveLength(3)
})

const waiting = () => {
  const [began, release, interrupted] = [1, 2, 3].map(() => Effect.runSync(Deferred.make()))
  const wait = SkillTool.make({
    name: "wait",
    description: "Wait.",
    parameters: Schema.Struct({}),
    result: Schema.String,
    handler: () =>
      Deferred.succeed(began, "").pipe(
        Effect.zipRight(release),
        Effect.onInterrupt(() => Deferred.succeed(interrupted, "interrupted"))
      )
  })
  const providers = [MemoryProvider.layer([defineSkill({ ...note("slow"), category: "standard", tools: [wait] })])]
  return { began, release, interrupted, providers }
}

it("finishes the calls that have begun when it stops, and takes no more", async () => {
  const { began, release, providers } = waiting()
  const { handler } = await served({ providers })
  const call = send(handler, "tools/call", { name: "slow__wait" })
  await Effect.runPromise(began)
  const closing = handler.close()
  await expect.poll(async () => (await handler.fetch(health())).status).toBe(503)
  Effect.runSync(Deferred.succeed(release, "finished"))
  expect(textOf((await call).result)).toBe("finished")
  await closing
})

it("interrupts a call that its client gives up", async () => {
  const { began, interrupted, providers } = waiting()
  const { handler } = await served({ providers })
  const caller = new AbortController()
  const request = new Request(requestFor("tools/call", { name: "slow__wait" }), { signal: caller.signal })
  const call = handler.fetch(request)
  await Effect.runPromise(began)
  caller.abort()
  expect(await Effect.runPromise(interrupted)).toBe("interrupted")
  await call
})

it("listens on loopback for as long as its Layer lives, and names a port that is in use", async () => {
  const url = await Effect.gen(function* () {
    const { url } = yield* RunningServer
    expect((yield* Effect.promise(() => fetch(new URL("/health", url)))).status).toBe(200)
    const second = yield* Effect.flip(Effect.provide(RunningServer, layerHttp({ port: Number(new URL(url).port) })))
    expect(second.message).toContain("is in use")
    return url
  }).pipe(Effect.provide(layerHttp({ port: 0 })), Effect.provide(SkillService.layer()), Effect.runPromise)
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/)
  await expect(fetch(url)).rejects.toThrow()
})

it("refuses a long body over a socket, declared or not, and cancels the call of a client that hangs up", () => {
  const { began, interrupted, providers } = waiting()
  return Effect.gen(function* () {
    const { url } = yield* RunningServer
    const post = (init) => fetch(new Request(requestFor("tools/call", { name: "slow__wait" }, {}, url), init))
    const long = " ".repeat(200_000)
    for (const body of [long, new Blob([long]).stream()])
      expect((yield* Effect.promise(() => post({ body, duplex: "half" }))).status).toBe(413)
    const call = yield* Effect.fork(Effect.tryPromise((signal) => post({ signal })))
    yield* began
    yield* Fiber.interrupt(call)
    expect(yield* interrupted).toBe("interrupted")
  }).pipe(
    Effect.provide(layerHttp({ port: 0, maxRequestBytes: 1000 })),
    Effect.provide(SkillService.layer({ providers })),
    Effect.runPromise
  )
})

it("takes null for no arguments, a number as text, and a key that the client adds", async () => {
  const { handler } = await served({ providers: [MemoryProvider.layer([note("tides")])] })
  for (const given of [null, { limit: "5", task_progress: "- [ ] find" }]) {
    const { result } = await send(handler, "tools/call", { name: "find_skills", arguments: given })
    expect(textOf(result)).toContain("- tides (standard)")
  }
})
