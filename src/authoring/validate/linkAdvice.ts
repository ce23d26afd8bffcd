import { dirname, join, posix } from "node:path"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { pathSegments } from "../../skill/resourcePath.js"
import { type SkillSource, statOf } from "../disk.js"
import { bodyLineOf } from "./advice.js"
import { fileLinks } from "./links.js"

/** Links in the body that lead nowhere, each target once. `files` are the skill's own, for suggestions. */
export const linkAdvice = (source: SkillSource, files: ReadonlyArray<string>): Array<Diagnostic> => {
  const firstLine = bodyLineOf(source)
  const nameOf = (path: string): string => posix.basename(path).toLowerCase()
  const byName = new Map(files.map((file) => [nameOf(file), file]))
  const byFoldedPath = new Map(files.map((file) => [file.toLowerCase(), file]))
  const own = new Set(files)
  const seen = new Set<string>()
  return fileLinks(source.body).flatMap(({ target, line }) => {
    const path = pathSegments(target).join("/")
    if (own.has(path) || seen.has(path)) return []
    seen.add(path)
    // The wrong letter case works on some disks and not on others, so the disk is not asked about it.
    const recased = byFoldedPath.get(path.toLowerCase())
    if (recased === undefined && statOf(join(dirname(source.path), path)) !== undefined) return []
    const near = recased ?? byName.get(nameOf(path))
    const cure = near === undefined ? "Add the file, or remove the link." : `Did you mean "${near}"?`
    const at = { path: source.path, line: firstLine + line }
    return [warning("link-missing", `The link to "${target}" leads to no file. ${cure}`, at)]
  })
}
