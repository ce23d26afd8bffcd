/**
 * From an untrusted archive to a skill's files in memory: every path is checked, and each link becomes a copy.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { yieldToEventLoop } from "../internal/slices.js"
import { lowerBound } from "../internal/sorted.js"
import { exceededFileLimit, isSecret, maxFilesWithClutter, omissionOf } from "../skill/files.js"
import { isAbsolutePath, isSkillFileName, MAX_PATH_LENGTH, normalizeResourcePath, SKILL_FILE } from "../skill/paths.js"
import {
  type ArchiveError,
  type ArchiveFile,
  type ArchiveFiles,
  type ArchiveLimits,
  type Member,
  quoted,
  refused,
  tooLarge,
  tooMany,
  tooManyMembers
} from "./Archive.js"
import { isGzip } from "./decompress.js"
import { readTarGz } from "./tar.js"
import { isZip, readZip } from "./zip.js"

export interface Link {
  readonly kind: "symlink" | "hardlink"
  readonly target: string
}

const MAX_STEPS = 128

const parentOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf("/"), 0))

/** The path that a link ends at, step by step as a disk would find it. Nothing if it leaves the root or goes in a loop. */
export const followLink = (path: string, links: ReadonlyMap<string, Link>): string | undefined => {
  let reached = path
  const ahead: Array<string> = []
  for (let steps = 0; steps < MAX_STEPS; steps++) {
    const link = links.get(reached)
    if (link !== undefined) {
      if (isAbsolutePath(link.target)) return undefined
      reached = link.kind === "hardlink" ? "" : parentOf(reached)
      ahead.push(...link.target.split(/[\\/]/, MAX_STEPS).reverse())
    }
    const segment = ahead.pop()
    if (segment === undefined) return reached
    if (segment === "..") {
      if (reached === "") return undefined
      reached = parentOf(reached)
    } else if (segment !== "" && segment !== ".") reached = reached === "" ? segment : `${reached}/${segment}`
  }
  return undefined
}

/** A path as an archive or an index may spell it: no `..` even where that stays inside. The left is the reason. */
export const listedPath = (name: string): Either.Either<string, string> =>
  /(?:^|[\\/])\.\.(?:[\\/]|$)/.test(name)
    ? Either.left('it has a ".." segment')
    : normalizeResourcePath(name).pipe(
        Either.mapLeft(({ reason }) => reason),
        Either.filterOrLeft(
          (path) => !isAbsolutePath(path),
          () => "it is absolute"
        )
      )

const isRoot = ({ kind, name }: Member): boolean => kind === "folder" && /^\.?\/?$/.test(name) && name !== "/"

/** What archivers on macOS add. */
const isFinderData = (path: string): boolean => path.startsWith("__MACOSX/")

const APPLE_DOUBLE = [0, 5, 22, 7]

/** The `._name` in which macOS's tar keeps a file's attributes. That of the root is `._.`. */
const isAppleDouble = (member: Member): boolean =>
  member.kind === "file" &&
  /(?:^|\/)\._[^/]*$/.test(member.name) &&
  APPLE_DOUBLE.every((byte, at) => member.content[at] === byte)

function* below(sorted: ReadonlyArray<string>, folder: string): Generator<string, undefined> {
  const prefix = `${folder}/`
  let at = lowerBound(sorted, (path) => path < prefix)
  for (let path = sorted[at]; path?.startsWith(prefix); path = sorted[++at]) yield path
}

/**
 * The members without the one folder around them all, which zipping a skill's folder adds. It goes before any check,
 * so that each holds for the skill's own root.
 */
const unwrapped = (members: ReadonlyArray<Member>): readonly [ReadonlyArray<Member>, wrapper?: string] => {
  const namesOf = (name: string): Array<string> => Either.getOrElse(listedPath(name), () => "").split("/")
  const skillFiles = members.flatMap(({ kind, name }) => {
    const names = kind !== "folder" && /skill\.md$/i.test(name) ? namesOf(name) : []
    return names.length <= 2 && isSkillFileName(names.at(-1) ?? "") ? [names] : []
  })
  const [wrapper = "", inner] = skillFiles[0] ?? []
  if (skillFiles.length !== 1 || inner === undefined) return [members]
  const inside = (name: string): string | undefined => {
    const [first, ...rest] = namesOf(name)
    return first === wrapper && rest.length > 0 ? rest.join("/") : undefined
  }
  const moved: Array<Member> = []
  for (const member of members) {
    const name = inside(member.name)
    if (name === undefined) {
      const isLitter = omissionOf(namesOf(member.name)[0] ?? "")?.reason === "clutter"
      if (!(isLitter || isRoot(member) || (member.kind === "folder" && namesOf(member.name)[0] !== "")))
        return [members]
    } else if (member.kind === "hardlink") moved.push({ ...member, name, target: inside(member.target) ?? ".." })
    else moved.push({ ...member, name })
  }
  return [moved, wrapper]
}

