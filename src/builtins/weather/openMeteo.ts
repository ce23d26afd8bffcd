/**
 * The client for Open-Meteo: its options, its requests, and how they fail. No message holds the API key.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { proxiedFetch } from "#runtime/system/proxy"
import { diagnose, errorCodeOf } from "../../system/network.js"
import { secret, Time } from "../../system/options.js"
import { readCapped } from "../../system/streams.js"

const BaseUrl = Schema.String.pipe(
  Schema.filter(
    (text) => (/^https?:\/\/[^@?#]+$/i.test(text) && URL.canParse(text)) || "It must be an http or https base URL"
  )
)

export const Options = Schema.Struct({
  /** Where `/v1/forecast` is served. Open-Meteo by default. */
  forecastUrl: Schema.optional(BaseUrl),
  /** Where `/v1/search` is served. Open-Meteo by default. */
  geocodingUrl: Schema.optional(BaseUrl),
  /** A key for commercial use. With it, the default hosts are the customer ones. */
  apiKey: Schema.optional(secret((key) => key !== "" || "It must not be empty")),
  /** For each request. 10 seconds by default. */
  timeout: Schema.optional(Time)
})

/** The options of `weather`. */
export type Options = typeof Options.Encoded

/** Why there is no weather to report. */
export class WeatherError extends Schema.TaggedError<WeatherError>()("WeatherError", {
  reason: Schema.Literal("InvalidLocation", "PlaceNotFound", "Refused", "Unreachable", "BadReply", "TimedOut"),
  message: Schema.String
}) {}

const MAX_REPLY_BYTES = 2 ** 20

type Settings = typeof Options.Type
type Endpoint = "search" | "forecast"
type Query = Readonly<Record<string, string>>

/** Asks one of Open-Meteo's endpoints. */
export type Ask = <A, I>(endpoint: Endpoint, query: Query, reply: Schema.Schema<A, I>) => Effect.Effect<A, WeatherError>

/** The whole address of a request, key included. */
export const requestUrl = (
  { apiKey, forecastUrl, geocodingUrl }: Settings,
  endpoint: Endpoint,
  query: Query
): string => {
  const [given, host] = endpoint === "search" ? [geocodingUrl, "geocoding-api"] : [forecastUrl, "api"]
  const base = given?.replace(/\/$/, "") ?? `https://${apiKey ? "customer-" : ""}${host}.open-meteo.com`
  return `${base}/v1/${endpoint}?${new URLSearchParams(apiKey ? { ...query, apikey: Redacted.value(apiKey) } : query)}`
}

const decodeRefusal = Schema.decodeUnknownOption(
  Schema.parseJson(Schema.Struct({ error: Schema.Literal(true), reason: Schema.String }))
)

// Only the code is told: a message could hold the URL, and so the key.
const unreachable = (failure: unknown): WeatherError => {
  const [known, code] = [diagnose(failure), errorCodeOf(failure)]
  const why = known ? `: ${known.reason}` : code ? ` (${code})` : ""
  return new WeatherError({
    reason: "Unreachable",
    message: `The weather service could not be reached${why}.${known?.isPermanent ? "" : " Try again later."}`
  })
}

// Plain `fetch`, because `HttpClient` records the query in its spans and errors.
const download = (url: string) =>
  Effect.flatMap(proxiedFetch, (fetch) =>
    Effect.tryPromise({
      try: async (signal) => {
        const { status, body } = await fetch(url, { signal, redirect: "manual" })
        const bytes = body === null ? undefined : await readCapped(body, MAX_REPLY_BYTES)
        return { status, text: new TextDecoder().decode(bytes) }
      },
      catch: unreachable
    })
  ).pipe(Effect.scoped)

const withoutKey = (text: string, apiKey: Settings["apiKey"]): string => {
  if (apiKey === undefined) return text
  const key = Redacted.value(apiKey)
  const spellings = [key, encodeURIComponent(key), new URLSearchParams({ "": key }).toString().slice(1)]
  return spellings.reduce((rest, spelling) => rest.replaceAll(spelling, "<redacted>"), text)
}

export const openMeteo =
  (settings: Settings): Ask =>
  (endpoint, query, reply) =>
    Effect.gen(function* () {
      const { timeout = 10_000, apiKey } = settings
      const { status, text } = yield* Effect.timeoutFail(download(requestUrl(settings, endpoint, query)), {
        duration: timeout,
        onTimeout: () =>
          new WeatherError({
            reason: "TimedOut",
            message: `The weather service did not answer within ${timeout} ms. Try again later.`
          })
      })
      const refusal = Option.getOrUndefined(decodeRefusal(text))
      if (status !== 200 || refusal) {
        const why = refusal ? `: ${withoutKey(refusal.reason, apiKey).slice(0, 300).replace(/\.$/, "")}` : ""
        const advice = status === 429 || status >= 500 ? " Try again later." : ""
        return yield* new WeatherError({
          reason: "Refused",
          message: `The weather service refused the request (HTTP ${status})${why}.${advice}`
        })
      }
      return yield* Effect.mapError(
        Schema.decode(Schema.parseJson(reply))(text),
        () =>
          new WeatherError({
            reason: "BadReply",
            message: "The weather service's reply was not in Open-Meteo's format, or was over 1 MiB."
          })
      )
    })
