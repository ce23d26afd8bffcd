import type * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"

const BaseUrl = Schema.String.pipe(
  Schema.filter(
    (text) => (/^https?:\/\/[^@?#]+$/i.test(text) && URL.canParse(text)) || "Expected an http or https base URL"
  )
)

/** The options as plain JSON. */
export const Options = Schema.Struct({
  /** Where `/v1/forecast` is served. Open-Meteo by default. */
  forecastUrl: Schema.optional(BaseUrl),
  /** Where `/v1/search` is served. Open-Meteo by default. */
  geocodingUrl: Schema.optional(BaseUrl),
  /** A key for commercial use. With it, the default hosts are the customer ones. */
  apikey: Schema.optional(Schema.Redacted(Schema.NonEmptyString)),
  /** For each request. 10,000 by default. */
  timeoutMillis: Schema.optional(Schema.Int.pipe(Schema.between(1, 3_600_000)))
})

/** What `skill` and `layer` take. */
export interface Options extends Omit<typeof Options.Type, "apikey"> {
  readonly apikey?: string | Redacted.Redacted | undefined
}
