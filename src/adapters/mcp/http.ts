import { createServer, type Server } from "node:http"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { SkillService } from "../../service/SkillService.js"
import { type HandlerOptions, makeResponder } from "./fetchHandler.js"
import { hostnameOf } from "./hosts.js"
import { nodeListener } from "./nodeListener.js"
import { FLUSH_MILLIS } from "./Options.js"
import { RunningServer, ServerNotStarted } from "./RunningServer.js"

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

const start = Effect.fnUntraced(function* (options: HttpOptions) {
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

/** Serves the skills in context over streamable HTTP at `/mcp`, with their health at `/health`. */
export const layerHttp = (options: HttpOptions): Layer.Layer<RunningServer, ServerNotStarted, SkillService> =>
  Layer.scoped(RunningServer, start(options))
