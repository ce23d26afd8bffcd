import * as Predicate from "effect/Predicate"
import { editDistance } from "../internal/text.js"
import { nearNames } from "./names.js"

// Plain JavaScript lets a host misspell an option. Ignored, a misspelt filter would show a model every skill.

export type Rule = readonly [holds: (value: unknown) => boolean, expected: string]

/** What each option must be. */
export type Rules<Options> = Readonly<Record<keyof Options, Rule>>

/** For an option whose value is checked where it is used. */
export const checkedLater: Rule = [() => true, ""]
export const flag: Rule = [Predicate.isBoolean, "true or false"]
export const callback: Rule = [Predicate.isFunction, "a function"]
export const texts: Rule = [(value) => Array.isArray(value) && value.every(Predicate.isString), "a list of texts"]

/** Checks the options that have a rule, and passes over the rest. */
export const checkValues = (
  options: unknown,
  rules: Readonly<Record<string, Rule>>,
  subject = (key: string): string => `The option "${key}"`
): void => {
  for (const [key, [holds, expected]] of Object.entries(rules))
    if (Predicate.hasProperty(options, key) && options[key] !== undefined && !holds(options[key]))
      throw new TypeError(`${subject(key)} must be ${expected}.`)
}

const squash = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "")

/** Whether a key is a real one mistyped: in another case, or with one letter added, dropped, changed or swapped. */
export const isSlipFor = (key: string, real: string): boolean =>
  key !== real && key.length <= 2 * real.length && editDistance(squash(key), squash(real), 1) <= 1

/** Refuses a key that is one slip from a real one which is absent. Any other extra key is the host's own business. */
export const refuseSlips = (owner: string, options: unknown, keys: ReadonlyArray<string>): void => {
  if (!Predicate.isRecord(options)) return
  for (const key in options) {
    if (options[key] === undefined || keys.includes(key)) continue
    const meant = keys.find((real) => options[real] === undefined && isSlipFor(key, real))
    if (meant !== undefined) throw new TypeError(`${owner} has no option "${key}". Did you mean "${meant}"?`)
  }
}

/** Checks all that was given to the function `owner`. */
export const checkOptions = (owner: string, options: unknown, rules: Readonly<Record<string, Rule>>): void => {
  if (Predicate.isPromise(options)) throw new TypeError(`${owner} was given a Promise. Is an await missing?`)
  const keys = Object.keys(rules)
  if (!Predicate.isRecord(options)) throw new TypeError(`${owner} takes an object of options: ${keys.join(", ")}.`)
  const stray = Object.keys(options).find((key) => options[key] !== undefined && !Object.hasOwn(rules, key))
  if (stray !== undefined) {
    const lowered = keys.map((key) => key.toLowerCase())
    const [near] = nearNames(stray, lowered)
    const hint = near ? `Did you mean "${keys[lowered.indexOf(near)]}"?` : `It takes ${keys.join(", ")}.`
    throw new TypeError(`${owner} has no option "${stray}". ${hint}`)
  }
  checkValues(options, rules)
}
