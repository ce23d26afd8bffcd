import type { Readable } from "node:stream"
import {
  type JSONRPCMessage,
  ProtocolErrorCode,
  parseJSONRPCMessage,
  type Transport
} from "@modelcontextprotocol/server"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { NOT_JSON, rejection, tooLarge } from "./errors.js"

// The SDK's stdio transport passes over a malformed line in silence, closes on a long one, and drops the answers that
// are still due when its input ends.

export interface Pipes {
  readonly input: Readable
  readonly write: (line: string) => Promise<void>
  readonly maxBytes: number
  readonly onEnd: () => void
  /** The input has ended, and every request has its answer. */
  readonly onAnswered: () => void
}

const NEWLINE = 10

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

/** JSON-RPC, one message a line. */
export const lineTransport = ({ input, write, maxBytes, onEnd, onAnswered }: Pipes): Transport => {
  const unanswered = new Set<unknown>()
  let hasEnded = false
  const put = (message: object): Promise<void> => write(`${JSON.stringify(message)}\n`)
  const settle = (id: unknown): void => {
    unanswered.delete(id)
    if (hasEnded && unanswered.size === 0) onAnswered()
  }

  const deliver = (message: JSONRPCMessage): void => {
    if ("method" in message) {
      if (message.method === "notifications/cancelled") settle(message.params?.requestId)
      // A subscription is answered only when it ends.
      else if ("id" in message && message.method !== "subscriptions/listen") unanswered.add(message.id)
    }
    transport.onmessage?.(message)
  }

  const onData = splitLines(maxBytes, (line) => {
    if (line === undefined) return void put(tooLarge(maxBytes))
    const text = line.trim()
    if (text === "") return
    const json = Either.try((): unknown => JSON.parse(text))
    if (Either.isLeft(json)) return void put(NOT_JSON)
    Either.match(
      Either.try(() => parseJSONRPCMessage(json.right)),
      { onLeft: () => void put(malformed(json.right)), onRight: deliver }
    )
  })

  const end = (): void => {
    onData(Buffer.of(NEWLINE))
    hasEnded = true
    onEnd()
    settle(undefined)
  }

  const transport: Transport = {
    start: async () => {
      input.on("data", onData).once("end", end).once("error", end)
      if (input.readableEnded) end()
    },
    send: async (message) => {
      await put(message)
      if (!("method" in message)) settle(message.id)
    },
    close: async () => {
      input.off("data", onData).off("end", end).off("error", end).pause()
      transport.onclose?.()
    }
  }
  return transport
}
