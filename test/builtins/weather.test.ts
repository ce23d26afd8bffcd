import { once } from "node:events"
import { inspect } from "node:util"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Redacted from "effect/Redacted"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import * as Tracer from "effect/Tracer"
import { expect, it } from "vitest"
import { createSkills } from "../../src/adapters/promise/index.js"
import * as Weather from "../../src/builtins/weather/index.js"
import { requestUrl } from "../../src/builtins/weather/openMeteo.js"
import { serve, toolsOf } from "./standard.js"

const us = { name: "Portland", country: "United States", country_code: "US" }
const results = [
  { ...us, admin1: "Oregon", latitude: 45.52, longitude: -122.68 },
  { ...us, admin1: "Maine", latitude: 43.66, longitude: -70.26 },
  { name: "Portland", latitude: -38.35, longitude: 141.6 }
]
const forecast = {
  timezone: "America/Los_Angeles",
  current: { time: "2026-01-05T09:00", temperature_2m: 0, apparent_temperature: null, weather_code: 63 },
  current_units: { temperature_2m: "°C", wind_speed_10m: "km/h" },
  daily: {
    time: ["2026-01-05", "2026-01-06", "2026-01-07"],
    weather_code: [0, null, 42],
    temperature_2m_max: [40.1, null, 38],
    temperature_2m_min: [30, 31, 32],
    precipitation_sum: [0, 0.2, 0]
  },
  daily_units: { temperature_2m_max: "°F", precipitation_sum: "inch" }
}
const documented = (url: string): [number, unknown] =>
  url.includes("/v1/forecast") ? [200, forecast] : [200, url.includes("name=Portland&") ? { results } : {}]

const setUp = async (
  options: Weather.Options = {},
  reply: (url: string) => [number, unknown] | undefined = documented
) => {
  const server = await serve(({ url = "" }, response) => {
    const [status, body] = reply(url) ?? []
    if (status) response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body))
  })
  const layer = Weather.layer({ forecastUrl: server.origin, geocodingUrl: `${server.origin}/geo/`, ...options })
  return { ...server, layer, ...toolsOf(layer, "weather") }
}
const origin = { latitude: 0, longitude: 0 }

it("reports the best match, the other matches, nulls and the attribution", async () => {
  const { call, requests } = await setUp()
  expect(await call("get_current", { place: "Portland" })).toMatchObject({
    place: { name: "Portland, Oregon, United States" },
    otherMatches: [{ name: "Portland, Maine, United States", latitude: 43.66 }, { name: "Portland" }],
    conditions: "moderate rain",
    temperature: 0,
    feelsLike: null,
    humidity: null,
    units: { temperature: "°C", windSpeed: "km/h" },
    attribution: expect.stringMatching(/Open-Meteo.*CC BY 4.0/)
  })
  expect(requests.map(({ pathname }) => pathname)).toEqual(["/geo/v1/search", "/v1/forecast"])
  expect(requests[1]?.searchParams.get("latitude")).toBe("45.52")
})

it.each(["Portland, maine", "Portland, Maine, USA", "Portland ,Maine, us,"])(
  "narrows %s to one place",
  async (place) => {
    const result = await (await setUp()).call("get_current", { place })
    expect(result.place.latitude).toBe(43.66)
    expect(result).not.toHaveProperty("otherMatches")
  }
)

it("never gives another region's weather, and sends a place as text", async () => {
  const { fail, requests } = await setUp()
  expect(await fail("get_current", { place: "Portland, Peru" })).toMatchObject({
    reason: "PlaceNotFound",
    message: expect.stringContaining("Portland, Maine, United States (43.66, -70.26)")
  })
  expect((await fail("get_current", { place: "Zürich&count=1#" })).message).toContain("Check the spelling")
  expect(requests[1]?.searchParams.get("name")).toBe("Zürich&count=1#")
})

