import { createMcpHandler, type McpHttpHandler, type ServerEventBus } from "@modelcontextprotocol/server"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { SkillService } from "../../service/SkillService.js"
import type { Skills } from "../../service/Skills.js"
import type { Runner } from "./Runner.js"
import { makeServer, type Serving } from "./server.js"

/** Answers one message that has been authenticated and parsed. */
export type Dispatch = (request: Request, message: unknown, serving: Serving) => Promise<Response>

const CHANGES = ["tools_list_changed", "prompts_list_changed", "resources_list_changed"] as const

/**
 * Keeps one of the SDK's handlers for each service, so that no tenant hears of another's changes. Only a listening
 * client holds a service in memory.
 */
export const makeDispatch = Effect.fnUntraced(function* (
  runner: Runner
): Effect.fn.Return<Dispatch, never, Scope.Scope> {
  const handlers = new WeakMap<Skills, McpHttpHandler>()
  const servings = new WeakMap<Request, Serving>()
  const listening = new Map<object, McpHttpHandler>()
  yield* Effect.addFinalizer(() =>
    Effect.promise(() => Promise.all(Array.from(new Set(listening.values()), (handler) => handler.close())))
  )

  const open = (skills: Skills): McpHttpHandler => {
    const bus: ServerEventBus = {
      // The catalog is the only source of events.
      publish: () => {},
      subscribe: (listener) => {
        const stop = runner.follow(skills, () => {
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
