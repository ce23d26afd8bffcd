/**
 * `/.well-known/agent-skills`: the skills that the extension carries and the host exports, as downloads. It is how a
 * client on another machine gets a skill's scripts.
 * @module
 */

import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { type Access, perListing } from "../../agent/Access.js"
import { type IndexEntry, makeArtifact, renderIndex } from "../../authoring/build/format.js"
import { makeInFlight, monotonicMillis } from "../../internal/concurrency.js"
import { Lru } from "../../internal/Lru.js"
import { isExported } from "../../service/exports.js"
import { offeredAs, type Snapshot } from "../../service/Snapshot.js"
import { qualifiedNameOf, type SkillDescriptor } from "../../skill/Skill.js"
import { SkillUnavailable } from "../../skill/SkillError.js"
import { INDEX_FILE } from "../../sources/http/wellKnown.js"
import { digestOf } from "../../system/digest.js"
import { askingNobody, EXTENSION_LIMITS, entryOf, isServed, lookupFor, obstacleOf, reportLeftOut } from "./extension.js"

/** An edit to a skill's other files moves no revision, so nothing is kept for longer than this. */
const MAX_AGE_MILLIS = 60_000
const MAX_KEPT_BYTES = 64 * 1024 * 1024
/** An index holds each download's digest, so making one packs every skill. */
const MAX_SKILLS = 10_000
const MAX_SITE_BYTES = 256 * 1024 * 1024
const PACKED_AT_ONCE = 4

/** A download by the name that the index gives it, or without the hash, as it is now. */
const DOWNLOAD = /^([a-z\d-]{1,64})(\.[\da-f]{16})?\.(md|tar\.gz)$/

interface Download {
  readonly entry: IndexEntry
  readonly bytes: Uint8Array
}

interface Index {
  readonly bytes: Uint8Array
  readonly digest: string
  /** By the skill's name. */
  readonly urls: ReadonlyMap<string, string>
}

interface Dated<A> {
  readonly value: A
  readonly at: number
}

/** What has been made from one service's catalog at one revision. */
interface Edition {
  readonly id: number
  index?: Dated<Index | "too large"> | undefined
}

/** As far as its descriptor tells. */
const isOffered = (access: Access, skill: SkillDescriptor): boolean =>
  isServed(access, skill) && obstacleOf(skill) === undefined && isExported(skill)

/** Nothing for a skill that cannot be carried. An outage is a failure, since it says nothing of the skill. */
const pack = (access: Access, skill: SkillDescriptor): Effect.Effect<Download | undefined, SkillUnavailable> =>
  entryOf(access, skill).pipe(
    Effect.zipRight(
      makeArtifact(skill.name, { skills: access.skills, cwd: access.options.cwd, limits: EXTENSION_LIMITS })
    ),
    Effect.map(({ entry, bytes }) => ({ entry, bytes })),
    Effect.catchAll((failure) => {
      if (failure._tag === "SkillUnavailable") return Effect.fail(failure)
      return Effect.as(
        failure._tag === "SkillNotFound" ? Effect.void : reportLeftOut(access.skills, skill, failure),
        undefined
      )
    })
  )

const plain = (status: number, message: string): Response =>
  new Response(`${message}\n`, { status, headers: { "cache-control": "no-store" } })

/** A skill that is closed gets the same answer as one that does not exist. */
const notFound = (): Response => plain(404, `There is no such download. ${INDEX_FILE} lists them.`)

const send = (request: Request, bytes: Uint8Array, digest: string, type: string): Response => {
  const etag = `"${digest}"`
  const headers = { etag, "cache-control": "private, no-cache", "x-content-type-options": "nosniff" }
  if (request.headers.get("if-none-match")?.includes(etag)) return new Response(null, { status: 304, headers })
  return new Response(request.method === "HEAD" ? null : new Uint8Array(bytes), {
    headers: { ...headers, "content-type": type, "content-length": String(bytes.length) }
  })
}

const unavailable = (): SkillUnavailable => new SkillUnavailable({ reason: "a source of skills is not answering" })

/** Answers an authenticated GET or HEAD for one of the site's files. */
export type Site = (access: Access, file: string, request: Request) => Effect.Effect<Response>

