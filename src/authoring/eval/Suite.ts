/**
 * What there is to evaluate: each of the service's skills that lies at a given path, with what its files ask.
 * @module
 */

import { basename, dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { forEachInSlices } from "../../internal/slices.js"
import { sharedFiles } from "../../service/exports.js"
import type { Skills } from "../../service/Skills.js"
import type { Snapshot } from "../../service/Snapshot.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { isForEvaluation } from "../../skill/files.js"
import type { Limits } from "../../skill/Limits.js"
import { compareText } from "../../skill/names.js"
import { isHidden, isSkillFileName } from "../../skill/paths.js"
import { type ShadowedSkill, type SkillDescriptor, whyWithheld } from "../../skill/Skill.js"
import type { SkillFiles } from "../../skill/Tool.js"
import { readWholeSkill } from "../../skill/wholeSkill.js"
import { refusalByLock } from "../../sources/filesystem/lock/LockedSkill.js"
import { folderOf } from "../../sources/filesystem/reader.js"
import { hexDigestOf } from "../../system/digest.js"
import { lineageOf } from "../../system/paths.js"
import { entriesOf, realPathOf, statOf } from "../disk.js"
import { type Case, evaluationFilesIn, isRefusal, type Query, readEvaluationFiles } from "./files.js"
import { RunFailed } from "./Model.js"

export interface Suite {
  readonly name: string
  /** Its `SKILL.md`. */
  readonly path: string
  readonly queries: ReadonlyArray<Query>
  readonly cases: ReadonlyArray<Case>
}

export interface Found {
  readonly suites: ReadonlyArray<Suite>
  /** The names of the skills at the paths that have no evaluation files. */
  readonly untested: ReadonlyArray<string>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** A skill's own file stands for its folder. */
const placeOf = (given: string): string => {
  const path = resolve(given)
  return folderOf(path) ?? path
}

const isSkillFolder = (folder: string): boolean => entriesOf(folder).some(({ name }) => isSkillFileName(name))

/** The skills beside one. The folder above may be anything, such as a home folder, so it is not searched whole. */
const neighboursOf = (folder: string): Array<string> => {
  if (!isSkillFolder(folder) || statOf(join(folder, ".git")) !== undefined) return [folder]
  const above = dirname(folder)
  if (basename(above).toLowerCase() === "skills") return [above]
  const beside = entriesOf(above).flatMap(({ name }) => (isHidden(name) ? [] : join(above, name)))
  return [folder, ...beside.filter(isSkillFolder).sort(compareText)]
}

/**
 * The roots that a service needs to evaluate these paths, with those that are `named`. Where no source is named, a
 * skill's rivals are the skills beside it.
 */
export const rootsFor = (
  paths: ReadonlyArray<string>,
  named: ReadonlyArray<string>,
  hasOtherSource: boolean
): Array<string> => {
  const covered = new Set(named.map((root) => realPathOf(resolve(root))))
  const folders = paths
    .map(placeOf)
    .filter((path) => statOf(path)?.isDirectory() && !lineageOf(realPathOf(path)).some((each) => covered.has(each)))
  if (named.length > 0 || hasOtherSource) return [...new Set([...folders, ...named])]
  const roots = new Set<string>()
  // A shell's `*` names every skill of one folder, which is then read once.
  for (const folder of folders) if (!roots.has(folder)) for (const root of neighboursOf(folder)) roots.add(root)
  return [...roots]
}

const whyNotEvaluable = (skill: SkillDescriptor | ShadowedSkill): string | undefined => {
  if ("shadowedBy" in skill) {
    const { path, provider } = skill.shadowedBy
    return `has lost its name to ${path ?? `a skill of provider "${provider}"`}. Leave one of them out.`
  }
  return skill.withheld ? whyWithheld(skill) : undefined
}

/** A skill's suite, less what cannot be run, and the reasons. */
const suiteOf = (
  skill: SkillDescriptor,
  path: string,
  { limits, hasModel }: { readonly limits: Limits; readonly hasModel: boolean }
): { readonly suite?: Suite; readonly diagnostics: ReadonlyArray<Diagnostic> } => {
  const { name } = skill
  const closed = (why: string): Diagnostic => error("eval-skill-closed", `"${name}" ${why}`, { path })
  const why = whyNotEvaluable(skill)
  if (why !== undefined) return { diagnostics: [closed(why)] }
  const files = readEvaluationFiles(dirname(path), name, limits)
  const diagnostics = files.diagnostics.map(
    (each): Diagnostic => (isRefusal(each) ? { ...each, severity: "error" } : each)
  )
  if (!skill.modelInvocable && files.queries.length > 0)
    diagnostics.push(closed("is closed to models, so no query can trigger it. Open it, or remove its trigger set."))
  const [first] = files.cases
  if (!hasModel && first !== undefined)
    diagnostics.push(
      warning("eval-needs-model", "Its cases were not run, since they need a model.", { path: first.path })
    )
  const [queries, cases] = [skill.modelInvocable ? files.queries : [], hasModel ? files.cases : []]
  return { diagnostics, ...(queries.length + cases.length > 0 && { suite: { name, path, queries, cases } }) }
}

const explainEmpty = (path: string, hasSkills: boolean): Diagnostic => {
  if (statOf(path) === undefined)
    return error("path-missing", "There is no such file or folder. Check the path.", { path })
  return hasSkills
    ? error(
        "no-evals",
        "There is nothing to run here. Add queries in evals/trigger-evals.json, or cases and a model.",
        {
          path
        }
      )
    : error("no-skills", "No skill of the given sources is here. Name a skill's folder, or a folder of such folders.", {
        path
      })
}

/** The suites of a catalog's skills that lie at these paths. A path with nothing to run is an error. */
export const findSuites = Effect.fnUntraced(function* (
  snapshot: Snapshot,
  paths: ReadonlyArray<string>,
  options: { readonly limits: Limits; readonly hasModel: boolean }
): Effect.fn.Return<Found> {
  const places = paths.map(placeOf).map((path) => ({ path, hasSkills: false, isAnswered: false }))
  const byFolder = new Map<string, typeof places>()
  for (const place of places)
    for (const folder of new Set([place.path, realPathOf(place.path)]))
      byFolder.set(folder, [...(byFolder.get(folder) ?? []), place])
  const placesAround = (file: string): typeof places => {
    const path = folderOf(file) ?? file
    return [...new Set([path, realPathOf(path)])].flatMap(lineageOf).flatMap((folder) => byFolder.get(folder) ?? [])
  }
  const hasFiles = (file: string): boolean =>
    folderOf(file) !== undefined && evaluationFilesIn(dirname(file)).length > 0

  const found = { suites: [] as Array<Suite>, untested: [] as Array<string>, diagnostics: [] as Array<Diagnostic> }
  yield* forEachInSlices([...snapshot.skills, ...snapshot.shadowed], (skill) => {
    const { path, resourceBase } = skill
    const around = path === undefined || resourceBase?.kind === "url" ? [] : placesAround(path)
    if (path === undefined || around.length === 0) return
    for (const place of around) place.hasSkills = true
    if (!hasFiles(path)) return void found.untested.push(skill.name)
    const { suite, diagnostics } = suiteOf(skill, path, options)
    if (suite) found.suites.push(suite)
    found.diagnostics.push(...diagnostics)
    if (suite || diagnostics.some(({ severity }) => severity === "error"))
      for (const place of around) place.isAnswered = true
  })
  // A skill that no longer loads must not pass by having dropped out of the catalog.
  for (const problem of snapshot.diagnostics) {
    const around =
      problem.severity === "error" && problem.path && hasFiles(problem.path) ? placesAround(problem.path) : []
    if (around.length > 0) found.diagnostics.push(problem)
    for (const place of around) place.isAnswered = true
  }
  for (const { path, hasSkills, isAnswered } of places)
    if (!isAnswered) found.diagnostics.push(explainEmpty(path, hasSkills))
  if (places.length === 0) found.diagnostics.push(error("no-skills", "No path was given, so nothing was evaluated."))
  return found
})

/** Evaluation files are read from the disk, so a lock is asked about them here. */
export const withoutDrifted = Effect.fnUntraced(function* (skills: Skills, found: Found): Effect.fn.Return<Found> {
  const [drifted, suites] = yield* Effect.partition(found.suites, (suite) =>
    Effect.flatMap(refusalByLock(skills, suite.name), (reason) =>
      reason === undefined
        ? Effect.succeed(suite)
        : Effect.fail(error("eval-skill-closed", reason, { path: suite.path }))
    )
  )
  return { ...found, suites, diagnostics: [...found.diagnostics, ...drifted] }
})

/** Changes with any file of a skill but those for evaluation, so that a cached answer is always of this version. */
export const contentDigestOf = (skills: Skills, name: string, limits: Limits): Effect.Effect<string, RunFailed> => {
  const shared = sharedFiles(skills, undefined)
  const files: SkillFiles = {
    ...shared,
    listResources: (skill) =>
      Effect.map(shared.listResources(skill), (all) => all.filter(({ path }) => !isForEvaluation(path)))
  }
  return readWholeSkill(files, name, limits, ({ path, content }) => Effect.succeed([path, hexDigestOf(content)])).pipe(
    Effect.mapBoth({
      onSuccess: (digests) => hexDigestOf(JSON.stringify(digests)),
      onFailure: ({ message }) => new RunFailed({ message })
    })
  )
}
