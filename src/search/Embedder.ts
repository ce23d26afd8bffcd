/**
 * An optional model that turns texts into vectors: what it is sent, and the checks on what it gives.
 * @module
 */
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { anything, callback, duration, type Rules } from "../internal/options.js"
import type { SkillDescriptor } from "../skill/Skill.js"
import { unit } from "./fusion.js"
import { endsOf } from "./suggestion.js"

/** Keeps vectors beyond the process. A key is 64 hex digits. Nothing here fails: a lost vector is embedded again. */
export interface VectorStore {
  readonly get: (key: string) => Effect.Effect<Float32Array | undefined>
  readonly set: (key: string, vector: Float32Array) => Effect.Effect<void>
}

/** Optional: lets a search find a skill by its meaning, with no word in common. */
export class Embedder extends Context.Tag("effect-skills/Embedder")<
  Embedder,
  {
    /** Names the model and its settings. Stored vectors are kept apart by it. */
    readonly id: string
    /** One vector for each text, in order. Some models want to be told which of the two kinds the texts are. */
    readonly embed: (
      texts: ReadonlyArray<string>,
      kind: "query" | "document"
    ) => Effect.Effect<ReadonlyArray<ArrayLike<number>>, unknown>
    /** The most texts in one call. 64 by default. */
    readonly batchSize?: number | undefined
    /** How long a search waits for vectors before it answers by words alone. A minute by default. */
    readonly timeout?: Duration.DurationInput | undefined
    readonly store?: VectorStore | undefined
  }
>() {}

export const embedderRules: Rules<Embedder["Type"]> = {
  id: [(value) => Predicate.isString(value) && value !== "", "text that names the model"],
  embed: callback,
  batchSize: [(value) => Number.isInteger(value) && Number(value) >= 1, "a whole number, 1 or more"],
  timeout: duration,
  store: anything
}

/** Small models read a few hundred tokens, and some servers refuse more. */
const MAX_TEXT = 1000
const MAX_QUERY = 2000
const MAX_DIMENSIONS = 16_384
/** How far into a body its prose is looked for. */
const MAX_BODY = 16_000

/** A cut may leave half a surrogate pair, which servers refuse. */
const whole = (text: string): string => text.replace(/\p{Cs}/gu, "")

/** The start of a body without its code, tables and markup, which say little of what a skill is for. */
const proseOf = (body: string): string =>
  body
    .slice(0, MAX_BODY)
    .replace(/^[ \t]*(```|~~~)[\s\S]*?(?:^[ \t]*\1.*|(?![\s\S]))|^[ \t]*\|.*/gm, "")
    .replace(/^[ \t#>*+-]+|[*`]+/gm, "")
    .split(/\s+/, MAX_TEXT / 2)
    .join(" ")
    .trim()

/** A skill's vector lies between those of these: what it says of itself, and the start of its body if it has one. */
export const textsOf = ({ name, description, whenToUse = "" }: SkillDescriptor, body = ""): Array<string> =>
  [`${name.replace(/[-:]/g, " ")}: ${description} ${whenToUse}`, proseOf(body)]
    .map((text) => whole(text.slice(0, MAX_TEXT)).trim())
    .filter((text) => text !== "")

export const queryText = (query: string): string => whole(endsOf(query, MAX_QUERY))

const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || ArrayBuffer.isView(value)

const problemIn = (vectors: unknown, count: number, dimensions: number | undefined): string | undefined => {
  if (!Array.isArray(vectors) || !vectors.every(isList)) return "something that is not a list of vectors"
  if (vectors.length !== count) return `${vectors.length} vectors for ${count} texts`
  const expected = dimensions ?? Math.min(vectors[0]?.length || 1, MAX_DIMENSIONS)
  const odd = vectors.find(({ length }) => length !== expected)
  if (odd !== undefined) return `a vector of ${odd.length} numbers, where ${expected} were expected`
  const isNumber = (value: unknown): boolean => Predicate.isNumber(value) && Number.isFinite(Math.fround(value))
  return vectors.every((vector) => Array.from(vector).every(isNumber))
    ? undefined
    : "a value that is not a finite number"
}

/** Unit vectors of `dimensions` numbers each, or else a failure that says what was wrong with the answer. */
export const embedChecked = (
  embedder: Embedder["Type"],
  texts: ReadonlyArray<string>,
  kind: "query" | "document",
  dimensions: number | undefined
): Effect.Effect<Array<Float32Array>, unknown> =>
  Effect.flatMap(
    Effect.suspend(() => embedder.embed(texts, kind)),
    (vectors) => {
      const problem = problemIn(vectors, texts.length, dimensions)
      return problem === undefined
        ? Effect.succeed(vectors.map((vector) => unit(Float32Array.from(vector))))
        : Effect.fail(`it gave ${problem}`)
    }
  )
