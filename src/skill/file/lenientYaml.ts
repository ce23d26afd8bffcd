import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { type Diagnostic, type Position, warning } from "../Diagnostic.js"
import { headOf, type Line } from "./entries.js"
import { knownKey } from "./keys.js"
import { parsePlainYaml } from "./plainYaml.js"
import { repairYaml } from "./repair.js"
import { parseYaml, type YamlProblem } from "./yaml.js"

export type YamlMap = Readonly<Record<string, unknown>>

export interface LenientYaml {
  readonly map: YamlMap
  /** One for each repair. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** The lines that a repair dropped or made part of a text. */
  readonly absorbed: ReadonlyArray<Line>
  /** It has no comment, escape or other syntax that an author may not have meant. */
  readonly isPlain: boolean
}

const MAX_NOTES = 20
const none: ReadonlyArray<never> = []

/** Whether the parser let a key's line pass as something else, such as the rest of an unclosed quote. */
const hidesKey = (text: string, map: YamlMap): boolean => {
  const seen = new Set<string>()
  return text.split("\n").some((line) => {
    if (/^[\u00a0\u2000-\u200b\u202f\u3000\ufeff]/.test(line)) return true
    const key = headOf(line)?.key
    if (key === undefined || knownKey(key) === undefined) return false
    return !Object.hasOwn(map, key) || seen.size === seen.add(key).size
  })
}

const lacksSpaceInMetadata = (text: string, { metadata }: YamlMap): boolean =>
  typeof metadata === "string" && /^metadata: *\n +[\w-]+:\S/m.test(text)

/** Reads a YAML map, and repairs it where it is invalid and has one clear meaning. `at` places a line from zero. */
export const readYamlMap = (
  text: string,
  budget: number,
  at: (line: number) => Position
): Either.Either<LenientYaml, YamlProblem> => {
  const plain = parsePlainYaml(text)
  if (plain !== undefined && !lacksSpaceInMetadata(text, plain))
    return Either.right({ map: plain, diagnostics: none, absorbed: none, isPlain: true })

  const parsed = Either.filterOrLeft(
    Either.map(parseYaml(text, budget), (value) => value ?? {}),
    Predicate.isRecord,
    (): YamlProblem => ({ reason: 'it is not a map of "key: value" lines', line: 0 })
  )
  if (Either.isLeft(parsed) && parsed.left.isTooLarge) return Either.left(parsed.left)
  if (Either.isRight(parsed) && !hidesKey(text, parsed.right) && !lacksSpaceInMetadata(text, parsed.right))
    return Either.right({ map: parsed.right, diagnostics: none, absorbed: none, isPlain: false })

  const problem = Either.isLeft(parsed) ? parsed.left : { reason: "a quote, bracket or indent hides a key", line: 0 }
  const repair = repairYaml(text, budget)
  if (repair === undefined) return Either.left(problem)
  if (repair === "TooBroken")
    return Either.left({ ...problem, reason: `${problem.reason}, the first of too many mistakes to repair` })
  const repaired = parseYaml(repair.text, budget)
  if (Either.isLeft(repaired)) return Either.left(repaired.left.isTooLarge ? repaired.left : problem)
  if (!Predicate.isRecord(repaired.right)) return Either.left(problem)
  const notes =
    repair.notes.length > 0
      ? repair.notes.toSorted((left, right) => left.line - right.line)
      : [{ line: problem.line, message: `This is not valid YAML (${problem.reason}), and was read key by key.` }]
  const diagnostics = notes.slice(0, MAX_NOTES).map(({ line, message }, index) => {
    const more = index === MAX_NOTES - 1 ? notes.length - MAX_NOTES : 0
    return warning("yaml-repaired", more > 0 ? `${message} ${more} more repairs follow it.` : message, at(line))
  })
  return Either.right({ map: repaired.right, diagnostics, absorbed: repair.absorbed, isPlain: false })
}
