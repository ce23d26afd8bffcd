/**
 * Links in a skill's body: finding those that point at files, and reporting those that no reader can follow.
 * @module
 */
import { dirname, join, posix } from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { listFew } from "../../internal/text.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { MAX_PATH_LENGTH, pathSegments } from "../../skill/paths.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import { holdsSkillFile, type Reach } from "../../sources/filesystem/reach.js"
import { isWithin, lineageOf } from "../../system/paths.js"
import { realPathOf, type SkillSource, statOf } from "../disk.js"
import { bodyLineOf, figure } from "./advice.js"
import type { Contents } from "./contents.js"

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
const missingAdvice = (
  source: SkillSource,
  links: ReadonlyArray<FileLink>,
  files: ReadonlyArray<string>
): Array<Diagnostic> => {
  const nameOf = (path: string): string => posix.basename(path).toLowerCase()
  const byName = new Map(files.map((file) => [nameOf(file), file]))
  const byFoldedPath = new Map(files.map((file) => [file.toLowerCase(), file]))
  const exists = (path: string): boolean => statOf(join(dirname(source.path), path)) !== undefined
  const own = new Set(files)
  const seen = new Set<string>()
  const broken = links.flatMap(({ target, line }) => {
    const path = pathSegments(target).join("/")
    if (own.has(path) || seen.has(path)) return []
    seen.add(path)
    // The wrong letter case works on some disks and not on others, so the disk is not asked about it.
    const recased = byFoldedPath.get(path.toLowerCase())
    if (recased === undefined && exists(path)) return []
    return [{ target, path, line, near: recased ?? byName.get(nameOf(path)) }]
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

/** A model that asks for another skill's file is told the right call, and one may read its plugin's shared files. */
const canBeFollowed = Effect.fnUntraced(function* (
  reach: Reach | undefined,
  target: string
): Effect.fn.Return<boolean> {
  if (reach !== undefined && (yield* reach.judgeShared(realPathOf(target))) === undefined) return true
  return yield* Effect.exists(lineageOf(target), (folder) => holdsSkillFile(nodeDisk, folder))
})

/** One finding for the links to files that are there for the author alone, since they lie outside the skill's folder. */
const leavingAdvice = Effect.fnUntraced(function* (
  source: SkillSource,
  links: ReadonlyArray<FileLink>,
  reach: Reach | undefined
): Effect.fn.Return<Array<Diagnostic>> {
  const folder = dirname(source.path)
  const lines = new Map<string, number>()
  for (const { target, line } of links) if (!lines.has(target)) lines.set(target, line)
  const lost = yield* Effect.filter(lines, ([target]) => {
    const path = join(folder, target)
    const leaves = (reach === undefined || !isWithin(folder, path)) && statOf(path) !== undefined
    return leaves ? Effect.negate(canBeFollowed(reach, path)) : Effect.succeed(false)
  })
  const [first] = lost
  if (first === undefined) return []
  const what = `The ${lost.length === 1 ? "link" : "links"} to ${listFew(lost.map(([target]) => `"${target}"`))}`
  const message = `${what} cannot be followed by a model, or in a copy of the skill. Put each file in the skill's folder, or a symbolic link to it.`
  return [warning("link-leaves", message, { path: source.path, line: first[1] })]
})

/** The links in the body that no reader can follow. A flat skill has no files, and no `reach`. */
export const linkAdvice = (source: SkillSource, { files, reach }: Contents): Effect.Effect<Array<Diagnostic>> => {
  const firstLine = bodyLineOf(source)
  const links = fileLinks(source.body).map(({ target, line }) => ({ target, line: firstLine + line }))
  return Effect.map(leavingAdvice(source, links, reach), (leaving) => [
    ...missingAdvice(source, links, files),
    ...leaving
  ])
}
