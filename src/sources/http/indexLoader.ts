import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { coalesce } from "../../internal/concurrency.js"
import { yieldToEventLoop } from "../../internal/slices.js"
import { DiscoveryNotSupported, type SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import { beginsAsPage, type Copy, pageInstead } from "./copies.js"
import type { Wanted } from "./download.js"
import { type Remote, released } from "./Remote.js"
import { decodeIndex, type RemoteIndex } from "./remoteIndex.js"
import type { Settings } from "./settings.js"
import { shown } from "./site.js"
import { FOLDER_0_1, FOLDER_0_2, INDEX_FILE } from "./wellKnown.js"

export interface LoadedIndex extends RemoteIndex {
  /** Where it was asked for. */
  readonly place: URL
  readonly copy: Copy
  /** Why this is the disk cache's copy, and not the server's. */
  readonly outage?: SkillUnavailable | undefined
}

export type IndexError = SourceError | DiscoveryNotSupported

export interface IndexLoader {
  /** The index as it last was. */
  readonly known: () => LoadedIndex | undefined
  /** The same, asked for if need be. Nothing if the site has none. */
  readonly current: Effect.Effect<LoadedIndex | undefined, SourceError>
  /** The server's last answer if that was an index, and else a new one. */
  readonly latest: Effect.Effect<LoadedIndex, IndexError>
  /** Asks the server. */
  readonly load: Effect.Effect<LoadedIndex, IndexError>
}

const namesIndex = ({ pathname }: URL): boolean => pathname.endsWith(".json")

/** The folder that the host's URL names or is in. */
export const folderOf = (url: URL): URL =>
  namesIndex(url) ? new URL(".", url) : new URL(url.href.replace(/\/?$/, "/"))

/** Where the index may be, in the order to try. */
export const indexPlaces = ({ site: { url }, layout }: Settings): ReadonlyArray<URL> => {
  if (namesIndex(url)) return [url]
  const base = folderOf(url)
  const folders = { "well-known": FOLDER_0_2, "well-known-0.1": FOLDER_0_1, plain: "." }
  const isWellKnown = [FOLDER_0_2, FOLDER_0_1].some((folder) => base.pathname.endsWith(`/${folder}/`))
  const tried = isWellKnown ? ["."] : layout === undefined ? Object.values(folders) : [folders[layout]]
  return tried.map((folder) => new URL(`${folder}/${INDEX_FILE}`, base))
}

const wantedAt = (url: URL): Wanted => ({ url, limit: "indexBytes" })

export const makeIndexLoader = ({ settings, copies, scope, announce }: Remote): IndexLoader => {
  const places = indexPlaces(settings)
  let known: LoadedIndex | undefined
  let isAbsent = false
  let hasFailed = false
  /** An outage does not lift a denial. */
  let isDenied = false

  const adopt = Effect.fnUntraced(function* (place: URL, copy: Copy) {
    const before = known
    const isSame = before?.copy.digest === copy.digest && before.copy.url.href === copy.url.href
    const { entries, diagnostics } = isSame
      ? before
      : yield* decodeIndex(copy.bytes, { url: copy.url, settings }, before)
    const loaded: LoadedIndex = { entries, diagnostics, place, copy }
    known = loaded
    if (!isSame && (before !== undefined || isAbsent)) yield* announce
    isAbsent = false
    return loaded
  })

  const probe = Effect.gen(function* () {
    const usual = known?.place
    // Object stores answer 403 for what they lack, and some sites a page for any path. Neither ends a first search.
    let doubt: SourceError | undefined
    for (const place of usual ? [usual, ...places.filter((each) => each !== usual)] : places) {
      const earlier = place === usual ? known?.copy : yield* copies.recall(wantedAt(place))
      const answer = yield* copies.revalidate(wantedAt(place), earlier).pipe(
        Effect.filterOrElse(
          (copy) => copy === undefined || !beginsAsPage(copy.bytes),
          () => Effect.succeed("a page" as const)
        ),
        Effect.either
      )
      if (Either.isLeft(answer) && answer.left._tag !== "SkillAccessDenied") return yield* answer.left
      const found = Either.merge(answer)
      if (found === undefined) continue
      if (found !== "a page" && "bytes" in found)
        return yield* Effect.tap(adopt(place, found), () => copies.keep(wantedAt(place), found))
      doubt ??= found === "a page" ? pageInstead(place) : found
      if (earlier !== undefined) break
    }
    if (doubt !== undefined) return yield* doubt
    if (known !== undefined) yield* announce
    known = undefined
    isAbsent = true
    return yield* new DiscoveryNotSupported({ reason: `there is no index at ${places.map(shown).join(" or ")}` })
  })

  const fromDisk = Effect.fnUntraced(function* (outage: SkillUnavailable) {
    if (isDenied) return yield* outage
    if (settings.cache !== undefined && known?.copy.mayBeStored) return { ...known, outage }
    for (const place of places) {
      const copy = yield* copies.recall(wantedAt(place))
      if (copy !== undefined) return { ...(yield* adopt(place, copy)), outage }
    }
    return yield* outage
  })

  const note = (failure?: IndexError): Effect.Effect<void> =>
    Effect.sync(() => {
      hasFailed = failure !== undefined
      if (failure?._tag !== "SkillUnavailable") isDenied = failure?._tag === "SkillAccessDenied"
    })
  const ask = Effect.tapBoth(probe, { onFailure: note, onSuccess: () => note() })

  const load = coalesce<LoadedIndex, IndexError>(() => Effect.catchTag(ask, "SkillUnavailable", fromDisk), {
    scope,
    whenClosed: released,
    gather: yieldToEventLoop
  })
  const current = Effect.suspend(() =>
    (known || isAbsent) && !isDenied
      ? Effect.succeed(known)
      : Effect.catchTag(load, "DiscoveryNotSupported", () => Effect.succeed(known))
  )
  const latest = Effect.suspend(() => (known && !hasFailed ? Effect.succeed(known) : load))
  return { known: () => known, current, latest, load }
}
