import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Published, PublishRefused } from "../../sources/postgres/index.js"
import { describeDifference, jsonOption, urlOption, withDatabase } from "../database.js"
import { Findings, UsageError } from "../exit.js"
import {
  counted,
  joinLines,
  printable,
  withShortPaths,
  writeDiagnostics,
  writeErr,
  writeJson,
  writeOut
} from "../output.js"
import { withProgress } from "../progress.js"
import { sourceOptions, withSkills } from "../sourceOptions.js"

const flag = (name: string, description: string): Options.Options<boolean> =>
  Options.withDescription(Options.boolean(name), description)

const options = {
  to: urlOption("to"),

  dryRun: flag("dry-run", "Show what would change, and change nothing."),
  allowEmpty: flag("allow-empty", "Publish even if there are no skills, which empties the namespace."),
  allowIncomplete: flag("allow-incomplete", "Publish even if the source has errors. Skills that it lacks are removed."),
  keep: Options.integer("keep").pipe(
    Options.withPseudoName("N"),
    Options.withDescription("Afterwards, delete all but the newest N releases."),
    Options.optional
  ),
  json: jsonOption,
  sources: sourceOptions
}

const verdictOn = ({ release, namespace }: Published, dryRun: boolean): string => {
  if (dryRun) return `Dry run for "${namespace}"`
  return release === undefined ? `"${namespace}" is up to date` : `Published release ${release} of "${namespace}"`
}

const explain = ({ reason, message }: PublishRefused): Effect.Effect<never, Findings> => {
  const cure = reason === "empty" ? ["To empty the namespace, add --allow-empty."] : []
  return Effect.zipRight(writeErr(joinLines([printable(withShortPaths(message)), ...cure])), new Findings())
}

export const publish = Command.make("publish", options, ({ to, keep, json, sources, ...terms }) =>
  withDatabase(
    to,
    Effect.fnUntraced(function* (postgres) {
      if (Option.exists(keep, (count) => count < 1))
        return yield* new UsageError({ message: "--keep must be 1 or more." })
      const { namespace } = sources
      const publishing = withProgress("Publishing", (onProgress) =>
        postgres.publish({ ...terms, namespace, onProgress })
      )
      const published = yield* withSkills(sources, Effect.catchTag(publishing, "PublishRefused", explain))
      yield* writeDiagnostics(published.diagnostics)
      if (!json) yield* writeOut(joinLines(describeDifference(verdictOn(published, terms.dryRun), published)))
      const pruned =
        Option.isSome(keep) && !terms.dryRun ? yield* postgres.prune({ namespace, keep: keep.value }) : undefined
      if (json) yield* writeJson({ ...published, release: published.release ?? null, pruned })
      else if (pruned)
        yield* writeOut(`Pruned ${counted(pruned.releases, "release")} and ${counted(pruned.files, "file")}.\n`)
    })
  )
).pipe(Command.withDescription("Publish the skills to PostgreSQL, as one release."))
