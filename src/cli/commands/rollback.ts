import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { describeDifference, jsonOption, namespaceOption, urlOption, withDatabase } from "../database.js"
import { UsageError } from "../exit.js"
import { joinLines, writeJson, writeOut } from "../output.js"

const options = {
  // Text and not a number, so that a URL in its place is not echoed with its password.
  target: Args.optional(Args.text({ name: "RELEASE" })),
  database: urlOption("database"),
  namespace: namespaceOption,
  json: jsonOption
}

export const rollback = Command.make(
  "rollback",
  options,
  Effect.fnUntraced(function* ({ target, database, namespace, json }) {
    if (Option.exists(target, (text) => !/^\d{1,9}$/.test(text)))
      return yield* new UsageError({ message: 'RELEASE must be a number from "effect-skills history".' })
    const to = Option.getOrUndefined(Option.map(target, Number))
    const result = yield* withDatabase(database, (postgres) => postgres.rollback({ namespace, to }))
    if (json) return yield* writeJson({ ...result, release: result.release ?? null })
    const verdict =
      result.release === undefined
        ? `"${namespace}" already matches release ${result.restores}`
        : `Release ${result.release} of "${namespace}" restores release ${result.restores}`
    yield* writeOut(joinLines(describeDifference(verdict, result)))
  })
).pipe(Command.withDescription("Go back to an earlier release in PostgreSQL, by default the one before."))
