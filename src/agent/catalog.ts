/**
 * The catalog as a model reads it in its system prompt, in XML or Markdown, and within a budget.
 * @module
 */
import * as Effect from "effect/Effect"
import { frozenCopy, once, printingValues } from "../internal/frozen.js"
import { anything, checkKnownOptions } from "../internal/options.js"
import { counted } from "../internal/text.js"
import type { Skills } from "../service/Skills.js"
import { behind, type Snapshot } from "../service/Snapshot.js"
import { byName, lookupKey } from "../skill/names.js"
import { isOpenTo, type SkillDescriptor } from "../skill/Skill.js"
import { agentRules, narrowed, perListing, type SkillFilter, type ToolOptions, variantOf } from "./Access.js"
import { escapeXml, field, oneLine } from "./markup.js"

export interface Format {
  readonly open: string
  readonly close: string
  readonly escape: (text: string) => string
  readonly full: (skill: SkillDescriptor) => string
  /** A row with this escaped description, or with none. */
  readonly row: (skill: SkillDescriptor, description?: string) => string
  readonly note: (text: string) => string
}

/** All that a skill says about when to use it, as one line. */
export const summaryOf = ({ description, whenToUse, whenNotToUse }: SkillDescriptor): string =>
  oneLine(
    `${description}${whenToUse ? ` Use when: ${whenToUse}` : ""}${whenNotToUse ? ` Do not use when: ${whenNotToUse}` : ""}`
  )

const element = (tag: string, text: string | undefined): string => (text ? `<${tag}>${field(text)}</${tag}>` : "")

const xmlRow = ({ name, category }: SkillDescriptor, rest: string): string =>
  `<skill>${element("name", name)}${category === "raw" ? element("category", category) : ""}${rest}</skill>`

const xml: Format = {
  open: "<available_skills>\n",
  close: "\n</available_skills>",
  escape: escapeXml,
  full: (skill) =>
    xmlRow(
      skill,
      element("description", skill.description) +
        element("when_to_use", skill.whenToUse) +
        element("when_not_to_use", skill.whenNotToUse)
    ),
  row: (skill, description) =>
    xmlRow(skill, description === undefined ? "" : `<description>${description}</description>`),
  note: (text) => element("note", text)
}

