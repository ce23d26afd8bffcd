/**
 * A file as a host hands it over, and the library's reading of one such `SKILL.md`.
 * @module
 */
import * as Effect from "effect/Effect"
import { checkOptions, type Rules, record, text } from "../../internal/options.js"
import type { Diagnostic } from "../Diagnostic.js"
import { type Limits, resolveLimits } from "../Limits.js"
import { SKILL_FILE } from "../paths.js"
import type { SkillFields } from "../Skill.js"
import { parseSkillFile, withoutMismatch } from "./parse.js"

/** A file's text or bytes. */
export type FileContent = string | Uint8Array | ArrayBuffer

const encoder = new TextEncoder()

/** By its tag, since `instanceof` fails on a buffer from another realm. */
const isArrayBuffer = (value: unknown): value is ArrayBuffer =>
  Object.prototype.toString.call(value) === "[object ArrayBuffer]"

/** The bytes of a `FileContent`, uncopied, and nothing for any other value. */
export const bytesOf = (content: unknown): Uint8Array | undefined => {
  if (typeof content === "string") return encoder.encode(content)
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength)
  return isArrayBuffer(content) ? new Uint8Array(content) : undefined
}

/** What is known of the file that `parseSkill` reads. */
export interface ParseSkillOptions {
  /** The name of its folder, which names a skill that has no valid name of its own. */
  readonly folder?: string | undefined
  /** What diagnostics call it. `SKILL.md` in that folder by default. */
  readonly path?: string | undefined
  /** `skillFileBytes` and `frontmatterBytes` apply. */
  readonly limits?: Partial<Limits> | undefined
}

/** What a `SKILL.md` says. */
export interface ParsedSkill {
  /** Absent if the file does not load. A diagnostic of the severity `error` then says why. */
  readonly skill?: SkillFields & { readonly body: string }
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const rules: Rules<ParseSkillOptions> = { folder: text, path: text, limits: record }

/**
 * Reads one `SKILL.md` with the names, repairs and limits that it would have in a folder. No content makes it fail.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { parseSkill } from "effect-skills"
 *
 * const parsed = parseSkill("---\ndescription: Predict tides.\n---\nAsk for the port.", { folder: "tides" })
 * const name = Effect.map(parsed, ({ skill }) => skill?.name)
 * ```
 */
export const parseSkill = (content: FileContent, options: ParseSkillOptions = {}): Effect.Effect<ParsedSkill> =>
  Effect.sync(() => {
    checkOptions("parseSkill", options, rules)
    const bytes = bytesOf(content)
    if (bytes === undefined) throw new TypeError("parseSkill takes the text or the bytes of a SKILL.md.")
    const { folder = "", path = folder ? `${folder}/${SKILL_FILE}` : SKILL_FILE } = options
    // A folder that is given as a path is known by its last name.
    const name = folder.split(/[\\/]/).findLast(Boolean) ?? ""
    const parsed = parseSkillFile(bytes, { path, folder: name, limits: resolveLimits(options.limits) })
    return {
      ...(parsed.fields && { skill: { ...parsed.fields, body: parsed.body } }),
      diagnostics: name === "" ? withoutMismatch(parsed.diagnostics) : parsed.diagnostics
    }
  })
