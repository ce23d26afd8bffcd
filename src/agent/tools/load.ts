/**
 * `load_skill`: a skill's text, files and tools, written for a model.
 * @module
 */
import * as Effect from "effect/Effect"
import type { Lookup, Skills } from "../../service/Skills.js"
import { withTerms } from "../../skill/files.js"
import { lookupKey } from "../../skill/names.js"
import {
  type Identity,
  type Invoker,
  permittedTools,
  type SkillDefinition,
  type SkillDescriptor,
  serverOf
} from "../../skill/Skill.js"
import { SkillNotFound } from "../../skill/SkillError.js"
import { qualifiedToolName } from "../../skill/Tool.js"
import type { Access } from "../Access.js"
import { WrongCall } from "../AgentTool.js"
import { folderOf, substitute } from "../invocation.js"
import { contained, count, field, note, oneLine, shorten, wrap } from "../markup.js"
import { findSection, pageOf, type Section, sectionsOf } from "../pages.js"
import { fingerprintOf, type LoadedSkill } from "../state.js"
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
  /** Whether the framework can offer this tool in the current run. */
  readonly isOffered?: ((tool: string) => boolean) | undefined
}

export interface Load {
  readonly skill: LoadedSkill
  readonly text: string
}

const MAX_OUTLINE = 100

/** Numbered headings. A long outline loses its deepest levels first. */
const outlineOf = (sections: ReadonlyArray<Section>): string => {
  const numbered = sections.map((section, index) => ({ ...section, number: index + 1 }))
  const levels = [6, 5, 4, 3, 2, 1].map((depth) => numbered.filter(({ level }) => level <= depth))
  const shown = levels.find(({ length }) => length > 1 && length <= MAX_OUTLINE) ?? numbered.slice(0, MAX_OUTLINE)
  const rows = shown.map(({ number, level, title }) => `${number} ${"#".repeat(level)} ${field(shorten(title, 120))}`)
  const more = sections.length - shown.length
  return [...rows, ...(more > 0 ? [`And ${count(more, "more heading")}.`] : [])].join("\n")
}

const sectionIn = (body: string, wanted: string): Effect.Effect<Section, WrongCall> => {
  const sections = sectionsOf(body)
  const section = findSection(sections, wanted)
  if (section !== undefined) return Effect.succeed(section)
  const next = sections.length > 0 ? `Give the number or title of one:\n${outlineOf(sections)}` : "Load it without one."
  return new WrongCall({ message: `The skill has no section "${shorten(wanted, 80)}". ${next}` })
}

/** Of a skill whose own file has just been read, and so need not be again. */
const filesOf = (skills: Skills, name: string, lookup: Lookup): Effect.Effect<string> =>
  Effect.match(withTerms(skills.listResources(name, lookup), { fetchesNothing: true }), {
    onSuccess: (files) =>
      files.length === 0
        ? note("This skill has no other files.")
        : wrap("skill_resources", {}, foldedRows(files.map(({ path }) => path)).join("\n")),
    onFailure: ({ _tag }) =>
      note(
        `This skill's files ${_tag === "ResourceListingNotSupported" ? "cannot be listed by its source" : "could not be listed just now"}. ` +
          "It may have some: call read_skill_resource with the paths that its text mentions."
      )
  })

const toolsOf = (skill: SkillDefinition, { isOffered = () => true }: LoadRequest): Array<string> => {
  const names = permittedTools(skill).map(({ name }) => qualifiedToolName(skill.name, name))
  const [now, later] = [names.filter(isOffered), names.filter((name) => !isOffered(name))]
  return [
    ...(now.length > 0 ? [wrap("skill_tools", {}, now.map((name) => `<tool>${field(name)}</tool>`).join("\n"))] : []),
    ...(later.length > 0
      ? [note(`These tools were added after this run began, and cannot be called in it: ${later.join(", ")}.`)]
      : [])
  ]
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

/** Reads a skill through the gate, and writes it for a model. */
export const loadSkill = Effect.fnUntraced(function* (
  access: Access,
  request: LoadRequest
): Effect.fn.Return<Load, Error> {
  const { invoker, callId } = request
  yield* access.admit(request.name, invoker)
  const isOpening = request.section === undefined && (request.page ?? 1) === 1
  // Loading a skill anew takes its newest version. A further part must be of the one that the model has.
  const lookup = { ...access.lookup(invoker, callId), heldTo: isOpening ? undefined : request.heldTo }
  const skill = yield* access.skills.get(request.name, lookup)
  if (!access.matches(skill)) return yield* new SkillNotFound({ skill: skill.name })
  // The bare name may belong to another skill, which shadows the plugin's.
  const name = request.name.includes(":") ? lookupKey(request.name) : skill.name
  const given = access.options.substitute && request.arguments ? request.arguments : undefined
  const body = contained(access.options.substitute ? substitute(skill, given ?? "") : skill.body)
  const section = request.section === undefined ? undefined : yield* sectionIn(body, request.section)
  const page = yield* pageOf(section ? body.slice(section.start, section.end) : body, access.pageSize, request.page)
  const sections = isOpening && page.label !== undefined ? sectionsOf(body) : []
  const tools = toolsOf(skill, request)
  const isFirstPage = (request.page ?? 1) === 1
  const files = isFirstPage ? [yield* filesOf(access.skills, name, { ...lookup, heldTo: skill.digest })] : []
  const digest = isOpening ? fingerprintOf(JSON.stringify([body, files, tools, skill.digest])) : undefined
  const header = {
    name,
    provider: skill.provider,
    instance: skill.instance,
    source: sourceForModel(skill),
    category: skill.category,
    folder: folderOf(skill),
    invoked_by: invoker === "user" ? invoker : undefined,
    arguments: given,
    section: section && shorten(section.title, 120),
    page: page.label,
    digest,
    held_to: skill.digest
  }
  const parts = [
    page.text,
    ...page.next,
    ...(sections.length > 0
      ? [
          wrap(
            "skill_outline",
            {},
            `${outlineOf(sections)}\nGive load_skill a number or title as section for that part alone.`
          )
        ]
      : []),
    ...(isFirstPage ? [...files, ...tools] : [])
  ]
  return {
    skill: { name, ...identityOf(skill), invoker, digest, heldTo: skill.digest, arguments: given },
    text: wrap("skill_content", header, parts.join("\n"))
  }
})
