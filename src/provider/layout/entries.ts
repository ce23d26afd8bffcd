/**
 * What the entries of a folder mean to a search for skills. The walk of a disk and the walk of a store both ask here.
 * A root has the depth 0, and its entries the depth 1.
 * @module
 */
import { type Diagnostic, error, type Position, warning } from "../../skill/Diagnostic.js"
import { isSkipped, marksEnvironment } from "../../skill/files.js"
import { type Limits, overLimit } from "../../skill/Limits.js"
import { ARCHIVE_EXTENSION, isHidden, isSkillFileName, SKILL_FILE } from "../../skill/paths.js"
import type { DirectoryEntry } from "./FileTree.js"

export interface WalkSettings {
  readonly limits: Limits
  readonly nested: boolean
}

const isSkillEntry = ({ name }: DirectoryEntry): boolean => name === SKILL_FILE || isSkillFileName(name)

/** The entry that makes a folder a skill. */
export const ownEntry = (entries: ReadonlyArray<DirectoryEntry>): DirectoryEntry | undefined => {
  const first = entries.find(isSkillEntry)
  return first === undefined || first.name === SKILL_FILE
    ? first
    : (entries.find(({ name }) => name === SKILL_FILE) ?? first)
}

/** Whether the search goes no further down, if the folder at this depth is a skill. */
export const endsAtSkill = ({ nested }: WalkSettings, depth: number): boolean => !nested && depth > 0

/** The bins of editors, desktops and file servers. */
const TRASH = /^(?:[._]trash(?:es|-\d+)?|\.stversions|\$recycle\.bin|[#@]recycle)$/i

/** Whether a folder holds what was deleted. One that is plainly called `trash` may instead be a skill of that name. */
export const isTrash = (name: string, isSkill: boolean): boolean =>
  TRASH.test(name) || (!isSkill && name.toLowerCase() === "trash")

/** Whether a folder that has proved to be no skill is left unsearched. */
export const isDeadEnd = (name: string, entries: ReadonlyArray<DirectoryEntry>, depth: number): boolean =>
  entries.some(marksEnvironment) || (depth > 0 && isTrash(name, false))

/** The diagnostic for a folder that lies too far down to be searched, if it does. */
export const tooDeep = (folder: Position, depth: number, limits: Limits): Diagnostic | undefined =>
  depth > limits.depth + 1
    ? error("too-deep", `It was not searched. ${overLimit("Its depth below the root", "depth", limits.depth)}`, folder)
    : undefined

export const tooManyFolders = (root: Position, { foldersPerRoot }: Limits): Diagnostic =>
  error(
    "too-many-folders",
    `The search stopped. ${overLimit("The number of folders", "foldersPerRoot", foldersPerRoot)}`,
    root
  )

/** `reason` follows "because". */
export const unreadableAt = (path: string, reason: string): Diagnostic =>
  error("unreadable", `It was skipped, because ${reason}.`, { path })

const isMarkdown = (name: string): boolean => /\.md$/i.test(name)

/** Whether an entry is a file or a link that is worth a look. The Markdown beside a skill's own file is that skill's. */
export const isLooseFile = ({ name, kind }: DirectoryEntry, isInSkill: boolean): boolean =>
  kind !== "directory" && !isSkipped(name) && !(isInSkill && isMarkdown(name))

/** Whether a loose file may be a skill without a folder. */
export const mayBeFlatSkill = (name: string, depth: number): boolean => depth === 1 && isMarkdown(name)

/** Whether an entry is a folder that the search goes into. */
export const isSubfolder = ({ name, kind }: DirectoryEntry, isInSkill: boolean): boolean =>
  kind === "directory" && !isSkipped(name) && !(isInSkill && isSkillFileName(name))

const IN_SKILLS = /(?:^|[\\/])skills(?:[\\/]|$)/

/**
 * Whether a loose file is worth opening as a link that git checked out as text. Reading every file would make a walk
 * as slow as its repository is large.
 */
export const mayBeTextLink = (folder: string, name: string, depth: number): boolean =>
  name === "skills" || (!name.includes(".") && (depth === 1 || IN_SKILLS.test(folder)))

const PACKED = "This looks like a packed skill, and was not opened. Unpack it here, or give the file itself to --root."

/** A warning for each `.skill` file that is not unpacked beside itself, and with `anyArchive` for other archives too. */
export const packedSkillsIn = (
  entries: ReadonlyArray<DirectoryEntry>,
  anyArchive: boolean,
  pathOf: (name: string) => string
): Array<Diagnostic> => {
  const extension = anyArchive ? ARCHIVE_EXTENSION : /\.skill$/i
  const packed = entries.filter(({ name, kind }) => kind === "file" && !isHidden(name) && extension.test(name))
  if (packed.length === 0) return []
  const names = new Set(entries.map(({ name }) => name))
  return packed
    .filter(({ name }) => !names.has(name.replace(extension, "")))
    .map(({ name }) => warning("skill-packed", PACKED, { path: pathOf(name) }))
}
