import * as Either from "effect/Either"
import { FAILSAFE_SCHEMA, load, YAMLException } from "js-yaml"
import { parsePlainYaml } from "./plainYaml.js"

export interface YamlProblem {
  readonly reason: string
  /** From zero, within the YAML text. */
  readonly line: number
}

/** Parses YAML with every scalar as the string that was typed, so `1.10` and `007` keep their spelling. */
export const parseYaml = (text: string): Either.Either<unknown, YamlProblem> => {
  try {
    return Either.right(parsePlainYaml(text) ?? load(text, { schema: FAILSAFE_SCHEMA }))
  } catch (cause) {
    return Either.left(
      cause instanceof YAMLException
        ? { reason: cause.reason, line: cause.mark?.line ?? 0 }
        : { reason: "it is nested too deeply", line: 0 }
    )
  }
}

/** Whether a value stays within `budget` characters once its aliases are written out. Stops at the budget. */
export const fitsExpanded = (value: unknown, budget: number): boolean => {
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
  return left >= 0
}
