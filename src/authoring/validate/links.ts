import * as Either from "effect/Either"
import { MAX_PATH_LENGTH } from "../../skill/paths.js"

export interface FileLink {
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