/** As on disk, a link does not bring a secret out under a harmless name. */
const linkedTo = (target: string, file: ArchiveFile): ArchiveFile =>
  isSecret(target) ? { ...file, hidesSecret: true } : file

/** A skill's files, and the folder that was packed. */
export interface UnpackedFolder {
  readonly files: ArchiveFiles
  /** The name of the one folder around them all. */
  readonly wrapper: string | undefined
}

/** The skill that these members make up. One bad member refuses it all. */
export const assemble = Effect.fnUntraced(function* (
  given: ReadonlyArray<Member>,
  limits: ArchiveLimits
): Effect.fn.Return<UnpackedFolder, ArchiveError> {
  const [members, wrapper] = unwrapped(given)
  const files = new Map<string, ArchiveFile>()
  const links = new Map<string, Link>()
  let total = 0
  const add = (path: string, { content, executable, hidesSecret }: ArchiveFile): Effect.Effect<void, ArchiveError> => {
    files.set(path, { content, executable, ...(hidesSecret && { hidesSecret }) })
    total += content.length
    if (path.length > MAX_PATH_LENGTH) return refused(`the path ${quoted(path)} is too long`)
    // A link named "C:" is harmless until a file is put below it.
    if (isAbsolutePath(path)) return refused(`the path ${quoted(path)} is absolute`)
    if (total > limits.archiveBytes) return tooLarge(limits)
    return files.size > maxFilesWithClutter(limits) ? tooManyMembers(limits) : Effect.void
  }

  for (const member of members) {
    if (isRoot(member) || isAppleDouble(member)) continue
    const path = yield* Either.mapLeft(listedPath(member.name), (reason) =>
      refused(`of ${quoted(member.name)}: ${reason}`)
    )
    if (member.kind === "folder" || isFinderData(path)) continue
    if (files.has(path) || links.has(path)) return yield* refused(`it has ${quoted(path)} twice`)
    if (member.kind === "file") yield* add(path, member)
    else if (member.target.length <= MAX_PATH_LENGTH) links.set(path, member)
    else return yield* refused(`the link ${quoted(path)} is too long`)
  }
  const paths = [...files.keys(), ...links.keys()].sort()
  const both = paths.find((path) => below(paths, path).next().done !== true)
  if (both !== undefined) return yield* refused(`${quoted(both)} is both a file and a folder`)

  // A link becomes a copy. One that dangles, or leads to a folder that holds it, has nothing to copy.
  const folderLinks: Array<readonly [string, string]> = []
  for (const path of links.keys()) {
    yield* yieldToEventLoop
    const target = followLink(path, links)
    if (target === undefined) return yield* refused(`the link ${quoted(path)} leads outside the skill, or in a loop`)
    const file = files.get(target)
    if (file !== undefined) yield* add(path, links.get(path)?.kind === "symlink" ? linkedTo(target, file) : file)
    else if (!path.startsWith(`${target}/`)) folderLinks.push([path, target])
  }
  const filePaths = [...files.keys()].sort()
  for (const [path, target] of folderLinks) {
    for (const inner of below(filePaths, target)) {
      const file = files.get(inner)
      if (file !== undefined) yield* add(path + inner.slice(target.length), linkedTo(inner, file))
    }
  }
  const exceeded = exceededFileLimit([...files.keys()], limits)
  if (exceeded !== undefined) return yield* tooMany(exceeded)
  return files.has(SKILL_FILE)
    ? { files, wrapper }
    : yield* refused(`it has no ${SKILL_FILE} at its root, or in one folder that holds all else`)
})

/** `unpack`, for a caller that treats the archive as the folder that it was made from. */
export const unpackFolder = (
  packed: Uint8Array,
  limits: ArchiveLimits
): Effect.Effect<UnpackedFolder, ArchiveError> => {
  const read = isGzip(packed) ? readTarGz : isZip(packed) ? readZip : undefined
  return read === undefined
    ? refused("it is neither a tar.gz nor a zip")
    : Effect.flatMap(read(packed, limits), (members) => assemble(members, limits))
}

/** The files of a tar.gz or zip, in memory. One bad entry refuses it all. */
export const unpack = (packed: Uint8Array, limits: ArchiveLimits): Effect.Effect<ArchiveFiles, ArchiveError> =>
  Effect.map(unpackFolder(packed, limits), ({ files }) => files)
