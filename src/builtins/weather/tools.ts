/**
 * `get_current` and `get_forecast`: Open-Meteo's variables under plain names, with its weather codes in words.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as SkillTool from "../../skill/SkillTool.js"
import { Located, locate, Where } from "./locations.js"
import type { Ask } from "./openMeteo.js"

const WMO_CODES: Readonly<Record<number, string>> = {
  0: "clear sky",
  1: "mainly clear",
  2: "partly cloudy",
  3: "overcast",
  45: "fog",
  48: "rime fog",
  51: "light drizzle",
  53: "moderate drizzle",
  55: "dense drizzle",
  56: "light freezing drizzle",
  57: "dense freezing drizzle",
  61: "light rain",
  63: "moderate rain",
  65: "heavy rain",
  66: "light freezing rain",
  67: "heavy freezing rain",
  71: "light snow",
  73: "moderate snow",
  75: "heavy snow",
  77: "snow grains",
  80: "light rain showers",
  81: "moderate rain showers",
  82: "violent rain showers",
  85: "light snow showers",
  86: "heavy snow showers",
  95: "thunderstorm",
  96: "thunderstorm with light hail",
  99: "thunderstorm with heavy hail"
}

/** A WMO weather code in words. */
const describeConditions = (code: number | null): string | null =>
  code === null ? null : (WMO_CODES[code] ?? `WMO weather code ${code}`)

const ATTRIBUTION = "Weather data by Open-Meteo.com (https://open-meteo.com/), CC BY 4.0"

const Measurement = Schema.NullOr(Schema.Number)
const Conditions = Schema.NullOr(Schema.String)
const Units = Schema.Record({ key: Schema.String, value: Schema.String })

const Request = Schema.Struct({
  ...Where.fields,
  units: Schema.optional(
    Schema.Literal("metric", "imperial").annotations({
      description: "metric (°C, km/h, mm; the default) or imperial (°F, mph, inches)."
    })
  )
})

const report = { ...Located.fields, timezone: Schema.optional(Schema.String), units: Units, attribution: Schema.String }

const IMPERIAL = { temperature_unit: "fahrenheit", wind_speed_unit: "mph", precipitation_unit: "inch" }

const queryFor = ({ place }: typeof Located.Type, { units }: typeof Request.Type) => ({
  latitude: String(place.latitude),
  longitude: String(place.longitude),
  timezone: "auto",
  ...(units === "imperial" ? IMPERIAL : {})
})

const Now = Schema.optionalWith(Measurement, { default: () => null })
const currentVariables = {
  temperature_2m: Now,
  apparent_temperature: Now,
  relative_humidity_2m: Now,
  precipitation: Now,
  weather_code: Now,
  wind_speed_10m: Now
}
const CurrentReply = Schema.Struct({
  timezone: report.timezone,
  current: Schema.Struct({ time: Schema.String, ...currentVariables }),
  current_units: Units
})

const Series = Schema.optionalWith(Schema.Array(Measurement), { default: () => [], nullable: true })
const dailyVariables = {
  weather_code: Series,
  temperature_2m_max: Series,
  temperature_2m_min: Series,
  precipitation_sum: Series,
  precipitation_probability_max: Series
}
const DailyReply = Schema.Struct({
  timezone: report.timezone,
  daily: Schema.Struct({ time: Schema.Array(Schema.String), ...dailyVariables }),
  daily_units: Units
})

/** The reply's units, under the names that the result uses. */
const renameUnits = (units: typeof Units.Type, variables: Record<string, string>): typeof Units.Type =>
  Object.fromEntries(
    Object.entries(variables).flatMap(([name, variable]) => (units[variable] ? [[name, units[variable]]] : []))
  )

export const currentTool = (ask: Ask) =>
  SkillTool.make({
    name: "get_current",
    description: "Get the weather now at a place or at coordinates.",
    readOnly: true,
    openWorld: true,
    parameters: Request,
    result: Schema.Struct({
      ...report,
      time: Schema.String,
      conditions: Conditions,
      temperature: Measurement,
      feelsLike: Measurement,
      humidity: Measurement,
      precipitation: Measurement,
      windSpeed: Measurement
    }),
    handler: (request) =>
      Effect.gen(function* () {
        const located = yield* locate(ask, request)
        const query = { ...queryFor(located, request), current: Object.keys(currentVariables).join() }
        const { timezone, current, current_units } = yield* ask("forecast", query, CurrentReply)
        return {
          ...located,
          timezone,
          time: current.time,
          conditions: describeConditions(current.weather_code),
          temperature: current.temperature_2m,
          feelsLike: current.apparent_temperature,
          humidity: current.relative_humidity_2m,
          precipitation: current.precipitation,
          windSpeed: current.wind_speed_10m,
          units: renameUnits(current_units, {
            temperature: "temperature_2m",
            humidity: "relative_humidity_2m",
            precipitation: "precipitation",
            windSpeed: "wind_speed_10m"
          }),
          attribution: ATTRIBUTION
        }
      })
  })

const Day = Schema.Struct({
  date: Schema.String,
  conditions: Conditions,
  high: Measurement,
  low: Measurement,
  precipitation: Measurement,
  precipitationChance: Measurement
})

export const forecastTool = (ask: Ask) =>
  SkillTool.make({
    name: "get_forecast",
    description: "Get the daily forecast at a place or at coordinates, from today.",
    readOnly: true,
    openWorld: true,
    parameters: Schema.Struct({
      ...Request.fields,
      days: Schema.optional(
        Schema.Int.pipe(Schema.between(1, 16)).annotations({
          description: "How many days, counting today. 7 by default."
        })
      )
    }),
    result: Schema.Struct({ ...report, days: Schema.Array(Day) }),
    handler: ({ days = 7, ...request }) =>
      Effect.gen(function* () {
        const located = yield* locate(ask, request)
        const { timezone, daily, daily_units } = yield* ask(
          "forecast",
          { ...queryFor(located, request), forecast_days: String(days), daily: Object.keys(dailyVariables).join() },
          DailyReply
        )
        return {
          ...located,
          timezone,
          days: daily.time.map((date, day) => ({
            date,
            conditions: describeConditions(daily.weather_code[day] ?? null),
            high: daily.temperature_2m_max[day] ?? null,
            low: daily.temperature_2m_min[day] ?? null,
            precipitation: daily.precipitation_sum[day] ?? null,
            precipitationChance: daily.precipitation_probability_max[day] ?? null
          })),
          units: renameUnits(daily_units, {
            temperature: "temperature_2m_max",
            precipitation: "precipitation_sum",
            precipitationChance: "precipitation_probability_max"
          }),
          attribution: ATTRIBUTION
        }
      })
  })
