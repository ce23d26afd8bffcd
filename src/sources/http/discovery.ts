/**
 * Which skills a site has: finding its index, keeping that current, and turning it into candidates.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { coalesce } from "../../internal/concurrency.js"
import { forEachInSlices, yieldToEventLoop } from "../../internal/slices.js"
import type { Candidate, Discovery } from "../../provider/Provider.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { parseSkillFile } from "../../skill/file/parse.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { DiscoveryNotSupported, type SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import { beginsAsPage, type Copy, pageInstead } from "./copies.js"
import type { Wanted } from "./download.js"
import { indexOfOne, loneDownload } from "./loneSkill.js"
import type { Settings } from "./options.js"
import { type Remote, released } from "./Remote.js"
import type { LooseReader } from "./reader.js"
import { decodeIndex, type IndexEntry, type LooseEntry, originOf, type RemoteIndex } from "./remoteIndex.js"
import { shown } from "./site.js"
import { FOLDER_0_1, FOLDER_0_2, INDEX_FILE } from "./wellKnown.js"

interface LoadedIndex extends RemoteIndex {
  /** Where it was asked for. */
  readonly url: URL
  readonly copy: Copy
  /** Why this is the disk cache's copy, and not the server's. */
  readonly outage?: SkillUnavailable | undefined
}

type IndexError = SourceError | DiscoveryNotSupported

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
const indexUrls = ({ site: { url }, layout }: Settings): ReadonlyArray<URL> => {
  if (namesIndex(url)) return [url]
  const base = folderOf(url)
  const folders = { "well-known": FOLDER_0_2, "well-known-0.1": FOLDER_0_1, plain: "." }
  const isWellKnown = [FOLDER_0_2, FOLDER_0_1].some((folder) => base.pathname.endsWith(`/${folder}/`))
  const tried = isWellKnown ? ["."] : layout === undefined ? Object.values(folders) : [folders[layout]]
  return tried.map((folder) => new URL(`${folder}/${INDEX_FILE}`, base))
}

/** A server sends whoever asks for a folder to its address with a final slash. */
const isFolder = (answer: Copy | string | Error, { href }: URL): boolean =>
  typeof answer === "object" && "url" in answer && answer.url.href === `${href}/`

