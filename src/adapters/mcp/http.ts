/**
 * Serving on a port, with Node's own HTTP server. The SDK's adapter for Node is not used: it reads a whole body before
 * its sender is authenticated, and then passes it through a web stream, which is a good part of what a call costs.
 * @module
 */

import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from "node:http"
import type { Socket } from "node:net"
import { pipeline } from "node:stream/promises"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { SkillService } from "../../service/SkillService.js"
import { makeCollector } from "../../system/streams.js"
import { hostnameOf } from "./callers.js"
import { type HandlerOptions, isEventStream, makeResponder, type Responder } from "./fetchHandler.js"
import { FLUSH_MILLIS } from "./Options.js"
import { RunningServer, ServerNotStarted } from "./RunningServer.js"

/** A client that sends or takes nothing for this long, in the middle of a message, loses its connection and its turn. */
const STALL_MILLIS = 10_000
/** Node parses all the requests that a client sends ahead on one connection, and cannot be made to wait. */
const MAX_PIPELINED = 10_000

/** Nothing if it is over the limit. The rest is then passed over unkept, so that the client can read its refusal. */
const readBody = (incoming: IncomingMessage, maxBytes: number): Promise<string | undefined> =>
  new Promise((resolve, reject) => {
    if (Number(incoming.headers["content-length"]) > maxBytes) return resolve(undefined)
    if (incoming.destroyed) return reject(new Error("The client has gone."))
    const { add, bytes } = makeCollector(maxBytes)
    incoming.on("data", (chunk: Buffer) => add(chunk) || resolve(undefined))
    incoming.on("end", () => resolve(new TextDecoder().decode(bytes()))).on("error", reject)
  })

const bodilessRequest = ({ url = "/", method = "GET", headers }: IncomingMessage, signal: AbortSignal): Request =>
  new Request(new URL(url, `http://${headers.host}`), {
    method,
    signal,
    headers: Object.entries(headers).map(([name, value]) => [name, String(value)])
  })

const send = async (response: Response, outgoing: ServerResponse): Promise<void> => {
  outgoing.statusCode = response.status
  for (const [name, value] of response.headers) outgoing.setHeader(name, value)
  if (isEventStream(response) && response.body !== null) return pipeline(response.body, outgoing)
  outgoing.end(new Uint8Array(await response.arrayBuffer()))
}

const serve = async (respond: Responder, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> => {
  const hangUp = new AbortController()
  let isClosed = false
  outgoing.on("close", () => {
    isClosed = true
    if (!outgoing.writableFinished) hangUp.abort()
  })
  let isReading = false
  // Silence is no fault while the request waits or runs.
  outgoing.setTimeout(STALL_MILLIS, () => {
    if (isReading || outgoing.writableLength > 0) outgoing.destroy()
  })
  try {
    const response = await respond(bodilessRequest(incoming, hangUp.signal), {
      readBody: (maxBytes) => {
        isReading = true
        outgoing.setTimeout(STALL_MILLIS)
        return readBody(incoming, maxBytes).finally(() => {
          isReading = false
        })
      },
      hold: (leave) => (isClosed ? leave() : outgoing.on("close", leave))
    })
    await send(response, outgoing)
  } catch {
    // What makes no `Request`, such as a malformed Host, or a stream whose client has gone.
    if (outgoing.headersSent) outgoing.destroy()
    else outgoing.writeHead(400).end()
  }
}

/**
 * Serves Node's requests, one at a time on each connection, since their answers can only leave in order. A client that
 * hangs up cancels its call.
 */
const nodeListener = (respond: Responder): RequestListener => {
  const pipelined = new WeakMap<Socket, number>()
  return (incoming, outgoing) => {
    if (outgoing.socket !== null) return void serve(respond, incoming, outgoing)
    const { socket } = incoming
    const count = (change: number): number => {
      const waiting = (pipelined.get(socket) ?? 0) + change
      pipelined.set(socket, waiting)
      return waiting
    }
    if (count(1) > MAX_PIPELINED) socket.destroy()
    outgoing.once("socket", () => {
      count(-1)
      if (!socket.destroyed) void serve(respond, incoming, outgoing)
    })
  }
}

/** Where to listen. */
export interface HttpOptions extends HandlerOptions {
  /** 0 takes a free one. */
  readonly port: number
  /** `127.0.0.1` by default. Any address but loopback's needs `authenticate`. */
  readonly host?: string | undefined
}

/** Longer than the minute for which proxies commonly keep an idle connection, so that they close it first. */
const KEEP_ALIVE_MILLIS = 65_000

const listen = (server: Server, host: string, port: number): Effect.Effect<number, ServerNotStarted> =>
  Effect.async((resume) => {
    const fail = ({ code, message }: NodeJS.ErrnoException): void => {
      const reason = code === "EADDRINUSE" ? `port ${port} of ${host} is in use. Choose another` : message
      resume(new ServerNotStarted({ reason }))
    }
    server.once("error", fail).listen(port, host, () => {
      const address = server.address()
      resume(Effect.succeed(typeof address === "object" && address !== null ? address.port : port))
    })
  })

const close = (server: Server): Effect.Effect<void> =>
  Effect.async((resume) => {
    const timer = setTimeout(() => server.closeAllConnections(), FLUSH_MILLIS)
    server.close(() => {
      clearTimeout(timer)
      resume(Effect.void)
    })
  })

const startHttp = Effect.fnUntraced(function* (options: HttpOptions) {
  const { host = "127.0.0.1", allowedHosts = [] } = options
  if (!(Number.isInteger(options.port) && options.port >= 0 && options.port <= 65_535))
    return yield* new ServerNotStarted({ reason: `the port must be from 0 to 65535, and not ${options.port}` })
  const hostname = yield* hostnameOf(host)
  // Acquired before the handler, so that its connections outlast the calls that are being finished.
  const server = yield* Effect.acquireRelease(
    Effect.sync(() => createServer({ keepAliveTimeout: KEEP_ALIVE_MILLIS })),
    close
  )
  const respond = yield* makeResponder({ ...options, allowedHosts: [host, ...allowedHosts] })
  server.on("request", nodeListener(respond))
  const port = yield* listen(server, hostname.replace(/^\[|\]$/g, ""), options.port)
  return { url: `http://${hostname}:${port}/mcp`, done: Effect.never }
})

/** Serves the skills in context over streamable HTTP at `/mcp`, with `/health`, `/ready` and `/.well-known/agent-skills`. */
export const layerHttp = (options: HttpOptions): Layer.Layer<RunningServer, ServerNotStarted, SkillService> =>
  Layer.scoped(RunningServer, startHttp(options))
