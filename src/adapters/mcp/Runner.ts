/**
 * The bridge from the SDK's callbacks into Effect: running a call, cancelling it, and waiting for the last ones.
 * @module
 */

import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server"
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { yieldToEventLoop } from "../../internal/slices.js"
import { ApprovalStore, makeMemoryApprovalStore } from "../../security/ApprovalStore.js"
import { GRACE_MILLIS } from "./Options.js"

/** The way from the SDK's callbacks into Effect. What it starts ends with its Scope. */
export interface Runner {
  /** Rejects only with a `ProtocolError`, since the SDK sends a rejection's message to the client. */
  readonly run: <A>(effect: Effect.Effect<A, ProtocolError, ApprovalStore>, signal: AbortSignal) => Promise<A>
  /** Calls `listener` after each change, until the returned function is called. */
  readonly follow: (changes: Stream.Stream<unknown>, listener: () => void) => () => void
  /** Waits for the calls that have begun, but no longer than the grace period. */
  readonly drain: Effect.Effect<void>
}

const internal = (message: string): ProtocolError => new ProtocolError(ProtocolErrorCode.InternalError, message)

export const makeRunner: Effect.Effect<Runner, never, Scope.Scope> = Effect.gen(function* () {
  const context = Context.merge(Context.make(ApprovalStore, makeMemoryApprovalStore()), yield* Effect.context<never>())
  const calls = yield* FiberSet.make()
  const fork = yield* Effect.provide(FiberSet.runtime(calls)<ApprovalStore>(), context)
  const forkAside = yield* FiberSet.makeRuntime()

  const failureOf = (cause: Cause.Cause<ProtocolError>): ProtocolError => {
    if (Cause.isFailType(cause)) return cause.error
    if (Cause.isInterruptedOnly(cause)) return internal("The call was cancelled, or the server is stopping.")
    forkAside(Effect.logError("An MCP request died", cause))
    return internal("Internal server error")
  }

  return {
    run: <A>(effect: Effect.Effect<A, ProtocolError, ApprovalStore>, signal: AbortSignal) =>
      new Promise<A>((resolve, reject) => {
        if (signal.aborted) return reject(internal("The call was cancelled."))
        const fiber = fork(Effect.interruptible(effect))
        const cancel = (): void => fiber.unsafeInterruptAsFork(fiber.id())
        signal.addEventListener("abort", cancel)
        fiber.addObserver((exit) => {
          signal.removeEventListener("abort", cancel)
          if (Exit.isSuccess(exit)) resolve(exit.value)
          else reject(failureOf(exit.cause))
        })
      }),
    follow: (changes, listener) => {
      const fiber = forkAside(Effect.interruptible(Stream.runForEach(changes, () => Effect.sync(listener))))
      return () => fiber.unsafeInterruptAsFork(fiber.id())
    },
    drain: FiberSet.awaitEmpty(calls).pipe(
      Effect.interruptible,
      Effect.timeoutOption(GRACE_MILLIS),
      // The SDK writes an answer a few ticks after its handler returns.
      Effect.zipRight(yieldToEventLoop)
    )
  }
})
