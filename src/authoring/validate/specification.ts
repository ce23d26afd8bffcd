/**
 * The Agent Skills specification, as strict validation applies it.
 * @module
 */
import { basename } from "node:path"
import * as Predicate from "effect/Predicate"
import { type Diagnostic, error, type Position } from "../../skill/Diagnostic.js"
import { foldKey, isFlag, knownKey } from "../../skill/file/keys.js"
import { SKILL_FILE } from "../../skill/paths.js"
import type { KeyLine, SkillSource } from "../disk.js"

const MAX_COMPATIBILITY = 500

const isText = Predicate.isString

/** What each optional key must be. */
const OPTIONAL_KEYS = new Map<string, readonly [holds: (value: unknown) => boolean, rule: string]>([
  ["license", [isText, "the name of a licence or of its file"]],
  [
    "compatibility",
    [
      (value) => isText(value) && value.trim() !== "" && [...value].length <= MAX_COMPATIBILITY,
      `text of 1 to ${MAX_COMPATIBILITY} characters`
    ]
  ],
  ["metadata", [(value) => Predicate.isRecord(value) && Object.values(value).every(isText), "a map of text values"]],
  ["allowed-tools", [isText, "one line of tools with spaces between them"]]
])

/** The findings that the loader forgives and the specification does not. */
const BREACHES = new Set([
  "name-missing",
  "name-invalid",
  "name-mismatch",
  "yaml-repaired",
  "not-utf8",
  "description-too-long"
])

export const heldStrictly = (diagnostic: Diagnostic): Diagnostic =>
  BREACHES.has(diagnostic.code) ? { ...diagnostic, severity: "error" } : diagnostic

/** Whether this loader or another client narrows by this key who may use the skill, or what it may do. */
const restricts = (key: string): boolean =>
  isFlag(knownKey(key)) || /^(?:metadata)?(?:category|disallowedtools|paths|hooks|context|agent|)$/.test(foldKey(key))

/** The breaches of the specification that the loader does not even remark on. */
export const specificationErrors = (
  { path, bytes, fields }: SkillSource,
  keys: ReadonlyMap<string, KeyLine>
): Array<Diagnostic> => {
  if (fields === undefined) return []
  const found: Array<Diagnostic> = []
  if (basename(path) !== SKILL_FILE) {
    found.push(error("spec-file-name", `The specification wants this file as ${fields.name}/${SKILL_FILE}.`, { path }))
  }
  if (String.fromCharCode(...bytes.subarray(0, 3)) !== "---") {
    const message = 'The file must begin with "---". Save it as UTF-8, with no byte order mark and no blank line first.'
    found.push(error("spec-file-start", message, { path, line: 1 }))
  }
  for (const [key, value] of Object.entries(fields.frontmatter ?? {})) {
    if (key === "name" || key === "description") continue
    const at: Position = { path, line: keys.get(key)?.line }
    const [holds, rule] = OPTIONAL_KEYS.get(key) ?? []
    if (holds === undefined) {
      const cure = restricts(key)
        ? "Leave it where it is, since it restricts nothing anywhere else. Check this skill without --strict."
        : 'Move it under "metadata".'
      found.push(error("spec-key-unknown", `The specification has no key "${key}". ${cure}`, at))
    } else if (!holds(value)) found.push(error("spec-value-invalid", `"${key}" must be ${rule}.`, at))
  }
  return found
}
