/**
 * A host's options as the core takes them. The core checks them all, so whatever is not understood here passes unchanged.
 * @module
 */
import * as Duration3 from "effect/Duration"
import * as Redacted3 from "effect/Redacted"
import * as Duration from "effect-4/Duration"
import * as Redacted from "effect-4/Redacted"
import { callbackToCore } from "./bridge.js"
import type * as Data from "./data.js"

/** As deep as a header of a site among `urls`. The bound also ends a walk through a host's object that holds itself. */
const MAX_DEPTH = 4

const isPlain = (value: unknown): value is object =>
  typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value))

const convert = (value: unknown, depth: number): unknown => {
  if (Duration.isDuration(value)) return Duration3.millis(Duration.toMillis(value))
  if (Redacted.isRedacted(value)) return Redacted3.make(Redacted.value(value))
  if (depth === MAX_DEPTH || !(Array.isArray(value) || isPlain(value))) return value
  const changed = Object.entries(value).flatMap(([key, member]) => {
    const converted = convert(member, depth + 1)
    return Object.is(converted, member) ? [] : [[key, converted]]
  })
  // A host's object may have state of its own, so it is copied only if it must be.
  if (changed.length === 0) return value
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, Object.fromEntries(changed))
}

/**
 * Replaces each Duration and Redacted, which is the reverse of what `Ported` does to the type.
 * The result's type is the one that its use asks for, since the host's was derived from that.
 */
export const optionsToCore = <Core = never>(options: unknown): Core => convert(options, 0) as Core

/** The options, with those of these members replaced that are set. The result's type is as for `optionsToCore`. */
export const replacing = <Options extends object, Core = never>(
  options: Options | undefined,
  members: { readonly [K in keyof Options]?: (value: NonNullable<Options[K]>) => unknown }
): Core => {
  let result: unknown = options
  for (const key in members) {
    const value = options?.[key]
    // A member that is not even an object or a function is a mistake, for the core to name.
    if (value && Object(value) === value) result = { ...(result as object), [key]: members[key]?.(value) }
  }
  return result as Core
}

/** A filter crosses too: the core refuses an Effect from it, but would take one of Effect 4 for a yes. */
export const filterToCore = <Options extends Pick<Data.SearchOptions, "filter">>(
  options: Options | undefined
): Options => replacing<Pick<Data.SearchOptions, "filter">, Options>(options, { filter: callbackToCore })
