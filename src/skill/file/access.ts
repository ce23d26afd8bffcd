import * as Predicate from "effect/Predicate"
import { warning } from "../Diagnostic.js"
import type { SkillCategory, SkillFields } from "../Skill.js"
import { entryOf, isContent, type Line, toEntries, toLines } from "./entries.js"
import { type Frontmatter, positionOf, spellingOf, valueAt } from "./Frontmatter.js"
import { foldKey, type Key, knownKey } from "./keys.js"
import { booleanOf, wordOf } from "./values.js"

// What restricts a skill is looked for in every spelling, and in every line that a repair touched. The strictest holds.

const flagLine = /^[^\w#]*([a-z]+(?:[-_ ]?model)?[-_ ]?invo[a-z]+)["']?\s*(?:[:=：]\s*|(?=\w+\s*$))["']?(\w*)/i
const rawLine = /^[^\w#]*category["']?\s*[:=：]\W*raw\W*(?:#.*)?$/is
const rawAnywhere = /category["'”]?\s*[:=：]\W*raw(?![\w-])/i

/** A description that YAML made a map is read as text too. */
const absorbedLines = (frontmatter: Frontmatter): ReadonlyArray<Line> =>
  typeof valueAt(frontmatter, "description") === "string"
    ? frontmatter.yaml.absorbed
    : [
        ...frontmatter.yaml.absorbed,
        ...(entryOf(frontmatter.text, spellingOf(frontmatter, "description"))?.below ?? [])
      ]

/** Whether a surface is open. A flag that cannot be read, or that contradicts itself, closes it. */
export const isOpen = (frontmatter: Frontmatter, key: Key, opensOn: boolean): boolean => {
  const { yaml, spellings, diagnostics } = frontmatter
  const absorbed = absorbedLines(frontmatter)
  if (!spellings.has(key) && absorbed.length === 0) return true
  const flags = (spellings.get(key) ?? []).map((spelling) => booleanOf(yaml.map[spelling]))
  for (const { text } of absorbed) {
    const [, spelling = "", value] = flagLine.exec(text.slice(0, 64)) ?? []
    if (knownKey(spelling) === key) flags.push(booleanOf(value))
  }
  const trouble = flags.includes(undefined) ? "neither true nor" : new Set(flags).size > 1 ? "both true and" : undefined
  if (trouble !== undefined) {
    const message = `"${key}" is ${trouble} false, so it is read as ${!opensOn}.`
    diagnostics.push(warning("flag-unreadable", message, positionOf(frontmatter, key)))
  }
  return flags.every((flag) => flag === opensOn)
}

const isRaw = (value: unknown): boolean => [value].flat().some((each) => wordOf(each) === "raw")

const hasRawAt = (map: Readonly<Record<string, unknown>>, folded: string): boolean => {
  for (const key in map) if (key.length >= folded.length && foldKey(key) === folded && isRaw(map[key])) return true
  return false
}

/** Whether a skill is raw by its own word: by its category, or by the metadata that its `SKILL.md` would have. */
export const claimsRaw = ({ category, metadata }: Pick<SkillFields, "category" | "metadata">): boolean =>
  category === "raw" || (metadata !== undefined && hasRawAt(metadata, "category"))

const saysRaw = ({ yaml: { map } }: Frontmatter, spelling: string): boolean => {
  const metadata = map[spelling]
  if (Predicate.isRecord(metadata)) return hasRawAt(metadata, "category")
  // An empty `metadata:` above `category: raw` has lost its indentation.
  return metadata === null ? hasRawAt(map, "category") : rawAnywhere.test(JSON.stringify(metadata).replaceAll("\\", ""))
}

const saidRawBeforeRepair = ({ yaml, text }: Frontmatter): boolean =>
  yaml.absorbed.some((line) => rawLine.test(line.text)) ||
  toEntries(toLines(text)).some(({ key, first, below }) => {
    if (knownKey(key) !== "metadata") return false
    const indent = below.find(isContent)?.indent ?? 0
    const own = [first, ...below.filter((line) => isContent(line) && line.indent <= indent)]
    return own.some((line) => (line === first || line.text[0] === "{" ? rawAnywhere : rawLine).test(line.text))
  })

export const categoryOf = (frontmatter: Frontmatter): SkillCategory => {
  const { yaml, spellings } = frontmatter
  return spellings.get("metadata")?.some((spelling) => saysRaw(frontmatter, spelling)) ||
    (yaml.map["metadata.category"] !== undefined && isRaw(yaml.map["metadata.category"])) ||
    (yaml.diagnostics.length > 0 && saidRawBeforeRepair(frontmatter))
    ? "raw"
    : "standard"
}
