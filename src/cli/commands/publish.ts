/**
 * `publish`: the skills as one release in PostgreSQL.
 * @module
 */
import * as Effect from "effect/Effect"
import { counted } from "../../internal/text.js"
import type { Published, PublishRefused } from "../../sources/postgres/index.js"
import * as Command from "../Command.js"
import { authorOption, describeDifference, jsonOption, urlOption, withDatabase } from "../database.js"
import { writeExportDiagnostics } from "../diagnostics.js"
import { Findings } from "../exit.js"
import { joinLines, printable, withShortPaths, writeErr, writeJson, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { withProgress } from "../progress.js"
import { sourceOptions, withSkills } from "../sources.js"

const parameters = {
  to: urlOption("to"),
  dryRun: Parameter.flag("dry-run", "Show what would change, and change nothing."),
  allowEmpty: Parameter.flag("allow-empty", "Publish even if there are no skills, which empties the namespace."),
  allowIncomplete: Parameter.flag(
    "allow-incomplete",
    "Publish even if the source has errors. Skills that it lacks are removed."
  ),
  // Not `Parameter.count`, since this option also takes spellings such as `3.0`.
  keep: Parameter.parsed(
    Parameter.text("keep", "N", "Afterwards, delete all but the newest N releases."),
    "a whole number from 1",
    (word) => (Number.isSafeInteger(Number(word)) && Number(word) >= 1 ? Number(word) : undefined)
  ),
  author: authorOption,
  json: jsonOption,
  ...sourceOptions
}

const verdictOn = ({ release, namespace }: Published, dryRun: boolean): string => {
  if (dryRun) return `Dry run for "${namespace}"`
  return release === undefined ? `"${namespace}" is up to date` : `Published release ${release} of "${namespace}"`
}

const explain = ({ reason, message }: PublishRefused): Effect.Effect<never, Findings> => {
  const cure = reason === "empty" ? ["To empty the namespace, add --allow-empty."] : []
  return Effect.zipRight(writeErr(joinLines([printable(withShortPaths(message)), ...cure])), new Findings())
}

export const command = Command.make(
  "Publish the skills to PostgreSQL, as one release.",
  parameters,
  ({ to, dryRun, allowEmpty, allowIncomplete, keep, author, json, ...sources }) =>
    withDatabase(
      to,
      Effect.fnUntraced(function* (postgres) {
        const { namespace } = sources
        const publishing = withProgress("Publishing", (onProgress) =>
          postgres.publish({ dryRun, allowEmpty, allowIncomplete, namespace, author, onProgress })
        ).pipe(
          Effect.catchTag("PublishRefused", explain),
          Effect.tap(({ diagnostics }) => writeExportDiagnostics(diagnostics))
        )
        const published = yield* withSkills(sources, publishing)
        if (!json) yield* writeOut(joinLines(describeDifference(verdictOn(published, dryRun), published)))
        const pruned = keep !== undefined && !dryRun ? yield* postgres.prune({ namespace, keep }) : undefined
        if (json) yield* writeJson({ ...published, release: published.release ?? null, pruned })
        else if (pruned)
          yield* writeOut(`Pruned ${counted(pruned.releases, "release")} and ${counted(pruned.files, "file")}.\n`)
      })
    )
)
