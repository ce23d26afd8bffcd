/**
 * What skills cost in tokens, against what their author allows. Every figure is `estimateTokens`'s.
 * @module
 */
import { listFew } from "../../internal/text.js"
import { type Diagnostic, error } from "../../skill/Diagnostic.js"
import { figure } from "./advice.js"
import type { CheckedSkill } from "./checkSkill.js"

/** The most tokens that skills may cost, at four bytes to a token. */
export interface TokenBudget {
  /** For the catalog entries of all the skills together. */
  readonly perTurn?: number | undefined
  /** For each skill's body. */
  readonly perLoad?: number | undefined
}

/** A catalog has one skill of each name, so copies count once. The dearest is first. */
const entriesOf = (skills: ReadonlyArray<CheckedSkill>): Array<CheckedSkill> => {
  const cheapestFirst = skills.toSorted((left, right) => left.tokens.perTurn - right.tokens.perTurn)
  return [...new Map(cheapestFirst.map((skill) => [skill.name, skill])).values()]
    .filter(({ tokens }) => tokens.perTurn > 0)
    .sort((left, right) => right.tokens.perTurn - left.tokens.perTurn)
}

export const tokensPerTurn = (skills: ReadonlyArray<CheckedSkill>): number =>
  entriesOf(skills).reduce((sum, { tokens }) => sum + tokens.perTurn, 0)

export const budgetErrors = (
  skills: ReadonlyArray<CheckedSkill>,
  { perTurn = Number.POSITIVE_INFINITY, perLoad = Number.POSITIVE_INFINITY }: TokenBudget
): Array<Diagnostic> => {
  const loads = skills.flatMap(({ path, tokens }) => {
    if (tokens.perLoad <= perLoad) return []
    const message = `Loading it costs about ${figure(tokens.perLoad)} tokens, over the budget of ${figure(perLoad)}. Move detail into linked files.`
    return [error("tokens-per-load", message, { path })]
  })
  const total = tokensPerTurn(skills)
  if (total <= perTurn) return loads
  const dearest = listFew(entriesOf(skills).map(({ name, tokens }) => `${name} (${figure(tokens.perTurn)})`))
  const message = `The skills cost about ${figure(total)} tokens on every turn, over the budget of ${figure(perTurn)}. Shorten the longest descriptions: ${dearest}.`
  return [error("tokens-per-turn", message), ...loads]
}
