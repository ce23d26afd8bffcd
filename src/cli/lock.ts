/**
 * What `add`, `sync`, `update` and `remove` share: their options, and how they print a review and a result.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import type { LockError } from "../authoring/team/errors.js"
import type { Installation, InstalledSkill, InstallOptions } from "../authoring/team/install.js"
import type { LockOptions } from "../authoring/team/Project.js"
import type { FileChange } from "../authoring/team/review.js"
import type { Diagnostic } from "../skill/Diagnostic.js"
import { formatPosition, writeDiagnostics } from "./diagnostics.js"
import { conclude, type Findings, UsageError } from "./exit.js"
import { factLines } from "./facts.js"
import { joinLines, oneLine, printable, type Screen, screenOf, writeJson, writeOut } from "./output.js"
import * as Parameter from "./Parameter.js"
import { withProgress } from "./progress.js"

export const lockOptions = {
  lock: Parameter.path(
    "lock",
    "FILE",
    "The lock. By default the nearest skills-lock.json, up to the repository's root."
  ),
  config: Parameter.path("config", "FILE", "A configuration file, for the tokens and limits of the lock's sources."),
  json: Parameter.flag("json", "Print the result as JSON.")
}

export const installOptions = {
  dryRun: Parameter.flag("dry-run", "Show what would change, and change nothing."),
  force: Parameter.flag("force", "Replace local edits, which are saved, and follow a tag that has moved."),
  ...lockOptions
}

type Flags = Parameter.Values<typeof lockOptions>

/** Runs one of the lock's commands, with progress. Its diagnostics say what the log of a source would. */
export const withLock = Effect.fnUntraced(function* <A>(
  label: string,
  { lock, config }: Flags,
  job: (options: LockOptions) => Effect.Effect<A, LockError>
): Effect.fn.Return<A, LockError | UsageError> {
  const configured =
    config === undefined
      ? {}
      : yield* Effect.promise(() => import("../config/lock.js")).pipe(
          Effect.flatMap(({ lockOptionsIn }) => lockOptionsIn(config)),
          Effect.mapError(({ message }) => new UsageError({ message }))
        )
  return yield* withProgress(label, (onProgress) => job({ ...configured, ...(lock && { lock }), onProgress })).pipe(
    Logger.withMinimumLogLevel(LogLevel.Fatal)
  )
})

export const outcomeLine = (outcome: string, folder: string): string =>
  `${outcome.padEnd(9)} ${formatPosition({ path: folder })}`

/** Prints a result with all of its diagnostics, and exits 1 unless it has passed. */
export const report = (
  result: { readonly passed?: boolean; readonly diagnostics: ReadonlyArray<Diagnostic> },
  lines: ReadonlyArray<string> | "json"
): Effect.Effect<void, Findings> =>
  conclude(
    result.passed !== false,
    lines === "json"
      ? writeJson(result)
      : Effect.zipRight(
          writeOut(joinLines(lines)),
          writeDiagnostics(result.diagnostics, () => false)
        )
  )

const changeLines = (name: string, { path, kind, executable, diff }: FileChange, { paint }: Screen): Array<string> => {
  const file = oneLine(`${name}/${path}`)
  const lines = diff === "" ? [] : printable(diff).split("\n")
  return [
    paint("bold", `--- ${kind === "added" ? "/dev/null" : `a/${file}`}`),
    paint("bold", `+++ ${kind === "removed" ? "/dev/null" : `b/${file}`}`),
    ...(executable === undefined ? [] : [executable ? "It is now executable" : "It is no longer executable"]),
    ...lines.map((line) => (line[0] === "+" ? paint("green", line) : line[0] === "-" ? paint("red", line) : line))
  ]
}

const reviewLines = ({ name, outcome, commit, previousCommit, changes, facts }: InstalledSkill): Array<string> => {
  if (outcome === "unchanged") return []
  const screen = screenOf("stdout")
  const commits = [previousCommit, commit].flatMap((id) => id?.slice(0, 12) ?? []).join(" -> ")
  return [
    screen.paint("bold", oneLine(`${name} ${commits}`).trimEnd()),
    ...changes.flatMap((change) => changeLines(name, change, screen)),
    ...factLines(facts, screen),
    ""
  ]
}

/** Runs `add` or `update`, with the review on stdout before anything is changed. */
export const installAndReport = Effect.fnUntraced(function* (
  { dryRun, force, ...flags }: Parameter.Values<typeof installOptions>,
  job: (options: InstallOptions) => Effect.Effect<Installation, LockError>
) {
  const onReview: InstallOptions["onReview"] = (skills) =>
    Effect.forEach(flags.json ? [] : skills, (skill) => writeOut(joinLines(reviewLines(skill))), { discard: true })
  const installation = yield* withLock("Fetching skills", flags, (options) =>
    job({ ...options, dryRun, force, onReview })
  )
  const lines = installation.skills.map(({ outcome, folder }) =>
    outcomeLine(dryRun && outcome !== "unchanged" ? `to ${outcome === "added" ? "add" : "update"}` : outcome, folder)
  )
  yield* report(installation, flags.json ? "json" : lines)
})
