import * as Effect from "effect/Effect"
import type { Diagnostic } from "../skill/Diagnostic.js"

const writeTo =
  (stream: "stdout" | "stderr") =>
  (data: string | Uint8Array): Effect.Effect<void> =>
    Effect.async<void>((resume) => void process[stream].write(data, () => resume(Effect.void)))

/** A result. */
export const writeOut = writeTo("stdout")

/** Anything that is not a result. */
export const writeErr = writeTo("stderr")

export const writeJson = (value: unknown): Effect.Effect<void> => writeOut(`${JSON.stringify(value, null, 2)}\n`)

/** Text from a skill, without the control characters that a terminal would obey. */
export const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "\uFFFD")

export const oneLine = (text: string): string => printable(text.replace(/\s+/g, " "))

export const formatDiagnostic = ({ severity, code, message, path, line }: Diagnostic): string =>
  oneLine(
    `${path === undefined ? "" : `${path}${line === undefined ? "" : `:${line}`}: `}${severity}: ${message} [${code}]`
  )