export const makeIndexLoader = ({ settings, copies, scope, announce }: Remote): IndexLoader => {
  const lone = loneDownload(settings)
  // A folder too may have a name that ends in ".md", so an index is looked for if the file is not there.
  const urls = [...(lone ? [lone.url] : []), ...indexUrls(settings)]
  const wantedAt = (url: URL): Wanted => (url === lone?.url ? lone : { url, limit: "indexBytes" })
  let known: LoadedIndex | undefined
  let isAbsent = false
  let hasFailed = false
  /** An outage does not lift a denial. */
  let isDenied = false

  const adopt = Effect.fnUntraced(function* (url: URL, copy: Copy) {
    const before = known
    const isSame = before?.copy.digest === copy.digest && before.copy.url.href === copy.url.href
    const { entries, candidates, bare, diagnostics } = isSame
      ? before
      : yield* url === lone?.url
          ? indexOfOne(copy, settings)
          : decodeIndex(copy.bytes, { url: copy.url, settings }, before)
    const loaded: LoadedIndex = { entries, candidates, bare, diagnostics, url, copy }
    known = loaded
    if (!isSame && (before !== undefined || isAbsent)) yield* announce
    isAbsent = false
    return loaded
  })

  const probe = Effect.gen(function* () {
    const usual = known?.url
    // Object stores answer 403 for what they lack, and some sites a page for any path. Neither ends a first search.
    let refusal: SourceError | undefined
    for (const url of usual ? [usual, ...urls.filter((each) => each !== usual)] : urls) {
      const earlier = url === usual ? known?.copy : yield* copies.recall(wantedAt(url))
      const answer = yield* copies.revalidate(wantedAt(url), earlier).pipe(
        Effect.filterOrElse(
          (copy) => copy === undefined || !(url === lone?.url ? copy.isPage : beginsAsPage(copy.bytes)),
          () => Effect.succeed("a page" as const)
        ),
        Effect.either
      )
      if (Either.isLeft(answer) && answer.left._tag !== "SkillAccessDenied") return yield* answer.left
      const found = Either.merge(answer)
      if (found === undefined || (url === lone?.url && isFolder(found, url))) continue
      if (found !== "a page" && "bytes" in found)
        return yield* Effect.tap(adopt(url, found), () => copies.keep(wantedAt(url), found))
      refusal ??= found === "a page" ? pageInstead(url) : found
      if (earlier !== undefined) break
    }
    if (refusal !== undefined) return yield* refusal
    if (known !== undefined) yield* announce
    known = undefined
    isAbsent = true
    const reason = lone
      ? `there is no file at ${shown(lone.url)}`
      : `there is no index at ${urls.map(shown).join(" or ")}`
    return yield* new DiscoveryNotSupported({ reason })
  })

  const fromDisk = Effect.fnUntraced(function* (outage: SkillUnavailable) {
    if (isDenied) return yield* outage
    if (settings.cache !== undefined && known?.copy.mayBeStored) return { ...known, outage }
    for (const url of urls) {
      const copy = yield* copies.recall(wantedAt(url))
      if (copy !== undefined) return { ...(yield* adopt(url, copy)), outage }
    }
    return yield* outage
  })

  const recordOutcome = (failure?: IndexError): Effect.Effect<void> =>
    Effect.sync(() => {
      hasFailed = failure !== undefined
      if (failure?._tag !== "SkillUnavailable") isDenied = failure?._tag === "SkillAccessDenied"
    })
  const ask = Effect.tapBoth(probe, { onFailure: recordOutcome, onSuccess: () => recordOutcome() })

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

/** What a skill's own file said, where the index gives only its name. */
interface Described {
  readonly digest?: string | undefined
  readonly candidate?: Candidate | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

export const FILES_AT_ONCE = 8

/**
 * Turns an index into a discovery, with a request for each entry that has no description. After a change that was
 * announced, it asks only about those that are new, have failed or are known to differ.
 */
export const makeDiscover = (
  settings: Settings,
  { skillCopy, lastDigestOf }: LooseReader
): ((index: LoadedIndex, afterChange?: boolean) => Effect.Effect<Discovery>) => {
  const described = new WeakMap<IndexEntry, Described>()

  /** Gives whether the server could tell. */
  const describe = Effect.fnUntraced(function* (entry: LooseEntry, isOffline: boolean) {
    const { name } = entry
    const path = entry.url + SKILL_FILE
    const earlier = described.get(entry)
    const answer = yield* Effect.either(skillCopy(entry, isOffline ? "offline" : "ask"))
    if (Either.isLeft(answer)) {
      const { _tag, message } = answer.left
      const why = _tag === "SkillNotFound" ? "The server does not have its file." : message
      const diagnostics = [error("listed-skill-failed", `The index lists "${name}". ${why}`, { path })]
      const isUnknown = _tag === "SkillUnavailable" || _tag === "SkillAccessDenied"
      described.set(entry, isUnknown ? { candidate: earlier?.candidate, diagnostics } : { diagnostics })
      return !isUnknown
    }
    const { bytes, digest } = answer.right
    if (earlier?.digest === digest) return true
    const { fields, diagnostics } = parseSkillFile(bytes, { path, folder: name, limits: settings.limits })
    const candidate = fields && Object.freeze({ ...fields, ...originOf(entry, settings), name, locator: name })
    described.set(entry, { digest, candidate, diagnostics })
    return true
  })

  const isUpToDate = (entry: LooseEntry): boolean => {
    const digest = described.get(entry)?.digest
    return digest !== undefined && digest === lastDigestOf(entry)
  }

  return Effect.fnUntraced(function* (index, afterChange = false) {
    const { outage } = index
    const bare = index.bare.filter((entry) => !(afterChange && isUpToDate(entry)))
    let answered = 0
    // Those never read go first, so that a listing which runs out of time gets further on each try.
    yield* Effect.forEach(
      bare.sort((left, right) => Number(described.has(left)) - Number(described.has(right))),
      (entry) => Effect.map(describe(entry, outage !== undefined), (isKnown) => (answered += Number(isKnown))),
      { concurrency: FILES_AT_ONCE, discard: true }
    ).pipe(Effect.timeoutOption(settings.timeoutMillis))

    const found: Array<Candidate> = []
    const diagnostics = [...index.diagnostics]
    yield* forEachInSlices(index.bare, (entry) => {
      const own = described.get(entry)
      if (own?.candidate) found.push(own.candidate)
      if (own) diagnostics.push(...own.diagnostics)
    })
    const candidates = found.length === 0 ? index.candidates : index.candidates.concat(found)
    const path = shown(index.url)
    if (outage) diagnostics.push(warning("index-from-cache", `The cached index is used: ${outage.reason}.`, { path }))
    const complete = outage === undefined && answered === bare.length
    const release = index.copy.digest.slice(0, "sha256:".length + 12)
    return { candidates, diagnostics, release, searched: [path], complete, permanent: outage?.permanent }
  })
}
