import * as Duration from "effect/Duration"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { type Limits, resolveLimits } from "../skill/Limits.js"

// The parts that options are made of. Each takes its own output too, so options can be decoded twice.
// No message may repeat a value, which could be a secret in the wrong place.

type Time = number | string | Duration.Duration

const WEEK_MILLIS = 7 * 24 * 60 * 60 * 1000

const millisOf = (time: unknown): number =>
  Option.match(Duration.decodeUnknown(time), { onNone: () => Number.NaN, onSome: Duration.toMillis })

// `Duration` would also read a pair of numbers, as seconds and nanoseconds.
const isTime = (time: unknown): time is Time =>
  !Array.isArray(time) && millisOf(time) >= 1 && millisOf(time) <= WEEK_MILLIS

/** Milliseconds, text such as "30 seconds", or a `Duration`. It decodes to whole milliseconds. */
export const Time: Schema.Schema<number, Time> = Schema.transform(
  Schema.declare(isTime, {
    message: () => 'It must be a number of milliseconds, or a time such as "30 seconds", from 1 ms to a week'
  }),
  Schema.Number,
  { decode: (time) => Math.ceil(millisOf(time)), encode: (millis) => millis }
)

/** The time between looks for changes, or `false` to follow none. */
export const Poll = Schema.Union(Time, Schema.Literal(false))

/** A whole number within bounds. */
export const count = (min = 1, max = Number.MAX_SAFE_INTEGER): Schema.Schema<number> => {
  const bounds = max === Number.MAX_SAFE_INTEGER ? `${min} or more` : `from ${min} to ${max.toLocaleString("en-US")}`
  const holds = (value: unknown): value is number =>
    typeof value === "number" && Number.isInteger(value) && value >= min && value <= max
  return Schema.declare(holds, { message: () => `It must be a whole number, ${bounds}` })
}

type SomeLimits<Key extends string> = { readonly [K in Key]?: number | undefined }

/** The limits that apply to one kind of source. */
export const limits = <Key extends string>(...keys: ReadonlyArray<Key>): Schema.Schema<SomeLimits<Key>> =>
  // `Object.fromEntries` forgets the keys.
  Schema.Struct(Object.fromEntries(keys.map((key) => [key, Schema.optional(count())]))) as unknown as Schema.Schema<
    SomeLimits<Key>
  >

/** Decoded limits over the defaults. The cast holds because `resolveLimits` passes over undefined values. */
export const withDefaultLimits = (given: SomeLimits<keyof Limits> | undefined): Limits =>
  resolveLimits(given as Partial<Limits> | undefined)

type Secret = string | Redacted.Redacted

const reveal = (value: unknown): unknown => (Redacted.isRedacted(value) ? Redacted.value(value) : value)

/** Text or `Redacted`, which decodes to `Redacted`. `check` gives `true`, or what is wrong. */
export const secret = (check: (text: string) => true | string): Schema.Schema<Redacted.Redacted, Secret> =>
  Schema.transform(
    Schema.declare((value): value is Secret => typeof reveal(value) === "string", {
      message: () => "It must be text"
    }).pipe(Schema.filter((value) => check(String(reveal(value))))),
    Schema.RedactedFromSelf(Schema.String),
    { decode: (value) => (typeof value === "string" ? Redacted.make(value) : value), encode: (value) => value }
  )

/** An object whose keys follow a rule. They are checked apart, since a Record drops those that do not fit. */
export const keyed = <A, I>(
  value: Schema.Schema<A, I>,
  holds: (key: string) => boolean,
  rule: string
): Schema.Schema<Readonly<Record<string, A>>, Readonly<Record<string, I>>> =>
  Schema.Record({ key: Schema.String, value }).pipe(
    Schema.filter((record) => Object.keys(record).every(holds) || `Each key must be ${rule}`)
  )

/** A token, or another header's value. */
export const HeaderValue = secret(
  (text) => /^[\t -~]+$/.test(text.trim()) || "It must be one line of ASCII text, and not empty"
)

export const Headers = keyed(HeaderValue, (key) => /^[\w!#$%&'*+.^`|~-]+$/.test(key), "the name of a header")

/** An argument or a variable for a process. */
export const ProcessText = secret((text) => !text.includes("\0") || "It must not hold a NUL character")
