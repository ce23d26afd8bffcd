/**
 * Which copy wins, where several skills below one root have one name. Folders, git checkouts and stores all ask here.
 * @module
 */
import { perObject } from "../../internal/frozen.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { aliasOf, slug } from "../../skill/names.js"
import { isHidden, isSkillFileName } from "../../skill/paths.js"
import { type Candidate, OriginalNameKey } from "../Provider.js"
import { ownEntry } from "./entries.js"
import type { DirectoryEntry } from "./FileTree.js"

/** What a walk has learnt of a folder on its way down. */
export interface Place {
  /** The folder of the plugin that ships its skills, and its name. */
  readonly pluginRoot?: string
  readonly plugin?: string
  /** Where the root's own manifests name this folder, among all that they name. */
  readonly placeInManifest?: number | undefined
  /** The root itself is a folder of skills. */
  readonly isSkillsFolder?: boolean
  /** Its skills are there for a test. */
  readonly isFixture?: boolean
}

export const CLIENT_FOLDERS = [".agents", ".claude", ".codex", ".github", ".gemini", ".cursor", ".opencode"]

export const isSkillsName = (name: string): boolean => /^skills?$/i.test(name)

const FIXTURES = /^(?:_{0,2}fixtures?_{0,2}|tests?[-_]?(?:data|fixtures?)|__tests__|__mocks__)$/i

/**
 * Whether the skills below a folder are there for a test. In a skills folder, `tests` is a category like any other.
 * `way` gives the names that lead from the root to the folder.
 */
export const holdsFixtures = (
  place: Place,
  name: string,
  entries: ReadonlyArray<DirectoryEntry>,
  way: () => ReadonlyArray<string>
): boolean =>
  !ownEntry(entries) &&
  (FIXTURES.test(name) || (/^tests?$/i.test(name) && !place.isSkillsFolder && !way().some(isSkillsName)))

/** A hidden folder's `skills` counts only if it is a client's, so that a backup gains nothing by having one. */
const leadsToSkillsFolder = (folders: ReadonlyArray<string>): boolean => {
  const at = folders.findIndex(isSkillsName)
  const above = folders.slice(0, CLIENT_FOLDERS.includes(folders[at - 1] ?? "") ? at - 1 : at)
  return at >= 0 && !above.some(isHidden)
}

/** A skill, with what the walk knew of the place where it lies. */
export interface Copy {
  readonly candidate: Candidate
  readonly root: Place
}

/** The lower wins, at the first number that differs. */
const standingOf = ({ candidate: { name }, root }: Copy, way: ReadonlyArray<string>): Array<number> => {
  const [names, file = ""] = [way.slice(1), way.at(-1)]
  const isFlat = !isSkillFileName(file)
  const own = isFlat ? file.slice(0, -".md".length) : (way.at(-2) ?? "")
  return [
    Number(root.isFixture === true),
    root.placeInManifest ?? Number.MAX_SAFE_INTEGER,
    Number(!(root.isSkillsFolder || root.plugin !== undefined || leadsToSkillsFolder(names.slice(0, -2)))),
    Number(names.some(isHidden)),
    Number(isFlat),
    Number(slug(own) !== name),
    names.length
  ]
}

const byStanding = (left: ReadonlyArray<number>, right: ReadonlyArray<number>): number =>
  left.map((each, at) => each - (right[at] ?? 0)).find((difference) => difference !== 0) ?? 0

/** A skill that declares `tram/setup` as its name, and lost that of its folder, under the name `tram-setup`. */
const renamed = perObject((candidate: Candidate): Candidate => {
  const alias = aliasOf(candidate) ?? ""
  const [, leaf] = /.[:/]([^:/]+)$/.exec(alias) ?? []
  const name = leaf !== undefined && slug(leaf) === candidate.name ? slug(alias) : undefined
  return name === undefined ? candidate : Object.freeze({ ...candidate, name, [OriginalNameKey]: candidate.name })
})

/** The positions of the copies of each name that has several. */
const clashesIn = (copies: ReadonlyArray<Copy>, firsts: Map<string, number>): Iterable<Array<number>> => {
  const clashes = new Map<number, Array<number>>()
  copies.forEach(({ candidate: { name } }, at) => {
    const first = firsts.get(name)
    if (first === undefined) firsts.set(name, at)
    else if (clashes.get(first)?.push(at) === undefined) clashes.set(first, [first, at])
  })
  return clashes.values()
}

/**
 * One root's candidates, of which the first of each name is its winner. Only those that clash are moved. `wayTo` gives
 * the root's own name, and then the names that lead to a copy's file.
 */
export const inPrecedence = <C extends Copy>(
  copies: ReadonlyArray<C>,
  wayTo: (copy: C) => ReadonlyArray<string>
): { readonly candidates: Array<Candidate>; readonly diagnostics: Array<Diagnostic> } => {
  const candidates = copies.map(({ candidate }) => candidate)
  const diagnostics: Array<Diagnostic> = []
  const taken = new Map<string, number>()
  for (const positions of clashesIn(copies, taken)) {
    const ranked = positions
      .flatMap((at) => copies.slice(at, at + 1))
      .map((copy) => ({ candidate: copy.candidate, standing: standingOf(copy, wayTo(copy)) }))
      .sort((left, right) => byStanding(left.standing, right.standing))
    const winner = ranked[0]?.candidate
    for (const [index, { candidate }] of ranked.entries()) {
      const other = winner && aliasOf(candidate) !== aliasOf(winner) ? renamed(candidate) : candidate
      const isRenamed = !taken.has(other.name)
      candidates[positions[index] ?? 0] = isRenamed ? other : candidate
      const message = `Another skill has the name "${candidate.name}", so this one loads as "${other.name}".`
      if (isRenamed) diagnostics.push(warning("name-taken", message, candidate))
    }
  }
  return { candidates, diagnostics }
}
