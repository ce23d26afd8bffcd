/**
 * Sightings of files and folders on disk that the loader passed over.
 * @module
 */

import { basename, dirname, isAbsolute, join, normalize, sep } from "node:path"
import * as Effect from "effect/Effect"
import { behind, type Snapshot } from "../../service/Snapshot.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { defaultLimits } from "../../skill/Limits.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { lineageOf } from "../../system/paths.js"
import { keyLines, nameFromPath, readSource, realPathOf, type SkillSource } from "../disk.js"
import { type Folder, isMisnamed, survey } from "../survey.js"
import type { Fate, Matcher, Sighting } from "./Sighting.js"

const MAX_FOLDERS = 200_000

export interface Unlisted {
  readonly sightings: Array<Sighting>
  /** The names of the skills that were passed over, for suggestions. */
  readonly names: Set<string>
  readonly diagnostics: Array<Diagnostic>
}

type Verdict = Omit<Sighting, "path" | "name">

const verdict = (fate: Fate, reason: string): Verdict => ({ fate, reason, diagnostics: [] })

export const skippedBy = (cause: Diagnostic): Verdict => ({
  fate: cause.code === "too-deep" ? "too-deep" : "skipped",
  reason: cause.message,
  line: cause.line,
  diagnostics: [cause]
})

/** A git source gives paths in its repository, and its checkout is what is walked here. */
const isAbout = ({ path }: Diagnostic, onDisk: string): boolean =>
  path !== undefined && (isAbsolute(path) ? path === onDisk : onDisk.endsWith(sep + normalize(path)))

const isAboveFile = (cause: Diagnostic, file: string): boolean =>
  lineageOf(dirname(file)).some((folder) => isAbout(cause, folder))

const isError = ({ severity }: Diagnostic): boolean => severity === "error"

/** Why a file with a skill's name and place is not listed. The loader's own word comes before any inference. */
const verdictOn = (source: SkillSource, folder: Folder, errors: ReadonlyArray<Diagnostic>): Verdict => {
  const own = errors.find((each) => isAbout(each, source.path))
  if (own) return skippedBy(own)
  if (folder.insideIgnored !== undefined) {
    return verdict(
      "ignored",
      `It is inside ${folder.insideIgnored}, which is never searched. Move it out, or name its folder as a root.`
    )
  }
  if (folder.insideSkill !== undefined) {
    return verdict(
      "nested",
      `It is inside the skill ${folder.insideSkill}, where the search stops. Move it out, or load with nested: true.`
    )
  }
  const above = errors.find((each) => each.code !== "too-many-folders" && isAboveFile(each, source.path))
  const cause = above ?? source.diagnostics.find(isError) ?? errors.find((each) => isAboveFile(each, source.path))
  return cause
    ? skippedBy(cause)
    : verdict("skipped", "It is a valid skill that its provider did not list. If it is new, refresh.")
}

/** Looks through the roots that are folders on this disk for what the loader left out. */
export const findUnlisted = Effect.fnUntraced(function* (
  snapshot: Snapshot,
  matches: Matcher
): Effect.fn.Return<Unlisted> {
  const found: Unlisted = { sightings: [], names: new Set(), diagnostics: [] }
  const errors = snapshot.diagnostics.filter(isError)
  const listed = new Set([...snapshot.skills, ...snapshot.shadowed].flatMap(({ path }) => path ?? []))
  const listedByRealPath = new Map([...listed].filter(isAbsolute).map((path) => [realPathOf(path), path]))
  const met = new Set([
    ...listed,
    ...behind(snapshot)
      .leftOut()
      .map(({ path }) => path)
  ])

  const consider = (path: string, pathName: string, judge: (source: SkillSource) => Verdict | undefined): void => {
    if (met.has(path)) return
    met.add(path)
    const source = readSource(path, defaultLimits)
    const keys = keyLines(source.text.slice(0, defaultLimits.frontmatterBytes))
    const name = source.fields?.name
    found.names.add(name ?? pathName)
    if (![pathName, name, keys.get("name")?.value, keys.get("title")?.value].some(matches)) return
    const twin = listedByRealPath.get(realPathOf(path))
    const fate = twin ? verdict("linked", `It is the same file as ${twin}, which is read once.`) : judge(source)
    if (fate) found.sightings.push({ ...fate, name, path })
  }

  const visit = (folder: Folder): boolean => {
    const { path, files, skillFile, depth } = folder
    const judge = (source: SkillSource): Verdict => verdictOn(source, folder, errors)
    if (skillFile !== undefined) {
      consider(skillFile, basename(path), judge)
      return true
    }
    if (folder.insideSkill !== undefined || folder.insideIgnored !== undefined) return true
    const before = found.sightings.length
    for (const name of files) {
      const file = join(path, name)
      if (isMisnamed(name)) {
        consider(file, basename(path), () =>
          verdict("misnamed", `Only a file named ${SKILL_FILE} makes a folder a skill. Rename it.`)
        )
      } else if (/\.md$/i.test(name) && (depth === 0 || matches(nameFromPath(file)))) {
        const reason = `A lone Markdown file is a skill only directly in a root. Make it ${SKILL_FILE} in a folder of the skill's name.`
        consider(file, nameFromPath(file), depth === 0 ? judge : () => verdict("misnamed", reason))
      }
    }
    if (depth > 0 && found.sightings.length === before && matches(basename(path))) {
      const cause = errors.find((each) => isAbout(each, path))
      const fate = cause ? skippedBy(cause) : verdict("no-skill-file", `The folder has no ${SKILL_FILE}. Add one.`)
      found.sightings.push({ ...fate, path })
    }
    return true
  }

  /** The host refused to read these files, so they are matched by their place alone. */
  const visitUntrusted = (cause: Diagnostic) => (folder: Folder) => {
    const flat = folder.depth === 0 ? folder.files.filter((name) => /\.md$/i.test(name)) : []
    for (const path of folder.skillFile ? [folder.skillFile] : flat.map((name) => join(folder.path, name))) {
      if (matches(nameFromPath(path))) found.sightings.push({ ...skippedBy(cause), fate: "untrusted", path })
    }
    return folder.skillFile === undefined && folder.insideIgnored === undefined
  }

  for (const path of new Set(snapshot.providers.flatMap(({ searched }) => searched).filter(isAbsolute))) {
    if (yield* survey(path, MAX_FOLDERS, visit)) continue
    const message = `Only its first ${MAX_FOLDERS.toLocaleString("en-US")} folders were searched for skills that are not listed. Name a narrower root.`
    found.diagnostics.push(warning("search-cut-short", message, { path }))
  }
  for (const cause of snapshot.diagnostics) {
    if (cause.code === "root-untrusted" && cause.path) yield* survey(cause.path, MAX_FOLDERS, visitUntrusted(cause))
  }
  return found
})
