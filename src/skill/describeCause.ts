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
