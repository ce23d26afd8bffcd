import { sep } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Logger from "effect/Logger"
import type { Diagnostic, Position } from "../skill/Diagnostic.js"
import { type Screen, screenOf } from "./screen.js"

const writeTo =
  (stream: "stdout" | "stderr") =>
  (data: string | Uint8Array): Effect.Effect<void> =>
    Effect.async<void>((resume) => void process[stream].write(data, () => resume(Effect.void)))

/** A result. */
export const writeOut = writeTo("stdout")

/** Anything that is not a result. */
export const writeErr = writeTo("stderr")

/** Lines that are safe already, as one text. */
export const joinLines = (lines: ReadonlyArray<string>): string => lines.map((line) => `${line}\n`).join("")

/** What a terminal obeys, what reorders text, and the tag characters that hide it. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u061C\u200E\u200F\u2028-\u202E\u2066-\u2069\u{E0000}-\u{E007F}]/gu

const unicodeEscape = (text: string): string =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** JSON that parses to the same value, with all that `printable` guards against as escapes. */
export const writeJson = (value: unknown): Effect.Effect<void> =>
  writeOut(`${JSON.stringify(value, null, 2).replace(UNSAFE, unicodeEscape).replaceAll("##[", "##\\u005b")}\n`)

/** Text from a skill, without what a terminal would obey, or a CI runner would take for a command. */
export const printable = (text: string): string =>
  text
    .replace(UNSAFE, "\uFFFD")
    .replace(/^([^\S\n]*)::(?!:)/gm, "$1\\::")
    .replaceAll("##[", "##\\[")

export const oneLine = (text: string): string => printable(text.replace(/\s+/g, " "))

/** A count with its noun: `1 skill`, `1,200 skills`. */
export const counted = (count: number, noun: string): string =>
  `${String(count).replace(/\B(?=(?:\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`

/** Text in which the paths below the working directory are relative to it. */
export const withShortPaths = (text: string): string => {
  // The directory may have been deleted.
  const prefix = Either.getOrUndefined(Either.try(() => process.cwd() + sep))
  if (prefix === undefined) return text
  return (text.startsWith(prefix) ? text.slice(prefix.length) : text).replaceAll(` ${prefix}`, " ")
}

export const formatPlace = ({ path, line }: Position): string =>
  path === undefined ? "" : oneLine(`${withShortPaths(path)}${line === undefined ? "" : `:${line}`}`)

/** `path:line: severity: message [code]`, which editors can follow. */
export const formatDiagnostic = (diagnostic: Diagnostic, { paint }: Screen = screenOf("stderr")): string => {
  const { severity, code, message, path } = diagnostic
  const place = path === undefined ? "" : `${paint("bold", printable(`${formatPlace(diagnostic)}:`))} `
  const label = paint(severity === "error" ? "red" : "yellow", `${severity}:`)
  return `${place}${label} ${oneLine(withShortPaths(message))} ${paint("dim", `[${oneLine(code)}]`)}`
}

const WARNINGS_PER_CODE = 3

/** Writes a listing's diagnostics to stderr: every error, and the first few warnings of each code. */
export const writeDiagnostics = (diagnostics: ReadonlyArray<Diagnostic>): Effect.Effect<void> => {
  const counts = new Map<string, number>()
  const shown = diagnostics.filter(({ severity, code }) => {
    if (severity === "warning") counts.set(code, (counts.get(code) ?? 0) + 1)
    return severity === "error" || (counts.get(code) ?? 0) <= WARNINGS_PER_CODE
  })
  const folded = [...counts]
    .filter(([, count]) => count > WARNINGS_PER_CODE)
    .map(
      ([code, count]) => `${counted(count - WARNINGS_PER_CODE, "more warning")} [${oneLine(code)}]: see "list --json".`
    )
  return writeErr(joinLines([...shown.map((each) => formatDiagnostic(each)), ...folded]))
}

/** Says on stderr which sources could not be read, so that a short answer is not taken for a whole one. */
export const writeOutages = ({
  diagnostics
}: {
  readonly diagnostics: ReadonlyArray<Diagnostic>
}): Effect.Effect<void> =>
  writeDiagnostics(diagnostics.filter(({ code }) => code === "provider-failed" || code === "root-missing"))

export const stderrLogger: Logger.Logger<unknown, void> = Logger.withConsoleError(Logger.logfmtLogger)
