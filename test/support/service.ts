import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { type MemorySkill, type ProviderEntry, providerLayer, SkillService, type Skills } from "../../src/index.js"

export const skill = (name: string, extra: Partial<MemorySkill> = {}): MemorySkill => ({
  name,
  description: `About ${name}.`,
  body: `Body of ${name}.`,
  ...extra
})

export const namesOf = (skills: ReadonlyArray<{ name: string }>) => skills.map(({ name }) => name)

export const codesOf = ({ diagnostics }: { diagnostics: ReadonlyArray<{ code: string }> }) =>
  diagnostics.map(({ code }) => code)

/** A service over these providers, open until the test's scope closes. */
export const serviceOf = <E, R>(...providers: Array<ProviderEntry<E, R>>) =>
  Effect.map(Layer.build(SkillService.layer({ providers })), Context.get(SkillService)) as Effect.Effect<
    Skills,
    E,
    R | Scope.Scope
  >

export const childOf = (parent: Skills, ...providers: Array<ProviderEntry>) =>
  Layer.build(SkillService.layerChild({ providers })).pipe(
    Effect.map(Context.get(SkillService)),
    Effect.provideService(SkillService, parent)
  )

/** Runs a scoped Effect, and gives back the Effect that closes its scope. */
export const hold = <A, E>(effect: Effect.Effect<A, E, Scope.Scope>) =>
  Effect.gen(function* () {
    const scope = yield* Effect.acquireRelease(Scope.make(), (made) => Scope.close(made, Exit.void))
    yield* Scope.extend(effect, scope)
    return Scope.close(scope, Exit.void)
  })

/** Lets every fiber that is not waiting for something run on. */
export const settle = Effect.repeatN(Effect.yieldNow(), 200)

/** A provider that a test steers: what it lists, whether it is up, and when it answers. */
export const puppet = (name: string, ...listed: Array<string>) =>
  Effect.gen(function* () {
    const events = yield* Queue.unbounded<void>()
    const gates: Array<{ entered: Deferred.Deferred<void>; opened: Deferred.Deferred<void> }> = []
    const state = {
      listed,
      trouble: Effect.void as Effect.Effect<unknown, unknown>,
      discoveries: 0,
      finalized: 0,
      held: new Set<string>()
    }
    const layer = providerLayer(
      Effect.as(
        Effect.addFinalizer(() => Effect.sync(() => state.finalized++)),
        {
          name,
          get: (locator: string) => Effect.as(state.trouble as Effect.Effect<void>, skill(locator)),
          readResource: () => Effect.succeed(new Uint8Array()),
          changes: Stream.fromQueue(events),
          discover: ({ cwd }: { cwd: string }) =>
            Effect.gen(function* () {
              state.discoveries++
              state.held.add(cwd)
              yield* Effect.addFinalizer(() => Effect.sync(() => state.held.delete(cwd)))
              const candidates = state.listed.map((each) => ({ ...skill(each), locator: each }))
              const gate = gates.shift()
              if (gate) yield* Effect.zipRight(Deferred.succeed(gate.entered, undefined), gate.opened)
              yield* state.trouble as Effect.Effect<void>
              return { candidates }
            })
        }
      )
    )
    /** Makes the next discovery wait, after it has read its skills. */
    const pauseNext = Effect.gen(function* () {
      const gate = { entered: yield* Deferred.make<void>(), opened: yield* Deferred.make<void>() }
      gates.push(gate)
      return { entered: Deferred.await(gate.entered), resume: Deferred.succeed(gate.opened, undefined) }
    })
    const change = (...next: Array<string>) =>
      Effect.suspend(() => {
        state.listed = next
        return Effect.zipRight(Queue.offer(events, undefined), settle)
      })
    return { layer, state, pauseNext, change }
  })
