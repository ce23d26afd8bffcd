/**
 * What the archive formats have in common: a skill's files, an archive's members, the limits and the refusals.
 * @module
 */
import { shorten } from "../internal/text.js"
import { maxFilesWithClutter } from "../skill/files.js"
import type { Limits } from "../skill/Limits.js"
import { InvalidSkill, LimitExceeded } from "../skill/SkillError.js"

export interface ArchiveFile {
  readonly content: Uint8Array
  readonly executable: boolean
  /** It was a symbolic link to a secret, whatever its own name. */
  readonly hidesSecret?: boolean
}

/** A skill's files, by their normalised paths. */
export type ArchiveFiles = ReadonlyMap<string, ArchiveFile>

/** An entry as its archive spells it. Nothing in it is checked yet. */
export type Member =
  | ({ readonly kind: "file"; readonly name: string } & ArchiveFile)
  | { readonly kind: "folder"; readonly name: string }
  | { readonly kind: "symlink" | "hardlink"; readonly name: string; readonly target: string }

export type ArchiveLimits = Pick<Limits, "archiveBytes" | "filesPerSkill">

export type ArchiveError = InvalidSkill | LimitExceeded

export const quoted = (name: string): string => JSON.stringify(shorten(name, 120))

export const refused = (reason: string): InvalidSkill =>
  new InvalidSkill({ reason: `its archive is refused, because ${reason}` })

export const tooLarge = ({ archiveBytes }: ArchiveLimits): LimitExceeded =>
  new LimitExceeded({ subject: "The unpacked archive", limit: "archiveBytes", maximum: archiveBytes })

export const tooMany = (maximum: number): LimitExceeded =>
  new LimitExceeded({ subject: "The number of files in the archive", limit: "filesPerSkill", maximum })

/** Folders have entries too, and so do `SKILL.md` and the root. */
const membersFor = (files: number): number => 2 * (files + 1)

export const maxMembers = (limits: ArchiveLimits): number => membersFor(maxFilesWithClutter(limits))

export const tooManyMembers = (limits: ArchiveLimits): LimitExceeded => tooMany(maxFilesWithClutter(limits))

/**
 * The size of an archive whose files are within the limits, with room for each one's headers and padding. Clutter gets
 * no room of its own, or small limits would admit a large download.
 */
export const maxPackedBytes = ({ archiveBytes, filesPerSkill }: ArchiveLimits): number =>
  archiveBytes + 2048 * (membersFor(filesPerSkill) + 8)
