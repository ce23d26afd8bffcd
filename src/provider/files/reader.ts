/**
 * Reading one skill from a store, afresh each time. With a list only listed keys are read, and without one only keys
 * below a pinned folder.
 * @module
 */
import * as Effect from "effect/Effect"
import { type ParseOptions, readSkillFile } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, underSidecar } from "../../skill/file/sidecar.js"
import type { Refusal } from "../../skill/files.js"
import { isSkillFileName, pathSegments, SKILL_FILE } from "../../skill/paths.js"
import {
  type GetError,
  InvalidResourcePath,
  InvalidSkill,
  LimitExceeded,
  ResourceNotFound,
  SkillNotFound,
  type SourceError
} from "../../skill/SkillError.js"
import type { WalkSettings } from "../layout/entries.js"
import type { TreeError } from "../layout/FileTree.js"
import { flatNameOf } from "../layout/listedSkill.js"
import { listFiles, pathIgnoringCase, REFUSALS, refusalInside, type SkillFolder } from "../layout/skillFolder.js"
import type { ProviderMembers } from "../Provider.js"
import { below, type Keys, nameOf, parentOf, problemWithPath } from "./Keys.js"
import { readUpTo } from "./ParseCache.js"
import type { FileEntry, Read } from "./Store.js"

/** A store, and how it is to be read. */
export interface Source extends WalkSettings {
  /** The provider's. It also stands for the name of the store's top. */
  readonly name: string
  readonly read: Read
}

/** What a read needs of the last listing. */
export interface Listed {
  readonly keys: Keys
  readonly skillFolders: ReadonlySet<string>
}

export const IN_STORE = Object.freeze({ kind: "opaque", description: "a store of files" } as const)

/** The folder of the skill whose own file is at `path`. A flat `<name>.md` has none. */
const folderOf = (path: string): string | undefined => (isSkillFileName(nameOf(path)) ? parentOf(path) : undefined)

export const parseOptionsFor = (path: string, { name, limits }: Source): ParseOptions => ({
  path,
  folder: nameOf(folderOf(path) ?? flatNameOf(path)) || name,
  limits
})

/** One skill, and the way to the files around it. */
interface Located {
  /** Of its own file. */
  readonly path: string
  readonly skillFolders: ReadonlySet<string>
  /** The entry to read for a path, if there may be such a file. */
  readonly fileAt: (path: string) => FileEntry | undefined
  /** Another spelling of a path inside the skill, which does name a file. */
  readonly respell: (path: string) => Effect.Effect<string | undefined>
}

const refusalOf = (folder: string, target: string, skillFolders: ReadonlySet<string>): Refusal | undefined => {
  const lineage: Array<string> = []
  for (let path = target; path.length > folder.length; path = parentOf(path)) lineage.push(path)
  return refusalInside(lineage, nameOf, (path) => skillFolders.has(path))
}

type Reader = Pick<ProviderMembers, "get" | "readResource">

const makeReader = (source: Source, locate: (locator: string) => Effect.Effect<Located, GetError>): Reader => {
  const { read, limits } = source

  const readWithin = Effect.fnUntraced(function* (
    file: FileEntry | undefined,
    limit: "skillFileBytes" | "resourceBytes",
    subject: string
  ): Effect.fn.Return<Uint8Array | undefined, SourceError> {
    const content = file && (yield* readUpTo(read, file, limits[limit]))
    if (content === undefined || content.size <= limits[limit]) return content?.bytes
    return yield* new LimitExceeded({ subject, limit, maximum: limits[limit] })
  })

  const ownBytes = ({ path, fileAt }: Located, locator: string): Effect.Effect<Uint8Array, GetError> =>
    Effect.flatMap(readWithin(fileAt(path), "skillFileBytes", path), (bytes) =>
      bytes ? Effect.succeed(bytes) : new SkillNotFound({ skill: locator })
    )

  return {
    get: Effect.fnUntraced(function* (locator) {
      const located = yield* locate(locator)
      const { path } = located
      const skill = yield* readSkillFile(yield* ownBytes(located, locator), parseOptionsFor(path, source))
      const folder = folderOf(path)
      if (folder === undefined) return { ...skill, path }
      const file = located.fileAt(below(folder, SIDECAR_PATH))
      const sidecar = file && (yield* readUpTo(read, file, limits.frontmatterBytes))
      const policy = sidecar && parseSidecar(sidecar.bytes, file.path, limits, sidecar.size)
      return { ...underSidecar(skill, policy), path, resourceBase: IN_STORE }
    }),
    // The bytes are copied, since the store may hand the same ones to every caller.
    readResource: Effect.fnUntraced(function* (locator, path) {
      const located = yield* locate(locator)
      if (path === SKILL_FILE) return (yield* ownBytes(located, locator)).slice()
      const folder = folderOf(located.path)
      if (folder === undefined) return yield* new ResourceNotFound({ path })
      const refusal = refusalOf(folder, below(folder, path), located.skillFolders)
      const reason = refusal ? REFUSALS[refusal] : problemWithPath(path)
      if (reason !== undefined) return yield* new InvalidResourcePath({ path, reason })
      const file =
        located.fileAt(below(folder, path)) ?? located.fileAt(below(folder, (yield* located.respell(path)) ?? path))
      const bytes = yield* readWithin(file, "resourceBytes", `The file "${path}"`)
      return bytes?.slice() ?? (yield* new ResourceNotFound({ path }))
    })
  }
}

/** For a store with a list. A locator is the path of the skill's own file. */
export const listedReader = (
  source: Source,
  listing: Effect.Effect<Listed, SourceError>
): Reader & Pick<ProviderMembers, "listResources"> => {
  const holding = (path: string): Effect.Effect<Listed, GetError> =>
    Effect.filterOrFail(
      listing,
      ({ keys }) => keys.files.has(path),
      () => new SkillNotFound({ skill: path })
    )
  const open = ({ keys, skillFolders }: Listed, folder: string): SkillFolder<TreeError> => ({
    tree: keys.tree(source.name),
    limits: source.limits,
    path: folder || source.name,
    real: folder,
    judge: (target) => Effect.succeed(refusalOf(folder, target, skillFolders))
  })
  return {
    ...makeReader(source, (path) =>
      Effect.map(holding(path), (listed) => ({
        path,
        skillFolders: listed.skillFolders,
        fileAt: (each) => listed.keys.files.get(each),
        respell: (each) => pathIgnoringCase(open(listed, parentOf(path)), each)
      }))
    ),
    listResources: (path) =>
      Effect.flatMap(holding(path), (listed) => {
        const folder = folderOf(path)
        if (folder === undefined) return Effect.succeed([])
        // It asks the keys only about what it has found among them, so nothing is missing.
        return Effect.catchAll(listFiles(open(listed, folder)), (failure) =>
          failure instanceof LimitExceeded ? failure : Effect.die(failure)
        )
      })
  }
}

/** For a store without a list. A locator is one of `names`, and so the path of the skill's folder. */
export const pinnedReader = (source: Source, names: ReadonlyArray<string>): Reader => {
  const plain = (name: string): string => pathSegments(name).join("/")
  const skillFolders = new Set(names.map(plain))
  return makeReader(source, (name) => {
    const problem = problemWithPath(name)
    if (problem !== undefined) return new InvalidSkill({ reason: `its folder is not read, because ${problem}` })
    if (!skillFolders.has(plain(name))) return new SkillNotFound({ skill: name })
    return Effect.succeed({
      path: below(plain(name), SKILL_FILE),
      skillFolders,
      fileAt: (path) => ({ path }),
      respell: () => Effect.succeed(undefined)
    })
  })
}
