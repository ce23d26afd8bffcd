/**
 * Checks on what a host's code passes, which plain JavaScript lets be anything. A mistake is the host's bug, so it is
 * thrown. Left alone, several would fail open: a misspelt filter would show a model every skill.
 *
 * These are tables of predicates, since lookups and candidates are checked on hot paths. The options of sources and
 * built-in skills are data that a configuration file can hold too, so those are Schemas.
 * @module
 */
import * as Duration from "effect/Duration"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { editDistance } from "./text.js"

export type Rule = readonly [holds: (value: unknown) => boolean, expected: string, isRange?: boolean]

/** What each option must be. */
export type Rules<Options = Record<string, unknown>> = Readonly<Record<keyof Options, Rule>>

export const text: Rule = [Predicate.isString, "text"]
export const texts: Rule = [(value) => Array.isArray(value) && value.every(Predicate.isString), "a list of texts"]
export const flag: Rule = [Predicate.isBoolean, "true or false"]
export const finite: Rule = [Number.isFinite, "a number"]
export const list: Rule = [Array.isArray, "a list"]
export const record: Rule = [Predicate.isRecord, "an object"]
export const callback: Rule = [Predicate.isFunction, "a function"]
export const duration: Rule = [
  (value) => Option.isSome(Duration.decodeUnknown(value)),
  'milliseconds, or a duration such as "5 seconds"'
]

export const hasMethod = (value: unknown, name: string): boolean =>
  Predicate.hasProperty(value, name) && Predicate.isFunction(value[name])

/** For a key whose value needs no check, or gets a better one where it is used. */
export const anything: Rule = [() => true, ""]

export const oneOf = (...values: ReadonlyArray<string>): Rule => [
  (value) => values.some((each) => each === value),
  values.map((each) => `"${each}"`).join(" or ")
]

/** Nothing is greater than "1MB" or NaN, so either would switch a limit off. */
export const atLeast = (least: number): Rule => [
  (value) => Predicate.isNumber(value) && value >= least,
  `a number, ${least} or more`
]

/** The same rule, for an option whose mistakes are `RangeError`s. */
export const inRange = ([holds, expected]: Rule): Rule => [holds, expected, true]

const squash = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "")

const isWithinEdits = (key: string, real: string, edits: number): boolean =>
  key !== real && key.length <= 2 * real.length + edits && editDistance(squash(key), squash(real), edits) <= edits

/** Whether a key is a real one mistyped: in another case, or with one letter added, dropped, changed or swapped. */
export const isSlipFor = (key: string, real: string): boolean => isWithinEdits(key, real, 1)

const check = (
  owner: string,
  options: Record<PropertyKey, unknown>,
  rules: Rules,
  isClosed: boolean,
  nameOf: (key: string) => string
): void => {
  for (const key in options) {
    if (options[key] === undefined || Object.hasOwn(rules, key)) continue
    const keys = Object.keys(rules)
    const meant =
      keys.find((real) => options[real] === undefined && isSlipFor(key, real)) ??
      (isClosed ? keys.find((real) => isWithinEdits(key, real, 2)) : undefined)
    if (meant === undefined && !isClosed) continue
    const hint = meant === undefined ? `It takes ${keys.join(", ")}.` : `Did you mean "${meant}"?`
    throw new TypeError(`${owner} has no option "${key}". ${hint}`)
  }
  for (const key in rules) {
    const rule = options[key] === undefined ? undefined : rules[key]
    if (rule === undefined || rule[0](options[key])) continue

    throw rule[2]
      ? new RangeError(`The ${key} must be ${rule[1]}.`)
      : new TypeError(`${nameOf(key)} must be ${rule[1]}.`)
  }
}

/** Checks all that was given to `owner`, and refuses any key that has no rule. */
export const checkOptions = (owner: string, options: unknown, rules: Rules): void => {
  if (Predicate.isPromise(options)) throw new TypeError(`${owner} was given a Promise. Is an await missing?`)
  if (!Predicate.isRecord(options))
    throw new TypeError(`${owner} takes an object of options: ${Object.keys(rules).join(", ")}.`)
  check(owner, options, rules, true, (key) => `The option "${key}"`)
}

/** For objects that hosts also keep their own keys in. Of those, it refuses only a slip for an absent real key. */
export const checkKnownOptions = (
  owner: string,
  options: unknown,
  rules: Rules,
  nameOf = (key: string): string => `${owner}'s ${key}`
): void => {
  if (Predicate.isRecord(options)) check(owner, options, rules, false, nameOf)
}

/** Rules that only name their keys, so that a slip is noticed. */
export const keysOnly = (...keys: ReadonlyArray<string>): Rules =>
  Object.fromEntries(keys.map((key) => [key, anything]))

export const checkText = (what: string, value: unknown): void => {
  if (!Predicate.isString(value)) throw new TypeError(`The ${what} must be text.`)
}
