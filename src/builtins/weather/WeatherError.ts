import * as Data from "effect/Data"

/** Why there is no weather to report. */
export class WeatherError extends Data.TaggedError("WeatherError")<{
  readonly reason: "InvalidLocation" | "PlaceNotFound" | "Refused" | "Unreachable" | "BadReply" | "TimedOut"
  readonly message: string
}> {}
