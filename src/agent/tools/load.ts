/**
 * `load_skill`: a skill's text, files and tools, written for a model.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { identity } from "effect/Function"
import { counted, shorten } from "../../internal/text.js"
import type { Lookup } from "../../service/Skills.js"
import { type Behind, behind } from "../../service/Snapshot.js"
import { isLostLink, type Omission, unreported, withTerms } from "../../skill/files.js"
import { lookupKey } from "../../skill/names.js"
import { firstPluginFileIn } from "../../skill/pluginFiles.js"
import {
  type Identity,
  type Invoker,
  permittedTools,
  qualifiedNameOf,
  type SkillDefinition,
  type SkillDescriptor,
  serverOf
} from "../../skill/Skill.js"
import { fitForModel, SkillNotFound } from "../../skill/SkillError.js"
import { qualifiedToolName } from "../../skill/Tool.js"
import type { Access } from "../Access.js"
import { WrongCall } from "../AgentTool.js"
import { attribute, contained, field, note, oneLine, wrap } from "../markup.js"
import { replacementOf } from "../onLoad.js"
import {
  findSection,
  fitLists,
  inFull,
  type List,
  MAX_RESULT,
  type Page,
  pageOf,
  type Section,
  SKILL_PAGE_SIZE,
  sectionsOf
} from "../pages.js"
import { type Sandboxing, sandboxing } from "../scripts.js"
import { fingerprintOf, type LoadedSkill } from "../state.js"
import { folderOf, substitute } from "../substitution.js"
import { foldedRows } from "./read.js"

/** A skill's identity as a message's header has it. */
export const identityOf = ({ provider, instance }: Identity): Identity => ({
  provider: oneLine(provider),
  instance: instance && oneLine(instance)
})

export interface LoadRequest {
  readonly name: string
  readonly invoker: Invoker
  readonly section?: string | undefined
  readonly page?: number | undefined
  readonly arguments?: string | undefined
  readonly callId?: string | undefined
  readonly heldTo?: string | undefined
  readonly preloaded?: true | undefined
  /** It repeats an earlier load. */
  readonly isReplay?: boolean | undefined
  /** The other skills that the model has, or gets along with this one. */
  readonly loaded?: ReadonlyArray<SkillDescriptor> | undefined
  /** Whether the framework can offer this tool in the current run. */
  readonly isOffered?: ((tool: string) => boolean) | undefined
}

export interface Load {
  readonly skill: LoadedSkill
  readonly text: string
  readonly hasHostTools: boolean
}

const MAX_OUTLINE = 100
const MAX_OUTLINE_IN_ERROR = 16_000
/** A longer folder, source or arguments would crowd the page out, and a part of one is of no use. */
const MAX_ATTRIBUTE = 2000

const ifShort = (value: string | undefined): string | undefined =>
  value !== undefined && attribute(value).length <= MAX_ATTRIBUTE ? value : undefined

/** Numbered headings. A long outline loses its deepest levels first. */
const outlineOf = (sections: ReadonlyArray<Section>, frame: (text: string) => string = identity): List => {
  const numbered = sections.map((section, index) => ({ ...section, number: index + 1 }))
  const levels = [6, 5, 4, 3, 2, 1].map((depth) => numbered.filter(({ level }) => level <= depth))
  const shown = levels.find(({ length }) => length > 1 && length <= MAX_OUTLINE) ?? numbered.slice(0, MAX_OUTLINE)
  const rows = shown.map(({ number, level, title }) => `${number} ${"#".repeat(level)} ${field(shorten(title, 120))}`)
  return {
    rows,
    write: (kept) => {
      const more = sections.length - kept.length
      return frame([...kept, ...(more > 0 ? [`And ${counted(more, "more heading")}.`] : [])].join("\n"))
    }
  }
}

const frameOutline = (text: string): string =>
  wrap("skill_outline", {}, `${text}\nGive load_skill a number or title as section for that part alone.`)

const noteAlone = (text: string): List => ({ rows: [], write: () => note(text) })

const sectionIn = (body: string, wanted: string): Effect.Effect<Section, WrongCall> => {
  const sections = sectionsOf(body)
  const section = findSection(sections, wanted)
  if (section !== undefined) return Effect.succeed(section)
  const next =
    sections.length > 0
      ? `Give the number or title of one:\n${fitLists([outlineOf(sections)], MAX_OUTLINE_IN_ERROR)}`
      : "Load it without one."
  return new WrongCall({ message: `The skill has no section "${shorten(wanted, 80)}". ${next}` })
}

