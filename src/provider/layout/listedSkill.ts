/**
 * What a listing makes of a file that may be a skill, and of the sidecar beside it.
 * @module
 */
import { freezeThrough } from "../../internal/frozen.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { fileTooLarge, type ParseOptions, parseSkillHead } from "../../skill/file/parse.js"
import { type SidecarPolicy, underSidecar } from "../../skill/file/sidecar.js"
import type { ResourceBase } from "../../skill/Skill.js"
import { describeStandIn, standInOf } from "../../skill/standIns.js"
import { type Candidate, FixtureKey } from "../Provider.js"
import type { Place } from "./precedence.js"

/** A candidate, or else the diagnostics that say why there is none. Prose has neither. */
export interface ListedSkill {
  readonly candidate: Candidate | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** A file that may be a skill. Its path is its locator. */
export interface FoundFile extends ParseOptions {
  readonly root: Place & Pick<Candidate, "source" | "rank">
  /** A flat `<name>.md` has none. */
  readonly resourceBase: ResourceBase | undefined
}

/** What a flat file has in place of a folder's name. */
export const flatNameOf = (fileName: string): string => fileName.slice(0, -".md".length)

const none: ReadonlyArray<Diagnostic> = []

const isProse = ({ code }: Diagnostic): boolean => code === "frontmatter-missing" || code === "description-missing"

/** Gives nothing when it needs more of the file's `size` bytes, which it never does once that is over the limit. */
export const listedSkill = (file: FoundFile, bytes: Uint8Array, size: number): ListedSkill | undefined => {
  const { path, root, resourceBase, limits } = file
  const head = parseSkillHead(bytes, bytes.length >= size, file)
  if (resourceBase === undefined && head?.diagnostics.some(isProse)) {
    const standIn = standInOf(bytes)
    return { candidate: undefined, diagnostics: standIn?.kind === "link" ? [describeStandIn(standIn, { path })] : none }
  }
  if (size > limits.skillFileBytes) return { candidate: undefined, diagnostics: [fileTooLarge(path, limits)] }
  if (head === undefined) return undefined
  const diagnostics = head.diagnostics.length === 0 ? none : head.diagnostics
  if (head.fields === undefined) return { candidate: undefined, diagnostics }
  // The fields are new and nobody else's, and adding to them costs far less than a copy.
  const candidate: Candidate = Object.assign(head.fields, {
    locator: path,
    path,
    source: root.source,
    rank: root.rank,
    plugin: root.plugin,
    resourceBase
  })
  if (root.isFixture) Object.assign(candidate, { [FixtureKey]: true })
  return { candidate: freezeThrough(candidate), diagnostics }
}

/** The same skill under its sidecar's policy, as a new candidate. */
export const governedBy = ({ candidate, diagnostics }: ListedSkill, policy: SidecarPolicy): ListedSkill => ({
  candidate: candidate && Object.freeze({ ...underSidecar(candidate, policy) }),
  diagnostics: [...diagnostics, ...policy.diagnostics]
})

export const isSameList = <A>(
  left: ReadonlyArray<A>,
  right: ReadonlyArray<A>,
  isSame: (a: A, b?: A) => boolean = Object.is
): boolean => left.length === right.length && left.every((each, at) => isSame(each, right[at]))

export const isSameDiagnostic = (left: Diagnostic, right?: Diagnostic): boolean =>
  left.code === right?.code && left.path === right.path && left.line === right.line && left.message === right.message
