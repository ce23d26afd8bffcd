import * as Predicate from "effect/Predicate"
import { nearNames } from "./nearNames.js"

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