const listFiles = (paths: ReadonlyArray<string>): List => ({
  rows: foldedRows(paths),
  write: (kept, omitted) =>
    wrap(
      "skill_resources",
      {},
      [...kept, ...(omitted > 0 ? ['And more. Read the path "." to list them.'] : [])].join("\n")
    )
})

const SHARED_FILES =
  "It shares files with its plugin, which are not listed. Give read_skill_resource their paths as its text spells them."

const PROSE = /\.(?:md|txt)$/i

/** Of a skill whose own file has just been read, and so need not be again. */
const filesOf = Effect.fnUntraced(function* (
  { skills, howToFetch }: Access,
  skill: SkillDescriptor,
  name: string,
  lookup: Lookup,
  { howToRun }: Sandboxing
): Effect.fn.Return<Array<List>> {
  let lost = 0
  const onOmission = (omission: Omission): void => {
    if (isLostLink(omission)) lost++
  }
  const listed = yield* Effect.either(
    withTerms(skills.listResources(name, lookup), { fetchesNothing: true, onOmission })
  )
  if (Either.isLeft(listed)) {
    const why =
      listed.left._tag === "ResourceListingNotSupported"
        ? "cannot be listed by its source"
        : "could not be listed just now"
    return [
      noteAlone(
        `This skill's files ${why}. It may have some: call read_skill_resource with the paths that its text mentions.`
      )
    ]
  }
  const paths = listed.right.map(({ path }) => path)
  const losses =
    lost === 0
      ? []
      : [
          noteAlone(
            `This skill has ${counted(lost, "link")} that cannot be followed, so a file that it mentions may be missing.`
          )
        ]
  if (paths.length === 0) return lost > 0 ? losses : [noteAlone("This skill has no other files.")]
  const needsFetching = howToFetch && skill.resourceBase === undefined && !paths.every((path) => PROSE.test(path))
  const how = [yield* howToRun(listed.right), needsFetching ? yield* howToFetch(skill) : undefined]
  return [listFiles(paths), ...how.flatMap((text) => (text ? noteAlone(text) : [])), ...losses]
})

const withMoreTools = (kept: ReadonlyArray<string>, omitted: number): ReadonlyArray<string> =>
  omitted > 0 ? [...kept, `and ${counted(omitted, "more tool")}`] : kept

const toolsOf = (names: ReadonlyArray<string>, { isOffered = () => true }: LoadRequest): Array<List> => {
  const [now, later] = [names.filter(isOffered), names.filter((name) => !isOffered(name))]
  const lists: Array<List> = [
    {
      rows: now.map((name) => `<tool>${field(name)}</tool>`),
      write: (kept, omitted) => wrap("skill_tools", {}, withMoreTools(kept, omitted).join("\n"))
    },
    {
      rows: later,
      write: (kept, omitted) =>
        note(
          `These tools were added after this run began, and cannot be called in it: ${withMoreTools(kept, omitted).join(", ")}.`
        )
    }
  ]
  return lists.filter(({ rows }) => rows.length > 0)
}

/**
 * A kind of place, an MCP server's label or a site. Any other address, such as a database's or a repository's, is the
 * host's business. Git's are told from a site's by the commit after `#`.
 */
