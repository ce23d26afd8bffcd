/**
 * Answering an HTTP `Request`, on any runtime: it is checked, authenticated, given its turn, and handed to the SDK.
 * @module
 */

import {
  createMcpHandler,
  type McpHttpHandler,
  readRequestBody,
  type ServerEventBus
} from "@modelcontextprotocol/server"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { makeAccess } from "../../agent/Access.js"
import { SkillService } from "../../service/SkillService.js"
import type { Skills } from "../../service/Skills.js"
import type { Snapshot } from "../../service/Snapshot.js"
import { FOLDER_0_2 } from "../../sources/http/wellKnown.js"
import type { Leave } from "../../system/limiter.js"
import { isLoopback } from "../../system/urls.js"
import { contextOf, type SkillsClient } from "../promise/client.js"
import { type Handle, handleOf, open, runIn } from "../promise/Handle.js"
import { makeArrivals } from "./Arrivals.js"
import { BUSY, laneOf, makeTurns } from "./admission.js"
import { type Authenticate, hostGuard, hostnameOf, type Principal, principalOf } from "./callers.js"
import { instructionsFor } from "./instructions.js"
import { makeLoads } from "./Loads.js"
import { checkServerOptions, requestLimitOf, type ServerOptions } from "./Options.js"
import { NOT_JSON, parseMessage, REFUSED, rejection, tooLarge } from "./protocol.js"
import { makeRunner, type Runner } from "./Runner.js"
import { ServerNotStarted } from "./RunningServer.js"
import { makeServer, type Serving } from "./server.js"
import { howToFetch, makeSite } from "./site.js"

/** Answers one message that has been authenticated and parsed. */
type Dispatch = (request: Request, message: unknown, serving: Serving) => Promise<Response>

const CHANGES = ["tools_list_changed", "prompts_list_changed", "resources_list_changed"] as const

/**
 * Keeps one of the SDK's handlers for each service, so that no tenant hears of another's changes. Only a listening
 * client holds a service in memory.
 */
const makeDispatch = Effect.fnUntraced(function* (
  runner: Runner,
  changesOf: (skills: Skills) => Stream.Stream<unknown>
): Effect.fn.Return<Dispatch, never, Scope.Scope> {
  const handlers = new WeakMap<Skills, McpHttpHandler>()
  const servings = new WeakMap<Request, Serving>()
  const listening = new Map<object, McpHttpHandler>()
  yield* Effect.addFinalizer(() =>
    Effect.promise(() => Promise.all(Array.from(new Set(listening.values()), (handler) => handler.close())))
  )

  const open = (skills: Skills): McpHttpHandler => {
    const bus: ServerEventBus = {
      // The catalog and the loads are the only sources of events.
      publish: () => {},
      subscribe: (listener) => {
        const stop = runner.follow(changesOf(skills), () => {
          for (const kind of CHANGES) listener({ kind })
        })
        listening.set(stop, handler)
        return () => {
          listening.delete(stop)
          stop()
        }
      }
    }
    const handler = createMcpHandler(
      ({ era, requestInfo }) => {
        const serving = requestInfo && servings.get(requestInfo)
        if (serving === undefined) throw new Error("The SDK asked for a server for a request that it was not given.")
        return makeServer(serving, era)
      },
      { bus }
    )
    handlers.set(skills, handler)
    return handler
  }

  return (request, parsedBody, serving) => {
    const skills = Context.get(serving.context, SkillService)
    servings.set(request, serving)
    return (handlers.get(skills) ?? open(skills)).fetch(request, { parsedBody })
  }
})

/** Who may call over HTTP. */
export interface HandlerOptions extends ServerOptions {
  /** Names that `Host` and `Origin` may have besides loopback's. They need `authenticate`. */
  readonly allowedHosts?: ReadonlyArray<string> | undefined
  /** Asked about every request. */
  readonly authenticate?: Authenticate | undefined
}

/** Answers at any path that ends in `/mcp`, `/health` or `/ready`, and for the files in `/.well-known/agent-skills`. */
export interface FetchHandler {
  readonly fetch: (request: Request) => Promise<Response>
}

/** A longer body is read in its turn. */
const SMALL_BODY_BYTES = 16 * 1024

const refuse = (status: number, message: string, headers: Record<string, string> = {}): Response =>
  Response.json(rejection(REFUSED, message), { status, headers })

const NO_STORE = { "cache-control": "no-store" }

const healthOf = ({ complete, revision, providers }: Snapshot): object => ({
  status: complete ? "ok" : "degraded",
  revision,
  providers: providers.map(({ name, complete, release }) => ({ name, complete, release }))
})

