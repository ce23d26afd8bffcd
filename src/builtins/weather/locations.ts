/**
 * Turning what a model says about where into coordinates.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { normalize } from "../../internal/text.js"
import { type Ask, WeatherError } from "./openMeteo.js"

const MAX_OTHER_MATCHES = 5

const Text = Schema.optionalWith(Schema.String, { nullable: true })
const coordinates = { latitude: Schema.Number, longitude: Schema.Number }

const Match = Schema.Struct({ name: Schema.String, ...coordinates, country: Text, country_code: Text, admin1: Text })
type Match = typeof Match.Type
const Matches = Schema.Struct({ results: Schema.optionalWith(Schema.Array(Match), { nullable: true }) })

const Location = Schema.Struct({ name: Schema.optional(Schema.String), ...coordinates })
type Location = typeof Location.Type

/** The place that was chosen, and the others that the name could mean. */
export const Located = Schema.Struct({ place: Location, otherMatches: Schema.optional(Schema.Array(Location)) })

/** How a model says where. */
export const Where = Schema.Struct({
  place: Schema.optional(
    Schema.String.pipe(Schema.minLength(2), Schema.maxLength(200)).annotations({
      description: 'A town or postal code, then any region or country after commas: "Portland, Maine".'
    })
  ),
  latitude: Schema.optional(
    Schema.Number.pipe(Schema.between(-90, 90)).annotations({ description: "Degrees north, instead of place." })
  ),
  longitude: Schema.optional(
    Schema.Number.pipe(Schema.between(-180, 180)).annotations({ description: "Degrees east, instead of place." })
  )
})

const fold = (text: string): string =>
  normalize(text, "NFD")
    .replace(/[^\p{L}\p{N}]/gu, "")
    .toLowerCase()

/** What people write for countries whose name and ISO code are both something else. */
const COUNTRY_CODES = new Map([
  ["usa", "us"],
  ["unitedstatesofamerica", "us"],
  ["uk", "gb"],
  ["uae", "ae"]
])

const isIn = ({ admin1, country, country_code }: Match, area: string): boolean =>
  [admin1, country, country_code].some(
    (field) => field !== undefined && fold(field) === (COUNTRY_CODES.get(area) ?? area)
  )

const toLocation = ({ name, admin1, country, latitude, longitude }: Match): Location => ({
  name: [name, admin1, country].filter(Boolean).join(", "),
  latitude,
  longitude
})

const notFound = (place: string, elsewhere: ReadonlyArray<Match>): WeatherError => {
  const known = elsewhere
    .slice(0, MAX_OTHER_MATCHES)
    .map(toLocation)
    .map(({ name, latitude, longitude }) => `${name} (${latitude}, ${longitude})`)
  const advice =
    known.length > 0
      ? `Write the region or country in full, in English. Places of that name: ${known.join("; ")}.`
      : "Check the spelling, put a comma before any region or country, or give a nearby town or coordinates."
  return new WeatherError({ reason: "PlaceNotFound", message: `No place matches ${JSON.stringify(place)}. ${advice}` })
}

const search = (ask: Ask, place: string): Effect.Effect<typeof Located.Type, WeatherError> =>
  Effect.gen(function* () {
    // The service matches a bare name only, so regions and countries are filtered here.
    const [name = "", ...rest] = place.split(",").map((part) => part.trim())
    const areas = rest.map(fold).filter(Boolean)
    const count = areas.length > 0 ? "100" : "10"
    const { results = [] } = yield* ask("search", { name, count, language: "en" }, Matches)
    const [best, ...others] = results.filter((match) => areas.every((area) => isIn(match, area))).map(toLocation)
    if (best === undefined) return yield* notFound(place, results)
    return others.length > 0 ? { place: best, otherMatches: others.slice(0, MAX_OTHER_MATCHES) } : { place: best }
  })

export const locate = (
  ask: Ask,
  { place, latitude, longitude }: typeof Where.Type
): Effect.Effect<typeof Located.Type, WeatherError> => {
  if (place !== undefined && latitude === undefined && longitude === undefined) return search(ask, place)
  if (place === undefined && latitude !== undefined && longitude !== undefined)
    return Effect.succeed({ place: { latitude, longitude } })
  return Effect.fail(
    new WeatherError({ reason: "InvalidLocation", message: "Give either place alone, or both latitude and longitude." })
  )
}
