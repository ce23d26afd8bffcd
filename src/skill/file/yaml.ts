/**
 * Strict YAML, with every scalar as text and a bound on what aliases may expand to.
 * @module
 */
import * as Either from "effect/Either"
import { FAILSAFE_SCHEMA, type LoadOptions, load, Type, YAMLException } from "js-yaml"
import { defaultLimits } from "../Limits.js"
import { parsePlainYaml } from "./plainYaml.js"

export interface YamlProblem {
  readonly reason: string
  /** From zero, within the YAML text. */
  readonly line: number
  readonly isTooLarge?: true
}

const tooLarge: YamlProblem = { reason: "its aliases expand past limits.frontmatterBytes", line: 0, isTooLarge: true }

// Merge keys work. A standard tag such as `!!bool` is allowed and constructs nothing.
const schema = FAILSAFE_SCHEMA.extend({
  implicit: [new Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text) => text === "<<" })],
  explicit: (["scalar", "sequence", "mapping"] as const).map(
    (kind) => new Type("tag:yaml.org,2002:", { kind, multi: true })
  )
})

/** What is left of `budget` characters once a value's aliases are written out. Stops below zero. */
const spend = (value: unknown, budget: number): number => {
  const pending = [value]
  let left = budget
  while (pending.length > 0 && left >= 0) {
    const next = pending.pop()
    if (typeof next === "string") left -= next.length
    if (typeof next !== "object" || next === null) continue
    for (const [key, child] of Object.entries(next)) {
      left -= Array.isArray(next) ? 1 : key.length + 1
      pending.push(child)
    }
  }
  return left
}

/** Stops the parser itself, which writes an alias out when it stands as a key. */
const aliasWatcher = (budget: number): NonNullable<LoadOptions["listener"]> => {
  // An alias is the node without a kind, and may be reported twice.
  let left = 2 * budget
  return (event, { kind, result }) => {
    if (event === "close" && !kind) left = spend(result, left)
    if (left < 0) throw tooLarge
  }
}

/** Parses YAML with every scalar as the string that was typed, so `1.10` and `007` keep their spelling. */
export const parseYaml = (
  text: string,
  budget = defaultLimits.frontmatterBytes
): Either.Either<unknown, YamlProblem> => {
  const plain = parsePlainYaml(text)
  if (plain !== undefined) return Either.right(plain)
  try {
    if (!text.includes("*") || !text.includes("&")) return Either.right(load(text, { schema }))
    const value = load(text, { schema, listener: aliasWatcher(budget) })
    return spend(value, budget) < 0 ? Either.left(tooLarge) : Either.right(value)
  } catch (cause) {
    if (cause instanceof YAMLException) return Either.left({ reason: cause.reason, line: cause.mark?.line ?? 0 })
    return Either.left(cause === tooLarge ? tooLarge : { reason: "it cannot be parsed", line: 0 })
  }
}
