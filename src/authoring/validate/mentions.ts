/**
 * Files of a skill that a model would never find, since nothing mentions them.
 * @module
 */
import { dirname, join, posix } from "node:path"
import * as Either from "effect/Either"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { SIDECAR_PATH } from "../../skill/file/sidecar.js"
import { isForEvaluation } from "../../skill/files.js"
import type { Limits } from "../../skill/Limits.js"
import { readBytes, type SkillSource, textOf } from "../disk.js"
import { figure } from "./advice.js"

/** Files that are there for people or for tools, which a model has no need to find. */
const HOUSEKEEPING = [
  /(?:^|\/)[._]/,
  /(?:^|\/)(?:tests?|evals?|fixtures)\//i,
  /(?:^|\/)(?:readme|licen[cs]e|notice|copying|changelog|contributing|authors|attribution|third.party)[^/]*$/i,
  /(?:^|\/)(?:package|package-lock|tsconfig|metadata|plugin)\.json$|(?:\.lock|requirements\.txt|pyproject\.toml)$/,
  /(?:^|\/)test[-_][^/]*$|[._]test\.\w+$/
]

const NAMES_SHOWN = 3

const wordsOf = (text: string): Array<string> => text.toLowerCase().match(/[\p{L}\p{N}_./-]+/gu) ?? []

/** What a word may refer to: a file by its name, a folder (`name/`), or a module or rule by its stem. */
const referencesOf = (word: string): Array<string> => {
  let end = word.length
  while (word[end - 1] === ".") end--
  const segments = word.slice(0, end).split("/")
  const last = segments.at(-1) ?? ""
  if (last === "") return [`${segments.at(-2)}/`]
  return segments.length > 1 ? [last, `${last}/`, ...last.split(".", 1)] : [last, ...last.split(".")]
}

/** The references that reach a file. A bare stem does only for code, or if it is too particular to be chance. */
const namesOf = (file: string): Array<string> => {
  const segments = file.split("/").map((segment) => wordsOf(segment).at(-1) ?? segment)
  const { base, name, ext } = posix.parse(segments.pop() ?? "")
  const byStem = /[-_]/.test(name) || /^\.(?:py|[cm]?[jt]sx?)$/.test(ext)
  return [base, ...(byStem ? [name] : []), ...segments.map((folder) => `${folder}/`)]
}

/** One finding for the files that nothing leads to: neither `SKILL.md`, nor any file that it leads to. */
export const mentionAdvice = (source: SkillSource, files: ReadonlyArray<string>, limits: Limits): Array<Diagnostic> => {
  const unmentioned = new Set(
    files.filter(
      (file) => file !== SIDECAR_PATH && !isForEvaluation(file) && !HOUSEKEEPING.some((kind) => kind.test(file))
    )
  )
  const waiting = new Map<string, Array<string>>()
  for (const file of files) {
    for (const name of namesOf(file))
      waiting
        .set(name, waiting.get(name) ?? [])
        .get(name)
        ?.push(file)
  }
  const reached = new Set<string>(files.filter((file) => file === SIDECAR_PATH))
  const follow = (text: string): void => {
    for (const word of new Set(wordsOf(text))) {
      for (const reference of referencesOf(word)) {
        for (const file of waiting.get(reference) ?? []) {
          reached.add(file)
          unmentioned.delete(file)
        }
        waiting.delete(reference)
      }
    }
  }
  if (unmentioned.size > 0) follow(source.text.replaceAll("%20", " "))
  for (const file of reached) {
    if (unmentioned.size === 0) break
    const bytes = Either.getOrUndefined(readBytes(join(dirname(source.path), file), limits))
    if (bytes !== undefined && !bytes.includes(0)) follow(textOf(bytes))
  }
  if (unmentioned.size === 0) return []
  const rest = unmentioned.size - NAMES_SHOWN
  const names = [...unmentioned].slice(0, NAMES_SHOWN).join(", ") + (rest > 0 ? ` and ${figure(rest)} more` : "")
  const message = `Nothing mentions ${names}. Say when to use ${unmentioned.size === 1 ? "it, or remove it" : "them, or remove them"}.`
  return [warning("file-unmentioned", message, { path: source.path })]
}