/** Only a handshake needs the instructions, which are costly to write while a large catalog changes. */
const isHandshake = (message: unknown): boolean =>
  Array.isArray(message) ||
  (Predicate.isRecord(message) && (message.method === "initialize" || message.method === "server/discover"))

/** What a server does for one request. */
interface Exchange {
  /** Gives nothing for a body over the limit. It is never called for a stranger. */
  readonly readBody: (maxBytes: number) => Promise<string | undefined>
  /** Takes the request's turn, which must be left once the answer is out of this server's hands. */
  readonly hold: (leave: Leave) => void
}

/** Answers a request. */
export type Responder = (request: Request, exchange: Exchange) => Promise<Response>

export const isEventStream = ({ headers }: Response): boolean =>
  headers.get("content-type")?.startsWith("text/event-stream") ?? false

const ENDPOINT = /\/(mcp|health|ready)\/?$/

const siteFileAt = (pathname: string): string | undefined => {
  const last = pathname.lastIndexOf("/")
  return pathname.slice(0, last).endsWith(`/${FOLDER_0_2}`) ? pathname.slice(last + 1) : undefined
}

/** A longer path is no real mount point, and would crowd a page out. */
const MAX_PREFIX = 500

/** The site's address as this client reaches it, beside `/mcp`. Its `Host` is an allowed one. */
const siteOf = ({ url, headers }: Request): string => {
  const { protocol, host, pathname } = new URL(url)
  const scheme = headers.get("x-forwarded-proto") === "https" ? "https:" : protocol
  const prefix = pathname.replace(ENDPOINT, "")
  return `${scheme}//${headers.get("host") ?? host}${prefix.length > MAX_PREFIX ? "" : prefix}/${FOLDER_0_2}`
}

const busy = (): Response => refuse(503, BUSY, { "retry-after": "1" })

export const makeResponder = Effect.fnUntraced(function* (
  options: HandlerOptions
): Effect.fn.Return<Responder, ServerNotStarted, SkillService | Scope.Scope> {
  const { authenticate, allowedHosts = [] } = options
  const hostnames = yield* Either.all(allowedHosts.map(hostnameOf))
  const exposed = hostnames.find((hostname) => !isLoopback(hostname))
  if (exposed !== undefined && authenticate === undefined)
    return yield* new ServerNotStarted({ reason: `${exposed} is not loopback, so it needs "authenticate"` })
  const own = yield* SkillService
  checkServerOptions(options)
  const maxBytes = requestLimitOf(options)
  const guard = hostGuard(hostnames)
  const runner = yield* makeRunner
  const arrivals = yield* makeArrivals(options.cwd)
  const loads = yield* makeLoads
  const dispatch = yield* makeDispatch(runner, (skills) =>
    Stream.merge(arrivals.changes(skills), loads.changes(skills))
  )
  const site = yield* makeSite
  const turnFor = makeTurns()
  let isStopping = false
  yield* Effect.addFinalizer(() => {
    isStopping = true
    return runner.drain
  })

  const contextFor = (skills: Principal["skills"] = own): Context.Context<SkillService> =>
    "changes" in skills ? Context.make(SkillService, skills) : contextOf(skills)

  const route: Responder = async (request, { readBody, hold }) => {
    const { method, signal } = request
    const forbidden = guard(request)
    if (forbidden !== undefined) return refuse(403, forbidden)
    const { pathname } = new URL(request.url)
    const [, path] = ENDPOINT.exec(pathname) ?? []
    const file = siteFileAt(pathname)
    if (path === undefined && file === undefined)
      return refuse(404, "There is nothing at this path. The server is at /mcp.")
    if (isStopping) return refuse(503, "The server is stopping.")

    if (path !== undefined && path !== "mcp" && method !== "GET" && method !== "HEAD")
      return refuse(405, "Method not allowed.", { allow: "GET, HEAD" })
    // A probe has no token, and learns one bit.
    if (path === "ready") {
      const isReady = await runner.run(arrivals.isReady(own), signal)
      return Response.json(
        { status: isReady ? "ready" : "starting" },
        { status: isReady ? 200 : 503, headers: NO_STORE }
      )
    }

    const principal = authenticate && (await runner.run(principalOf(authenticate, request), signal))
    const isStranger = authenticate !== undefined && principal === undefined
    const context = contextFor(principal?.skills)
    const skills = Context.get(context, SkillService)
    if (path === "health") {
      const health = isStranger ? { status: "up" } : healthOf(await runner.run(skills.snapshot(options), signal))
      return Response.json(health, { headers: NO_STORE })
    }
    if (isStranger) return refuse(401, "The credentials are missing or wrong.", { "www-authenticate": "Bearer" })
    const asCaller = principal ? { ...options, caller: principal.caller } : options
    if (file !== undefined && path === undefined) {
      if (method !== "GET" && method !== "HEAD") return refuse(405, "Method not allowed.", { allow: "GET, HEAD" })
      const leave = await turnFor(principal?.caller, signal, { lane: "read", length: 0 })
      if (leave === undefined) return busy()
      hold(leave)
      return runner.run(Effect.provide(site(makeAccess(skills, asCaller), file, request), context), signal)
    }
    if (method !== "POST") return refuse(405, "Method not allowed.", { allow: "POST" })

    const isSmall = Number(request.headers.get("content-length") ?? Number.NaN) <= SMALL_BODY_BYTES
    const endUpload = isSmall
      ? () => {}
      : await turnFor(principal?.caller, signal, { lane: "upload", length: SMALL_BODY_BYTES })
    if (endUpload === undefined) return busy()
    const body = await readBody(maxBytes).finally(endUpload)
    if (body === undefined) return Response.json(tooLarge(maxBytes), { status: 413 })
    const message = parseMessage(body)
    if (Either.isLeft(message)) return Response.json(NOT_JSON, { status: 400 })
    const count = Array.isArray(message.right) ? Math.max(1, message.right.length) : 1
    const lane = laneOf(message.right)
    const leave = await turnFor(principal?.caller, signal, { lane, length: body.length, count })
    if (leave === undefined) return busy()
    // Its answer is small, or is a subscription's stream, which has no end.
    if (lane === "light") leave()
    else hold(leave)
    if (isStopping) return refuse(503, "The server is stopping.")
    return dispatch(request, message.right, {
      runner,
      arrivals,
      loads,
      context,
      options: asCaller,
      instructions: isHandshake(message.right)
        ? await runner.run(instructionsFor(skills, arrivals, options), signal)
        : undefined,
      howToFetch: (skill) =>
        howToFetch(makeAccess(skills, asCaller), siteOf(request), authenticate !== undefined, skill)
    })
  }

  return (request, exchange) =>
    route(request, exchange).catch(async (thrown: unknown) => {
      await runner.run(Effect.logError("An HTTP request failed", thrown), request.signal).catch(() => {})
      return refuse(500, "Internal server error")
    })
})

