/**
 * Packed skills that a walk meets. It opens no archive, so it says that they are there.
 * @module
 */
import { type Diagnostic, warning } from "../../../skill/Diagnostic.js"
import { ARCHIVE_EXTENSION, isHidden } from "../../../skill/paths.js"
import type { DirectoryEntry } from "../Disk.js"
import { below } from "./Tree.js"

const MESSAGE = "This looks like a packed skill, and was not opened. Unpack it here, or give the file itself to --root."

/** A warning for each `.skill` file that is not unpacked beside itself, and with `anyArchive` for other archives too. */
export const packedSkillsIn = (
  folder: string,
  entries: ReadonlyArray<DirectoryEntry>,
  anyArchive: boolean
): Array<Diagnostic> => {
  const extension = anyArchive ? ARCHIVE_EXTENSION : /\.skill$/i
  const packed = entries.filter(({ name, kind }) => kind === "file" && !isHidden(name) && extension.test(name))
  if (packed.length === 0) return []
  const names = new Set(entries.map(({ name }) => name))
  return packed
    .filter(({ name }) => !names.has(name.replace(extension, "")))
    .map(({ name }) => warning("skill-packed", MESSAGE, { path: below(folder, name) }))
}
