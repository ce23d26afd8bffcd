import * as Effect from "effect/Effect"
import { createServer } from "http-server"
import { yieldToEventLoop } from "../../src/internal/slices.js"

/** Serves a folder on loopback with http-server and its defaults, which include `max-age=3600`, and gives the URL. */
export const staticServer = Effect.fnUntraced(function* (root: string, options = {}) {
  const responses = []
  const { server } = createServer({ root, ...options })
  server.on("request", (_, response) => responses.push(response))
  // It throws if a file goes between its stat and its read, so the folder must outlast every request.
  const settled = Effect.repeat(yieldToEventLoop, { until: () => responses.every(({ headersSent }) => headersSent) })
  yield* Effect.acquireRelease(
    Effect.async<void>((resume) => void server.listen(0, "127.0.0.1", () => resume(Effect.void))),
    () =>
      Effect.sync(() => server.close().closeAllConnections()).pipe(
        Effect.zipRight(Effect.timeoutOption(Effect.interruptible(settled), "2 seconds"))
      )
  )
  return `http://127.0.0.1:${server.address().port}`
})
