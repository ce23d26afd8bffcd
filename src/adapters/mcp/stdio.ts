/**
 * Serving one client on stdin and stdout. The transport is our own, since the SDK's passes over a malformed line in
 * silence, closes on a long one, drops the answers that are still due when its input ends, and takes requests faster
 * than its client reads.
 * @module
 */

import type { Readable } from "node:stream"
import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  ProtocolErrorCode,
  parseJSONRPCMessage,
  type Server,
  type Transport
} from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { SkillService } from "../../service/SkillService.js"
import type { Leave } from "../../system/limiter.js"
import { makeArrivals } from "./Arrivals.js"
import { Admission, BACKLOG_BYTES, BUSY, laneOf, weightOf } from "./admission.js"
import { instructionsFor } from "./instructions.js"
import { makeLoads } from "./Loads.js"
import { checkServerOptions, FLUSH_MILLIS, GRACE_MILLIS, requestLimitOf, type ServerOptions } from "./Options.js"
import { NOT_JSON, parseMessage, REFUSED, rejection, tooLarge } from "./protocol.js"
import { makeRunner } from "./Runner.js"
import { RunningServer } from "./RunningServer.js"
import { makeServer } from "./server.js"

interface Pipes {
  readonly input: Readable
  readonly write: (line: string) => Promise<void>
  readonly maxBytes: number
  /** The input has ended, and every request has its answer or has had its time. */
  readonly onDone: () => void
}

interface LineTransport extends Transport {
  /** Starts no further request. Those that have begun can still be answered. */
  readonly stop: () => void
}

/** A request that has no answer yet. */
interface Open {
  hasStarted: boolean
  leave: Leave
}

const NEWLINE = 10
/** No request starts while this many messages wait for the client to read them. */
const MAX_UNWRITTEN = 16
/** After this long with a full backlog and nothing to write, the requests that run may be waiting for the client. */
const STALL_MILLIS = 1000

/** Calls `onLine` with each line, or with nothing for one over the limit, which is never held whole. */
const splitLines = (maxBytes: number, onLine: (line: string | undefined) => void): ((chunk: Buffer) => void) => {
  let parts: Array<Buffer> = []
  let size = 0
  return (chunk) => {
    for (let start = 0; start < chunk.length; ) {
      const found = chunk.indexOf(NEWLINE, start)
      const end = found < 0 ? chunk.length : found
      size += end - start
      if (size <= maxBytes) parts.push(chunk.subarray(start, end))
      if (found < 0) return
      const line = size <= maxBytes ? Buffer.concat(parts).toString("utf8") : undefined
      parts = []
      size = 0
      start = end + 1
      onLine(line)
    }
  }
}

const malformed = (json: unknown): object => {
  const id = Predicate.isRecord(json) && "method" in json ? json.id : undefined
  return rejection(
    ProtocolErrorCode.InvalidRequest,
    "Invalid request: the message is not JSON-RPC 2.0.",
    typeof id === "string" || typeof id === "number" ? id : null
  )
}

/**
 * JSON-RPC, one message a line. Requests wait their turn while input goes on being read, so that a cancellation or a
 * reply can overtake them. Input pauses when the backlog is full. If nothing then moves, the reply that would free a
 * turn may be further down the pipe, so reading resumes and further requests are refused.
 */
