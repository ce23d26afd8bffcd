import * as Schema from "effect/Schema"
import { secret, Time } from "../../system/options.js"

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
