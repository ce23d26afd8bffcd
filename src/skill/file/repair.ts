/**
 * Reading a YAML map leniently. Where the text is invalid and has one clear meaning, it is repaired, with a
 * diagnostic.
 * @module
 */
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { type Diagnostic, type Position, warning } from "../Diagnostic.js"
import {
  type Entry,
  foldKey,
  headOf,
  isContent,
  isFlag,
  isListItem,
  knownKey,
  type Line,
  toEntries,
  toLines
} from "./keys.js"
import { parsePlainYaml } from "./plainYaml.js"
import { isBlockHeader, looseText } from "./values.js"
import { parseYaml, type YamlProblem } from "./yaml.js"

interface RepairNote {
  /** From zero, within the YAML text. */
  readonly line: number
  readonly message: string
}

interface Repair {
  readonly text: string
  readonly notes: ReadonlyArray<RepairNote>
  /** The lines that were dropped or became part of a text, in which no restriction may get lost. */
  readonly absorbed: ReadonlyArray<Line>
}

interface Job {
  readonly anchors: ReadonlySet<string>
  readonly budget: number
  readonly notes: Array<RepairNote>
  readonly absorbed: Array<Line>
  failedParses: number
  repeats: number
}

/** Lines at no indentation, or nothing where the meaning is not clear. */
type Mended = ReadonlyArray<string> | undefined

// These keep the time linear: each level parses its lines again, and a shift lengthens every line.
const MAX_DEPTH = 6
const MAX_SHIFT = 8
// A parse that fails costs a throw, and a broken entry costs two of them.
const MAX_FAILED_PARSES = 400
// Each repeated key gets a warning, and one file must not bring thousands.
const MAX_REPEATS = 200