it("gives a forecast by coordinates in imperial units, from the Promise entry point", async () => {
  const { layer, requests } = await setUp()
  const skills = await createSkills({ providers: [layer] })
  const result = await skills.callTool("weather", "get_forecast", { ...origin, days: 3, units: "imperial" })
  await skills.close()
  expect(result).toMatchObject({
    days: [
      { date: "2026-01-05", conditions: "clear sky", high: 40.1, low: 30, precipitation: 0, precipitationChance: null },
      { conditions: null, high: null },
      { conditions: "WMO weather code 42" }
    ],
    units: { temperature: "°F", precipitation: "inch" }
  })
  expect(requests.map(({ searchParams }) => Object.fromEntries(searchParams))).toMatchObject([
    { latitude: "0", forecast_days: "3", temperature_unit: "fahrenheit", timezone: "auto" }
  ])
})

it("refuses bad arguments before any request", async () => {
  const { fail, requests } = await setUp()
  for (const input of [{}, { latitude: 1 }, { place: "Oslo", ...origin }])
    expect((await fail("get_forecast", input)).reason).toBe("InvalidLocation")
  for (const input of [{ ...origin, days: 17 }, { latitude: 91, longitude: 0 }, { place: "O" }])
    expect((await fail("get_forecast", input))._tag).toBe("InvalidToolInput")
  expect(requests).toEqual([])
})

it.each([
  [400, { error: true, reason: "Bad latitude." }, "Refused", "(HTTP 400): Bad latitude."],
  [429, "slow down", "Refused", "Try again later"],
  [200, "<html>", "BadReply", "format"],
  [200, { ...forecast, padding: "x".repeat(2 ** 20) }, "BadReply", "1 MiB"]
])("explains a failed reply (%#)", async (status, body, reason, message) => {
  const { fail } = await setUp({}, () => [status, body])
  expect(await fail("get_current", origin)).toMatchObject({ reason, message: expect.stringContaining(message) })
})

it("sends the key, and keeps it out of errors and spans", async () => {
  const { effect, requests, server, fail } = await setUp({ apiKey: Redacted.make("s3cret +/") }, (url) => [
    400,
    { error: true, reason: `s3cret +/ is wrong in ${url}` }
  ])
  const spans: Array<Tracer.Span> = []
  const native = Effect.runSync(Effect.tracer)
  const tracer = Tracer.make({
    context: (run) => run(),
    span: (...args) => spans[spans.push(native.span(...args)) - 1] as Tracer.Span
  })
  const refused = await Effect.runPromise(Effect.withTracer(Effect.flip(effect("get_current", origin)), tracer))
  expect(requests[0]?.searchParams.get("apikey")).toBe("s3cret +/")
  expect(refused.message).toContain("<redacted> is wrong")
  server.removeAllListeners("request").on("request", ({ socket }) => socket.destroy())
  const dropped = await fail("get_current", origin)
  expect(dropped.reason).toBe("Unreachable")
  expect(spans).not.toEqual([])
  expect(inspect([refused, dropped, spans], { depth: 12 })).not.toContain("s3cret")
})

it("hangs up on a service that does not answer in time", async () => {
  const { effect, server } = await setUp({}, () => undefined)
  const asked = once(server, "request")
  await Effect.gen(function* () {
    const call = yield* Effect.fork(Effect.flip(effect("get_current", origin)))
    const [, response] = yield* Effect.promise(() => asked)
    const closed = once(response, "close")
    yield* TestClock.adjust(10_000)
    expect((yield* Fiber.join(call)).reason).toBe("TimedOut")
    yield* Effect.promise(() => closed)
  }).pipe(Effect.provide(TestContext.TestContext), Effect.runPromise)
})

it("names the customer hosts when there is a key, and refuses a bad base URL", () => {
  expect(requestUrl({}, "forecast", { a: "1" })).toBe("https://api.open-meteo.com/v1/forecast?a=1")
  expect(requestUrl({ apiKey: Redacted.make("k") }, "search", {})).toBe(
    "https://customer-geocoding-api.open-meteo.com/v1/search?apikey=k"
  )
  expect(() => Weather.skill({ forecastUrl: "weather" })).toThrow(/forecastUrl.*base URL/s)
})
