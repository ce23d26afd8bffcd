/**
 * Where Effects become Promises, and Scopes become handles that a caller closes.
 * @module
 */
import * as Cause from "effect/Cause"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as FiberRef from "effect/FiberRef"
import * as HashSet from "effect/HashSet"
import * as Logger from "effect/Logger"
import * as Runtime from "effect/Runtime"
import * as Scope from "effect/Scope"

/** Something that lasts until it is closed, by hand or by `await using`. Closing twice is harmless. */
export interface Handle extends AsyncDisposable {
  readonly close: () => Promise<void>
}

/** The library logs outages, and a program's stdout is its own. */
const runExit = Runtime.runPromiseExit(
  Runtime.setFiberRef(
    Runtime.defaultRuntime,
    FiberRef.currentLoggers,
    HashSet.make(Logger.withConsoleError(Logger.stringLogger), Logger.tracerLogger)
  )
)

/** Rejects with the tagged error itself, where `runPromise` would wrap it. */
export const run = async <A, E>(effect: Effect.Effect<A, E>, signal?: AbortSignal): Promise<A> => {
  const exit = await runExit(effect, signal && { signal })
  if (Exit.isSuccess(exit)) return exit.value
  throw signal?.aborted ? signal.reason : Cause.squash(exit.cause)
}

/** Like `run`, with these services provided. */
export const runIn =
  <R>(context: Context.Context<R>) =>
  <A, E>(effect: Effect.Effect<A, E, NoInfer<R>>, signal?: AbortSignal): Promise<A> =>
    run(Effect.provide(effect, context), signal)

/** A host's callback as an Effect. The signal tells it when nobody waits for its answer any more. */
export const attempt = <A>(call: (signal: AbortSignal) => A | PromiseLike<A>): Effect.Effect<A, unknown> =>
  Effect.tryPromise({ try: async (signal) => call(signal), catch: (thrown) => thrown })

export const handleOf = (scope: Scope.CloseableScope): Handle => {
  const close = (): Promise<void> => run(Scope.close(scope, Exit.void))
  return { close, [Symbol.asyncDispose]: close }
}

/** Runs a scoped Effect in a scope of its own, which stays open unless the Effect fails or `parent` closes. */
export const open = <A, E>(
  parent: Scope.Scope | undefined,
  acquire: Effect.Effect<A, E, Scope.Scope>
): Effect.Effect<readonly [A, Scope.CloseableScope], E> =>
  Effect.flatMap(parent ? Scope.fork(parent, ExecutionStrategy.sequential) : Scope.make(), (scope) =>
    Scope.extend(acquire, scope).pipe(
      Effect.map((value) => [value, scope] as const),
      Effect.onError((cause) => Scope.close(scope, Exit.failCause(cause)))
    )
  )