const quote = (text: string): string =>
  JSON.stringify(text).replace(
    /[\x7f-\x9f\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`
  )

const joined = (parts: ReadonlyArray<Mended>): Mended =>
  parts.every(Predicate.isNotUndefined) ? parts.flat() : undefined

const asTyped = (first: Line, below: ReadonlyArray<Line>): Array<string> => [
  first.text,
  ...below
    .filter((line) => isContent(line) || line.indent > 0 || line.text === "")
    .map(({ lead, text }) => (lead.startsWith(first.lead) ? lead.slice(first.lead.length) : lead) + text)
]

/** Whether the lines parse by themselves to what `holds`. An alias of an anchor elsewhere is taken on trust. */
const parsesTo = (lines: ReadonlyArray<string>, job: Job, holds: (value: unknown) => boolean): boolean => {
  // The repair is given up, and this is the quickest way out of it.
  if (job.failedParses > MAX_FAILED_PARSES) return true
  const parsed = parseYaml(`${lines.join("\n")}\n`, job.budget)
  if (Either.isRight(parsed)) return holds(parsed.right)
  job.failedParses++
  const { reason, isTooLarge } = parsed.left
  return isTooLarge === true || job.anchors.has(/^unidentified alias "(.*)"$/.exec(reason)?.[1] ?? "")
}

const isSound = (lines: ReadonlyArray<string>, { key, value }: Entry, job: Job): boolean =>
  parsesTo(lines, job, (map) => {
    if (!Predicate.isRecord(map) || Object.keys(map).length !== 1 || !Object.hasOwn(map, key)) return false
    return !(key === "metadata" && value === "" && typeof map[key] === "string")
  })

/** A heading with prose under it is a body whose frontmatter was never closed. */
const runsIntoBody = (first: Line, below: ReadonlyArray<Line>): boolean => {
  const heading = below.findIndex(({ text, indent }) => indent <= first.indent && /^#+ /.test(text))
  return heading >= 0 && below.slice(heading).some((line) => isContent(line) && line.indent <= first.indent)
}

const mendText = (subject: string, value: string, first: Line, below: ReadonlyArray<Line>, job: Job): Mended => {
  const isBrokenStructure = /^[[{]$/.test(value || (below.find(isContent)?.text.trim() ?? ""))
  if (isBrokenStructure || runsIntoBody(first, below)) return undefined
  job.notes.push({ line: first.at, message: `${subject} is not valid YAML, and was read as text. Put it in quotes.` })
  for (const line of below) job.absorbed.push(line)
  return [quote(looseText(value, below))]
}

const mendList = (lines: ReadonlyArray<Line>, depth: number, job: Job): Mended => {
  const items: Array<{ readonly first: Line; readonly below: Array<Line> }> = []
  for (const line of lines) {
    const above = items.at(-1)
    if (isListItem(line) && line.indent <= (above?.first.indent ?? line.indent)) items.push({ first: line, below: [] })
    else above?.below.push(line)
  }
  return joined(
    items.map(({ first, below }) => {
      const typed = asTyped(first, below)
      if (parsesTo(typed, job, Array.isArray)) return typed
      const text = first.text.slice(1).trimStart()
      const indent = first.indent + first.text.length - text.length
      const mended = /^[a-z][\w-]*$/.test(headOf(text)?.key ?? "")
        ? mendMap([{ at: first.at, lead: " ".repeat(indent), indent, text }, ...below], depth + 1, job)
        : mendText("A list item", text.trimEnd(), first, below, job)
      return mended?.map((line, index) => (index === 0 ? "- " : "  ") + line)
    })
  )
}

const mendEntry = (entry: Entry, depth: number, job: Job): Mended => {
  const { key, spelling, value, first, below } = entry
  const typed = asTyped(first, below)
  if (isSound(typed, entry, job)) return typed

  const head = `${spelling}: ${value}`.trimEnd()
  const spaced = [head, ...below.map(({ indent, text }) => " ".repeat(Math.max(0, indent - first.indent)) + text)]
  if (isSound(spaced, entry, job)) {
    job.notes.push({
      line: spaced[0] === first.text.trimEnd() ? (below.find(({ lead }) => /[^ ]/.test(lead)) ?? first).at : first.at,
      message: `The spacing of "${key}" is not valid YAML. Indent with plain spaces, and put one after the colon.`
    })
    return spaced
  }

  const child = /^(?:&\S+\s*)?(?:#.*)?$/s.test(value) ? below.find(isContent) : undefined
  const isProse = depth === 0 && /^(?:description|when_)/.test(knownKey(key) ?? "")
  const mend = child && (isListItem(child) ? mendList : !isProse && headOf(child.text) ? mendMap : undefined)
  if (!mend) return mendText(`The value of "${key}"`, value, first, below, job)?.map((text) => `${spelling}: ${text}`)
  const children = mend(below, depth + 1, job)
  return children && [head, ...children.map((line) => `  ${line}`)]
}

/** How far the keys under an entry are indented, if it holds a map. */
const childIndent = ({ value, below }: Entry): number | undefined => {
  const child = value === "" ? below.find(isContent) : undefined
  return child && headOf(child.text) ? child.indent : undefined
}

const shifted = (line: Line, by: number): Line => {
  const indent = Math.max(0, line.indent + by)
  return by === 0 ? line : { ...line, indent, lead: " ".repeat(indent) }
}

/** Two maps under one key are joined. Of other values, the last holds, as in most YAML readers. */
const withoutRepeats = (entries: ReadonlyArray<Entry>, job: Job): Array<Entry> | undefined => {
  const byKey = new Map<string, Entry>()
  const indents = new Map(entries.map((entry) => [entry, childIndent(entry)]))
  for (const entry of entries) {
    const earlier = byKey.get(entry.key)
    const [from, to] = [indents.get(entry), earlier && indents.get(earlier)]
    const isJoined = from !== undefined && to !== undefined && Math.abs(to - from) <= MAX_SHIFT
    if (!isJoined) byKey.set(entry.key, entry)
    if (earlier === undefined) continue
    if (++job.repeats > MAX_REPEATS) return undefined
    const outcome = isJoined ? "both were read as one" : "the last was read"
    job.notes.push({ line: entry.first.at, message: `"${entry.key}" is given twice, and ${outcome}. Keep one.` })
    if (isJoined) for (const line of entry.below) earlier.below.push(shifted(line, to - from))
    else {
      for (const line of [earlier.first, ...earlier.below]) {
        // What an alias would have brought in cannot be seen from here.
        if (job.anchors.size > 0 && line.text.includes("*")) return undefined
        job.absorbed.push(line)
      }
    }
  }
  return [...byKey.values()]
}

/** Under a one-line value, a key that this level is known to have was indented by mistake. */
const isStrayAt =
  (depth: number) =>
  (key: string, { value }: Entry): boolean =>
    /^[^#&![{]|[\]}]$/.test(value) &&
    !isBlockHeader(value) &&
    (depth === 0 ? knownKey(key) === key || isFlag(knownKey(key)) : foldKey(key) === "category")

/** How many more brackets a line opens than it closes, outside double quotes. */
const bracketsOpened = (text: string): number => {
  const bare = text.replace(/"(?:[^"\\]|\\.)*"?/g, "")
  return bare.replace(/[^[{]/g, "").length - bare.replace(/[^\]}]/g, "").length
}

/** The lines below a key that are in its value's brackets, as far as they close before a key of the skill's own. */
const bracketedBelow = (lines: ReadonlyArray<Line>, index: number): ReadonlyArray<Line> | undefined => {
  const { indent = 0, text = "" } = lines[index] ?? {}
  const value = headOf(text)?.value
  if (value === undefined || !/^[[{]/.test(value || (lines[index + 1]?.text ?? ""))) return undefined
  let [open, end] = [bracketsOpened(value), index + 1]
  for (let line = lines[end]; line && (open > 0 || (value === "" && end === index + 1)); line = lines[++end]) {
    if (line.indent <= indent && knownKey(/^[\w-]+(?=:)/.exec(line.text)?.[0] ?? "") !== undefined) break
    open += bracketsOpened(line.text)
  }
  return lines.slice(index + 1, end)
}

/** JSON that was pasted in begins at the margin, where YAML takes it for further keys. This indents it. */
const withBracketsIndented = (lines: ReadonlyArray<Line>, job: Job): ReadonlyArray<Line> => {
  const mended = [...lines]
  let next = 0
  for (const [index, first] of lines.entries()) {
    const inner = index < next ? undefined : bracketedBelow(lines, index)
    if (inner === undefined) continue
    next = index + 1 + inner.length
    const outdented = inner.filter((line) => isContent(line) && line.indent <= first.indent)
    const moved = inner.map((line) => shifted(line, Math.min(first.indent + 2, MAX_SHIFT)))
    if (outdented[0] === undefined || !parsesTo(asTyped(first, moved), job, Predicate.isRecord)) continue
    const message = `The brackets of "${headOf(first.text)?.key}" stand at the margin. Indent all that they hold.`
    job.notes.push({ line: outdented[0].at, message })
    for (const line of outdented) job.absorbed.push(line)
    for (const [offset, line] of moved.entries()) mended[index + 1 + offset] = line
  }
  return mended
}

const mendMap = (lines: ReadonlyArray<Line>, depth: number, job: Job): Mended => {
  if (depth > MAX_DEPTH || headOf(lines.find(isContent)?.text ?? "") === undefined) return undefined
  const entries = toEntries(withBracketsIndented(lines, job)).flatMap((entry) => {
    const parts = toEntries([entry.first, ...entry.below], isStrayAt(depth))
    return parts.length === 1 || isSound(asTyped(entry.first, entry.below), entry, job) ? [entry] : parts
  })
  const odd = entries.find(({ first }) => first.lead !== entries[0]?.first.lead || /[^ ]/.test(first.lead))
  if (odd !== undefined) {
    job.notes.push({
      line: odd.first.at,
      message: `"${odd.key}" is out of line. Indent keys alike, with plain spaces.`
    })
  }
  const distinct = withoutRepeats(entries, job)
  return distinct && joined(distinct.map((entry) => mendEntry(entry, depth, job)))
}

/** Rewrites each entry that does not parse by itself, and leaves the others as they are. */
const repairYaml = (text: string, budget: number): Repair | "TooBroken" | undefined => {
  const anchors = new Set(Array.from(text.matchAll(/(?<=[\s[{,]&)[^\s,[\]{}]+/g), ([name]) => name))
  const job: Job = { anchors, budget, notes: [], absorbed: [], failedParses: 0, repeats: 0 }
  const lines = mendMap(toLines(text.replace(/\n$/, "")), 0, job)
  if (job.failedParses > MAX_FAILED_PARSES || job.repeats > MAX_REPEATS) return "TooBroken"
  return lines && { text: `${lines.join("\n")}\n`, notes: job.notes, absorbed: job.absorbed }
}

export type YamlMap = Readonly<Record<string, unknown>>

export interface LenientYaml {
  readonly map: YamlMap
  /** One for each repair. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** The lines that a repair dropped or made part of a text. */
  readonly absorbed: ReadonlyArray<Line>
  /** It has no comment, escape or other syntax that an author may not have meant. */
  readonly isPlain: boolean
}

const MAX_NOTES = 20
const none: ReadonlyArray<never> = []

/** Whether the parser let a key's line pass as something else, such as the rest of an unclosed quote. */
const hidesKey = (text: string, map: YamlMap): boolean => {
  const seen = new Set<string>()
  return text.split("\n").some((line) => {
    if (/^[\u00a0\u2000-\u200b\u202f\u3000\ufeff]/.test(line)) return true
    const key = headOf(line)?.key
    if (key === undefined || knownKey(key) === undefined) return false
    return !Object.hasOwn(map, key) || seen.size === seen.add(key).size
  })
}

const lacksSpaceInMetadata = (text: string, { metadata }: YamlMap): boolean =>
  typeof metadata === "string" && /^metadata: *\n +[\w-]+:\S/m.test(text)

/** Reads a YAML map, and repairs it where it is invalid and has one clear meaning. `at` places a line from zero. */
export const readYamlMap = (
  text: string,
  budget: number,
  at: (line: number) => Position
): Either.Either<LenientYaml, YamlProblem> => {
  const plain = parsePlainYaml(text)
  if (plain !== undefined && !lacksSpaceInMetadata(text, plain))
    return Either.right({ map: plain, diagnostics: none, absorbed: none, isPlain: true })

  const parsed = Either.filterOrLeft(
    Either.map(parseYaml(text, budget), (value) => value ?? {}),
    Predicate.isRecord,
    (): YamlProblem => ({ reason: 'it is not a map of "key: value" lines', line: 0 })
  )
  if (Either.isLeft(parsed) && parsed.left.isTooLarge) return Either.left(parsed.left)
  if (Either.isRight(parsed) && !hidesKey(text, parsed.right) && !lacksSpaceInMetadata(text, parsed.right))
    return Either.right({ map: parsed.right, diagnostics: none, absorbed: none, isPlain: false })

  const problem = Either.isLeft(parsed) ? parsed.left : { reason: "a quote, bracket or indent hides a key", line: 0 }
  const repair = repairYaml(text, budget)
  if (repair === undefined) return Either.left(problem)
  if (repair === "TooBroken")
    return Either.left({ ...problem, reason: `${problem.reason}, the first of too many mistakes to repair` })
  const repaired = parseYaml(repair.text, budget)
  if (Either.isLeft(repaired)) return Either.left(repaired.left.isTooLarge ? repaired.left : problem)
  if (!Predicate.isRecord(repaired.right)) return Either.left(problem)
  const notes =
    repair.notes.length > 0
      ? repair.notes.toSorted((left, right) => left.line - right.line)
      : [{ line: problem.line, message: `This is not valid YAML (${problem.reason}), and was read key by key.` }]
  const diagnostics = notes.slice(0, MAX_NOTES).map(({ line, message }, index) => {
    const more = index === MAX_NOTES - 1 ? notes.length - MAX_NOTES : 0
    return warning("yaml-repaired", more > 0 ? `${message} ${more} more repairs follow it.` : message, at(line))
  })
  return Either.right({ map: repaired.right, diagnostics, absorbed: repair.absorbed, isPlain: false })
}
