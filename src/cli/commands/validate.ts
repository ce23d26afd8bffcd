/**
 * `validate`: errors and advice for skills on disk, as text, JSON or a CI runner's annotations.
 * @module
 */
import * as Effect from "effect/Effect"
import { tokensPerTurn } from "../../authoring/validate/budgets.js"
import { defaultRootsInUse } from "../../authoring/validate/defaultRoots.js"
import { type Validation, validate as validatePaths } from "../../authoring/validate/validate.js"
import { counted } from "../../internal/text.js"
import { error } from "../../skill/Diagnostic.js"
import { expandHome } from "../../system/paths.js"
import * as Command from "../Command.js"
import { formatAnnotation, formatDiagnostic } from "../diagnostics.js"
import { conclude } from "../exit.js"
import { wrap } from "../layout.js"
import { joinLines, screenOf, writeErr, writeJson, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { withProgress } from "../progress.js"

const summaryOf = ({ skills, diagnostics }: Validation): Array<string> => {
  const errors = diagnostics.filter(({ severity }) => severity === "error").length
  const tally = `Checked ${counted(skills.length, "skill")}: ${counted(errors, "error")}, ${counted(diagnostics.length - errors, "warning")}.`
  if (skills.every(({ name }) => name === null)) return [tally]
  const perTurn = tokensPerTurn(skills)
  const { name, tokens } = skills.reduce((most, each) => (each.tokens.perLoad > most.tokens.perLoad ? each : most))
  const load = counted(tokens.perLoad, "token")
  const perLoad = skills.length === 1 || name === null ? `${load} per load` : `up to ${load} per load (${name})`
  return [tally, `About ${counted(perTurn, "token")} per turn, and ${perLoad}.`]
}

const printReport = (report: Validation, as: "text" | "json" | "github"): Effect.Effect<void> => {
  if (as === "json") return writeJson(report)
  const screen = screenOf("stdout")
  const findings = report.diagnostics.map((each) =>
    as === "github" ? formatAnnotation(each) : formatDiagnostic(each, screen)
  )
  const summary = summaryOf(report).flatMap((text) => wrap(text, 0, screen))
  return writeOut(joinLines([...findings, ...(findings.length > 0 && as === "text" ? [""] : []), ...summary]))
}

const NOTHING_TO_CHECK: Validation = {
  valid: false,
  skills: [],
  diagnostics: [
    error("no-skills", "The default roots, such as .agents/skills, hold no skill. Name the folder to check.")
  ]
}

export const command = Command.make(
  "Check a SKILL.md, a skill's folder or a folder of skills; by default, the default roots.",
  {
    paths: Parameter.rest("PATH", 0),
    strict: Parameter.flag("strict", "Make every breach of the Agent Skills specification an error."),
    maxWarnings: Parameter.count("max-warnings", 0, "Exit 1 if there are more warnings than this."),
    perTurn: Parameter.count("max-tokens-per-turn", 0, "Exit 1 if all the catalog entries are estimated to cost more."),
    perLoad: Parameter.count("max-tokens-per-load", 0, "Exit 1 if any skill's body is estimated to cost more."),
    format: Parameter.choice(
      "format",
      ["text", "json", "github"],
      "Text (the default), JSON, or annotations for GitHub Actions."
    )
  },
  Effect.fnUntraced(function* ({
    paths: given,
    strict,
    maxWarnings = Number.POSITIVE_INFINITY,
    format = "text",
    ...maxTokens
  }) {
    const paths = given.length > 0 ? given.map((path) => expandHome(path)) : yield* defaultRootsInUse
    const report =
      paths.length === 0
        ? NOTHING_TO_CHECK
        : yield* withProgress("Checking skills", (onProgress) =>
            validatePaths(paths, { strict, maxTokens, onProgress })
          )
    const warnings = report.diagnostics.filter(({ severity }) => severity === "warning").length
    const isOver = warnings > maxWarnings
    const verdict = isOver
      ? writeErr(`Failed, with ${counted(warnings, "warning")}: --max-warnings is ${maxWarnings}.\n`)
      : Effect.void
    yield* conclude(report.valid && !isOver, Effect.zipRight(printReport(report, format), verdict))
  })
)
