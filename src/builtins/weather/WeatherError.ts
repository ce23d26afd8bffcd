import * as Schema from "effect/Schema"

/** Why there is no weather to report. */
export class WeatherError extends Schema.TaggedError<WeatherError>()("WeatherError", {
  reason: Schema.Literal("InvalidLocation", "PlaceNotFound", "Refused", "Unreachable", "BadReply", "TimedOut"),
  message: Schema.String
}) {}
