/**
 * Whether a message clearly fits a skill. Nearly every message shares a word with some skill, so having a best match
 * says little: it must beat what chance gives in a catalog of this size.
 * @module
 */
import type { Fused } from "./fusion.js"
import type { Ranking } from "./rank.js"
import { termsOf } from "./terms.js"

/** What people say to keep a conversation going. Skills use these words too, but a message of nothing else has no topic. */
const smallTalk: ReadonlySet<string> = new Set(
  termsOf(
    `ahead alright awesome bye cheers continue cool didn doesn done excellent fine go good goodbye got great hello hey
    hi isn keep looks lot makes mind morning much never next nice nope now ok okay one perfect proceed redo retry right
    sense sorry sounds still stop sure thank thx time try undo wait well work wrong yeah yep yes`
  )
)

export const hasTopic = (message: string): boolean => termsOf(message).some((term) => !smallTalk.has(term))

/** A request is at the start of a long message or at its end, and what was pasted lies between. */
export const endsOf = (message: string, length: number): string =>
  message.length <= length ? message : `${message.slice(0, length / 2 - 1)}\n${message.slice(-length / 2)}`

/**
 * A score that comes by chance grows with the root of what the query could score, and with the catalog: with the number
 * of skills, and with the amount of their text. The constants let about one off-topic message in ten through.
 */
export const isClearByWords = <A>(score: number, { size, terms, ceiling }: Ranking<A>): boolean => {
  const text = Math.sqrt(terms)
  return score > 0 && score / Math.sqrt(ceiling * Math.log(2 * size + 2)) >= 0.12 + (0.9 * text) / (text + 70)
}

/**
 * The greatest of n chance values lies about `sqrt(2 ln n)` deviations above their mean. The margin is wider where there
 * are few, since their deviation is then a guess. Models differ too much for any fixed cosine to serve.
 */
export const isClearByMeaning = ({ lead, others }: NonNullable<Fused<unknown>["nearest"]>): boolean =>
  others >= 2 && lead >= Math.sqrt(2 * Math.log(others)) + 2 + 12 / others

/** A match with less than half of the best score is left out, though there is room for it. */
export const isRival = (score: number, best: number): boolean => score >= Math.min(best, best / 2)
