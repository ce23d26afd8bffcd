/**
 * A skill's evaluation files: trigger sets and `evals.json`. Other tools use the same names for other shapes, so a file
 * is taken whole or not at all.
 * @module
 */
import { join } from "node:path"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { isSlipFor } from "../../internal/options.js"
import { MAX_QUERY_CHARACTERS } from "../../service/search.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { notUtf8 } from "../../skill/file/parse.js"
import { EVALUATION_FOLDER, evaluationKindOf } from "../../skill/files.js"
import type { Limits } from "../../skill/Limits.js"
import { compareText, lookupKey } from "../../skill/names.js"
import { itemLines, parseJsonFile } from "../../system/json.js"
import { entriesOf, readBytes } from "../disk.js"

/** Where a query or a case is written. */
export interface Written {
  readonly path: string
  readonly line: number
}

export interface Query extends Written {
  readonly query: string
  readonly shouldTrigger: boolean
}

export interface Case extends Written {
  /** As written, or else its place in the list, from 1. */
  readonly id: string | number
  readonly prompt: string
  readonly expected: string | undefined
  /** Relative to the skill's folder. */
  readonly files: ReadonlyArray<string>
  /** At least one. */
  readonly claims: ReadonlyArray<string>
}

export interface EvaluationFiles {
  readonly queries: ReadonlyArray<Query>
  readonly cases: ReadonlyArray<Case>
  /** All are warnings, since the skill loads whatever these files hold. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const NOTHING: EvaluationFiles = { queries: [], cases: [], diagnostics: [] }

const STARTER = [
  { query: "Replace this with a request that should load the skill, in a user's own words.", should_trigger: true },
  { query: "Replace this with a request that needs the skill, and does not name its topic.", should_trigger: true },
  { query: "Replace this with a near miss: the same words, and another need.", should_trigger: false },
  { query: "Replace this with a request that is another skill's work.", should_trigger: false }
]

/** The trigger set that `init` writes. */
export const starterTriggers = {
  path: `${EVALUATION_FOLDER}/trigger-evals.json`,
  text: `${JSON.stringify(STARTER, null, 2)}\n`
}

const isProse = (value: unknown): value is string => Predicate.isString(value) && value.trim() !== ""
const isProseList = (value: unknown): value is ReadonlyArray<string> => Array.isArray(value) && value.every(isProse)

const must = <A>(holds: (value: unknown) => value is A, rule: string): Schema.Schema<A> =>
  Schema.declare(holds, { message: () => `must be ${rule}` })

const optional = <A>(schema: Schema.Schema<A>) => Schema.optionalWith(schema, { nullable: true })

const QueryItem = Schema.Struct({
  query: must(
    (value): value is string => isProse(value) && value.length <= MAX_QUERY_CHARACTERS,
    `text of 1 to ${MAX_QUERY_CHARACTERS.toLocaleString("en-US")} characters`
  ),
  should_trigger: must(Predicate.isBoolean, "true or false, without quotes")
})

const Claims = optional(must(isProseList, "a list of claims, each a sentence in quotes"))

const CaseItem = Schema.Struct({
  id: optional(must((value) => Predicate.isString(value) || Predicate.isNumber(value), "a number or text")),
  prompt: must(isProse, "text, and not empty"),
  expected_output: optional(must(Predicate.isString, "text")),
  files: optional(must(isProseList, "a list of paths")),
  assertions: Claims,
  expectations: Claims
})

const SHAPES = {
  triggers: 'A trigger set is a list such as [{ "query": "…", "should_trigger": true }]',
  cases: 'An evals.json is such as { "evals": [{ "prompt": "…", "assertions": ["…"] }] }'
}

type Kind = keyof typeof SHAPES

/** An item's fields, or what is wrong with them. Other keys are the author's own, unless one is a slip for ours. */
const decoderOf = <A, I>(schema: Schema.Schema<A, I> & { readonly fields: object }) => {
  const [decode, keys] = [Schema.decodeUnknownEither(schema), Object.keys(schema.fields)]
  return (item: unknown): Either.Either<A, string> => {
    if (!Predicate.isRecord(item)) return Either.left("it is not an object")
    for (const key of Object.keys(item)) {
      const meant = keys.find((real) => real !== "id" && !(real in item) && isSlipFor(key, real))
      if (meant !== undefined) return Either.left(`${JSON.stringify(key)} should be spelt "${meant}"`)
    }
    return Either.mapLeft(decode(item), (failure) => {
      const [first] = ParseResult.ArrayFormatter.formatErrorSync(failure)
      const key = String(first?.path[0])
      return `"${key}" ${key in item ? first?.message : "is missing"}`
    })
  }
}

const [decodeQuery, decodeCase] = [decoderOf(QueryItem), decoderOf(CaseItem)]

const toQuery = (item: unknown, at: Written): Either.Either<Query, string> =>
  Either.map(decodeQuery(item), ({ query, should_trigger }) => ({ query, shouldTrigger: should_trigger, ...at }))

const toCase = (item: unknown, at: Written, index: number): Either.Either<Case, string> =>
  Either.flatMap(decodeCase(item), ({ id = index + 1, prompt, files = [], ...wanted }) => {
    const expected = wanted.expected_output?.trim() || undefined
    const stated = [...(wanted.assertions ?? []), ...(wanted.expectations ?? [])]
    // Authors are told to add claims after a first run, so many cases have only the expected output.
    const claims = stated.length > 0 || expected === undefined ? stated : [expected]
    return claims.length > 0
      ? Either.right({ id, prompt, expected, files, claims, ...at })
      : Either.left('it has no "assertions", "expectations" or "expected_output", so there is nothing to judge')
  })

const INVALID = "eval-file-invalid"

/** Whether a diagnostic stands for a file that was not read. */
export const isRefusal = ({ code }: Diagnostic): boolean => code === INVALID

const refused = (path: string, reason: string, line?: number): EvaluationFiles => ({
  ...NOTHING,
  diagnostics: [warning("eval-file-invalid", `${reason}.`, { path, line })]
})

const withoutPlaceholders = (all: ReadonlyArray<Query>, diagnostics: ReadonlyArray<Diagnostic>): EvaluationFiles => {
  const isPlaceholder = ({ query }: Query): boolean => STARTER.some((each) => each.query === query)
  const first = all.find(isPlaceholder)
  const message = "A query is still a placeholder, and is not run. Write a request of your own."
  return {
    ...NOTHING,
    queries: all.filter((each) => !isPlaceholder(each)),
    diagnostics: first ? [...diagnostics, warning("eval-placeholder", message, first)] : diagnostics
  }
}

const parseItems = <A>(
  kind: Kind,
  items: ReadonlyArray<unknown>,
  { path, lines }: { readonly path: string; readonly lines: ReadonlyArray<number> },
  toItem: (item: unknown, at: Written, index: number) => Either.Either<A, string>
): Either.Either<Array<A>, EvaluationFiles> => {
  const parsed: Array<A> = []
  for (const [index, item] of items.entries()) {
    const line = lines[index] ?? 1
    const result = toItem(item, { path, line }, index)
    if (Either.isLeft(result))
      return Either.left(refused(path, `Item ${index + 1} is wrong: ${result.left}. ${SHAPES[kind]}`, line))
    parsed.push(result.right)
  }
  return Either.right(parsed)
}

/** What one evaluation file of the skill `name` holds. Any bytes give its items or a diagnostic. */
export const parseEvaluationFile = (kind: Kind, bytes: Uint8Array, path: string, name: string): EvaluationFiles => {
  const json = parseJsonFile(bytes, SHAPES[kind])
  if (Either.isLeft(json)) return refused(path, json.left.reason, json.left.line)
  const { json: value, text, isUtf8 } = json.right
  const holder = Predicate.isRecord(value) ? value : undefined
  const items = kind === "triggers" ? value : holder?.evals
  if (!Array.isArray(items)) {
    const what = kind === "triggers" ? "It is not a list" : 'It is not an object with a list under "evals"'
    return refused(path, `${what}. ${SHAPES[kind]}`, 1)
  }
  if (items.length === 0) return refused(path, `Its list is empty. ${SHAPES[kind]}`, 1)
  const diagnostics = isUtf8 ? [] : [warning("eval-not-utf8", notUtf8(path).message, { path })]
  if (kind === "triggers") {
    const queries = parseItems(kind, items, { path, lines: itemLines(text) }, toQuery)
    return Either.merge(Either.map(queries, (all) => withoutPlaceholders(all, diagnostics)))
  }
  const declared = holder?.skill_name
  if (isProse(declared) && lookupKey(declared) !== name) {
    const message = `Its "skill_name" is not "${name}", the skill that it is run for. Correct it, or move the file.`
    diagnostics.push(warning("eval-name-mismatch", message, { path }))
  }
  const cases = parseItems(kind, items, { path, lines: itemLines(text, "evals") }, toCase)
  return Either.merge(Either.map(cases, (all) => ({ ...NOTHING, cases: all, diagnostics })))
}

/** The evaluation files in a skill's folder, by their paths from there. */
export const evaluationFilesIn = (folder: string): Array<string> =>
  entriesOf(folder)
    .flatMap(({ name }) =>
      name.toLowerCase() === EVALUATION_FOLDER
        ? entriesOf(join(folder, name)).map((entry) => `${name}/${entry.name}`)
        : name
    )
    .filter((path) => evaluationKindOf(path) !== undefined)
    .sort(compareText)

/** All that the evaluation files in a skill's folder hold. */
export const readEvaluationFiles = (folder: string, name: string, limits: Limits): EvaluationFiles => {
  const all = evaluationFilesIn(folder).map((inside) => {
    const path = join(folder, inside)
    return Either.match(readBytes(path, limits), {
      onLeft: ({ message }) => refused(path, message.replace(/\.$/, "")),
      onRight: (bytes) => parseEvaluationFile(evaluationKindOf(inside) ?? "triggers", bytes, path, name)
    })
  })
  return {
    queries: all.flatMap(({ queries }) => queries),
    cases: all.flatMap(({ cases }) => cases),
    diagnostics: all.flatMap(({ diagnostics }) => diagnostics)
  }
}