export const lineTransport = ({ input, write, maxBytes, onDone }: Pipes): LineTransport => {
  /** By id, oldest first, since a client may wrongly use one twice. */
  const unanswered = new Map<unknown, Set<Open>>()
  const unwrittenNews = new Set<string>()
  let unwritten = 0
  /** What has been read since the client last had nothing to read. */
  let readAhead = 0
  let [hasEnded, isStopping, isClosed, isStalled] = [false, false, false, false]
  let stall: NodeJS.Timeout | undefined
  let grace: NodeJS.Timeout | undefined
  const admission = new Admission(() => !isStopping && unwritten < MAX_UNWRITTEN)

  const regulate = (): void => {
    if (isClosed) return
    isStalled &&= admission.isFull
    const isWaiting = admission.isFull && !isStalled
    if (isWaiting || readAhead > BACKLOG_BYTES) input.pause()
    else input.resume()
    clearTimeout(stall)
    if (isWaiting && unwritten === 0)
      stall = setTimeout(() => {
        isStalled = true
        regulate()
      }, STALL_MILLIS)
    if (hasEnded && unanswered.size === 0) onDone()
  }

  const putLine = async (line: string): Promise<void> => {
    unwritten++
    regulate()
    await write(line)
    if (--unwritten === 0) readAhead = 0
    admission.advance()
    regulate()
  }
  const lineOf = (message: object): string => `${JSON.stringify(message)}\n`
  const put = (message: object): Promise<void> => putLine(lineOf(message))

  /** The same notification again says nothing to a client that has yet to read the first. */
  const notify = async (message: object): Promise<void> => {
    const line = lineOf(message)
    if (unwrittenNews.has(line)) return
    unwrittenNews.add(line)
    await putLine(line)
    unwrittenNews.delete(line)
  }

  const close = (id: unknown, open: Open): void => {
    const all = unanswered.get(id)
    if (all?.delete(open) && all.size === 0) unanswered.delete(id)
    open.leave()
  }

  const oldest = (id: unknown): Open | undefined => unanswered.get(id)?.values().next().value

  const admit = (request: JSONRPCRequest, length: number): void => {
    const { id, method } = request
    const lane = laneOf(request)
    if (isStalled && admission.mustRefuse(lane)) return void put(rejection(REFUSED, BUSY, id))
    const open: Open = { hasStarted: false, leave: () => {} }
    unanswered.set(id, (unanswered.get(id) ?? new Set<Open>()).add(open))
    open.leave = admission.enter(lane, length, () => {
      open.hasStarted = true
      grace?.refresh()
      transport.onmessage?.(request)
      // A subscription is answered only when it ends.
      if (method === "subscriptions/listen")
        setImmediate(() => {
          close(id, open)
          regulate()
        })
    })
  }

  const deliver = (message: JSONRPCMessage, length: number): void => {
    if ("method" in message && "id" in message) return void admit(message, length)
    const id = "method" in message && message.method === "notifications/cancelled" && message.params?.requestId
    const cancelled = oldest(id)
    if (cancelled?.hasStarted !== false) transport.onmessage?.(message)
    if (cancelled) close(id, cancelled)
  }

  const onLines = splitLines(maxBytes, (line) => {
    if (unwritten > 0) readAhead += weightOf(line?.length ?? 0)
    if (line === undefined) return void put(tooLarge(maxBytes))
    const text = line.trim()
    if (text === "") return
    const json = parseMessage(text)
    if (Either.isLeft(json)) return void put(NOT_JSON)
    Either.match(
      Either.try(() => parseJSONRPCMessage(json.right)),
      { onLeft: () => void put(malformed(json.right)), onRight: (message) => deliver(message, text.length) }
    )
  })

  const onData = (chunk: Buffer): void => {
    onLines(chunk)
    regulate()
  }

  const end = (): void => {
    hasEnded = true
    // It starts over with each request that gets its turn.
    grace ??= setTimeout(onDone, GRACE_MILLIS)
    onData(Buffer.of(NEWLINE))
  }

  const transport: LineTransport = {
    start: async () => {
      input.on("data", onData).once("end", end).once("error", end)
      if (input.readableEnded) end()
    },
    send: async (message) => {
      if ("method" in message) return "id" in message ? put(message) : notify(message)
      await put(message)
      const open = oldest(message.id)
      if (open?.hasStarted) close(message.id, open)
      regulate()
    },
    stop: () => {
      isStopping = true
    },
    close: async () => {
      isClosed = isStopping = true
      clearTimeout(stall)
      clearTimeout(grace)
      input.off("data", onData).off("end", end).off("error", end).pause()
      transport.onclose?.()
    }
  }
  return transport
}

/** Gives the only way to stdout. What a logger or a tool prints meanwhile goes to stderr. */
const reserveStdout = Effect.acquireRelease(
  Effect.sync(() => {
    const { write } = process.stdout
    process.stdout.write = process.stderr.write.bind(process.stderr)
    return write
  }),
  (write) =>
    Effect.sync(() => {
      process.stdout.write = write
    })
).pipe(
  Effect.map(
    (write) =>
      (line: string): Promise<void> =>
        new Promise((resolve) => void write.call(process.stdout, line, "utf8", () => resolve()))
  )
)

const announce = (server: Server): Promise<unknown> =>
  Promise.allSettled([server.sendToolListChanged(), server.sendPromptListChanged(), server.sendResourceListChanged()])

const startStdio = Effect.fnUntraced(function* (options: ServerOptions) {
  const skills = yield* SkillService
  checkServerOptions(options)
  const context = Context.make(SkillService, skills)
  const finished = yield* Effect.makeLatch()
  const transport = lineTransport({
    input: process.stdin,
    write: yield* reserveStdout,
    maxBytes: requestLimitOf(options),
    onDone: () => finished.unsafeOpen()
  })
  const runner = yield* makeRunner
  const arrivals = yield* makeArrivals(options.cwd)
  const loads = yield* makeLoads

  const connect = async ({ era }: { readonly era: "legacy" | "modern" }): Promise<Server> => {
    const instructions = await runner.run(instructionsFor(skills, arrivals, options), new AbortController().signal)
    const server = makeServer({ runner, arrivals, loads, context, options, instructions }, era)
    server.onclose = runner.follow(
      Stream.merge(arrivals.changes(skills), loads.changes(skills)),
      () => void announce(server)
    )
    return server
  }
  yield* Effect.acquireRelease(
    Effect.sync(() => serveStdio(connect, { transport })),
    // The SDK waits until it has written the end of each subscription, which a client may never read.
    (handle) =>
      Effect.promise(() => handle.close()).pipe(
        Effect.interruptible,
        Effect.timeoutOption(FLUSH_MILLIS),
        Effect.flatMap(
          Option.match({ onSome: () => Effect.void, onNone: () => Effect.promise(() => transport.close()) })
        )
      )
  )
  // Once the input has ended, the calls have had their time.
  let isDone = false
  yield* Effect.addFinalizer(() => {
    transport.stop()
    return isDone ? Effect.void : runner.drain
  })
  const done = Effect.map(finished.await, () => {
    isDone = true
  })
  return { url: undefined, done }
})

/**
 * Serves the skills in context on this process's stdin and stdout.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { layerStdio, RunningServer } from "effect-skills/mcp"
 *
 * const serve = Effect.flatMap(RunningServer, ({ done }) => done).pipe(Effect.provide(layerStdio()))
 * ```
 */
export const layerStdio = (options: ServerOptions = {}): Layer.Layer<RunningServer, never, SkillService> =>
  Layer.scoped(RunningServer, startStdio(options))
