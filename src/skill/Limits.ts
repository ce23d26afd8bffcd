/**
 * The bounds on what a source may hand over, and the sentence that each refusal uses.
 * @module
 */
import { atLeast, checkKnownOptions } from "../internal/options.js"

/** Bounds on what a source may hand over. Each refusal names the limit that it met. */
export interface Limits {
  /** Bytes in one `SKILL.md`. */
  readonly skillFileBytes: number
  /** Bytes of frontmatter, also after YAML aliases are expanded. */
  readonly frontmatterBytes: number
  /** Bytes in one resource. */
  readonly resourceBytes: number
  /** Files in one skill. */
  readonly filesPerSkill: number
  /** Bytes in one archive, unpacked. */
  readonly archiveBytes: number
  /** Folders walked below one root. */
  readonly foldersPerRoot: number
  /** Levels of category folders below a root. */
  readonly depth: number
  /** Bytes in a remote index. */
  readonly indexBytes: number
  /** The arguments of one call to a tool, as JSON. */
  readonly toolInputBytes: number
}

const KiB = 1024
const MiB = 1024 * KiB

export const defaultLimits: Limits = {
  skillFileBytes: MiB,
  frontmatterBytes: 64 * KiB,
  resourceBytes: 16 * MiB,
  filesPerSkill: 10_000,
  archiveBytes: 64 * MiB,
  foldersPerRoot: 500_000,
  depth: 8,
  indexBytes: 64 * MiB,
  toolInputBytes: 32 * MiB
}

const limitRules = Object.fromEntries(Object.keys(defaultLimits).map((key) => [key, atLeast(0)]))

export const resolveLimits = (overrides: Partial<Limits> = {}): Limits => {
  checkKnownOptions("limits", overrides, limitRules, (key) => `limits.${key}`)
  return {
    ...defaultLimits,
    ...Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined))
  }
}

/** Whether a text takes more bytes than this in UTF-8. Its length alone mostly tells. */
export const exceedsBytes = (text: string, maximum: number): boolean =>
  text.length > maximum || (3 * text.length > maximum && new TextEncoder().encode(text).length > maximum)

/** The sentence that every refusal uses, so that each one names its option. */
export const overLimit = (subject: string, limit: string, maximum: number): string =>
  `${subject} is over the limit of ${maximum.toLocaleString("en-US")}${limit.endsWith("Bytes") ? " bytes" : ""}. ` +
  `Make it smaller, or raise limits.${limit}.`
