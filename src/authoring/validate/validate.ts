/**
 * `validate`: errors and advice for skills on disk, each by itself and then together.
 * @module
 */
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { atLeast, checkKnownOptions, checkOptions, keysOnly } from "../../internal/options.js"
import { type Diagnostic, error, hasNoError, warning } from "../../skill/Diagnostic.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { compareText } from "../../skill/names.js"
import type { Surroundings } from "../../sources/filesystem/reach.js"
import { folderOf } from "../../sources/filesystem/reader.js"
import { realPathOf } from "../disk.js"
import { budgetErrors, type TokenBudget } from "./budgets.js"
import { type Check, type CheckedSkill, checkSkill } from "./checkSkill.js"
import { findSkills } from "./findSkills.js"
import { overlapAdvice } from "./overlap.js"

/** How skills are checked. */
export interface ValidateOptions {
  /** Makes every breach of the Agent Skills specification an error, though the skill would load. */
  readonly strict?: boolean | undefined
  /** Makes an error of any cost over these estimates. There is no budget by default. */
  readonly maxTokens?: TokenBudget | undefined
  readonly limits?: Partial<Limits> | undefined
  /** Runs after each skill. */
  readonly onProgress?: ((checked: number, total: number) => Effect.Effect<void>) | undefined
}

/** What `validate` found. Paths are absolute. */
export interface Validation {
  /** There is no error. There may be warnings. */
  readonly valid: boolean
  readonly skills: ReadonlyArray<CheckedSkill>
  /** By file, then by line. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** Skills that differ and share a name. Plain copies lose nothing, whichever of them wins. */
const duplicates = (checks: ReadonlyArray<Check>): Array<Diagnostic> => {
  const firsts = new Map<string, Check>()
  return checks.flatMap((check) => {
    const { name, path } = check.skill
    if (name === null) return []
    const first = firsts.get(name) ?? check
    firsts.set(name, first)
    if (first.digest === check.digest) return []
    const message = `A different skill, ${first.skill.path}, is also named "${name}", and only one can have that name. Rename one.`
    return [warning("name-duplicate", message, { path })]
  })
}

export const byPosition = (left: Diagnostic, right: Diagnostic): number =>
  compareText(left.path ?? "", right.path ?? "") || (left.line ?? 0) - (right.line ?? 0)

/**
 * Checks skills on disk. Each path is a `SKILL.md`, a skill's folder or a folder of many; one with no skill is an error.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { validate } from "effect-skills/authoring"
 *
 * const { valid, diagnostics } = await Effect.runPromise(validate(["./skills"]))
 * ```
 */
export const validate = Effect.fn("Authoring.validate")(function* (
  paths: ReadonlyArray<string>,
  options: ValidateOptions = {}
): Effect.fn.Return<Validation> {
  checkKnownOptions("validate", options, keysOnly("strict", "maxTokens", "limits", "onProgress"))
  const { maxTokens = {} } = options
  checkOptions("maxTokens", maxTokens, { perTurn: atLeast(0), perLoad: atLeast(0) })
  const limits = resolveLimits(options.limits)
  const found = yield* Effect.forEach(paths, (path) => findSkills(resolve(path), limits))
  const byRealPath = new Map<string, string>()
  for (const file of found.flatMap(({ files }) => files)) {
    const real = realPathOf(file)
    if (!byRealPath.has(real)) byRealPath.set(real, file)
  }
  const folders = new Set(Array.from(byRealPath.values(), (file) => realPathOf(folderOf(file) ?? file)))
  const skillAt: Surroundings["skillAt"] = (real) =>
    byRealPath.has(real) ? "file" : folders.has(real) ? "folder" : undefined
  const checks = yield* Effect.forEach(byRealPath.values(), (file, index) =>
    Effect.tap(checkSkill(file, { limits, strict: options.strict === true }, skillAt), () =>
      options.onProgress?.(index + 1, byRealPath.size)
    )
  )
  const skills = checks.map(({ skill }) => skill)
  const overlaps = yield* overlapAdvice(checks.flatMap(({ pitch }) => pitch ?? []))
  const all = [...found, ...checks]
    .flatMap(({ diagnostics }) => diagnostics)
    .concat(duplicates(checks), overlaps, budgetErrors(skills, maxTokens))
  if (paths.length === 0) all.push(error("no-skills", "No path was given, so nothing was checked."))
  const once = new Map(all.map((each) => [JSON.stringify([each.path, each.line, each.message]), each]))
  const diagnostics = [...once.values()].sort(byPosition)
  return {
    valid: hasNoError(diagnostics),
    skills,
    diagnostics
  }
})
