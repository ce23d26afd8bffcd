/**
 * The filesystem provider's options.
 * @module
 */
import { anything, flag, type Rules, text, texts } from "../../internal/options.js"
import type { Limits } from "../../skill/Limits.js"

/** Where to look for skills, and how. Relative paths are resolved when the Layer is built. */
export interface Options {
  /** `filesystem` by default. */
  readonly name?: string | undefined
  /** Replaces the default project and user roots. */
  readonly roots?: ReadonlyArray<string> | undefined
  /** Adds to the roots. */
  readonly extraRoots?: ReadonlyArray<string> | undefined
  /** Plugin or marketplace folders, read by their manifests, or Claude Code's folder of installed plugins. */
  readonly plugins?: ReadonlyArray<string> | undefined
  /** npm dependencies whose skills to read as well, found from the cwd as Node finds them. */
  readonly packages?: ReadonlyArray<string> | undefined
  /** The path of a `skills-lock.json`. Its folders are read as well, and a skill there that differs from it is withheld. */
  readonly lock?: string | undefined
  /** Whether to follow changes on disk. On by default. */
  readonly watch?: boolean | undefined
  /** Whether the default roots in a project folder may be read. They all may by default. */
  readonly trustProject?: boolean | ((folder: string) => boolean) | undefined
  /** The home folder for the default user roots. The user's by default. */
  readonly home?: string | undefined
  /** Also look for skills inside skills. */
  readonly nested?: boolean | undefined
  readonly limits?: Partial<Limits> | undefined
}

/** The options, with what only another provider may set. */
export interface Settings extends Options {
  /** No link is followed out of this folder. For files that a stranger wrote. */
  readonly confineTo?: string | undefined
  /** The repository that the roots are in, where no `.git` marks it. */
  readonly repository?: string | undefined
  /** Packages that are found from a folder of their own, as a configuration file's are. */
  readonly dependencies?: ReadonlyArray<{ readonly name: string; readonly from: string }> | undefined
  /** The lock's folders, which change with it. */
  readonly lockedFolders?: (() => ReadonlyArray<string>) | undefined
}

export const optionRules: Rules<Options> = {
  // Spread, a text would be one root a character, "/" among them.
  roots: texts,
  extraRoots: texts,
  plugins: texts,
  packages: texts,
  lock: text,
  watch: flag,
  trustProject: [(value) => typeof value === "boolean" || typeof value === "function", "true, false or a function"],
  home: text,
  nested: flag,
  limits: anything,
  name: text
}
