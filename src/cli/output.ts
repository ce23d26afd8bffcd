/**
 * The standard streams: what each can show, writing to them, and making a skill's text safe to print.
 * @module
 */
import { sep } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Logger from "effect/Logger"
import { printableJson, UNSAFE } from "../internal/text.js"

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const

type Style = keyof typeof STYLES

/** What a stream can show. */
export interface Screen {
  /** `Infinity` for a pipe or a file, where nothing is cut or wrapped. */
  readonly columns: number
  /** Styles text that is safe already. It changes nothing where colour is off. */
  readonly paint: (style: Style, text: string) => string
}

export const screenOf = (stream: "stdout" | "stderr"): Screen => {
  const { isTTY, columns } = process[stream]
  const hasColour = isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb"
  return {
    columns: isTTY ? columns || 80 : Number.POSITIVE_INFINITY,
    paint: (style, text) => (hasColour ? `\u001B[${STYLES[style]}m${text}\u001B[0m` : text)
  }
}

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

/** JSON that parses to the same value, with all that `printable` guards against as escapes. */
export const writeJson = (value: unknown): Effect.Effect<void> =>
  writeOut(`${printableJson(value, 2).replaceAll("##[", "##\\u005b")}\n`)

/** Text from a skill, without what a terminal would obey, or a CI runner would take for a command. */
export const printable = (text: string): string =>
  text
    .replace(UNSAFE, "\uFFFD")
    .replace(/^([^\S\n]*)::(?!:)/gm, "$1\\::")
    .replaceAll("##[", "##\\[")

export const oneLine = (text: string): string => printable(text.replace(/\s+/g, " "))

/** Text in which the paths below the working directory are relative to it. */
export const withShortPaths = (text: string): string => {
  // The directory may have been deleted.
  const prefix = Either.getOrUndefined(Either.try(() => process.cwd() + sep))
  if (prefix === undefined) return text
  return (text.startsWith(prefix) ? text.slice(prefix.length) : text).replaceAll(` ${prefix}`, " ")
}

export const stderrLogger: Logger.Logger<unknown, void> = Logger.withConsoleError(Logger.logfmtLogger)