const sourceForModel = (skill: SkillDescriptor): string | undefined => {
  const { source, provider } = skill
  const isShown =
    !/[:/\\@]/.test(source) || serverOf(skill) !== undefined || /^https?:\/\/(?!.*(?:[#@]|\.git\/?$))/.test(source)
  return isShown && source !== provider ? source : undefined
}

/** What stands in a message for a skill that a user or the host asked for in vain. */
export const notLoaded = (name: string, failure: Error): string =>
  note(`The skill "${name}" was not loaded. ${fitForModel(failure).message}`)

const readAndWrite = Effect.fnUntraced(function* (
  access: Access,
  request: LoadRequest,
  catalog: Behind
): Effect.fn.Return<readonly [Load, SkillDefinition], Error> {
  const { invoker, callId, loaded } = request
  yield* access.admit(request.name, invoker)
  const isOpening = request.section === undefined && (request.page ?? 1) === 1
  // Loading a skill anew takes its newest version. A further part must be of the one that the model has.
  const lookup = { ...access.lookup(invoker, callId), loaded, heldTo: isOpening ? undefined : request.heldTo }
  const found = yield* access.skills.get(request.name, lookup)
  const offered = { ...found, name: catalog.find(lookupKey(request.name))?.name ?? found.name }
  const sandbox = sandboxing(access, catalog, offered, loaded ?? [])
  const mounted = sandbox.folder === undefined ? undefined : ({ kind: "directory", path: sandbox.folder } as const)
  const skill = mounted || access.howToFetch ? { ...found, resourceBase: mounted } : found
  // The bare name may belong to another skill, which shadows the plugin's.
  const name = lookupKey(request.name) === qualifiedNameOf(skill) ? lookupKey(request.name) : skill.name
  if (!access.matches(skill) && !access.matches({ ...skill, name }))
    return yield* new SkillNotFound({ skill: skill.name })
  const given = access.options.substitute && request.arguments ? request.arguments : undefined
  const body = contained(access.options.substitute ? substitute(skill, given ?? "") : skill.body)
  const section = request.section === undefined ? undefined : yield* sectionIn(body, request.section)
  const text = section ? body.slice(section.start, section.end) : body
  const page = yield* pageOf(text, access.pageSize ?? SKILL_PAGE_SIZE, request.page)
  const ofHost = catalog.hostTools(offered).map((tool) => tool.name)
  const tools = toolsOf(
    [...permittedTools(skill).map((tool) => qualifiedToolName(skill.name, tool.name)), ...ofHost],
    request
  )
  const isFirstPage = (request.page ?? 1) === 1
  const own = isFirstPage ? yield* filesOf(access, skill, name, { ...lookup, heldTo: skill.digest }, sandbox) : []
  const files = firstPluginFileIn(found) === undefined ? own : [...own, noteAlone(SHARED_FILES)]
  const digest = isOpening
    ? fingerprintOf(JSON.stringify([body, files.map(inFull), tools.map(inFull), skill.digest]))
    : undefined
  const header = {
    name,
    provider: skill.provider,
    instance: skill.instance,
    source: ifShort(sourceForModel(skill)),
    category: skill.category,
    folder: ifShort(folderOf(skill)),
    invoked_by: invoker === "user" ? invoker : undefined,
    // A user's message must hold them whole, since a conversation is recovered from it.
    arguments: isOpening && callId === undefined ? given : ifShort(given),
    section: section && shorten(section.title, 120),
    page: page.label,
    digest,
    held_to: skill.digest
  }
  const lists = isFirstPage ? [...files, ...tools, ...(sandbox.moved ? [noteAlone(sandbox.moved)] : [])] : []
  const write = ({ text, label, next }: Page, after: ReadonlyArray<string>): string =>
    wrap("skill_content", { ...header, page: label }, [text, ...next, ...after].join("\n"))
  const writeWhole = (): string | undefined => {
    if (access.pageSize !== undefined || !isFirstPage || text.length > MAX_RESULT) return undefined
    const whole = write({ text, label: undefined, next: [] }, lists.map(inFull))
    return whole.length <= MAX_RESULT ? whole : undefined
  }
  const writePage = (): string => {
    const sections = isOpening && page.label !== undefined ? sectionsOf(body) : []
    const outline = sections.length > 0 ? [outlineOf(sections, frameOutline)] : []
    const room = access.pageSize === undefined ? MAX_RESULT - write(page, []).length : Number.POSITIVE_INFINITY
    return write(page, fitLists([...outline, ...lists], room))
  }
  const record = { name, ...identityOf(skill), invoker, digest, heldTo: skill.digest, arguments: given }
  return [{ skill: record, text: writeWhole() ?? writePage(), hasHostTools: ofHost.length > 0 }, found]
})

/** Reads a skill through the gate, and writes it for a model. Plain text is what the host's hook gives instead. */
export const loadSkill = Effect.fnUntraced(function* (
  access: Access,
  request: LoadRequest
): Effect.fn.Return<Load | string, Error> {
  const { name, invoker, callId, section, page, preloaded, isReplay = false } = request
  const use = { type: "load", skill: name, invoker, callId, section, page, preloaded } as const
  const reading = access.asOneUse(use, (snapshot) => readAndWrite(access, request, behind(snapshot)))
  const [load, skill] = yield* isReplay ? unreported(reading) : reading
  const { onLoad } = access.options
  if (onLoad === undefined) return load
  const { caller, conversation } = access.lookup(invoker)
  const loading = {
    skill,
    text: load.text,
    invoker,
    arguments: request.arguments,
    caller,
    conversation,
    callId,
    isReplay
  }
  return (yield* replacementOf(onLoad, loading)) ?? load
})
