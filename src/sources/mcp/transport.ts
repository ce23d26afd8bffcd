import { type FetchLike, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import type { Settings } from "./settings.js"

interface Observer {
  readonly onStderr: (text: string) => void
  readonly onOverflow: () => void
}

/** One message holds a page of the listing, or a file in base64. */
export const messageBytes = ({ limits }: Settings): number => Math.max(limits.indexBytes, 2 * limits.resourceBytes)

const cappedFetch =
  (maximum: number, onOverflow: () => void): FetchLike =>
  async (url, init) => {
    const response = await fetch(url, init)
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

export const makeTransport = (settings: Settings, { onStderr, onOverflow }: Observer): Transport => {
  const { url, token, headers = {}, command = "", args = [], env = {}, cwd } = settings
  if (url !== undefined) {
    const sent = new Headers(Record.map(headers, Redacted.value))
    if (token) sent.set("authorization", `Bearer ${Redacted.value(token).trim()}`)
    return new StreamableHTTPClientTransport(new URL(Redacted.value(url)), {
      requestInit: { headers: sent },
      redirectPolicy: "same-origin",
      fetch: cappedFetch(messageBytes(settings), onOverflow)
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
  return transport
}
