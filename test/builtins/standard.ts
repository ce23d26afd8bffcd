import type { ChildProcess } from "node:child_process"
import { subscribe, unsubscribe } from "node:diagnostics_channel"
import { once } from "node:events"
import { createServer, type RequestListener } from "node:http"
import type { AddressInfo } from "node:net"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { onTestFinished } from "vitest"
import { type SkillProvider, SkillService } from "../../src/index.js"

/** A server on 127.0.0.1 until the test ends. */
export const serve = async (listener: RequestListener) => {
  const requests: Array<URL> = []
  const server = createServer((request, response) => {
    requests.push(new URL(request.url ?? "", `http://${request.headers.host}`))
    listener(request, response)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void server.close().closeAllConnections())
  const { port } = server.address() as AddressInfo
  return { server, port, origin: `http://127.0.0.1:${port}`, requests }
}

/** Calls a skill's tools through the gate. A failure comes back as the handler's own error. */
export const toolsOf = (provider: Layer.Layer<SkillProvider>, skill: string) => {
  const effect = (tool: string, input: unknown) =>
    Effect.flatMap(SkillService, (skills) => skills.callTool(skill, tool, input)).pipe(
      Effect.provide(SkillService.layer({ providers: [provider] })),
      // biome-ignore lint/suspicious/noExplicitAny: results are JSON, which the tests take apart
      Effect.mapBoth({ onSuccess: (result) => result as any, onFailure: (error) => (error.cause ?? error) as any })
    )
  return {
    effect,
    call: (tool: string, input: unknown) => Effect.runPromise(effect(tool, input)),
    fail: (tool: string, input: unknown) => Effect.runPromise(Effect.flip(effect(tool, input)))
  }
}

/** The next process that this one starts. */
export const nextChild = () =>
  new Promise<ChildProcess>((resolve) => {
    const listener = (message: unknown) => {
      unsubscribe("child_process", listener)
      const child = (message as { process: ChildProcess }).process
      child.once("spawn", () => resolve(child))
    }
    subscribe("child_process", listener)
  })
