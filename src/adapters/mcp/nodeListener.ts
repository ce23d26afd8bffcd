import type { IncomingMessage, RequestListener, ServerResponse } from "node:http"
import { pipeline } from "node:stream/promises"
import type { Responder } from "./fetchHandler.js"

// The SDK's adapter for Node reads a whole body before its sender is authenticated, and then passes it through a web
// stream, which is a good part of what a call costs.

/** Nothing if it is over the limit. The rest is then passed over unkept, so that the client can read its refusal. */
const readBody = (incoming: IncomingMessage, maxBytes: number): Promise<string | undefined> =>
  new Promise((resolve, reject) => {
    if (Number(incoming.headers["content-length"]) > maxBytes) return resolve(undefined)
    const chunks: Array<Buffer> = []
    let size = 0
    incoming.on("data", (chunk: Buffer) => {
      size += chunk.length
      if (size <= maxBytes) chunks.push(chunk)
      else resolve(undefined)
    })
    incoming.on("end", () => resolve(new TextDecoder().decode(Buffer.concat(chunks)))).on("error", reject)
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
  const isStream = response.headers.get("content-type")?.startsWith("text/event-stream")
  if (isStream && response.body !== null) return pipeline(response.body, outgoing)
  outgoing.end(new Uint8Array(await response.arrayBuffer()))
}

/** Serves Node's requests. A client that hangs up cancels its call. */
export const nodeListener =
  (respond: Responder): RequestListener =>
  async (incoming, outgoing) => {
    const hangUp = new AbortController()
    outgoing.on("close", () => outgoing.writableFinished || hangUp.abort())
    try {
      const request = bodilessRequest(incoming, hangUp.signal)
      await send(await respond(request, (maxBytes) => readBody(incoming, maxBytes)), outgoing)
    } catch {
      // What makes no `Request`, such as a malformed Host, or a stream whose client has gone.
      if (outgoing.headersSent) outgoing.destroy()
      else outgoing.writeHead(400).end()
    }
  }
