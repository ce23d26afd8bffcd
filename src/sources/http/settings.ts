import * as Effect from "effect/Effect"
import type { Limits } from "../../skill/Limits.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions } from "../../system/decodeOptions.js"
import { withDefaultLimits } from "../../system/options.js"
import { Options } from "./options.js"
import { makeSite, type Site } from "./site.js"

/** The options, checked and with their defaults. */
export interface Settings {
  readonly name: string
  readonly site: Site
  readonly layout: Options["layout"]
  readonly hasIndex: boolean
  readonly listsResources: boolean
  readonly names: ReadonlyArray<string> | undefined
  readonly pins: ReadonlyMap<string, string>
  readonly poll: number | "by max-age" | "never"
  readonly timeoutMillis: number
  readonly retries: number
  readonly cache: Exclude<Options["cache"], boolean>
  readonly limits: Limits
}

const withDefaults = (options: typeof Options.Type): Settings => {
  const { manifests, poll, cache } = options
  const layout = manifests === undefined ? options.layout : "plain"
  return {
    name: options.name ?? "http",
    site: makeSite(options),
    layout,
    hasIndex: layout !== "plain" || manifests?.skills === true,
    listsResources: layout !== "plain" || manifests?.resources === true,
    names: options.names,
    pins: new Map(Object.entries(options.pins ?? {})),
    poll: poll === undefined ? "by max-age" : poll === false ? "never" : poll,
    timeoutMillis: options.timeout ?? 30_000,
    retries: options.retries ?? 2,
    cache: cache === true ? {} : cache || undefined,
    limits: withDefaultLimits(options.limits)
  }
}

export const settingsOf = (options: Options): Effect.Effect<Settings, InvalidOptions> =>
  Effect.map(decodeOptions("an HTTP source", Options, options), withDefaults)
