import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import * as Ref from "effect/Ref"
import type * as Scope from "effect/Scope"
import { initial, type State } from "./cacheState.js"

/** The cache's one Ref, with a signal after every step that moves its revision. */
export interface Store {
  readonly get: Effect.Effect<State>
  readonly modify: <A>(step: (state: State) => readonly [A, State]) => Effect.Effect<A>
  readonly update: (step: (state: State) => State) => Effect.Effect<void>
  /** Sliding: a slow subscriber holds nobody up, and still gets the last signal. */
  readonly signals: PubSub.PubSub<void>
}

export const makeStore: Effect.Effect<Store, never, Scope.Scope> = Effect.gen(function* () {
  const ref = yield* Ref.make(initial)
  const signals = yield* Effect.acquireRelease(PubSub.sliding<void>(1), PubSub.shutdown)
  const modify: Store["modify"] = (step) =>
    Ref.modify(ref, (state) => {
      const [result, next] = step(state)
      return [{ result, moved: next.revision !== state.revision }, next]
    }).pipe(
      Effect.tap(({ moved }) => (moved ? Effect.exit(PubSub.publish(signals, undefined)) : Effect.void)),
      Effect.map(({ result }) => result),
      Effect.uninterruptible
    )
  return { get: Ref.get(ref), modify, update: (step) => modify((state) => [undefined, step(state)]), signals }
})
