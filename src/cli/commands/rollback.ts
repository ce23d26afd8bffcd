/**
 * `rollback`: a new release in PostgreSQL with the skills of an earlier one.
 * @module
 */
import * as Effect from "effect/Effect"
import { DEFAULT_NAMESPACE } from "../../sources/postgres/options.js"
import * as Command from "../Command.js"
import { authorOption, describeDifference, jsonOption, namespaceOption, urlOption, withDatabase } from "../database.js"
import { UsageError } from "../exit.js"
import { joinLines, writeJson, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"

const parameters = {
  // Text and not a number, so that a URL in its place is not echoed with its password.
  target: Parameter.optionalArgument("RELEASE"),
  database: urlOption("database"),
  namespace: namespaceOption,
  author: authorOption,
  json: jsonOption
}

export const command = Command.make(
  "Go back to an earlier release in PostgreSQL, by default the one before.",
  parameters,
  Effect.fnUntraced(function* ({ target, database, namespace = DEFAULT_NAMESPACE, author, json }) {
    if (target !== undefined && !/^\d{1,9}$/.test(target))
      return yield* new UsageError({ message: 'RELEASE must be a number from "effect-skills history".' })
    const to = target === undefined ? undefined : Number(target)
    const result = yield* withDatabase(database, (postgres) => postgres.rollback({ namespace, to, author }))
    if (json) return yield* writeJson({ ...result, release: result.release ?? null })
    const verdict =
      result.release === undefined
        ? `"${namespace}" already matches release ${result.restores}`
        : `Release ${result.release} of "${namespace}" restores release ${result.restores}`
    yield* writeOut(joinLines(describeDifference(verdict, result)))
  })
)
