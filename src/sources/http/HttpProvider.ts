/**
 * Skills on a static site, as a provider. It lists them from the site's index, reads their files when asked, and polls
 * for changes.
 * @module
 */
import "../../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import { HttpClient } from "@effect/platform/HttpClient"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Random from "effect/Random"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { makeDiskCache } from "#runtime/sources/http/diskCache"
import { proxiedFetch } from "#runtime/system/proxy"
import { makePoll, type Poll } from "../../internal/concurrency.js"
import { PinKey, providerLayer, Rank, type SkillProvider, type SourceMembers } from "../../provider/Provider.js"
import { readSkillFile } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, underSidecar } from "../../skill/file/sidecar.js"
import { SKILL_FILE } from "../../skill/paths.js"
import {
  changedSince,
  type GetError,
  type InvalidOptions,
  SkillNotFound,
  type SourceError
} from "../../skill/SkillError.js"
import { makeCopies } from "./copies.js"
import { FILES_AT_ONCE, folderOf, type IndexLoader, makeDiscover, makeIndexLoader } from "./discovery.js"
import { makeDownloader } from "./download.js"
import { type Options, type Settings, settingsOf } from "./options.js"
import type { Remote } from "./Remote.js"
import { makeLooseFiles, makeLooseReader, makePackedReader, type Reader } from "./reader.js"
import { type IndexEntry, looseEntry } from "./remoteIndex.js"

const USUAL_MILLIS = 60_000
const LONGEST_MILLIS = 60 * USUAL_MILLIS

interface Polling {
  readonly every: Exclude<Settings["poll"], "never">
  /** Asks the server, and announces whatever differs. */
  readonly look: Effect.Effect<unknown, SourceError>
  /** The index's `max-age`. */
  readonly freshMillis: () => number
}

const makeFeed = (poll: Poll, { every, look, freshMillis }: Polling): Stream.Stream<unknown, SourceError> => {
  let hasFailed = false
  const millis = Effect.map(Random.nextRange(1, 1.1), (jitter) => {
    // After a failure the service has waited already. The jitter spreads a fleet out.
    if (hasFailed) return 0
    return jitter * (every === "by max-age" ? Math.min(Math.max(freshMillis(), USUAL_MILLIS), LONGEST_MILLIS) : every)
  })
  const round = Effect.gen(function* () {
    const isRecovery = hasFailed
    hasFailed = true
    yield* look
    hasFailed = false
    // The service reports a feed as failed until it hears from it again.
    if (isRecovery) yield* poll.announce
  })
  return Stream.merge(poll.changes, Stream.execute(poll.run({ millis, look: round })))
}

/** A call may wait for an index and then for files, and the cache can step in only once a download has given up. */
const DOWNLOADS_PER_CALL = 3

const makeMembers = Effect.fnUntraced(function* (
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
  const discoveryOf = makeDiscover(settings, loose)
  const named = new Map(settings.names?.map((name) => [name, looseEntry(name, folderOf(settings.site.url))]))

  const reload = (afterChange = false): IndexLoader["load"] =>
    Effect.suspend(() => {
      files.expire()
      return Effect.zipRight(poll.start, afterChange ? index.latest : index.load)
    })

  const entryOf = Effect.fnUntraced(function* (locator: string): Effect.fn.Return<IndexEntry, GetError> {
    yield* poll.start
    const [name = "", pinned] = locator.split(" ")
    const loaded = hasIndex ? yield* index.current : undefined
    const entry = (loaded?.entries ?? named).get(name) ?? (yield* new SkillNotFound({ skill: name }))
    const isPinned = pinned === undefined || (entry.kind !== "loose" && entry.digest === pinned)
    return isPinned ? entry : yield* changedSince("it was approved")
  })

  const readerOf = (entry: IndexEntry): Reader =>
    entry.kind === "loose" ? loose.readerOf(entry) : packedReaderOf(entry)

  /** Object stores answer 403 for a file that they lack. */
  const mayBeOutdated = ({ kind }: IndexEntry, { _tag }: { readonly _tag: string }): boolean =>
    _tag === "SkillAccessDenied" ? hasIndex : _tag === "SkillVerificationFailed" && kind !== "loose"

  /** A download that is gone or differs may have been republished since the index was read, so that is read again. */
  const withSkill = <A, E extends { readonly _tag: string }>(
    name: string,
    use: (reader: Reader) => Effect.Effect<A, E>
  ): Effect.Effect<A, E | GetError> =>
    Effect.flatMap(entryOf(name), (entry) =>
      Effect.catchAll(use(readerOf(entry)), (failure): Effect.Effect<A, E | GetError> => {
        if (!mayBeOutdated(entry, failure)) return Effect.fail(failure)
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
    Effect.flatMap((loaded) => loaded.outage ?? Effect.asVoid(discoveryOf(loaded))),
    Effect.catchTag("DiscoveryNotSupported", () => lookAtNames)
  )
  const look = hasIndex ? lookAtIndex : lookAtNames

  return {
    name: settings.name,
    rank: Rank.remote,
    timeout: DOWNLOADS_PER_CALL * settings.timeoutMillis,
    names: settings.names,
    discover: hasIndex
      ? ({ afterChange }) => Effect.flatMap(reload(afterChange), (loaded) => discoveryOf(loaded, afterChange))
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

export type { Options }

/** Skills on a static site, through the host's `HttpClient`, which must not follow redirects itself. */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidOptions, HttpClient> =>
  providerLayer(Effect.flatMap(settingsOf(options), makeMembers))

/** A `Fetch` that the host has provided is used as it is. */
const defaultFetch: Layer.Layer<FetchHttpClient.Fetch> = Layer.scoped(
  FetchHttpClient.Fetch,
  Effect.flatMap(
    Effect.serviceOption(FetchHttpClient.Fetch),
    Option.match({ onNone: () => proxiedFetch, onSome: Effect.succeed })
  )
)

/**
 * Skills on a static site, through the global `fetch` and any proxy that the environment names.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills"
 * import * as HttpProvider from "effect-skills/http"
 *
 * const provider = HttpProvider.layerFetch({ url: "https://skills.example.com" })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layerFetch = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  // Fresh, or this and the host's own use of that Layer would share one client.
  Layer.provide(layer(options), Layer.fresh(Layer.provide(FetchHttpClient.layer, defaultFetch)))
