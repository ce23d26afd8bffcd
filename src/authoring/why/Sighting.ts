/**
 * What `why` reports for each thing that a name could mean, and how names are matched.
 * @module
 */
import { isAbsolute } from "node:path"
import type { Snapshot } from "../../service/Snapshot.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { lookupKey } from "../../skill/names.js"
import { nameFromPath } from "../disk.js"

/** What became of a skill. With `won`, `hidden` and `withheld` it is listed; with the rest it is not. */
export type Fate =
  | "won"
  | "hidden"
  | "withheld"
  | "shadowed"
  | "excluded"
  | "skipped"
  | "linked"
  | "nested"
  | "ignored"
  | "too-deep"
  | "misnamed"
  | "no-skill-file"
  | "untrusted"
  | "outside"

/** A skill, file or folder that a name could have meant. */
export interface Sighting {
  readonly fate: Fate
  /** The cause and the cure, for people. */
  readonly reason: string
  /** The name that it loads under, or would. */
  readonly name?: string | undefined
  readonly provider?: string | undefined
  readonly path?: string | undefined
  /** For a skill from git: the same file, by its path in the repository. */
  readonly repositoryPath?: string | undefined
  readonly line?: number | undefined
  /** What the loader said about this file. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

export type Matcher = (text: unknown) => boolean

const lettersOf = (text: string): string => lookupKey(text).replace(/[^\p{L}\p{N}]/gu, "") || text

/** Tells whether a name, title or folder is the one wanted, letter case and punctuation aside. */
export const matcherFor = (wanted: string): Matcher => {
  const letters = lettersOf(wanted)
  return (text) => typeof text === "string" && lettersOf(text) === letters
}

/** The loader's reasons for leaving something out that speak of this name, by their path or in their words. */
export const errorsAbout = ({ diagnostics }: Snapshot, matches: Matcher): Array<Diagnostic> =>
  diagnostics.filter(
    ({ severity, code, path, message }) =>
      (severity === "error" || code === "link-as-text") &&
      ((path !== undefined && matches(nameFromPath(path))) ||
        ((path === undefined || !isAbsolute(path)) && (message.match(/(?<!provider )"[^"\s]+"/gi) ?? []).some(matches)))
  )
