/**
 * The options of an HTTP source, and the settings that they decode to.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type { Limits } from "../../skill/Limits.js"
import { NAME_RULE, validName } from "../../skill/names.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import {
  Cache,
  count,
  decodeOptions,
  Headers,
  HeaderValue,
  keyed,
  limits,
  Poll,
  Time,
  withDefaultLimits
} from "../../system/options.js"
import { isInsecure, WebUrl, webUrl } from "../../system/urls.js"
import { makeSite, type Site } from "./site.js"
import { DIGEST_PATTERN } from "./wellKnown.js"

const Origin = Schema.String.pipe(
  Schema.filter(
    (text) =>
      webUrl(text)?.href === `${webUrl(text)?.origin}/` || 'It must be an origin, such as "https://cdn.example.com"'
  )
)

const Name = Schema.String.pipe(Schema.filter((text) => validName(text) === text || `A name is ${NAME_RULE}`))

export const Options = Schema.Struct({
  /** A site, a folder of it, an index, or one skill's file or archive. Its userinfo and query are credentials. */
  url: WebUrl,
  /** `http` by default. */
  name: Schema.optional(Schema.NonEmptyString),
  /** Probed in this order by default. */
  layout: Schema.optional(Schema.Literal("well-known", "well-known-0.1", "plain")),
  /** Which of the plain layout's manifests exist: the list of skills, and each skill's list of files. */
  manifests: Schema.optional(
    Schema.Struct({ skills: Schema.optional(Schema.Boolean), resources: Schema.optional(Schema.Boolean) })
  ),
  /** The skills to serve where there is no index. */
  names: Schema.optional(Schema.Array(Name)),
  /** The digest that a skill must have, by its name. */
  pins: Schema.optional(
    keyed(
      Schema.String.pipe(
        Schema.filter((text) => DIGEST_PATTERN.test(text) || 'It must be "sha256:" and 64 lowercase hex digits')
      ),
      (key) => validName(key) === key,
      `a skill's name: ${NAME_RULE}`
    )
  ),
  /** A bearer token, for the origin of `url` alone. */
  token: Schema.optional(HeaderValue),
  /** More headers, for the origin of `url` alone. */
  headers: Schema.optional(Headers),
  /** Other origins that an index or a redirect may lead to. They get no credentials. */
  allowOrigins: Schema.optional(Schema.Array(Origin)),
  /** Allows plain HTTP beyond loopback. */
  allowHttp: Schema.optional(Schema.Boolean),
  /** How often to look for changes, or `false` for never. By default each minute, or as the index's `max-age` says. */
  poll: Schema.optional(Poll),
  /** For one download, retries included. 30 seconds by default. */
  timeout: Schema.optional(Time),
  /** Further tries after a fault that may pass. 2 by default. */
  retries: Schema.optional(count(0, 10)),
  /** Keeps copies on disk, to serve from during an outage. Off by default. */
  cache: Schema.optional(Cache),
  limits: Schema.optional(
    limits("indexBytes", "archiveBytes", "filesPerSkill", "resourceBytes", "skillFileBytes", "frontmatterBytes")
  )
}).pipe(
  Schema.filter(({ url, allowHttp, layout = "plain", manifests }) => {
    const address = new URL(Redacted.value(url))
    if (isInsecure(address) && allowHttp !== true)
      return { path: ["url"], message: `${address.origin} is plain HTTP. Use https://, or set allowHttp` }
    return (
      manifests === undefined ||
      layout === "plain" || { path: ["manifests"], message: "Only the plain layout has them" }
    )
  })
)

/** The options of one HTTP source. */
export type Options = typeof Options.Encoded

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
