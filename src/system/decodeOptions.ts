import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { errorsToCollect, explainProblems } from "../internal/problems.js"
import { InvalidOptions } from "../skill/SkillError.js"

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
