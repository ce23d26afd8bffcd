/**
 * `why`: where a name was looked for, and what became of each skill that it could mean.
 * @module
 */
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Sighting } from "../../authoring/why/Sighting.js"
import { type Explanation, why as explain } from "../../authoring/why/why.js"
import { counted } from "../../internal/text.js"
import { shownPathOf } from "../../skill/Skill.js"
import * as Command from "../Command.js"
import { formatDiagnostic, formatPosition } from "../diagnostics.js"
import { conclude } from "../exit.js"
import { wrap } from "../layout.js"
import { joinLines, oneLine, type Screen, screenOf, withShortPaths, writeJson, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { sourceOptions, withSkills } from "../sources.js"

const headlineOf = ({ name, listed, complete, suggestions, sightings }: Explanation): string => {
  if (listed && sightings[0]?.fate === "withheld") return `"${name}" was found, but is withheld from models.`
  if (listed) return `"${name}" is listed.`
  const doubt = complete ? "" : " A source could not be reached, so it may yet exist."
  return `"${name}" is not listed.${doubt}${suggestions.length > 0 ? ` Did you mean ${suggestions.join(", ")}?` : ""}`
}

const sightingLines = (sighting: Sighting, screen: Screen): Array<string> => {
  const { fate, reason, provider, diagnostics } = sighting
  const position = formatPosition({ path: shownPathOf(sighting), line: sighting.line })
  const origin = position || oneLine(provider === undefined ? "" : `provider "${provider}"`)
  const remarks = diagnostics
    .filter(({ message }) => !message.endsWith(reason))
    .map(({ line, message }) => (line === undefined ? message : `Line ${line}: ${message}`))
  return [
    "",
    `${screen.paint(fate === "won" ? "green" : "yellow", `${fate}:`)} ${screen.paint("bold", origin)}`,
    ...[reason, ...remarks].flatMap((text) => wrap(withShortPaths(text), 2, screen))
  ]
}

const searchedLines = ({ searched }: Explanation, screen: Screen): Array<string> => {
  const missing = searched.flatMap(({ place, missing }) => (missing ? [formatPosition({ path: place })] : []))
  const present = searched.filter(({ missing, provider }) => !missing && provider !== "runtime")
  return [
    "",
    "Searched:",
    ...present.map(
      ({ provider, place }) => `  ${formatPosition({ path: place }) || oneLine(`provider "${provider}"`)}`
    ),
    ...(missing.length === 0
      ? []
      : wrap(`${counted(missing.length, "root")} not there: ${missing.join(", ")}`, 2, screen).map((line) =>
          screen.paint("dim", line)
        )),
    ...(present.length === 0 ? ["", "Name a folder of skills with --root DIR."] : [])
  ]
}

const printExplanation = (explanation: Explanation): Effect.Effect<void> => {
  const screen = screenOf("stdout")
  return writeOut(
    joinLines([
      ...wrap(headlineOf(explanation), 0, screen),
      ...explanation.sightings.flatMap((each) => sightingLines(each, screen)),
      ...searchedLines(explanation, screen),
      ...explanation.diagnostics.map((each) => formatDiagnostic(each, screen))
    ])
  )
}

/** Nothing if the working directory has been deleted. */
const absolute = (path: string): string | undefined => Either.getOrUndefined(Either.try(() => resolve(path)))

export const command = Command.make(
  "Explain why a skill is listed, hidden or missing.",
  {
    name: Parameter.argument("NAME"),
    json: Parameter.flag("json", "Print the explanation as JSON."),
    ...sourceOptions
  },
  ({ name, json, ...sources }) =>
    Effect.flatMap(withSkills(sources, explain(name, { cwd: absolute(sources.cwd ?? ".") })), (explanation) =>
      conclude(explanation.listed, json ? writeJson(explanation) : printExplanation(explanation))
    )
)
