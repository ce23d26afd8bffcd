import { HttpClient } from "@effect/platform/HttpClient"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { makePoll } from "../../internal/concurrency.js"
import { PinKey, Rank, type SourceMembers } from "../../provider/Provider.js"
import { readSkillFile } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, underSidecar } from "../../skill/file/sidecar.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { changedSince, type GetError, SkillNotFound } from "../../skill/SkillError.js"
import { makeCopies } from "./copies.js"
import { makeDiskCache } from "./diskCache.js"
import { makeDownloader } from "./download.js"
import { type Entry, looseEntry } from "./entries.js"
import { makeFeed } from "./feed.js"
import { folderOf, type IndexLoader, makeIndexLoader } from "./indexLoader.js"
import { FILES_AT_ONCE, makeListing } from "./listing.js"
import { makeLooseFiles } from "./looseFiles.js"
import { makeLooseReader } from "./looseReader.js"
import { makePackedReader } from "./packedReader.js"
import type { Reader } from "./Reader.js"
import type { Remote } from "./Remote.js"
import type { Settings } from "./settings.js"

/** A call may wait for an index and then for files, and the cache can step in only once a download has given up. */
const DOWNLOADS_PER_CALL = 3

export const makeMembers = Effect.fnUntraced(function* (
  settings: Settings
): Effect.fn.Return<SourceMembers, never, HttpClient | Scope.Scope> {
  const { limits, hasIndex, poll: every } = settings
  const poll = yield* makePoll
  const download = makeDownloader(yield* HttpClient, settings)
  const disk = settings.cache && (yield* makeDiskCache(settings.cache))
  const remote: Remote = {
    settings,
    download,
    disk,
    copies: makeCopies(download, disk, settings),
    scope: yield* Effect.scope,
    announce: poll.announce
  }
  const index = makeIndexLoader(remote)
  const files = makeLooseFiles(remote)
  const loose = makeLooseReader(remote, files)
  const packedReaderOf = makePackedReader(remote)
  const listingOf = makeListing(settings, loose)
  const named = new Map(settings.names?.map((name) => [name, looseEntry(name, folderOf(settings.site.url))]))

  const reload = (afterChange = false): IndexLoader["load"] =>
    Effect.suspend(() => {
      files.expire()
      return Effect.zipRight(poll.start, afterChange ? index.latest : index.load)
    })

  const entryOf = Effect.fnUntraced(function* (locator: string): Effect.fn.Return<Entry, GetError> {
    yield* poll.start
    const [name = "", pinned] = locator.split(" ")
    const loaded = hasIndex ? yield* index.current : undefined
    const entry = (loaded?.entries ?? named).get(name) ?? (yield* new SkillNotFound({ skill: name }))
    const isPinned = pinned === undefined || (entry.kind !== "loose" && entry.digest === pinned)
    return isPinned ? entry : yield* changedSince("it was approved")
  })

  const readerOf = (entry: Entry): Reader => (entry.kind === "loose" ? loose.readerOf(entry) : packedReaderOf(entry))

  /** A download that is gone or differs may have been republished since the index was read, so that is read again. */
  const withSkill = <A, E extends { readonly _tag: string }>(
    name: string,
    use: (reader: Reader) => Effect.Effect<A, E>
  ): Effect.Effect<A, E | GetError> =>
    Effect.flatMap(entryOf(name), (entry) =>
      Effect.catchAll(use(readerOf(entry)), (failure): Effect.Effect<A, E | GetError> => {
        if (failure._tag !== "SkillVerificationFailed" || entry.kind === "loose") return Effect.fail(failure)
        return Effect.flatMap(Effect.zipRight(Effect.ignore(index.load), entryOf(name)), (latest) =>
          latest === entry ? Effect.fail(failure) : use(readerOf(latest))
        )
      })
    )

  const lookAtNames = Effect.forEach([...named.values()], (entry) => Effect.ignore(loose.skillCopy(entry, "ask")), {
    concurrency: FILES_AT_ONCE,
    discard: true
  })
  const lookAtIndex = reload().pipe(
    Effect.flatMap((loaded) => loaded.outage ?? Effect.asVoid(listingOf(loaded))),
    Effect.catchTag("DiscoveryNotSupported", () => lookAtNames)
  )
  const look = hasIndex ? lookAtIndex : lookAtNames

  return {
    name: settings.name,
    rank: Rank.remote,
    timeout: DOWNLOADS_PER_CALL * settings.timeoutMillis,
    names: settings.names,
    discover: hasIndex
      ? ({ afterChange }) => Effect.flatMap(reload(afterChange), (loaded) => listingOf(loaded, afterChange))
      : undefined,
    [PinKey]: (name) =>
      Effect.map(entryOf(name), (entry) =>
        entry.kind === "loose" ? undefined : { digest: entry.digest, locator: `${name} ${entry.digest}` }
      ),
    get: (locator) =>
      withSkill(
        locator,
        Effect.fnUntraced(function* ({ origin, skillFile, sidecar }) {
          const [name = ""] = locator.split(" ")
          const skill = yield* readSkillFile(yield* skillFile, { path: origin.path ?? name, folder: name, limits })
          const policy = yield* sidecar
          return underSidecar({ ...skill, ...origin }, policy && parseSidecar(policy, SIDECAR_PATH, limits))
        })
      ),
    readResource: (name, path) =>
      withSkill(name, ({ skillFile, resource }) =>
        Effect.map(path === SKILL_FILE ? skillFile : resource(path), (bytes: Uint8Array) => new Uint8Array(bytes))
      ),
    listResources: settings.listsResources ? (name) => withSkill(name, ({ list }) => list) : undefined,
    changes:
      every === "never"
        ? undefined
        : makeFeed(poll, { every, look, freshMillis: () => index.known()?.copy.freshMillis ?? 0 })
  }
})
