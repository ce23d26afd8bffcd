/**
 * `find_skills`: searching or listing the skills that a model may load.
 * @module
 */
import * as Effect from "effect/Effect"
import { counted, shorten } from "../../internal/text.js"
import type { SkillCategory, SkillDescriptor } from "../../skill/Skill.js"
import { type Access, isFiltered } from "../Access.js"
import { type ToolResult, textResult } from "../AgentTool.js"
import { INCOMPLETE, summaryOf } from "../catalog.js"
import { field } from "../markup.js"
import { noSuchPage } from "../pages.js"

interface FindRequest {
  readonly query?: string | undefined
  readonly category?: SkillCategory | undefined
  readonly limit?: number | undefined
  readonly page?: number | undefined
  readonly callId?: string | undefined
}

export const MAX_FOUND = 50
const CANNOT_LIST = "A source cannot list its skills, so this cannot tell whether there are others."
const DEFAULT_HITS = 10
const MAX_SUMMARY = 1536

const rowOf = (skill: SkillDescriptor): string =>
  `- ${field(skill.name)} (${skill.category}): ${field(shorten(summaryOf(skill), MAX_SUMMARY))}`

/** Searches, or without a query lists, the skills that a model may load. */
export const findSkills = Effect.fnUntraced(function* (
  access: Access,
  { query, category, limit, page = 1, callId }: FindRequest
): Effect.fn.Return<ToolResult, Error> {
  const size = Math.min(limit ?? (query === undefined ? MAX_FOUND : DEFAULT_HITS), MAX_FOUND)
  const [start, end] = [(page - 1) * size, page * size]
  const found =
    query === undefined
      ? (yield* access.list("model")).filter((skill) => skill.category === (category ?? skill.category))
      : yield* access.skills.search(query, {
          ...access.lookup("model", callId),
          category,
          // One more than is shown tells whether there is a next page.
          limit: end + 1,
          filter: isFiltered(access.options) ? access.matches : undefined
        })
  const rows = found.slice(start, end).map(rowOf)
  if (rows.length === 0 && page > 1) return yield* noSuchPage(page, Math.max(1, Math.ceil(found.length / size)))

  const noun = category === undefined ? "skill" : `${category} skill`
  const range = `${start + 1} to ${start + rows.length}`
  const [some, none] =
    query === undefined
      ? [
          `${counted(found.length, noun)}${rows.length < found.length ? `; these are ${range}` : ""}:`,
          `No ${noun}s are listed.`
        ]
      : [`Matches ${range}, best first:`, `No ${noun} matches. Try other words, or leave out the query to list them.`]
  const { complete, providers } = yield* access.skills.snapshot({ cwd: access.options.cwd })
  const lines = [
    rows.length > 0 ? some : none,
    ...rows,
    ...(found.length > end
      ? [`There are more. Repeat the call with page: ${page + 1}, or narrow it with a query.`]
      : []),
    ...(complete ? [] : [INCOMPLETE]),
    ...(providers.every(({ supportsDiscovery }) => supportsDiscovery) ? [] : [CANNOT_LIST])
  ]
  return textResult(lines.join("\n"))
})
