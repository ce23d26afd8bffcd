/**
 * What there is to say about a checkout. A repository holds much besides skills, so only what concerns a skill is said,
 * and by its path in the repository.
 * @module
 */
import { realpathSync } from "node:fs"
import { basename, dirname, posix, relative, sep } from "node:path"
import * as Either from "effect/Either"
import { once } from "../../internal/frozen.js"
import { listFew } from "../../internal/text.js"
import type { Discovery } from "../../provider/Provider.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { isSkillFileName } from "../../skill/paths.js"
import { describeStandIn } from "../../skill/standIns.js"
import type { Gap, Manifest } from "./store.js"
import { regionOf } from "./tree.js"

/** The path in the repository of a path below `files`, the checkout's folder. */
export const repositoryPathOf = (files: string, path: string): string =>
  path.slice(files.length + 1).replaceAll(sep, "/")

/** The same, with the repository's links followed. */
export const resolvedPathOf = (files: string, path: string): string =>
  Either.getOrElse(
    Either.try(() => relative(realpathSync.native(files), realpathSync.native(path)).replaceAll(sep, "/")),
    () => repositoryPathOf(files, path)
  )

const SUBMODULES = "Submodules are not fetched."

const describeGap = ({ kind, path }: Gap): Diagnostic => {
  switch (kind) {
    case "link":
      return error("link-outside", "It was left out, because the link leads out of the repository or in a loop.", {
        path
      })
    case "name":
      return error("git-file-skipped", "It was left out, because this disk cannot safely hold it by that name.", {
        path
      })
    case "submodule":
      return warning("git-submodule", `${SUBMODULES} Add its repository as a source of its own.`, { path })
    case "lfs":
      return describeStandIn({ kind }, { path })
  }
}

const NAMED_FOR_SKILLS = /(?:^|\/)\.?skills?\/|skill[^/]*$/i

/** The diagnostics of a checkout in `files`: those of its scan, and one for each gap that costs a skill something. */
export const diagnosticsOf = (
  url: string,
  files: string,
  { gaps, links = [], blobs }: Manifest,
  { candidates, diagnostics = [] }: Discovery
): Array<Diagnostic> => {
  if (gaps.length === 0 && diagnostics.length === 0) return []
  const skills = once(() => {
    const folders = candidates.flatMap(({ path = "" }) =>
      isSkillFileName(basename(path)) ? [resolvedPathOf(files, dirname(path))] : []
    )
    return { region: regionOf(folders, new Map(links)), parents: new Set(folders.map(posix.dirname)) }
  })
  const skillFiles = once(() =>
    regionOf((blobs ?? []).flatMap(([path]) => (isSkillFileName(posix.basename(path)) ? [path] : [])))
  )
  /** What is missing may itself have been a skill. With no skill at all, anything may be the reason. */
  const mayConcernSkill = (path: string): boolean =>
    candidates.length === 0 ||
    NAMED_FOR_SKILLS.test(path) ||
    skills().parents.has(posix.dirname(path)) ||
    skills().region.holds(path)
  const isTold = ({ kind, path }: Gap): boolean =>
    kind === "lfs" ? skills().region.holds(path) : mayConcernSkill(path)
  const isAboutSkill = ({ code, path = files }: Diagnostic): boolean => {
    if (code === "link-broken") return mayConcernSkill(repositoryPathOf(files, path))
    return code !== "too-deep" || blobs === undefined || skillFiles().leadsTo(resolvedPathOf(files, path))
  }
  const inRepository = ({ path, message, ...rest }: Diagnostic): Diagnostic => ({
    ...rest,
    message: message.replaceAll(files + sep, "").replaceAll(files, "the repository"),
    ...(path !== undefined && { path: path.startsWith(files) ? repositoryPathOf(files, path) || "." : path })
  })

  const others = gaps.flatMap((gap) => (gap.kind === "submodule" && !isTold(gap) ? [gap.path] : []))
  return [
    ...gaps.filter(isTold).map(describeGap),
    ...(others.length > 0
      ? [warning("git-submodule", `${SUBMODULES} Any skills in ${listFew(others)} are missing.`)]
      : []),
    ...diagnostics.filter(isAboutSkill).map(inRepository)
  ].map((each) => ({ ...each, message: `${each.message} (${url})` }))
}