/** A turn lasts until the answer is made. Sending it is the job of the host's server, which need never read it. */
const fetchWith = async (respond: Responder, request: Request): Promise<Response> => {
  const turns: Array<Leave> = []
  const response = await respond(request, {
    readBody: async (maxBytes) => {
      const body = await readRequestBody(request, maxBytes)
      return body.tooLarge ? undefined : body.text
    },
    hold: (leave) => turns.push(leave)
  })
  const [leave] = turns
  if (leave === undefined || response.body === null || !isEventStream(response)) {
    leave?.()
    return response
  }
  // A stream is returned before its answer is made.
  const { readable, writable } = new TransformStream({}, undefined, { highWaterMark: Number.POSITIVE_INFINITY })
  response.body.pipeTo(writable).then(leave, leave)
  return new Response(readable, response)
}

/** Serves the skills in context to any runtime's `Request`s. Closing the Scope lets the calls that have begun end. */
export const makeFetchHandler = (
  options: HandlerOptions = {}
): Effect.Effect<FetchHandler, ServerNotStarted, SkillService | Scope.Scope> =>
  Effect.map(makeResponder(options), (respond) => ({ fetch: (request) => fetchWith(respond, request) }))

/**
 * `makeFetchHandler` for a program without Effect. Close it before its client.
 *
 * @example
 * ```ts
 * import { bearerToken, createFetchHandler } from "effect-skills/mcp"
 * import { createSkills } from "effect-skills/promise"
 *
 * declare const token: string
 *
 * const skills = await createSkills({ roots: ["./skills"] })
 * export default await createFetchHandler(skills, { authenticate: bearerToken(token) })
 * ```
 */
export const createFetchHandler = async (
  client: SkillsClient,
  options: HandlerOptions = {}
): Promise<FetchHandler & Handle> => {
  const [handler, scope] = await runIn(contextOf(client))(
    Effect.flatMap(SkillService, (skills) =>
      open(undefined, Effect.provideService(makeFetchHandler(options), SkillService, skills))
    )
  )
  return { ...handler, ...handleOf(scope) }
}