export const makeSite: Effect.Effect<Site, never, Scope.Scope> = Effect.gen(function* () {
  const scope = yield* Scope.Scope
  const sharePacking = makeInFlight<Download | undefined, SkillUnavailable>(scope, unavailable())
  const shareIndexing = makeInFlight<Index | "too large", SkillUnavailable>(scope, unavailable())
  const inTurn = (yield* Effect.makeSemaphore(PACKED_AT_ONCE)).withPermits(1)
  const kept = new Lru<Dated<Download | undefined>>(MAX_KEPT_BYTES)
  const editions = perListing<Edition>()
  let lastId = 0

  const downloadOf = Effect.fnUntraced(function* (
    access: Access,
    { id }: Edition,
    skill: SkillDescriptor,
    maxAge: number
  ): Effect.fn.Return<Download | undefined, SkillUnavailable> {
    const key = `${id} ${skill.name}`
    const [known, at] = [kept.get(key), yield* monotonicMillis]
    if (known !== undefined && at - known.at < maxAge) return known.value
    const keep = (value: Download | undefined): void => kept.set(key, { value, at }, 4096 + (value?.bytes.length ?? 0))
    return yield* sharePacking(key, Effect.tap(inTurn(pack(access, skill)), keep))
  })

  const makeIndex = Effect.fnUntraced(function* (
    access: Access,
    snapshot: Snapshot,
    edition: Edition
  ): Effect.fn.Return<Index | "too large", SkillUnavailable> {
    const skills = snapshot.skills.filter((skill) => isOffered(access, skill))
    if (skills.length > MAX_SKILLS) return "too large"
    let total = 0
    const list = Effect.fnUntraced(function* (skill: SkillDescriptor) {
      const download = total > MAX_SITE_BYTES ? undefined : yield* downloadOf(access, edition, skill, MAX_AGE_MILLIS)
      total += download?.bytes.length ?? 0
      return download ? [download.entry] : []
    })
    const entries = (yield* Effect.forEach(skills, list, { concurrency: PACKED_AT_ONCE })).flat()
    if (total > MAX_SITE_BYTES) return "too large"
    const bytes = new TextEncoder().encode(renderIndex(entries))
    return { bytes, digest: digestOf(bytes), urls: new Map(entries.map(({ name, url }) => [name, url])) }
  })

  const sendIndex = Effect.fnUntraced(function* (
    access: Access,
    snapshot: Snapshot,
    edition: Edition,
    request: Request
  ) {
    // A reader would take a skill that is missing from the index to be gone.
    if (!snapshot.complete) return yield* unavailable()
    const renew = Effect.tap(makeIndex(access, snapshot, edition), (value) =>
      Effect.map(monotonicMillis, (at) => {
        edition.index = { value, at }
      })
    )
    const known = edition.index
    const isFresh = known !== undefined && (yield* monotonicMillis) - known.at < MAX_AGE_MILLIS
    const index = isFresh ? known.value : yield* shareIndexing(String(edition.id), renew)
    return index === "too large"
      ? plain(501, "An index is made of at most 10,000 skills and 256 MiB. Publish these with `effect-skills build`.")
      : send(request, index.bytes, index.digest, "application/json")
  })

  const answer = Effect.fnUntraced(function* (access: Access, file: string, request: Request) {
    const snapshot = yield* access.skills.snapshot({ cwd: access.options.cwd })
    // A predicate may change its mind between two requests, and an index must not name what it has closed since.
    const passing = access.options.filter ? snapshot.skills.filter(access.matches).map(({ name }) => name) : []
    const edition = editions(snapshot, passing.join(), () => ({ id: ++lastId }))
    if (file === INDEX_FILE) return yield* sendIndex(access, snapshot, edition, request)
    const [, name, hash, extension] = DOWNLOAD.exec(file) ?? []
    if (name === undefined) return notFound()
    const skill = offeredAs(snapshot, name)
    if (skill === undefined || !isOffered(access, skill)) return snapshot.complete ? notFound() : yield* unavailable()
    const download = yield* downloadOf(access, edition, skill, hash === undefined ? 0 : MAX_AGE_MILLIS)
    // A reader that misses a download reads the index again, and must then find the new one.
    const index = edition.index?.value
    if (typeof index === "object" && index.urls.get(name) !== download?.entry.url) edition.index = undefined
    if (download === undefined) return notFound()
    const { entry, bytes } = download
    if (hash === undefined ? !entry.url.endsWith(`.${extension}`) : entry.url !== file) return notFound()
    // It may have been packed for another caller, or before its file restricted it.
    const isOpen = yield* Effect.matchEffect(access.skills.get(name, lookupFor(access, skill)), {
      onSuccess: (now) => Effect.succeed(isOffered(access, now)),
      onFailure: (failure) => (failure._tag === "SkillUnavailable" ? Effect.fail(failure) : Effect.succeed(false))
    })
    if (!isOpen) return notFound()
    return send(request, bytes, entry.digest, entry.type === "archive" ? "application/gzip" : "text/markdown")
  })

  return (access, file, request) =>
    Effect.catchAll(askingNobody(answer(access, file, request)), () =>
      Effect.succeed(plain(503, "A source of skills is not answering. Try again later."))
    )
})

/** What a model is told of a skill's scripts. `site` is the folder's address. */
export const howToFetch = (
  access: Access,
  site: string,
  needsCredentials: boolean,
  skill: SkillDescriptor
): Effect.Effect<string> =>
  Effect.map(access.skills.snapshot({ cwd: access.options.cwd }), (snapshot) => {
    const start = "This skill's files are on a server, and not on your machine. To run a script,"
    const byHand = "read it and the files that it needs with read_skill_resource, and save them under the same paths"
    const end = "Paths and folder variables in the text above mean the folder that you put them in."
    // A shadowed skill can be loaded as `plugin:name`, but the download of that name is another's.
    const winner = offeredAs(snapshot, skill.name)
    if (winner === undefined || qualifiedNameOf(winner) !== qualifiedNameOf(skill) || !isOffered(access, skill))
      return `${start} ${byHand}. ${end}`
    const credentials = needsCredentials ? " (it needs the same credentials as this server)" : ""
    return `${start} download ${site}/${skill.name}.tar.gz${credentials} and unpack it in a new folder. If you cannot, ${byHand}. ${end}`
  })
