import type { Server } from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { SkillService } from "../../service/SkillService.js"
import { instructionsFor } from "./instructions.js"
import { lineTransport } from "./lineTransport.js"
import { checkServerOptions, FLUSH_MILLIS, requestLimitOf, type ServerOptions } from "./Options.js"
import { makeRunner } from "./Runner.js"
import { RunningServer } from "./RunningServer.js"
import { makeServer } from "./server.js"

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

const start = Effect.fnUntraced(function* (options: ServerOptions) {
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

  const connect = async ({ era }: { readonly era: "legacy" | "modern" }): Promise<Server> => {
    const instructions = await runner.run(instructionsFor(skills, options), new AbortController().signal)
    const server = makeServer({ runner, context, options, instructions, transport: "stdio" }, era)
    server.onclose = runner.follow(skills, () => void announce(server))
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

/** Serves the skills in context on this process's stdin and stdout. */
export const layerStdio = (options: ServerOptions = {}): Layer.Layer<RunningServer, never, SkillService> =>
  Layer.scoped(RunningServer, start(options))
