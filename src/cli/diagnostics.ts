/**
 * Diagnostics as lines: for people and editors, and as a CI runner's annotations.
 * @module
 */
import { relative, sep } from "node:path"
import * as Effect from "effect/Effect"
import { counted } from "../internal/text.js"
import { SkillService } from "../service/SkillService.js"
import type { Diagnostic, Position } from "../skill/Diagnostic.js"
import { joinLines, oneLine, printable, type Screen, screenOf, withShortPaths, writeErr } from "./output.js"

export const formatPosition = ({ path, line }: Position): string =>
  path === undefined ? "" : oneLine(`${withShortPaths(path)}${line === undefined ? "" : `:${line}`}`)

/** `path:line: severity: message [code]`, which editors can follow. */
export const formatDiagnostic = (diagnostic: Diagnostic, { paint }: Screen = screenOf("stderr")): string => {
  const { severity, code, message, path } = diagnostic
  const position = path === undefined ? "" : `${paint("bold", printable(`${formatPosition(diagnostic)}:`))} `
  const label = paint(severity === "error" ? "red" : "yellow", `${severity}:`)
  return `${position}${label} ${oneLine(withShortPaths(message))} ${paint("dim", `[${oneLine(code)}]`)}`
}

const WARNINGS_PER_CODE = 3

/** Of the warnings that `list --json` has too, only the first few of each code are shown. A sentence counts the rest. */
export const foldWarnings = (
  diagnostics: ReadonlyArray<Diagnostic>,
  isInListing: (diagnostic: Diagnostic) => boolean = () => true
): { readonly shown: ReadonlyArray<Diagnostic>; readonly folded: ReadonlyArray<string> } => {
  const counts = new Map<string, number>()
  const shown = diagnostics.filter((each) => {
    if (each.severity === "error" || !isInListing(each)) return true
    const count = (counts.get(each.code) ?? 0) + 1
    counts.set(each.code, count)
    return count <= WARNINGS_PER_CODE
  })
  const folded = [...counts]
    .filter(([, count]) => count > WARNINGS_PER_CODE)
    .map(
      ([code, count]) => `${counted(count - WARNINGS_PER_CODE, "more warning")} [${oneLine(code)}]: see "list --json".`
    )
  return { shown, folded }
}

/** Writes diagnostics to stderr, with their warnings folded. */
export const writeDiagnostics = (...given: Parameters<typeof foldWarnings>): Effect.Effect<void> => {
  const { shown, folded } = foldWarnings(...given)
  return writeErr(joinLines([...shown.map((each) => formatDiagnostic(each)), ...folded]))
}

/** Writes what `pull`, `build` or `publish` has to say. No other command shows their own warnings, so none is folded. */
export const writeExportDiagnostics = Effect.fnUntraced(function* (diagnostics: ReadonlyArray<Diagnostic>) {
  const listed = new Set((yield* (yield* SkillService).snapshot()).diagnostics)
  yield* writeDiagnostics(diagnostics, (each) => listed.has(each))
})

const CAVEATS = new Set([
  "provider-failed",
  "root-missing",
  "package-missing",
  "lock-invalid",
  "lock-drift",
  "lock-unverified",
  "lock-unlisted",
  "archive-invalid",
  "choice-unmatched",
  "load-unused",
  "folders-unused"
])

/** Says on stderr which sources could not be read and which guards have no effect, since an answer shows neither. */
export const writeCaveats = ({
  diagnostics
}: {
  readonly diagnostics: ReadonlyArray<Diagnostic>
}): Effect.Effect<void> => writeDiagnostics(diagnostics.filter(({ code }) => CAVEATS.has(code)))

const escaped = (text: string, reserved: RegExp): string => printable(text.replace(reserved, encodeURIComponent))

/** A diagnostic as one GitHub Actions workflow command. */
export const formatAnnotation = ({ severity, code, message, path, line }: Diagnostic): string => {
  const file = path === undefined ? undefined : relative(".", path).replaceAll(sep, "/") || "."
  const properties = Object.entries({ file, line, title: code }).flatMap(([key, value]) =>
    value === undefined ? [] : [`${key}=${escaped(String(value), /[%\r\n:,]/g)}`]
  )
  return `::${severity} ${properties.join(",")}::${escaped(withShortPaths(message), /[%\r\n]/g)}`
}
