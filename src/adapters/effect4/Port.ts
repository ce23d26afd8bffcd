/**
 * A service that exists in both versions of Effect, and the way from one form of it to the other.
 * @module
 */
import * as Context3 from "effect/Context"
import * as Option3 from "effect/Option"
import * as Context from "effect-4/Context"

/** Converts each value once, and back to the very same one, since the core knows many of its services by identity. */
export interface Twins<Outer, Core> {
  readonly toCore: (outer: Outer) => Core
  readonly fromCore: (core: Core) => Outer
}

export const makeTwins = <Outer extends object, Core extends object>(
  convert: Twins<Outer, Core>
): Twins<Outer, Core> => {
  const [cores, outers] = [new WeakMap<Outer, Core>(), new WeakMap<Core, Outer>()]
  const pair = (outer: Outer, core: Core): readonly [Outer, Core] => {
    cores.set(outer, core)
    outers.set(core, outer)
    return [outer, core]
  }
  return {
    toCore: (outer) => cores.get(outer) ?? pair(outer, convert.toCore(outer))[1],
    fromCore: (core) => outers.get(core) ?? pair(convert.fromCore(core), core)[0]
  }
}

/** Each gives a Context with the one service, or an empty one where it is absent. */
export type Port = Twins<Context.Context<never>, Context3.Context<never>>

/** Without `fromCore`, the service only ever goes from the host to the core. */
export const makePort = <I, Outer extends object, I3, Core extends object>(
  key: Context.Key<I, Outer>,
  tag: Context3.Tag<I3, Core>,
  convert: { readonly toCore: (outer: Outer) => NoInfer<Core>; readonly fromCore?: (core: Core) => NoInfer<Outer> }
): Port => {
  // `fromCore` is called only below, where it is there.
  const twins = makeTwins(convert as Twins<Outer, Core>)
  return {
    toCore: (context) => {
      const outer = Context.getOrUndefined(context, key)
      return outer === undefined ? Context3.empty() : Context3.make(tag, twins.toCore(outer))
    },
    fromCore: (context) => {
      const core = Option3.getOrUndefined(Context3.getOption(context, tag))
      return core && convert.fromCore ? Context.make(key, twins.fromCore(core)) : Context.empty()
    }
  }
}

export const mergePorts = (...ports: ReadonlyArray<Port>): Port => ({
  toCore: (context) => ports.reduce((all, port) => Context3.merge(all, port.toCore(context)), Context3.empty()),
  fromCore: (context) => ports.reduce((all, port) => Context.merge(all, port.fromCore(context)), Context.empty())
})
