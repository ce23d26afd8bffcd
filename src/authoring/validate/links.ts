/**
 * Links in a skill's body: finding those that point at files, and reporting those that lead nowhere.
 * @module
 */
import { dirname, join, posix } from "node:path"
import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { MAX_PATH_LENGTH, pathSegments } from "../../skill/paths.js"
import { type SkillSource, statOf } from "../disk.js"
import { bodyLineOf, figure } from "./advice.js"

interface FileLink {
  /** Decoded, without its fragment or query. */
  readonly target: string
  /** From zero. */
  readonly line: number
}

// No pattern here can cross the place where its next match might begin, so each line is read in linear time.
const FENCE = /^[\s>]*(?:(?:[-*+]|\d{1,9}[.)]) +)?(`{3,}|~{3,})(.*)/s
const INLINE =
  /(?<!\\)\[(?:[^[\]]|\[[^[\]]*\]\([^()[\]]*\))*\]\( ?(?:<([^<>]*)>|((?:[^\s()[\]]|\([^\s()[\]]*\))+))(?= ?\)| ["'])/g
const IMAGE = /!\[[^[\]]*\]\(([^\s()[\]<>]+)\)\]/g
const DEFINITION = /^ {0,3}\[[^^\]][^\]]*\]: +<?([^\s<>]+)>?(?: +["'(].*)?$/

/** A line without its code spans: a run of backticks pairs with the next run of the same length. */
const withoutCode = (line: string): string => {
  if (!line.includes("`")) return line
  const parts = line.split(/(`+)/)
  const last = new Map(parts.map((part, index) => [part, index]))
  let open: string | undefined
  return parts
    .filter((part, index) => {
      const wasOpen = open !== undefined
      if (part === open) open = undefined
      else if (!wasOpen && index % 2 === 1 && last.get(part) !== index) open = part
      return !wasOpen && open === undefined
    })
    .join("")
}

/** The file that a destination names. URLs, anchors, absolute paths and placeholders such as `url` or `{name}.md` name none. */
const fileOf = (destination: string): string | undefined => {
  if (destination.length > MAX_PATH_LENGTH) return undefined
  const written = destination.replace(/^(?:\{baseDir\}|\$\{CLAUDE_SKILL_DIR\})\//, "./").replace(/[#?].*/s, "")
  if (/^(?:[a-z][a-z\d+.-]*:|[/~]|www\.)|[{}$*<>|"…]|\.\.\./i.test(written) || !/\/|\.\w/.test(written))
    return undefined
  const unescaped = written.replace(/\\([_() ])/g, "$1")
  return Either.getOrElse(
    Either.try(() => decodeURIComponent(unescaped)),
    () => unescaped
  )
}

const withoutComments = (text: string): string =>
  text.replace(/^ {0,3}<!--.*?(?:-->|(?!.))/gms, (comment) => comment.replace(/[^\n]+/g, ""))

/** The links and images of a Markdown text that point at files, outside code and comments. */
export const fileLinks = (markdown: string): Array<FileLink> => {
  let fence: string | undefined
  const prose = markdown.split("\n").map((content) => {
    const [, marker, rest = ""] = FENCE.exec(content) ?? []
    if (fence !== undefined) {
      if (marker?.startsWith(fence) && rest.trim() === "") fence = undefined
    } else if (marker === undefined || (marker.startsWith("`") && rest.includes("`"))) return withoutCode(content)
    else fence = marker
    return ""
  })
  return withoutComments(prose.join("\n"))
    .split("\n")
    .flatMap((content, line) =>
      content.includes("]")
        ? [...content.matchAll(INLINE), ...content.matchAll(IMAGE), DEFINITION.exec(content)].flatMap((match) => {
            const target = match ? fileOf(match[1] ?? match[2] ?? "") : undefined
            return target === undefined ? [] : [{ target, line }]
          })
        : []
    )
}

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