const escapeMarkdown = (text: string): string => text.replace(/[\\`*[\]]/g, "\\$&").replaceAll("<", "&lt;")

const markdownRow: Format["row"] = ({ name, category }, description) =>
  `- ${escapeMarkdown(oneLine(name))}${category === "raw" ? " (raw)" : ""}${description === undefined ? "" : `: ${description}`}`

const markdown: Format = {
  open: "## Available skills\n\n",
  close: "",
  escape: escapeMarkdown,
  full: (skill) => markdownRow(skill, escapeMarkdown(summaryOf(skill))),
  row: markdownRow,
  note: (text) => `\n${text}`
}

export const formats = { xml, markdown }

/** How a catalog is written, and which skills are in it. */
export interface CatalogOptions extends SkillFilter {
  /** The most characters that the text may have. 16,000 by default; `Infinity` lifts it. */
  readonly budget?: number | undefined
  /** `xml` by default. */
  readonly format?: "xml" | "markdown" | undefined
  /** Names that come first, and are cut only once every other skill is gone. */
  readonly pinned?: ReadonlyArray<string> | undefined
}

/** A catalog's text, and the names of the skills that paid for its budget. */
export interface RenderedCatalog {
  readonly text: string
  readonly shortened: ReadonlyArray<string>
  readonly nameOnly: ReadonlyArray<string>
  readonly omitted: ReadonlyArray<string>
}

export const INCOMPLETE = "A source of skills could not be reached, so there may be others."

export const DEFAULT_BUDGET = 16_000
/** A shorter description than this says too little to be worth its markup. */
const MIN_DESCRIPTION = 40

type Listed = ReadonlyArray<SkillDescriptor>

interface Fitted extends Pick<RenderedCatalog, "shortened" | "nameOnly"> {
  /** One for each of the leading skills. The rest are omitted. */
  readonly rows: ReadonlyArray<string>
}

const namesOf = (skills: Listed): Array<string> => skills.map(({ name }) => name)
const sizeOf = (rows: ReadonlyArray<string>): number => rows.reduce((sum, row) => sum + row.length + 1, 0)
/** The leading rows that fit. It stops at the first that does not, so a small budget costs little. */
const leading = (skills: Listed, room: number, write: (skill: SkillDescriptor) => string): Array<string> => {
  const rows: Array<string> = []
  let left = room
  for (const skill of skills) {
    const row = write(skill)
    left -= row.length + 1
    if (left < 0) break
    rows.push(row)
  }
  return rows
}

export const clip = (text: string, length: number, format: Format): string => {
  let kept = ""
  for (const character of text) {
    const escaped = format.escape(character)
    if (kept.length + escaped.length >= length) return `${kept.trimEnd()}…`
    kept += escaped
  }
  return kept
}

/** Cuts the longest descriptions to one length: the greatest at which all fit. */
const shortenToFit = (skills: Listed, room: number, format: Format): Fitted | undefined => {
  const rows = skills.map((skill) => ({ skill, full: format.full(skill), frame: format.row(skill, "").length }))
  const fits = (length: number): boolean =>
    rows.reduce((sum, { full, frame }) => sum + Math.min(full.length, frame + length) + 1, 0) <= room
  if (!fits(MIN_DESCRIPTION)) return undefined
  let length = MIN_DESCRIPTION
  for (let step = 2 ** 20; step >= 1; step /= 2) if (fits(length + step)) length += step
  const shortened: Array<string> = []
  const written = rows.map(({ skill, full, frame }) => {
    if (full.length <= frame + length) return full
    shortened.push(skill.name)
    return format.row(skill, clip(summaryOf(skill), length, format))
  })
  return { rows: written, shortened, nameOnly: [] }
}

const fit = (skills: Listed, room: number, format: Format): Fitted => {
  const full = leading(skills, room, format.full)
  if (full.length === skills.length) return { rows: full, shortened: [], nameOnly: [] }
  const bare = leading(skills, room, format.row)
  return (
    (bare.length === skills.length ? shortenToFit(skills, room, format) : undefined) ?? {
      rows: bare,
      shortened: [],
      nameOnly: namesOf(skills.slice(0, bare.length))
    }
  )
}

const whatWasCut = (omitted: number): string =>
  omitted > 0
    ? `${counted(omitted, "more skill")} not shown. Search with find_skills.`
    : "Descriptions are cut. find_skills gives them whole."

/** The skills that a model gets, in the order of the text. They come in order of name. */
const arrange = (skills: Listed, options: CatalogOptions): { readonly pinned: Listed; readonly others: Listed } => {
  const pins = new Set(options.pinned?.map(lookupKey))
  const shown = narrowed(skills, options)
  if (pins.size === 0) return { pinned: [], others: shown }
  return { pinned: shown.filter(({ name }) => pins.has(name)), others: shown.filter(({ name }) => !pins.has(name)) }
}

/** The skills in the order of a catalog with these pins. */
export const pinnedFirst = (skills: Listed, names: CatalogOptions["pinned"]): Listed => {
  const { pinned, others } = arrange(skills, { pinned: names })
  return pinned.length === 0 ? others : pinned.concat(others)
}

interface Written extends Omit<RenderedCatalog, "omitted"> {
  /** How many skills the text has. */
  readonly count: number
}

const NOTHING: Written = { text: "", shortened: [], nameOnly: [], count: 0 }

const POINTER =
  "There are more skills. Those that may fit a message are suggested after it, and find_skills searches them all."

/** The pinned skills and the pointer. It has no count and no word of an outage, which would change its bytes. */
const writeForSuggestions: typeof write = ({ pinned, others }, format, budget, complete) => {
  const frame = (rows: ReadonlyArray<string>): string =>
    `${format.open}${[...rows, format.note(POINTER)].join("\n")}${format.close}`
  const room = budget - frame([]).length
  if (room < 0 || (complete && pinned.length + others.length === 0)) return NOTHING
  const { rows, ...cuts } = fit(pinned, room, format)
  return { ...cuts, text: frame(rows), count: rows.length }
}

const write = (
  { pinned, others }: ReturnType<typeof arrange>,
  format: Format,
  budget: number,
  complete: boolean
): Written => {
  const all = pinned.length === 0 ? others : pinned.concat(others)
  const warnings = complete ? [] : [format.note(INCOMPLETE)]
  const frame = (rows: ReadonlyArray<string>): string => `${format.open}${rows.join("\n")}${format.close}`
  if (all.length === 0 && complete) return NOTHING

  // Each row is counted with a line end, and the last has none.
  const room = budget - frame([]).length + 1 - sizeOf(warnings)
  const full = leading(all, room, format.full)
  if (room >= 0 && full.length === all.length)
    return { ...NOTHING, text: frame([...full, ...warnings]), count: all.length }

  const left = room - Math.max(...[0, all.length].map((omitted) => sizeOf([format.note(whatWasCut(omitted))])))
  if (left < 0) return NOTHING
  const first = fit(pinned, left, format)
  const arePinnedWhole = first.rows.length === pinned.length && first.shortened.length + first.nameOnly.length === 0
  const second = fit(others, arePinnedWhole ? left - sizeOf(first.rows) : 0, format)
  const rows = first.rows.concat(second.rows)
  return {
    text: frame([...rows, format.note(whatWasCut(all.length - rows.length)), ...warnings]),
    shortened: first.shortened.concat(second.shortened),
    nameOnly: first.nameOnly.concat(second.nameOnly),
    count: rows.length
  }
}

type Options = CatalogOptions & { readonly complete?: boolean | undefined; readonly suggest?: number | undefined }

/** `omitted` may name a hundred thousand skills, for each tenant, so it is made only if it is read. */
const render = (skills: () => Listed, options: Options, budget: number, complete: boolean): RenderedCatalog => {
  const writer = options.suggest ? writeForSuggestions : write
  const { count, ...written } = writer(arrange(skills(), options), formats[options.format ?? "xml"], budget, complete)
  const omitted = once(() => {
    const { pinned, others } = arrange(skills(), options)
    return Object.freeze(namesOf(pinned.concat(others).slice(count)))
  })
  return Object.freeze(
    printingValues({
      ...frozenCopy(written),
      get omitted() {
        return omitted()
      }
    })
  )
}

const catalogRules = { ...agentRules, complete: anything }

const remembered = perListing<RenderedCatalog>()

const renderOnce = (from: Listed | Snapshot, skills: () => Listed, options: Options): RenderedCatalog => {
  checkKnownOptions("The catalog", options, catalogRules, (key) => `The option "${key}"`)
  const { budget = DEFAULT_BUDGET, format = "xml", complete = true, names, tags, category, pinned, suggest } = options
  return remembered(from, variantOf(options, budget, format, complete, pinned, Boolean(suggest)), () => {
    const passed = options.filter && narrowed(skills(), options)
    const kept = frozenCopy({ format, names, tags, category, pinned, suggest })
    return render(passed ? () => passed : skills, kept, budget, complete)
  })
}

/**
 * The skills that a model may invoke, for its system prompt. Nothing at all when there are none.
 * Pass a snapshot's `complete`, so that the text says when a source is down.
 */
export const renderCatalog = (
  skills: ReadonlyArray<SkillDescriptor>,
  options: CatalogOptions & { readonly complete?: boolean | undefined } = {}
): RenderedCatalog =>
  renderOnce(
    skills,
    once(() => skills.filter((skill) => isOpenTo(skill, "model")).sort(byName)),
    options
  )

/** The catalog as it is now. It says so if a source is down. */
export const currentCatalog = (
  skills: Pick<Skills, "snapshot">,
  options: Omit<Options, "complete"> & Pick<ToolOptions, "cwd"> = {}
): Effect.Effect<RenderedCatalog> =>
  Effect.map(skills.snapshot({ cwd: options.cwd }), (snapshot) =>
    renderOnce(snapshot, () => behind(snapshot).listOnce("model"), { ...options, complete: snapshot.complete })
  )
