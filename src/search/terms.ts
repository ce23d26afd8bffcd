/**
 * From text to terms: the words that are indexed and looked up, the same for a skill and for a query.
 * @module
 */
import { stemmer } from "stemmer"

/** English words that say nothing of a topic, with the ends of contractions. */
export const stopWords: ReadonlySet<string> = new Set(
  `a about above after again all also am an and any are as at be because been before being below between both but by
  can could d did do does doing don down during each few for from further had has have having he her here hers him his
  how i if in into is it its just ll m me more most my no nor not of off on once only or other our ours out over own
  please re s same she should so some such t than that the their theirs them then there these they this those through
  to too under until up us ve very was we were what when where which while who whom why will with would you your
  yours`.split(/\s+/)
)

export const PREFIX_LENGTH = 5

/** Longer runs are cut, because normalising a run of accents takes quadratic time. */
const MAX_WORD_LENGTH = 128

/** `C++` and `C#` keep their ends. */
const word = new RegExp(`[\\p{L}\\p{N}\\p{M}]{1,${MAX_WORD_LENGTH}}(?:[+＋]{2}|[#＃](?![A-Za-z]))?`, "gu")
const unspacedRun =
  /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+)/u
const meaningfulAlone = /[\p{sc=Han}\p{sc=Hangul}]/u
const camelHump = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u
const languageSuffix = /(?:\+\+|#)$/
const plainWord = /^[A-Z]?[a-z0-9]*$/
// In other scripts a mark is a vowel or a voicing, and makes another word.
const accents = /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}])\p{M}+/gu
const respellings: Readonly<Record<string, string>> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" }

const fold = (text: string): string =>
  text
    .toLowerCase()
    .normalize("NFD")
    .replace(accents, "")
    .replace(/[ßæœøłđı]/g, (letter) => respellings[letter] ?? letter)

const stemsOf = (folded: string): Array<string> => (folded === "" || stopWords.has(folded) ? [] : [stemmer(folded)])

/** `pdfTools` is found whole and by its parts. `C++` is not `C`, though `Notepad++` is `Notepad`. */
const spacedTerms = (text: string): Array<string> => {
  const bare = text.replace(languageSuffix, "")
  if (bare === "") return []
  if (bare !== text) return bare.length === 1 ? [fold(text)] : [fold(text), ...spacedTerms(bare)]
  const parts = text.split(camelHump)
  return (parts.length > 1 ? [text, ...parts] : parts).flatMap((part) => stemsOf(fold(part)))
}

/** Without spaces or a dictionary, every two neighbouring characters stand in for a word. */
const unspacedTerms = (run: string): Array<string> => {
  const characters = [...run]
  if (characters.length === 1) return characters
  return characters.flatMap((character, index) => [
    ...(index > 0 ? [`${characters[index - 1]}${character}`] : []),
    ...(meaningfulAlone.test(character) ? [character] : [])
  ])
}

/** The words of a text, as written. */
export const wordsOf = (text: string): ReadonlyArray<string> => text.match(word) ?? []

/** What one of `wordsOf` is indexed and looked up as. */
const termsOfWord = (text: string): ReadonlyArray<string> =>
  plainWord.test(text)
    ? stemsOf(text.toLowerCase())
    : text
        .normalize("NFKC")
        .split(unspacedRun)
        .flatMap((part, index) => (index % 2 === 1 ? unspacedTerms(part) : spacedTerms(part)))

/** A text's terms, in order. */
export const termsOf = (text: string): ReadonlyArray<string> =>
  text.length <= MAX_WORD_LENGTH && plainWord.test(text)
    ? stemsOf(text.toLowerCase())
    : wordsOf(text).flatMap(termsOfWord)

/** The first letters of a longer term, which join what stemming does not: "postgres" and "postgresql". */
export const prefixOf = (term: string): string | undefined =>
  term.length >= PREFIX_LENGTH ? `${term.slice(0, PREFIX_LENGTH)}*` : undefined

/** A term as 53 bits, so that an index holds no strings. Two of a million terms collide once in 18,000 indexes. */
export const keyOf = (term: string): number => {
  let low = 0x811c9dc5
  let high = term.length
  for (let index = 0; index < term.length; index++) {
    const unit = term.charCodeAt(index)
    low = Math.imul(low ^ unit, 0x9e3779b1)
    low ^= low >>> 15
    high = Math.imul(high ^ unit, 0x85ebca6b)
    high ^= high >>> 13
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0)
}

export const highOf = (key: number): number => (key / 2 ** 32) | 0

/** The key of two neighbouring terms as one, so that "code review" beats the same words apart. */
export const keyOfPair = (first: number, second: number): number => {
  let low = Math.imul(first ^ 0x632be5ab, 0x9e3779b1)
  low = Math.imul((low ^ (low >>> 15)) + highOf(second), 0x85ebca6b) ^ second
  let high = Math.imul(highOf(first) ^ low, 0xc2b2ae35)
  high = Math.imul((high ^ (high >>> 13)) + (first | 0), 0x27d4eb2f)
  return (high >>> 11) * 2 ** 32 + (low >>> 0)
}
