/**
 * A URL that names one skill, by its `SKILL.md` or its archive. The download stands in for an index of that skill.
 * @module
 */
import * as Effect from "effect/Effect"
import { maxPackedBytes } from "../../archive/Archive.js"
import { loneFile, parsePacked } from "../../archive/packedSkill.js"
import { unpack } from "../../archive/unpack.js"
import { percentDecoded } from "../../internal/text.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { ARCHIVE_EXTENSION, isSkillFileName } from "../../skill/paths.js"
import { InvalidSkill, type SourceError } from "../../skill/SkillError.js"
import type { Copy } from "./copies.js"
import type { Wanted } from "./download.js"
import type { Settings } from "./options.js"
import { IN_ARCHIVE, type RemoteIndex, underPin } from "./remoteIndex.js"

const MARKDOWN = /\.md$/i

// Fetch gives the start of a gzip that is cut as if it were all, and no digest would tell.
const headers = { "accept-encoding": "identity" }

/** What to ask for, if the URL may be that of one skill. */
export const loneDownload = ({ site: { url }, layout, limits }: Settings): Wanted | undefined => {
  if (layout !== undefined) return undefined
  if (MARKDOWN.test(url.pathname)) return { url, limit: "skillFileBytes", headers }
  return ARCHIVE_EXTENSION.test(url.pathname)
    ? { url, limit: "archiveBytes", maxBytes: maxPackedBytes(limits), headers }
    : undefined
}

/** For a skill that declares no name. */
const nameIn = ({ pathname, hostname }: URL): string => {
  const [file = "", folder] = percentDecoded(pathname).split("/").reverse()
  return isSkillFileName(file) ? folder || hostname : file.replace(MARKDOWN, "").replace(ARCHIVE_EXTENSION, "")
}

/** A relative link, or a path in one of the usual folders. */
const OTHER_FILE =
  /\]\((?![a-z]+:|[#/])([^\s()]{1,200})\)|(?<![\w/.-])((?:references|scripts|assets)\/[\w./-]{0,200}\w)/i

const absentFiles = (body: string, path: string): Array<Diagnostic> => {
  const [, linked, mentioned = linked] = OTHER_FILE.exec(body) ?? []
  if (mentioned === undefined) return []
  const message = `It mentions "${mentioned}", but this URL gives no other file. Name the skill's site, archive or repository.`
  return [warning("skill-file-alone", message, { path })]
}

export const indexOfOne = Effect.fnUntraced(function* (
  { bytes, digest }: Copy,
  settings: Settings
): Effect.fn.Return<RemoteIndex, SourceError> {
  const { site, limits } = settings
  const { url } = site
  const path = url.href
  const kind = MARKDOWN.test(url.pathname) ? "skill-md" : "archive"
  const content = kind === "archive" ? yield* unpack(bytes, limits) : loneFile(bytes)
  const parsed = parsePacked(content, { path, folder: nameIn(url), limits })
  if (parsed.fields === undefined) {
    const cause = parsed.diagnostics.find(({ severity }) => severity === "error")
    return yield* new InvalidSkill({ path, line: cause?.line, reason: cause?.message ?? "It is not a skill." })
  }
  const { name } = parsed.fields
  const diagnostics = [...parsed.diagnostics, ...(kind === "archive" ? [] : absentFiles(parsed.body, path))]
  const candidate = Object.freeze({ ...parsed.fields, source: path, path, resourceBase: IN_ARCHIVE, locator: name })
  const entry = underPin({ kind, name, url: path, digest, candidate, content }, { url, settings }, (diagnostic) =>
    diagnostics.push(diagnostic)
  )
  return { entries: new Map([[name, entry]]), candidates: [entry.candidate], bare: [], diagnostics }
})
