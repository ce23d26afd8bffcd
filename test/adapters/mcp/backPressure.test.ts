import { spawn } from "node:child_process"
import { once } from "node:events"
import { connect } from "node:net"
import { PassThrough } from "node:stream"
import { setImmediate as nextTurn } from "node:timers/promises"
import { Effect } from "effect"
import { describe, expect, it, onTestFinished } from "vitest"
import { lineTransport } from "../../../src/adapters/mcp/stdio.js"
import { providerLayer } from "../../../src/index.js"
import { binPath } from "../../support/cli.js"
import { skillMd, tempTree } from "../../support/files.js"
import { announcedUrl } from "../../support/listening.js"
import { skill } from "../../support/service.js"
import { info, requestFor, served } from "./support.js"

const lineOf = (message: object) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`
const read = (id: number) => ({ id, method: "resources/read", params: { uri: "skill://a/big.txt" } })
const range = (count: number) => Array.from({ length: count }, (_, index) => index + 1)
const eventually = (ask: () => unknown) => expect.poll(ask, { timeout: 40_000 })

describe("the line transport", () => {
  /** The test is both the client and the server. While `reading` is off, no write ends. */
  const open = async () => {
    const input = new PassThrough()
    const state = { reading: true, delivered: [], written: [], blocked: [], isDone: false }
    const write = (line: string) =>
      new Promise<void>((resolve) => {
        state.written.push(JSON.parse(line))
        if (state.reading) resolve()
        else state.blocked.push(resolve)
      })
    const onDone = () => Object.assign(state, { isDone: true })
    const transport = lineTransport({ input, write, maxBytes: 1000, onDone })
    transport.onmessage = (message) => state.delivered.push(message)
    await transport.start()
    onTestFinished(() => transport.close())
    const send = async (messages: Array<object | string>) => {
      for (const message of messages) input.write(typeof message === "string" ? message : lineOf(message))
      await nextTurn()
    }
    const answer = (id) => transport.send({ jsonrpc: "2.0", id, result: {} })
    return { input, state, transport, send, answer }
  }
  const cancel = (requestId: number) => ({ method: "notifications/cancelled", params: { requestId } })

  it("starts a request only when an earlier answer has been read, whatever its id", async () => {
    const { state, send, answer } = await open()
    state.reading = false
    await send(Array(1000).fill(read(7)))
    for (const _ of state.delivered) void answer(7)
    await send(Array(100).fill(cancel(7)))
    const requests = () => state.delivered.filter(({ id }) => id === 7).length
    expect(requests()).toBe(16)
    for (const resume of state.blocked) resume()
    await eventually(requests).toBe(32)
  })

  it("lets a reply, a cancellation, a ping and a tool overtake the reads that wait", async () => {
    const { state, send } = await open()
    await send(range(1000).map(read))
    const urgent = [
      { id: "q", result: {} },
      { id: "p", method: "ping" },
      { id: "t", method: "tools/call", params: { name: "a__b" } }
    ]
    await send([...urgent, cancel(17), cancel(1)])
    expect(state.delivered.slice(16)).toMatchObject([...urgent, cancel(1), read(18)])
  })

  it("pauses at a full backlog, and refuses the excess if a reply is stuck behind it", async () => {
    const { input, state, send } = await open()
    await send([...range(20_000).map(read), { id: "q", result: {} }])
    expect([input.isPaused(), state.written]).toEqual([true, []])
    await eventually(() => state.delivered.at(-1).id).toBe("q")
    expect(state.written.at(-1)).toMatchObject({ id: 20_000, error: { code: -32000 } })
  })

  it("answers all of a flood while the client reads, and then ends", async () => {
    const { input, state, transport, send, answer } = await open()
    transport.onmessage = (message) => "id" in message && setImmediate(answer, message.id)
    await send(range(30_000).map(read))
    input.end()
    await eventually(() => state.isDone).toBe(true)
    expect(state.written.filter(({ result }) => result)).toHaveLength(30_000)
  })

  it("piles up neither refusals nor notifications for a client that does not read", async () => {
    const { input, state, transport, send } = await open()
    state.reading = false
    for (const _ of range(100)) void transport.send({ jsonrpc: "2.0", method: "notifications/tools/list_changed" })
    expect(state.written).toHaveLength(1)
    await send(Array(50_000).fill("x\n"))
    expect([input.isPaused(), state.written.length < 20_000]).toEqual([true, true])
  })
})

describe("serve, within a small heap", () => {
  const start = (...args: Array<string>) => {
    const root = tempTree({ "a/SKILL.md": skillMd("a"), "a/big.txt": "some text here\n".repeat(70_000) })
    const child = spawn(process.execPath, ["--max-old-space-size=160", binPath, "serve", "--root", root, ...args])
    child.stdin.on("error", () => {})
    onTestFinished(() => void child.kill("SIGKILL"))
    return child
  }
  const hello = {
    id: 0,
    method: "initialize",
    params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: info }
  }

  it("answers hundreds of large reads that were sent at once", async () => {
    const child = start()
    child.stdin.end([hello, ...range(300).map(read)].map(lineOf).join(""))
    let bytes = 0
    child.stdout.on("data", (chunk) => (bytes += chunk.length))
    expect(await once(child, "close")).toEqual([0, null])
    expect(bytes).toBeGreaterThan(300 * 1_120_000)
  })

  it("ends on SIGTERM with its answers unread and a subscription open", async () => {
    const child = start()
    const listen = await requestFor("subscriptions/listen", { notifications: { toolsListChanged: true } }).json()
    const big = await requestFor("resources/read", read(1).params).json()
    child.stdin.write([{ ...listen, id: 0 }, ...range(2000).map((id) => ({ ...big, id }))].map(lineOf).join(""))
    child.stdout.on("readable", () => {})
    await eventually(() => child.stdout.readableLength).toBeGreaterThan(10_000)
    child.kill("SIGTERM")
    expect(await once(child, "exit")).toEqual([0, null])
  })

  it("serves others while one connection sends thousands of requests ahead and reads nothing", async () => {
    const url = new URL(await announcedUrl(start("--port", "0")))
    const request = () => requestFor("resources/read", read(1).params, {}, url.href)
    const body = await request().text()
    const headers = [...request().headers, ["host", url.host], ["content-length", body.length]]
    const socket = connect(Number(url.port), url.hostname).on("error", () => {})
    onTestFinished(() => void socket.destroy())
    socket.write(
      `POST /mcp HTTP/1.1\r\n${headers.map((each) => `${each.join(": ")}\r\n`).join("")}\r\n${body}`.repeat(2000)
    )
    await once(socket, "readable")
    const answers = await Promise.all(range(100).map(async () => (await (await fetch(request())).text()).length))
    expect(Math.min(...answers)).toBeGreaterThan(1_000_000)
  })
})

it("runs few of a caller's reads at once over HTTP, refuses beyond its backlog, and holds up no other caller", async () => {
  let running = 0
  const gate = Effect.unsafeMakeLatch()
  const provider = providerLayer(
    Effect.succeed({
      name: "slow",
      discover: () => Effect.succeed({ candidates: [{ ...skill("a"), locator: "a" }] }),
      get: () => Effect.sync(() => running++).pipe(Effect.zipRight(gate.await), Effect.as(skill("a")))
    })
  )
  const authenticate = (request: Request) => ({ caller: request.headers.get("x-caller") })
  const { handler } = await served({ providers: [provider] }, { authenticate })
  const get = (caller: string, padding = "") =>
    handler.fetch(requestFor("prompts/get", { name: "a", arguments: { arguments: padding } }, { "x-caller": caller }))
  const first = range(40).map(() => get("ann"))
  await eventually(() => running).toBe(16)
  const large = range(8).map(() => get("ann", "x".repeat(3_000_000)))
  const refused = await Promise.race(large)
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"])
  const other = get("bob")
  await eventually(() => running).toBe(17)
  gate.unsafeOpen()
  expect(new Set((await Promise.all([...first, other])).map(({ status }) => status))).toEqual(new Set([200]))
  await Promise.all(large)
})
