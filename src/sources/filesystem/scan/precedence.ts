/**
 * Which copy wins, where several skills below one root have one name. Folders and git checkouts both ask here.
 * @module
 */
import { basename, relative, sep } from "node:path"
import { perObject } from "../../../internal/frozen.js"
import { type Candidate, OriginalNameKey } from "../../../provider/Provider.js"
import { type Diagnostic, warning } from "../../../skill/Diagnostic.js"
import { aliasOf, slug } from "../../../skill/names.js"
import { isHidden, isSkillFileName } from "../../../skill/paths.js"
import { CLIENT_FOLDERS, type Root } from "../roots.js"

/** The bins of editors, desktops and file servers. */
const TRASH = /^(?:[._]trash(?:es|-\d+)?|\.stversions|\$recycle\.bin|[#@]recycle)$/i

/** Whether a folder holds what was deleted. One that is plainly called `trash` may instead be a skill of that name. */
export const isTrash = (name: string, isSkill: boolean): boolean =>
  TRASH.test(name) || (!isSkill && name.toLowerCase() === "trash")

/** The names on the way from a root to a path below it. */
export const namesBelow = (root: Root, path: string): Array<string> => relative(root.path, path).split(sep)

const isSkillsName = (name: string): boolean => /^skills?$/i.test(name)

/** A repository may be called `skills` too, and keep them in a folder of that name. */
export const isSkillsFolder = (root: Root, isRepository: boolean): boolean =>
  root.source !== "explicit" || (isSkillsName(basename(root.path)) && !isRepository)

const FIXTURES = /^(?:_{0,2}fixtures?_{0,2}|tests?[-_]?(?:data|fixtures?)|__tests__|__mocks__)$/i

/** Whether the skills below a folder are there for a test. In a skills folder, `tests` is a category like any other. */
export const holdsFixtures = (root: Root, name: string, path: string): boolean =>
  FIXTURES.test(name) || (/^tests?$/i.test(name) && !root.isSkillsFolder && !namesBelow(root, path).some(isSkillsName))

/** A hidden folder's `skills` counts only if it is a client's, so that a backup gains nothing by having one. */
const leadsToSkillsFolder = (folders: ReadonlyArray<string>): boolean => {
  const at = folders.findIndex(isSkillsName)
  const above = folders.slice(0, CLIENT_FOLDERS.includes(folders[at - 1] ?? "") ? at - 1 : at)
  return at >= 0 && !above.some(isHidden)
}

/** A skill, with what the walk knew of the place where it lies. */
export interface Copy {
  readonly candidate: Candidate
  readonly root: Root
}

/** The lower wins, at the first number that differs. */
const standingOf = ({ candidate: { name, locator }, root }: Copy): Array<number> => {
  const names = namesBelow(root, locator)
  const isFlat = !isSkillFileName(basename(locator))
  const own = isFlat ? basename(locator).slice(0, -".md".length) : (names.at(-2) ?? basename(root.path))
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

/** One root's candidates, of which the first of each name is its winner. Only those that clash are moved. */
export const inPrecedence = (
  copies: ReadonlyArray<Copy>
): { readonly candidates: Array<Candidate>; readonly diagnostics: Array<Diagnostic> } => {
  const candidates = copies.map(({ candidate }) => candidate)
  const diagnostics: Array<Diagnostic> = []
  const taken = new Map<string, number>()
  for (const positions of clashesIn(copies, taken)) {
    const ranked = positions
      .flatMap((at) => copies[at] ?? [])
      .map((copy) => ({ candidate: copy.candidate, standing: standingOf(copy) }))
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
