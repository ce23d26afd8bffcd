/**
 * One session with an MCP server, over stdio or HTTP, from its start to its end. A session keeps no process alive
 * while nothing is asked. The connection does that for each request.
 * @module
 */

import { ChildProcess } from "node:child_process"
import { randomUUID } from "node:crypto"
import { subscribe, unsubscribe } from "node:diagnostics_channel"
import { Socket } from "node:net"
import { Client, type FetchLike, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import type { Settings } from "./options.js"

interface TransportObserver {
  readonly onStderr: (text: string) => void
  readonly onOverflow: () => void
}

/** One message holds a page of the listing, or a file in base64. */
export const messageBytes = ({ limits }: Settings): number => Math.max(limits.indexBytes, 2 * limits.resourceBytes)

/** Where Node's `fetch` tells which socket carries a request. A response does not lead to its socket. */
const REQUEST_SENT = "undici:client:sendHeaders"

/** Fetches on an unreferenced socket. Under a `fetch` that does not tell its socket, this is a plain fetch. */
const unreferenced =
  (fetch: FetchLike): FetchLike =>
  (url, init) => {
    const id = randomUUID()
    const headers = new Headers(init?.headers)
    headers.set("x-effect-skills-stream", id)
    const onSent = (message: unknown): void => {
      if (!Predicate.isRecord(message) || !String(message.headers).includes(id)) return
      const { socket } = message
      // An HTTP/2 socket may carry the host's own requests too.
      const isShared = Predicate.hasProperty(socket, "alpnProtocol") && socket.alpnProtocol === "h2"
      if (socket instanceof Socket && !isShared) socket.unref()
    }
    subscribe(REQUEST_SENT, onSent)
    return fetch(url, { ...init, headers }).finally(() => unsubscribe(REQUEST_SENT, onSent))
  }

/** The requests on which a server announces changes: GET before revision 2026-07-28, and a subscription since. */
const isForAnnouncements = ({ method, headers }: RequestInit = {}): boolean =>
  method === "GET" || new Headers(headers).get("mcp-method") === "subscriptions/listen"

const cappedFetch =
  (fetch: FetchLike, maximum: number, onOverflow: () => void): FetchLike =>
  async (url, init) => {
    const response = await (isForAnnouncements(init) ? unreferenced(fetch) : fetch)(url, init)
    if (response.body === null) return response
    let size = 0
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        size += chunk.length
        if (size <= maximum) return controller.enqueue(chunk)
        onOverflow()
        controller.error(new Error("the answer is too large"))
      }
    })
    return new Response(response.body.pipeThrough(counter), response)
  }

const programs = new Set<ChildProcess>()
const endPrograms = (): void => {
  for (const program of programs) program.kill()
}

/** Lets the host end while the program runs, and ends the program then, since not every one stops with its input. */
const unreference = (transport: StdioClientTransport): void => {
  // The SDK offers only the pid. A test fails if this field moves.
  const program: unknown = Reflect.get(transport, "_process")
  if (!(program instanceof ChildProcess)) return
  program.unref()
  for (const pipe of program.stdio) if (pipe instanceof Socket) pipe.unref()
  if (programs.size === 0) process.on("exit", endPrograms)
  programs.add(program)
  program.once("exit", () => {
    programs.delete(program)
    if (programs.size === 0) process.off("exit", endPrograms)
  })
}

const makeTransport = (
  settings: Settings,
  fetch: FetchLike,
  { onStderr, onOverflow }: TransportObserver
): Transport => {
  const { url, token, headers = {}, command = "", args = [], env = {}, cwd } = settings
  if (url !== undefined) {
    const sent = new Headers(Record.map(headers, Redacted.value))
    if (token) sent.set("authorization", `Bearer ${Redacted.value(token).trim()}`)
    return new StreamableHTTPClientTransport(new URL(Redacted.value(url)), {
      requestInit: { headers: sent },
      redirectPolicy: "same-origin",
      fetch: cappedFetch(fetch, messageBytes(settings), onOverflow)
    })
  }
  const transport = new StdioClientTransport({
    command,
    args: args.map(Redacted.value),
    env: Record.map(env, Redacted.value),
    ...(cwd === undefined ? undefined : { cwd }),
    stderr: "pipe",
    maxBufferSize: messageBytes(settings)
  })
  // Read always, or a talkative server blocks on a full pipe.
  transport.stderr?.on("data", (chunk) => onStderr(String(chunk)))
  const start = transport.start.bind(transport)
  transport.start = () => start().then(() => unreference(transport))
  return transport
}

/** One connection or child process, from its start to its end. */
export interface Session {
  readonly client: Client
  readonly ready: Promise<void>
  readonly state: { stderr: string; hasOverflowed: boolean }
  /** Settles once the process or connection is gone. */
  readonly close: () => Promise<void>
}

interface SessionObserver {
  readonly onListChanged: () => void
  readonly onLost: () => void
}

const STDERR_KEPT = 16_384
const COURTESY_MILLIS = 2000

export const openSession = (
  settings: Settings,
  fetch: FetchLike,
  { onListChanged, onLost }: SessionObserver
): Session => {
  const { timeoutMillis: timeout, pollMillis, url } = settings
  const state = { stderr: "", hasOverflowed: false }
  const onOverflow = (): void => {
    state.hasOverflowed = true
    onLost()
  }
  const transport = makeTransport(settings, fetch, {
    onOverflow,
    onStderr: (text) => {
      state.stderr = (state.stderr + text).slice(-STDERR_KEPT)
    }
  })
  // The SDK closes a failed transport without waiting, and a second `close` would return while the child still runs.
  const closeTransport = transport.close.bind(transport)
  let closing: Promise<void> | undefined
  transport.close = () => (closing ??= Promise.resolve().then(closeTransport))

  // An old stdio server may ignore the probe for the current revision, and needs time for its handshake after that.
  const probe = { timeoutMs: url === undefined ? timeout / 2 : timeout }
  const client = new Client({ name: "effect-skills", version: "1" }, { versionNegotiation: { mode: "auto", probe } })
  client.onclose = onLost
  // The SDK tells these apart only by their words. A request whose stream broke would wait out its timeout.
  client.onerror = ({ message }) => {
    if (message.startsWith("ReadBuffer exceeded")) onOverflow()
    else if (/^(?:SSE stream disconnected|Maximum reconnection)/.test(message)) onLost()
  }
  client.setNotificationHandler("notifications/resources/list_changed", onListChanged)

  const connect = async (): Promise<void> => {
    await client.connect(transport, { timeout })
    const announces = client.getServerCapabilities()?.resources?.listChanged === true
    if (pollMillis === undefined || !announces || client.getProtocolEra() !== "modern") return
    // Polling covers for a server that refuses the subscription.
    await client.listen({ resourcesListChanged: true }, { timeout: timeout / 2 }).then(
      ({ closed }) => void closed.then(onLost),
      () => undefined
    )
  }
  const ready = connect()

  const close = async (): Promise<void> => {
    if (transport instanceof StreamableHTTPClientTransport && transport.sessionId !== undefined) {
      const patience = new Promise((resolve) => setTimeout(resolve, COURTESY_MILLIS).unref())
      await Promise.race([transport.terminateSession().catch(() => undefined), patience])
    }
    await Promise.allSettled([transport.close(), ready])
  }
  return { client, ready, state, close }
}
