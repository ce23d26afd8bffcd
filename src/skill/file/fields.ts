/**
 * A skill's typed fields, from its parsed frontmatter, with a diagnostic for whatever may not read as it was meant.
 * @module
 */
import * as Predicate from "effect/Predicate"
import { normalize } from "../../internal/text.js"
import { type Diagnostic, error, type Position, warning } from "../Diagnostic.js"
import { NAME_RULE, slug, validName } from "../names.js"
import type { SkillCategory, SkillFields } from "../Skill.js"
import {
  type Entry,
  entryOf,
  foldKey,
  isContent,
  isFlag,
  isListItem,
  type Key,
  knownKey,
  type Line,
  toEntries,
  toLines
} from "./keys.js"
import type { LenientYaml, YamlMap } from "./repair.js"
import { booleanOf, looseText, proseOf, tagsOf, textOf, toolsOf, wordOf } from "./values.js"

/** Parsed frontmatter with its text, as the readers of its fields need it. */
export interface Frontmatter {
  readonly yaml: LenientYaml
  readonly text: string
  /** Places a line of the text, from zero. */
  readonly at: (line: number) => Position
  /** How the author spelt each known key. */
  readonly spellings: Spellings
  readonly diagnostics: Array<Diagnostic>
}

type Spellings = ReadonlyMap<Key, ReadonlyArray<string>>

/** The usual spelling comes first. */
export const spellingsIn = (map: YamlMap): Spellings => {
  const spellings = new Map<Key, Array<string>>()
  for (const spelling of Object.keys(map)) {
    const key = knownKey(spelling)
    if (key === undefined) continue
    const others = spellings.get(key)
    if (others === undefined) spellings.set(key, [spelling])
    else if (spelling === key) others.unshift(spelling)
    else others.push(spelling)
  }
  return spellings
}

const valueAt = ({ yaml, spellings }: Frontmatter, key: Key): unknown => {
  const spelling = spellings.get(key)?.[0]
  return spelling === undefined ? undefined : yaml.map[spelling]
}

const spellingOf = ({ spellings }: Frontmatter, key: Key): string => spellings.get(key)?.[0] ?? key

/** The key's line, or the opening fence if it has none. */
const positionOf = (frontmatter: Frontmatter, key: Key): Position =>
  frontmatter.at(entryOf(frontmatter.text, spellingOf(frontmatter, key))?.first.at ?? -1)

const PROSE_KEYS: ReadonlySet<unknown> = new Set(["description", "when_to_use", "when_not_to_use", "argument-hint"])

/** Two spaces before `#` and one after it are how a comment is written on purpose. */
const cuttingHash = /\S #|\s#\S/

