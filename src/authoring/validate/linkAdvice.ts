import { dirname, join, posix } from "node:path"
import * as Arr from "effect/Array"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { pathSegments } from "../../skill/paths.js"
import { type SkillSource, statOf } from "../disk.js"
import { bodyLineOf, figure } from "./advice.js"
import { fileLinks } from "./links.js"

/** Links in the body that lead nowhere, each target once. `files` are the skill's own, for suggestions. */
export const linkAdvice = (source: SkillSource, files: ReadonlyArray<string>): Array<Diagnostic> => {
  const firstLine = bodyLineOf(source)
  const nameOf = (path: string): string => posix.basename(path).toLowerCase()
  const byName = new Map(files.map((file) => [nameOf(file), file]))
  const byFoldedPath = new Map(files.map((file) => [file.toLowerCase(), file]))
  const exists = (path: string): boolean => statOf(join(dirname(source.path), path)) !== undefined
  const own = new Set(files)
  const seen = new Set<string>()
  const broken = fileLinks(source.body).flatMap(({ target, line }) => {
    const path = pathSegments(target).join("/")
    if (own.has(path) || seen.has(path)) return []
    seen.add(path)
    // The wrong letter case works on some disks and not on others, so the disk is not asked about it.
    const recased = byFoldedPath.get(path.toLowerCase())
    if (recased === undefined && exists(path)) return []
    return [{ target, path, line: firstLine + line, near: recased ?? byName.get(nameOf(path)) }]
  })

  // Links into a folder that is not there have one cause, and get one finding.
  const causes = Arr.groupBy(broken, ({ path, near }) => {
    const folder = /^(?:\.\.\/)*[^/]+\//.exec(path)?.[0]
    return near === undefined && folder !== undefined && !exists(folder) ? folder : `./${path}`
  })
  return Object.entries(causes).map(([folder, [{ target, line, near }, ...others]]) => {
    const cure = near === undefined ? "Add the file, or remove the link." : `Did you mean "${near}"?`
    const message =
      others.length === 0
        ? `The link to "${target}" leads to no file. ${cure}`
        : `The link to "${target}" and ${figure(others.length)} more lead into "${folder}", which does not exist. Add it, or remove the links.`
    return warning("link-missing", message, { path: source.path, line })
  })
}
