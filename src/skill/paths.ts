/**
 * Paths inside a skill. They use `/` on every system, and never leave the skill's folder.
 * @module
 */
import * as Either from "effect/Either"
import { normalize, percentDecoded, shorten } from "../internal/text.js"
import { InvalidResourcePath } from "./SkillError.js"

export const SKILL_FILE = "SKILL.md"
export const MAX_PATH_LENGTH = 4096
export const LEAVES_THE_SKILL = "it leads outside the skill's folder"

export const REPOSITORY_DATA = "a repository's own data is not part of a skill"

export const BELONGS_TO_ANOTHER = "it belongs to another skill"

export const isSkillFileName = (name: string): boolean =>
  name.length === SKILL_FILE.length && name.toLowerCase() === "skill.md"

/** Whether a name is that of a dot file or a dot folder. */
export const isHidden = (name: string): boolean => name.startsWith(".")

/** The extensions of a packed skill. A `.skill` file is a zip. */
export const ARCHIVE_EXTENSION = /\.(?:skill|zip|tgz|tar\.gz)$/i

export const isAbsolutePath = (path: string): boolean => /^(?:[\\/]|[a-zA-Z]:[\\/])/.test(path)

/** The segments of a path with `.` and `..` resolved. Any `..` that is left stands at the front. */
export const pathSegments = (path: string, separator: string | RegExp = /[\\/]/): Array<string> => {
  const segments: Array<string> = []
  for (const segment of path.split(separator)) {
    if (segment === ".." && segments.length > 0 && segments.at(-1) !== "..") segments.pop()
    else if (segment !== "" && segment !== ".") segments.push(segment)
  }
  return segments
}

/** The one spelling of a path inside a skill. A backslash separates too, since Windows would read it so. */
export const normalizeResourcePath = (path: string): Either.Either<string, InvalidResourcePath> => {
  const refuse = (reason: string): Either.Either<never, InvalidResourcePath> =>
    Either.left(new InvalidResourcePath({ path: path.length > MAX_PATH_LENGTH ? shorten(path, 80) : path, reason }))
  if (path.length > MAX_PATH_LENGTH) return refuse(`it is longer than ${MAX_PATH_LENGTH} characters`)
  if (path.includes("\0")) return refuse("it holds a NUL character")
  if (isAbsolutePath(path)) return refuse("it is absolute")
  const segments = pathSegments(path)
  if (segments.length === 0) return refuse("it names no file")
  if (segments[0] === "..") return refuse(LEAVES_THE_SKILL)
  const normal = segments.join("/")
  if (isAbsolutePath(normal)) return refuse("it is absolute")
  return Either.right(isSkillFileName(normal) ? SKILL_FILE : normal)
}

export const foldPath = (path: string): string => normalize(path, "NFC").toLowerCase()

/** The exact path, or else the only one that differs from it in letter case or Unicode composition. */
export const matchPath = (wanted: string, paths: ReadonlyArray<string>): string | undefined => {
  if (paths.includes(wanted)) return wanted
  const folded = foldPath(wanted)
  const alike = paths.filter((path) => foldPath(path) === folded)
  return alike.length === 1 ? alike[0] : undefined
}

/** `{baseDir}`, `${CLAUDE_SKILL_DIR}`, `$SKILL_DIR`, `<skill-path>` and the like, at the start of a path. */
const FOLDER_VARIABLE =
  /^(?:\$?\{\{?|[$<%[])(?:\w{1,20}_)?(?:skill|base)[ _-]?(?:dir|directory|folder|root|path)(?:\}\}?|[>%\]])?(?:[\\/]|$)/i

/** `#north`, `?raw=1` or `:12-20`, at the end of a path. */
const PLACE_IN_FILE = /(?:#[^#/]*|\?\w+=[^?/]*|:\d+(?:[-:]\d+)?)$/

/**
 * The path that a mention in a skill's text stands for: without quotes, a link's brackets, an `@`, the skill's folder as
 * a variable, URI or name, an anchor, a query, a line number, or percent escapes. Each may be part of a real name, so
 * try a path as it is written first.
 */
export const plainPath = (mention: string, skill: string): string => {
  if (mention.length > MAX_PATH_LENGTH) return mention
  const bare = mention
    .trim()
    .replace(/^!?\[[^\]]*\]\((.*)\)$/, "$1")
    .replace(/^[`"'](.*)[`"']$|^<([^<>]*\.[^<>]*)>$/, "$1$2")
    .replace(/^@/, "")
  const folder =
    FOLDER_VARIABLE.exec(bare)?.[0] ?? [`skill://${skill}/`, `${skill}/`].find((each) => bare.startsWith(each))
  return percentDecoded(bare.slice(folder?.length).replace(PLACE_IN_FILE, "")) || "."
}

const withoutExtension = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, "")

/** The few paths that a wrong one may have meant: those with its file name, and of them the ones that end most like it. */
export const nearPaths = (wanted: string, paths: ReadonlyArray<string>, count = 3): Array<string> => {
  const [name = "", ...folders] = pathSegments(foldPath(wanted)).reverse()
  const near = paths.flatMap((path) => {
    const [own = "", ...above] = foldPath(path).split("/").reverse()
    if (own !== name && withoutExtension(own) !== name) return []
    const differing = above.findIndex((folder, index) => folder !== folders[index])
    return [{ path, likeness: differing < 0 ? above.length : differing }]
  })
  const best = near.reduce((most, { likeness }) => Math.max(most, likeness), 0)
  return near.flatMap(({ path, likeness }) => (likeness === best ? [path] : [])).slice(0, count)
}
