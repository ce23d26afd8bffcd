/**
 * Frontmatter as a person sees it: the keys that we know in any spelling, and the lines under each. It serves text
 * that a YAML parser refuses or misreads.
 * @module
 */

const KEYS = [
  "name",
  "description",
  "when_to_use",
  "when_not_to_use",
  "disable-model-invocation",
  "user-invocable",
  "allowed-tools",
  "argument-hint",
  "version",
  "tags",
  "license",
  "compatibility",
  "metadata"
] as const

/** A frontmatter key that has a typed field, in its usual spelling. */
export type Key = (typeof KEYS)[number]

/** A key without its letter case and punctuation: `Allowed_Tools` and `allowedTools` are one key. */
export const foldKey = (key: string): string => key.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "")

const bySpelling = new Map<string, Key>([
  ...KEYS.flatMap((key) => [[key, key] as const, [foldKey(key), key] as const]),
  ["userinvokable", "user-invocable"]
])

export const knownKey = (spelling: string): Key | undefined =>
  bySpelling.get(spelling) ?? bySpelling.get(foldKey(spelling))

export const isFlag = (key: Key | undefined): boolean => key === "disable-model-invocation" || key === "user-invocable"

export interface Line {
  /** From zero, within the YAML text. */
  readonly at: number
  /** The white space before `text`, of whatever kind. */
  readonly lead: string
  readonly indent: number
  readonly text: string
}

export interface Head {
  /** Without its quotes. */
  readonly key: string
  /** As it was typed. */
  readonly spelling: string
  readonly value: string
}

export interface Entry extends Head {
  readonly first: Line
  readonly below: Array<Line>
}

export const toLines = (yaml: string): Array<Line> => {
  const tab = " ".repeat(/^ {1,8}(?=\S)/m.exec(yaml)?.[0].length ?? 2)
  return yaml.split("\n").map((line, at) => {
    const lead = /^[\s\u200b]*/.exec(line)?.[0] ?? ""
    const indent = lead.replace(/[\u200b\ufeff]/g, "").replaceAll("\t", tab).length
    return { at, lead, indent, text: line.slice(lead.length) }
  })
}

/** Neither blank, a comment nor a document marker. */
export const isContent = ({ text, indent }: Line): boolean =>
  text !== "" && text[0] !== "#" && !(indent === 0 && /^(?:---|\.\.\.)\s*$/.test(text))

export const isListItem = ({ text }: Line): boolean => /^-(?:\s|$)/.test(text)

const tightKey = /^([A-Za-z_][\w-]+)(?::(?![\s/\\:]|$)|：)/
const spacedKey = /^("[^"]*"|'[^']*'|[^\s"'#[\]{}*&!|>%@`,?:-](?:[^:]|:(?!\s|$)){0,200}?)[ \t]{0,80}:(?:\s|$)/

/** The key that a line begins with, also as `key:value` where the key is known or looks like one. */
export const headOf = (text: string): Head | undefined => {
  const tight = tightKey.exec(text)
  const word = tight?.[1] ?? ""
  const match = tight && (knownKey(word) !== undefined || word === word.toLowerCase()) ? tight : spacedKey.exec(text)
  const spelling = match?.[1]
  if (match === null || spelling === undefined) return undefined
  return { key: spelling.replace(/^["'](.*)["']$/, "$1"), spelling, value: text.slice(match[0].length).trim() }
}

/** The entries of the map that these lines make. `isStray` picks the deeper keys that belong to this map too. */
export const toEntries = (
  lines: ReadonlyArray<Line>,
  isStray: (key: string, above: Entry) => boolean = () => false
): Array<Entry> => {
  const entries: Array<Entry> = []
  for (const line of lines) {
    const above = entries.at(-1)
    const head = headOf(line.text)
    if (head !== undefined && (above === undefined || line.indent <= above.first.indent || isStray(head.key, above))) {
      entries.push({ ...head, first: line, below: [] })
    } else above?.below.push(line)
  }
  return entries
}

/** The top-level entry that gives a key its value. */
export const entryOf = (yaml: string, key: string): Entry | undefined =>
  toEntries(toLines(yaml)).findLast((entry) => entry.key === key)
