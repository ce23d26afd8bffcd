/**
 * A provider as the host names it: a Layer, with what the host says about it.
 * @module
 */
import type * as Duration from "effect/Duration"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import { checkOptions, duration, finite, flag, oneOf, type Rules, text, texts } from "../internal/options.js"
import type { SkillProvider } from "../provider/Provider.js"
import { isSecurityLevel } from "../security/Policy.js"
import type { SecurityLevel, SkillCategory } from "../skill/Skill.js"
import type { ProviderNameTaken } from "../skill/SkillError.js"

/** A provider Layer with the host's word on it, which beats the provider's own. */
export interface ProviderOptions<E = never, R = never> {
  readonly layer: Layer.Layer<SkillProvider, E, R>
  readonly name?: string | undefined
  /** The rank of all of its skills. */
  readonly rank?: number | undefined
  /** `raw` makes all of its skills raw. `standard` lowers none. */
  readonly category?: SkillCategory | undefined
  /** The level of loading: one for all of its raw skills, or by name for any skill. A raw one without is withheld. */
  readonly load?: SecurityLevel | Readonly<Record<string, SecurityLevel>> | undefined
  /** Only these skills are taken. Each is a name, in which `*` stands for any text. */
  readonly include?: ReadonlyArray<string> | undefined
  /** These skills are left out, even if `include` has them. */
  readonly exclude?: ReadonlyArray<string> | undefined
  /** Whether its skills get the host's tools that they ask for, or which. By default a remote source's get none. */
  readonly hostTools?: boolean | ReadonlyArray<string> | undefined
  /** How long one call to it may take. */
  readonly timeout?: Duration.DurationInput | undefined
}

/** What `providers` holds and `registerProvider` takes. */
export type ProviderEntry<E = never, R = never> = Layer.Layer<SkillProvider, E, R> | ProviderOptions<E, R>

type LayerOf<P> = P extends { readonly layer: infer L } ? L : P

/** How building these entries can fail. Only a name that the host gave can be refused. */
export type ErrorOf<P> = P extends unknown
  ?
      | (LayerOf<P> extends Layer.Layer<never, infer E, unknown> ? E : never)
      | ("name" extends keyof P ? ProviderNameTaken : never)
  : never

/** What building these entries needs. */
export type RequirementsOf<P> = P extends unknown
  ? LayerOf<P> extends Layer.Layer<never, unknown, infer R>
    ? R
    : never
  : never

const entryRules: Rules<ProviderOptions> = {
  layer: [Layer.isLayer, "a Layer"],
  name: text,
  rank: finite,
  category: oneOf("standard", "raw"),
  load: [
    (value) => (Predicate.isRecord(value) ? Object.values(value) : [value]).every(isSecurityLevel),
    '"SAFE", "REQUIRES_HITL" or "BLOCKED", or an object of these by name'
  ],
  include: texts,
  exclude: texts,
  hostTools: [(value) => flag[0](value) || texts[0](value), "true, false or a list of tools' names"],
  timeout: duration
}

const isBareLayer = <E, R>(entry: ProviderEntry<E, R>): entry is Layer.Layer<SkillProvider, E, R> =>
  Layer.isLayer(entry)

export const toOptions = <E, R>(entry: ProviderEntry<E, R>): ProviderOptions<E, R> => {
  if (isBareLayer(entry)) return { layer: entry }
  if (entry?.layer === undefined)
    throw new TypeError("A provider must be a Layer or { layer, … }. providerLayer makes a Layer from an object.")
  checkOptions("A provider's entry", entry, entryRules)
  return entry
}
