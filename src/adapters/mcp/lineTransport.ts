import type { Readable } from "node:stream"
import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  ProtocolErrorCode,
  parseJSONRPCMessage,
  type Transport
} from "@modelcontextprotocol/server"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import type { Leave } from "../../system/limiter.js"
import { Admission, BACKLOG_BYTES, BUSY, laneOf, weightOf } from "./admission.js"
import { NOT_JSON, REFUSED, rejection, tooLarge } from "./errors.js"
import { GRACE_MILLIS } from "./Options.js"

// The SDK's stdio transport passes over a malformed line in silence, closes on a long one, drops the answers that
// are still due when its input ends, and takes requests faster than its client reads.

export interface Pipes {
  readonly input: Readable
  readonly write: (line: string) => Promise<void>
  readonly maxBytes: number
  /** The input has ended, and every request has its answer or has had its time. */
  readonly onDone: () => void
}

export interface LineTransport extends Transport {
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
    const json = Either.try((): unknown => JSON.parse(text))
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
