import * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { explainProblems } from "../../skill/explainProblems.js"
import { defaultLimits, type Limits, resolveLimits } from "../../skill/Limits.js"
import { millisOf, Options } from "./options.js"
import { makeSite, type Site } from "./site.js"

/** The options of an HTTP source are wrong. */
export class InvalidHttpOptions extends Schema.TaggedError<InvalidHttpOptions>()("InvalidHttpOptions", {
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot use this HTTP source. ${this.reason}.`
  }
}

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

const revealed = (value: unknown): unknown => (Redacted.isRedacted(value) ? Redacted.value(value) : value)

const encoded = (options: Options): unknown => ({
  ...options,
  url: revealed(options.url),
  token: revealed(options.token),
  headers: Predicate.isRecord(options.headers)
    ? Record.map(options.headers, revealed)
    : // Whatever else it is, it may hold a secret, which the message must not repeat.
      options.headers && "<redacted>"
})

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
    poll: poll === undefined ? "by max-age" : poll === false ? "never" : millisOf(poll),
    timeoutMillis: millisOf(options.timeout ?? "30 seconds"),
    retries: options.retries ?? 2,
    cache: cache === true ? {} : cache || undefined,
    // `resolveLimits` passes over the keys that are undefined.
    limits: options.limits === undefined ? defaultLimits : resolveLimits(options.limits as Partial<Limits>)
  }
}

export const settingsOf = (options: Options): Effect.Effect<Settings, InvalidHttpOptions> =>
  Effect.mapBoth(Schema.decodeUnknown(Options, { onExcessProperty: "error" })(encoded(options)), {
    onSuccess: withDefaults,
    onFailure: (failure) =>
      new InvalidHttpOptions({
        // A union complains once for each member, and the first is about the usual one.
        reason: explainProblems(ParseResult.ArrayFormatter.formatErrorSync(failure).slice(0, 1))
      })
  })
