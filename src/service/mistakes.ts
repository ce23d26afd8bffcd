import * as Duration from "effect/Duration"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { isSecurityLevel } from "../security/Policy.js"
import { checkValues, type Rule, refuseSlips, texts } from "../skill/optionRules.js"
import { SkillCategory } from "../skill/Skill.js"

// What the types forbid and plain JavaScript allows. Each is the host's bug, so it is a TypeError and not a failure.
// Left alone, several would fail open: `category: "RAW"` would guard nothing.

type Rules = Readonly<Record<string, Rule>>

const text = [Predicate.isString, "text"] as const
const rank = [Number.isFinite, "a number"] as const
const timeout = [
  (value: unknown) => Option.isSome(Duration.decodeUnknown(value)),
  'milliseconds, or a duration such as "5 seconds"'
] as const

const entryRules: Rules = {
  layer: [Layer.isLayer, "a Layer"],
  include: texts,
  exclude: texts,
  name: text,
  rank,
  timeout,
  category: [Schema.is(SkillCategory), '"standard" or "raw"'],
  load: [
    (value) => (Predicate.isRecord(value) ? Object.values(value) : [value]).every(isSecurityLevel),
    '"SAFE", "REQUIRES_HITL" or "BLOCKED", or an object of these by name'
  ]
}

const memberRules: Rules = {
  rank,
  timeout,
  names: texts
}

const serviceRules: Rules = {
  providers: [Array.isArray, "a list"],
  name: [(value) => Predicate.isString(value) && value !== "", "text, and not empty"],
  cwd: text,
  timeout,
  maxCwds: [(value) => Predicate.isNumber(value) && value >= 0, "a number, 0 or more"]
}

const lookupRules: Rules = {
  cwd: text,
  caller: text,
  conversation: text,
  callId: text,
  heldTo: text,
  invoker: [(value) => value === "model" || value === "user", '"model" or "user"']
}

const check = (owner: string, given: unknown, rules: Rules): void =>
  checkValues(given, rules, (key) => `${owner} ${key}`)

export const checkText = (what: string, value: unknown): void => {
  if (!Predicate.isString(value)) throw new TypeError(`The ${what} must be text.`)
}

export const checkEntry = (entry: unknown): void => {
  if (!Predicate.hasProperty(entry, "layer") || entry.layer === undefined)
    throw new TypeError("A provider must be a Layer or { layer, … }. providerLayer makes a Layer from an object.")
  const [stray] =
    Object.entries(entry).find(([key, value]) => value !== undefined && !Object.hasOwn(entryRules, key)) ?? []
  if (stray !== undefined)
    throw new TypeError(`A provider's entry has no "${stray}". It takes ${Object.keys(entryRules).join(", ")}.`)
  check("A provider's", entry, entryRules)
}

export const checkMembers = (members: { readonly name: unknown }): void => {
  checkText("provider's name", members.name)
  check("A provider's", members, memberRules)
}

export const checkServiceOptions = (options: unknown): void => {
  refuseSlips("The service", options, [...Object.keys(serviceRules), "limits"])
  check("The service's", options, serviceRules)
}

/** With those of a search and of a call to a tool. */
const LOOKUP_KEYS = [...Object.keys(lookupRules), "limit", "category", "filter", "shown", "files", "signal"]

export const checkLookup = (lookup: unknown): void => {
  if (lookup === null || Predicate.isString(lookup)) throw new TypeError("A lookup must be an object, such as { cwd }.")
  refuseSlips("A lookup", lookup, LOOKUP_KEYS)
  check("The", lookup, lookupRules)
}
