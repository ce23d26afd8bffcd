/**
 * The options of sources and built-in skills: the Schemas that they are made of, and decoding them. Each Schema takes
 * its own output too, so options can be decoded twice. No message repeats a value, which could be a secret in the
 * wrong place.
 * @module
 */
import * as Arr from "effect/Array"
import * as Duration from "effect/Duration"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { errorsToCollect, explainProblems } from "../internal/problems.js"
import { type Limits, resolveLimits } from "../skill/Limits.js"
import { InvalidOptions } from "../skill/SkillError.js"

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

/** Whether copies are kept on disk, or else where and up to what size. */
export const Cache = Schema.Union(
  Schema.Struct({ folder: Schema.optional(Schema.NonEmptyString), maxBytes: Schema.optional(count()) }),
  Schema.Boolean
)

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

type Path = ReadonlyArray<PropertyKey>

/** What a default message asks for. Its other half, the actual value, may be a secret. */
const expectationOf = (message: string): string | undefined =>
  /^Expected (.*?), actual /s
    .exec(message)?.[1]
    ?.replace(/^\{.*/s, "an object")
    .replace(/^ReadonlyArray<.*/s, "a list")

/** A key that does not look like one may be a misplaced URL or header. */
const shownKey = (key: PropertyKey): PropertyKey => (/^[\p{L}\p{N}_.-]{1,64}$/u.test(String(key)) ? key : "<key>")

/** A union complains once for each member. This keeps the most telling complaint for each place. */
const explain = (failure: ParseResult.ParseError, at: Path): string => {
  const issues = ParseResult.ArrayFormatter.formatErrorSync(failure)
  const placeOf = (path: Path): string => JSON.stringify(path.map(String))
  const parents = new Set(issues.flatMap(({ path }) => path.map((_, length) => placeOf(path.slice(0, length)))))
  const problems = Object.values(Arr.groupBy(issues, ({ path }) => placeOf(path))).flatMap((group) => {
    const { path } = group[0]
    const worded = group.find(({ message }) => expectationOf(message) === undefined)
    if (worded === undefined && parents.has(placeOf(path))) return []
    const expected = group.map(({ message }) => expectationOf(message)).filter((each) => each !== "undefined")
    return { path: [...at, ...path.map(shownKey)], message: worded?.message ?? `Expected ${expected.join(" or ")}` }
  })
  return explainProblems(problems)
}

/**
 * Decodes what a host wrote, or says what is wrong and where, below `at`, without repeating any value.
 * An unknown key is an error, since it is most likely a misspelt one.
 */
export const decodeStrictly = <A, I>(
  schema: Schema.Schema<A, I>,
  value: unknown,
  at: Path = []
): Either.Either<A, string> =>
  Either.mapLeft(
    Schema.decodeUnknownEither(schema, { errors: errorsToCollect(value), onExcessProperty: "error" })(value),
    (failure) => explain(failure, at)
  )

/** Decodes the options of a source or a built-in skill, which `subject` names. */
export const decodeOptions = <A, I>(
  subject: string,
  schema: Schema.Schema<A, I>,
  options: unknown
): Either.Either<A, InvalidOptions> =>
  Either.mapLeft(decodeStrictly(schema, options), (reason) => new InvalidOptions({ subject, reason }))

/** `decodeOptions` for a plain function, which throws. */
export const decodeOptionsSync = <A, I>(subject: string, schema: Schema.Schema<A, I>, options: unknown): A =>
  Either.getOrThrowWith(decodeOptions(subject, schema, options), (failure) => failure)

/** The types demand a raw skill's policy, but plain JavaScript can leave it out. */
export const requirePolicy = <O extends { readonly policy: unknown }>(
  subject: string,
  options: O
): Either.Either<O, InvalidOptions> =>
  Predicate.isRecord(options?.policy)
    ? Either.right(options)
    : Either.left(
        new InvalidOptions({
          subject,
          reason: 'it is raw, so it needs a "policy" that gives each allowed tool a level'
        })
      )

/** A Layer that is made from decoded options, or else fails to build. */
export const layerWithOptions = <A, I, Out, E>(
  subject: string,
  schema: Schema.Schema<A, I>,
  options: unknown,
  make: (given: A) => Layer.Layer<Out, E>
): Layer.Layer<Out, E | InvalidOptions> =>
  Either.match(decodeOptions(subject, schema, options), { onLeft: Layer.fail, onRight: make })
