/**
 * Skills whose descriptions are so alike that neither a search nor a model can choose between them.
 *
 * Two descriptions that share most of their terms must share one of their rarest few. So each is looked up by those
 * alone, and is compared with a bounded number of others.
 * @module
 */
import * as Effect from "effect/Effect"
import { forEachInSlices } from "../../internal/slices.js"
import { PREFIX_LENGTH, termsOf } from "../../search/terms.js"
import { MAX_CHARACTERS } from "../../search/tokens.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { compareText } from "../../skill/names.js"

/** What a skill tells a model about when to use it. */
export interface Pitch {
  readonly name: string
  readonly text: string
  readonly path: string
  readonly line: number | undefined
}

/** Of all the terms of two descriptions, the share that both must have. */
const ALIKE = 0.8
const MAX_COMPARED = 32

/** How often each term occurs. */
type Terms = ReadonlyMap<string, number>

interface Described {
  readonly pitch: Pitch
  readonly terms: Terms
  /** Those that spell a word of the skill's name, perhaps at more length: `python` for `py`. */
  readonly named: ReadonlySet<string>
}

const count = (counts: Map<string, number>, terms: Iterable<string>): Map<string, number> => {
  for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1)
  return counts
}

const described = (pitch: Pitch): Described => {
  const terms = count(new Map(), termsOf(pitch.text.slice(0, MAX_CHARACTERS)))
  const starts = termsOf(pitch.name).map((word) => word.slice(0, PREFIX_LENGTH))
  return {
    pitch,
    terms,
    named: new Set([...terms.keys()].filter((term) => starts.some((start) => term.startsWith(start))))
  }
}

const shareOf = (left: Terms, right: Terms): number => {
  if (Math.min(left.size, right.size) < ALIKE * Math.max(left.size, right.size)) return 0
  let common = 0
  for (const term of left.keys()) if (right.has(term)) common++
  return common / (left.size + right.size - common)
}

/**
 * Whether it stresses a word of its name more than the other does. The members of a family do, which are written from
 * one template for several languages or formats, and a user who wants one of them says that word.
 */
const standsOut = ({ terms, named }: Described, other: Described): boolean =>
  [...named].some((term) => !other.named.has(term) && (terms.get(term) ?? 0) > (other.terms.get(term) ?? 0))

const describe = ({ pitch }: Described, { pitch: other }: Described, share: number): Diagnostic => {
  const how = share === 1 ? "the same words as" : `${Math.floor(100 * share)}% of its words in common with`
  const message = `The description has ${how} that of "${other.name}" in ${other.path}, so only their names and bodies tell them apart. Say in each when to use it and not the other, or merge them.`
  return warning("description-overlap", message, pitch)
}

/** One warning for each skill that is like an earlier one, so a group of n gets n − 1. Each name counts once. */
export const overlapAdvice = Effect.fnUntraced(function* (
  pitches: ReadonlyArray<Pitch>
): Effect.fn.Return<Array<Diagnostic>> {
  const all = new Map<string, Described>()
  const frequency = new Map<string, number>()
  yield* forEachInSlices(pitches, (pitch) => {
    if (all.has(pitch.name)) return
    const own = described(pitch)
    if (own.terms.size > 0) all.set(pitch.name, own)
    count(frequency, own.terms.keys())
  })
  const byRarity = (left: string, right: string): number =>
    (frequency.get(left) ?? 0) - (frequency.get(right) ?? 0) || compareText(left, right)

  const found: Array<Diagnostic> = []
  // Equal descriptions are found by themselves, however many others have their rarest terms.
  const byTerms = new Map<string, Described>()
  const byRareTerm = new Map<string, Array<Described>>()
  yield* forEachInSlices([...all.values()], (own) => {
    const sorted = [...own.terms.keys()].sort(byRarity)
    const key = sorted.map((term) => `${term} ${own.terms.get(term)}`).join()
    const twin = byTerms.get(key)
    if (twin !== undefined) return void found.push(describe(own, twin, 1))
    byTerms.set(key, own)
    const candidates = new Set<Described>()
    for (const term of sorted.slice(0, sorted.length - Math.ceil(ALIKE * sorted.length) + 1)) {
      const earlier = byRareTerm.get(term) ?? []
      for (const other of earlier.slice(-MAX_COMPARED)) if (candidates.size < MAX_COMPARED) candidates.add(other)
      earlier.push(own)
      byRareTerm.set(term, earlier)
    }
    for (const other of candidates) {
      const share = shareOf(own.terms, other.terms)
      if (share >= ALIKE && !standsOut(own, other) && !standsOut(other, own))
        return void found.push(describe(own, other, share))
    }
  })
  return found
})
