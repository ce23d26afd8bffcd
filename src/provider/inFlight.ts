import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import type * as Scope from "effect/Scope"

/** Runs `work` unless work under that key is running, and waits for whichever it is. */
export type InFlight<A, E = never> = (key: string, work: Effect.Effect<A, E>) => Effect.Effect<A, E>

/**
 * Shares work between concurrent callers. It runs in `scope` and not in the first caller's fiber, so interrupting
 * a caller harms no other. Callers that are waiting when the scope closes get `whenClosed`.
 */
export const makeInFlight = <A, E = never>(scope: Scope.Scope, whenClosed: Effect.Effect<A, E>): InFlight<A, E> => {
  const running = new Map<string, Deferred.Deferred<A, E>>()
  return (key, work) =>
    Effect.uninterruptibleMask((restore) => {
      const existing = running.get(key)
      if (existing) return restore(Deferred.await(existing))
      const result = Deferred.unsafeMake<A, E>(FiberId.none)
      running.set(key, result)
      return Effect.flatMap(Effect.forkIn(Effect.interruptible(work), scope), (fiber) => {
        fiber.addObserver((exit) => {
          running.delete(key)
          Deferred.unsafeDone(result, Exit.isInterrupted(exit) ? whenClosed : exit)
        })
        return restore(Deferred.await(result))
      })
    })
}