const cutLine = ({ value, first, below }: Entry): number | undefined => {
  if (/^["'|>[{#]/.test(value || (below[0]?.text ?? ""))) return undefined
  if (cuttingHash.test(value)) return first.at
  return below.find(
    ({ text, indent }) => indent > first.indent && (/^#\w/.test(text) || (/^\w/.test(text) && cuttingHash.test(text)))
  )?.at
}

/** Warns of valid YAML that says something other than it seems to. The value stays what every other client reads. */
const reportMisreads = ({ yaml, text, at, diagnostics }: Frontmatter): void => {
  if (yaml.isPlain && !text.includes(":\\")) return
  const repaired = new Set(yaml.diagnostics.map(({ line }) => line))
  for (const entry of toEntries(toLines(text))) {
    const { key, value, first } = entry
    if (!PROSE_KEYS.has(knownKey(key)) || repaired.has(at(first.at).line)) continue
    const cut = cutLine(entry)
    if (cut !== undefined) {
      const message = `"#" begins a comment, which cuts "${key}" short. Put the value in quotes.`
      diagnostics.push(warning("value-misread", message, at(cut)))
    } else if (value[0] === '"' && /\b[C-Z]:\\[abefnrtv][a-z]/.test(value)) {
      const message = `A backslash in double quotes begins an escape, which garbles the path in "${key}". Use single quotes.`
      diagnostics.push(warning("value-misread", message, at(first.at)))
    }
  }
}

/** Warns where a skill depends on a spelling that other clients ignore. */
const reportSpellings = ({ spellings, text, at, diagnostics }: Frontmatter): void => {
  for (const key of spellings.keys()) {
    const spelling = spellings.get(key)?.[0] ?? key
    if (spelling === key || !(isFlag(key) || key === "name" || key === "description" || key === "metadata")) continue
    const message = `"${spelling}" was read as "${key}". Spell it so, or other clients will ignore it.`
    diagnostics.push(warning("key-near-miss", message, at(entryOf(text, spelling)?.first.at ?? -1)))
  }
}

// Keys, folded, by which some loader or an author's guess switches a skill off: when false, when true, or by a word.
const ON_SWITCH =
  /^(?:is)?(?:enabled?|active|visible|published|(?:model)?invo(?:[ck]able|cation)|auto(?:invoke|load|trigger)|allowimplicitinvocation)$/
const OFF_SWITCH =
  /^(?:is)?(?:disabled?|disable(?:model|(?:auto)?invocation)|inactive|hidden|hide|private|ignored?|skip|draft|archived|deprecated)$/
const OFF_STATE = /^(?:disabled|inactive|hidden|off|draft|archived|deprecated|retired)$/i

const seemsToSwitchOff = (key: string, value: unknown): boolean => {
  // The length spares a listing the folding of nearly every key.
  if (typeof value !== "string" || value.length > "deprecated".length) return false
  if (/^stat(?:us|e)$/i.test(key)) return OFF_STATE.test(value)
  const flag = booleanOf(value)
  return flag !== undefined && (flag ? OFF_SWITCH : ON_SWITCH).test(foldKey(key))
}

/** Warns of a key that seems to keep a skill from models, and does not. */
const reportSwitches = (frontmatter: Frontmatter, map: YamlMap, parent?: Key): void => {
  for (const key in map) {
    if (!seemsToSwitchOff(key, map[key])) continue
    const message = `"${key}: ${map[key]}" has no effect, and models are offered the skill. To hide it from them, write "disable-model-invocation: true".`
    const line = entryOf(frontmatter.text, parent === undefined ? key : spellingOf(frontmatter, parent))?.first.at
    frontmatter.diagnostics.push(warning("switch-ignored", message, frontmatter.at(line ?? -1)))
    return
  }
}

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

const categoryOf = (frontmatter: Frontmatter): SkillCategory => {
  const { yaml, spellings } = frontmatter
  return spellings.get("metadata")?.some((spelling) => saysRaw(frontmatter, spelling)) ||
    (yaml.map["metadata.category"] !== undefined && isRaw(yaml.map["metadata.category"])) ||
    (yaml.diagnostics.length > 0 && saidRawBeforeRepair(frontmatter))
    ? "raw"
    : "standard"
}

const MAX_DESCRIPTION_LENGTH = 1024

const noMetadata: YamlMap = Object.freeze({})

const chooseName = (frontmatter: Frontmatter, folder: string): string | undefined => {
  const { diagnostics } = frontmatter
  const declared = textOf(valueAt(frontmatter, "name"))
  const valid = validName(declared ?? "")
  const name = valid ?? validName(folder) ?? slug(declared ?? "") ?? slug(folder)
  if (name === undefined) {
    diagnostics.push(
      error(
        "name-unusable",
        `Neither the name nor the folder gives a name. Use ${NAME_RULE}.`,
        positionOf(frontmatter, "name")
      )
    )
  } else if (declared === undefined) {
    diagnostics.push(
      warning(
        "name-missing",
        `There is no name, so it loads as "${name}". Add "name: ${name}".`,
        positionOf(frontmatter, "name")
      )
    )
  } else if (valid === undefined) {
    diagnostics.push(
      warning(
        "name-invalid",
        `"${declared}" is not a valid name, so it loads as "${name}". Use ${NAME_RULE}.`,
        positionOf(frontmatter, "name")
      )
    )
  } else if (name !== folder && name !== normalize(folder, "NFKC")) {
    diagnostics.push(
      warning(
        "name-mismatch",
        `The name "${name}" differs from its folder "${folder}". Rename one of them.`,
        positionOf(frontmatter, "name")
      )
    )
  }
  return name
}

/** A value that should be text, as it was typed: YAML makes a list of `[port]`, and a comment of `#1 tool`. */
const typedText = (frontmatter: Frontmatter, key: Key, separator: string): string | undefined => {
  const value = valueAt(frontmatter, key)
  if (typeof value !== "object") return textOf(value)
  const entry = entryOf(frontmatter.text, spellingOf(frontmatter, key))
  if (value === null) return entry !== undefined && /^#\w/.test(entry.value) ? entry.value : undefined
  if (entry === undefined || Object.keys(value).length === 0) return proseOf(value, separator)
  const child = entry.below.find(isContent)
  const isText = entry.value === "" ? child !== undefined && !isListItem(child) : /^[[{](?!["'])/.test(entry.value)
  return isText
    ? looseText(entry.value.replace(/(?<=[\]}]) {1,80}#[^\]}]{0,200}$/, ""), entry.below)
    : proseOf(value, separator)
}

const readDescription = (frontmatter: Frontmatter): string | undefined => {
  const { diagnostics } = frontmatter
  const description = typedText(frontmatter, "description", "\n")
  if (description === undefined) {
    const message = 'There is no description. Add "description:" with what the skill does and when to use it.'
    diagnostics.push(error("description-missing", message, positionOf(frontmatter, "description")))
    return undefined
  }
  if (typeof valueAt(frontmatter, "description") !== "string") {
    const message = "To YAML the description is not text, but it was read as text. Put it in quotes."
    diagnostics.push(warning("yaml-repaired", message, positionOf(frontmatter, "description")))
  }
  const length = description.length > MAX_DESCRIPTION_LENGTH ? [...description].length : 0
  if (length > MAX_DESCRIPTION_LENGTH) {
    const message = `The description has ${length} characters, and some clients cut or refuse it. Keep it to ${MAX_DESCRIPTION_LENGTH}.`
    diagnostics.push(warning("description-too-long", message, positionOf(frontmatter, "description")))
  }
  return description
}

const readMetadata = (frontmatter: Frontmatter): YamlMap => {
  const metadata = valueAt(frontmatter, "metadata")
  if (Predicate.isRecord(metadata)) return metadata
  if (metadata) {
    const message = '"metadata" is not a map, so it is left empty. Write it as indented "key: value" lines.'
    frontmatter.diagnostics.push(warning("value-misread", message, positionOf(frontmatter, "metadata")))
  }
  return noMetadata
}

/** The typed fields, or nothing when the frontmatter lacks what a skill needs. An absent field is `undefined`. */
export const readFields = (frontmatter: Frontmatter, folder: string): SkillFields | undefined => {
  const description = readDescription(frontmatter)
  const name = description === undefined ? undefined : chooseName(frontmatter, folder)
  if (description === undefined || name === undefined) return undefined
  reportMisreads(frontmatter)
  reportSpellings(frontmatter)
  const metadata = readMetadata(frontmatter)
  const modelInvocable = isOpen(frontmatter, "disable-model-invocation", false)
  if (modelInvocable) {
    reportSwitches(frontmatter, frontmatter.yaml.map)
    reportSwitches(frontmatter, metadata, "metadata")
  }
  return {
    name,
    description,
    whenToUse: proseOf(valueAt(frontmatter, "when_to_use"), "\n"),
    whenNotToUse: proseOf(valueAt(frontmatter, "when_not_to_use"), "\n"),
    category: categoryOf(frontmatter),
    modelInvocable,
    userInvocable: isOpen(frontmatter, "user-invocable", true),
    allowedTools: toolsOf(valueAt(frontmatter, "allowed-tools")),
    argumentHint: typedText(frontmatter, "argument-hint", " "),
    version: textOf(valueAt(frontmatter, "version")) ?? textOf(metadata.version),
    tags: tagsOf(valueAt(frontmatter, "tags")) ?? tagsOf(metadata.tags),
    license: proseOf(valueAt(frontmatter, "license"), ", "),
    compatibility: proseOf(valueAt(frontmatter, "compatibility"), ", "),
    metadata,
    frontmatter: frontmatter.yaml.map
  }
}
