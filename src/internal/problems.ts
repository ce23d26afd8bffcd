/**
 * Failures and a decoder's complaints, each as one short line for a message.
 * @module
 */
import * as Cause from "effect/Cause"
import * as Predicate from "effect/Predicate"

/** One line on a failure or defect, without its stack. */
export const describeCause = (cause: Cause.Cause<unknown>): string => {
  if (Cause.isInterruptedOnly(cause)) return "it was interrupted"
  const squashed = Cause.squash(cause)
  if (Predicate.hasProperty(squashed, "message") && Predicate.isString(squashed.message) && squashed.message !== "")
    return squashed.message
  if (Predicate.hasProperty(squashed, "_tag") && Predicate.isString(squashed._tag)) return squashed._tag
  return Predicate.isString(squashed) ? squashed : "it failed and gave no reason"
}

const MAX_PROBLEMS = 5
const MAX_LENGTH = 300
const MAX_VALUES = 1000

/**
 * A decoder's `errors` option for this input. Each complaint costs far more than the value that it is about, so a large
 * input is decoded only as far as its first.
 */
export const errorsToCollect = (input: unknown): "all" | "first" => {
  const values = [input]
  for (const value of values) {
    // Only what JSON can hold is counted, and not the insides of a host's objects.
    const isPlain = Predicate.isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value))
    const children = Array.isArray(value) ? value : isPlain ? Object.values(value) : []
    if (values.length + children.length > MAX_VALUES) return "first"
    values.push(...children)
  }
  return "all"
}

/** A schema's first few complaints on one line, each with the place that it is about. */
export const explainProblems = (
  problems: ReadonlyArray<{ readonly path: ReadonlyArray<PropertyKey>; readonly message: string }>
): string =>
  problems
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) =>
      (path.length === 0 ? message : `${path.map(String).join(".")}: ${message}`).slice(0, MAX_LENGTH)
    )
    .join("; ")

/** `explainProblems`, for the issues of a Standard Schema. */
export const explainIssues = (
  issues: ReadonlyArray<{
    readonly message: string
    readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined
  }>
): string =>
  explainProblems(
    issues.map(({ message, path = [] }) => ({
      message,
      path: path.map((step) => (typeof step === "object" ? step.key : step))
    }))
  )

/** The code of a system's or a driver's failure, such as `EACCES`, if it has one. */
export const codeOf = (cause: unknown): string | undefined =>
  Predicate.hasProperty(cause, "code") && cause.code !== undefined ? String(cause.code) : undefined
