/**
 * The record of whatever was skipped, repaired, shadowed, withheld or cut.
 * @module
 */

/** Why a skill was skipped, repaired, shadowed, withheld or cut. `code` is stable; `message` is for people. */
export interface Diagnostic {
  readonly severity: "error" | "warning"
  readonly code: string
  readonly message: string
  readonly path?: string
  readonly line?: number
}

/** The place that a diagnostic points at. */
export interface Position {
  readonly path?: string | undefined
  readonly line?: number | undefined
}

const withSeverity =
  (severity: Diagnostic["severity"]) =>
  (code: string, message: string, { path, line }: Position = {}): Diagnostic => ({
    severity,
    code,
    message,
    ...(path === undefined ? undefined : { path }),
    ...(line === undefined ? undefined : { line })
  })

/** Something was left out. */
export const error = withSeverity("error")

/** It loaded, but perhaps not as its author meant. */
export const warning = withSeverity("warning")

/** The verdict of a check: warnings alone do not fail it. */
export const hasNoError = (diagnostics: ReadonlyArray<Diagnostic>): boolean =>
  diagnostics.every(({ severity }) => severity !== "error")
