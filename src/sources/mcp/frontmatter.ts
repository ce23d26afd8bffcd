import * as Predicate from "effect/Predicate"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { readFields, spellingsIn } from "../../skill/file/fields.js"
import type { ParsedHead } from "../../skill/file/parse.js"
import type { YamlMap } from "../../skill/file/repair.js"
import { booleanOf } from "../../skill/file/values.js"

// An entry has its frontmatter as typed JSON, where the file's parser keeps every scalar as text.

const spelt = (value: unknown): unknown => {
  if (Array.isArray(value)) return value.map(spelt)
  if (Predicate.isRecord(value)) return speltMap(value)
  return value === null ? null : String(value)
}

const speltMap = (map: YamlMap): YamlMap =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, spelt(value)]))

/** Reads an entry's frontmatter by the rules for a file's. */
export const fieldsOf = (frontmatter: YamlMap, folder: string, path: string): ParsedHead => {
  const map = speltMap(frontmatter)
  const diagnostics: Array<Diagnostic> = []
  const yaml = { map, diagnostics: [], absorbed: [], isPlain: true }
  const fields = readFields({ yaml, text: "", at: () => ({ path }), spellings: spellingsIn(map), diagnostics }, folder)
  return { fields, diagnostics }
}

const isDate = (text: string): boolean => /^\d{4}-\d\d-\d\d(?:[T ]\d|$)/.test(text)

/** The extension leaves the typing of scalars open, so any that a YAML parser may give is accepted. */
const agrees = (listed: unknown, written: unknown): boolean => {
  if (listed === written) return true
  if (Array.isArray(listed))
    return Array.isArray(written) && listed.length === written.length && listed.every((x, at) => agrees(x, written[at]))
  if (Predicate.isRecord(listed)) return Predicate.isRecord(written) && differingKey(listed, written) === undefined
  if (typeof written !== "string") return false
  if (typeof listed === "boolean") return booleanOf(written) === listed
  if (typeof listed === "number") return written.trim() !== "" && Number(written) === listed
  if (typeof listed === "string") return isDate(listed) && isDate(written) && Date.parse(listed) === Date.parse(written)
  return listed === null && /^(?:~|null|Null|NULL)$/.test(written)
}

/** The first key on which an entry and its file disagree. */
export const differingKey = (listed: YamlMap, written: YamlMap): string | undefined =>
  Object.keys(written).find((key) => !Object.hasOwn(listed, key)) ??
  Object.keys(listed).find((key) => !Object.hasOwn(written, key) || !agrees(listed[key], written[key]))
