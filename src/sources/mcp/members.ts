import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { coalesce, idle, makePoll } from "../../internal/concurrency.js"
import { type ProviderMembers, Rank } from "../../provider/Provider.js"
import { type DiscoveryNotSupported, SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import { makeConnection } from "./connection.js"
import type { Entry } from "./entries.js"
import { fetchListing, isSameListing, type Listing, sourceOf } from "./listing.js"
import { makeReader } from "./reader.js"
import type { Settings } from "./settings.js"

/** The least time between two looks, however often the server announces. */
const REST_MILLIS = 100

export const makeMembers = Effect.fnUntraced(function* (
  settings: Settings
): Effect.fn.Return<ProviderMembers, never, Scope.Scope> {
  const { name, pollMillis, timeoutMillis } = settings
  const poll = yield* makePoll
  const news = yield* Queue.sliding<void>(1)
  let listing: Listing | undefined
  let held = new Map<string, Entry>()
  let isAnswering = false
  let isWanted = false
  let lacksExtension = false

  const connection = yield* makeConnection(settings, () => Queue.unsafeOffer(news, undefined))

  // A change is announced whoever finds it, since the listings of other cwds are stale too.
  const relist = Effect.gen(function* () {
    isWanted = true
    yield* poll.start
    const next = yield* Effect.tapErrorTag(fetchListing(settings, connection, listing), "DiscoveryNotSupported", () =>
      Effect.sync(() => {
        lacksExtension = true
      })
    )
    if (lacksExtension || (listing !== undefined && !isSameListing(listing, next))) yield* poll.announce
    lacksExtension = false
    listing = next
    held = new Map(next.entries)
    isAnswering = true
    return next
  })
  const list = coalesce<Listing, SourceError | DiscoveryNotSupported>(() => relist, {
    scope: yield* Effect.scope,
    whenClosed: Effect.fail(new SkillUnavailable({ reason: "it has been released" }))
  })

  // An outage is announced once. The service then asks by itself until it is over.
  // A missing extension is no outage, so the poll goes on, to find the server's upgrade.
  const look = Effect.suspend(() => {
    if (!isWanted) return Effect.void
    return Effect.catchAll(list, () => {
      const isNews = isAnswering
      isAnswering = false
      isWanted = lacksExtension
      return isNews ? poll.announce : Effect.void
    })
  })
  const watch = (millis: number): Effect.Effect<never> =>
    poll.run({ millis: Effect.succeed(millis), wake: news.take, look: Effect.zipRight(look, idle(REST_MILLIS)) })

  return {
    name,
    rank: Rank.remote,
    // A call may have to connect before it asks.
    timeout: 2 * timeoutMillis,
    ...makeReader(settings, connection, {
      get: (uri) => held.get(uri),
      replace: (uri, entry) => {
        if (held.has(uri) && held.get(uri)?.version !== entry?.version) Queue.unsafeOffer(news, undefined)
        if (entry === undefined) held.delete(uri)
        else held.set(uri, entry)
      }
    }),
    discover: () =>
      Effect.map(list, ({ candidates, diagnostics }) => ({
        candidates: [...candidates.values()],
        diagnostics,
        searched: [sourceOf(settings)]
      })),
    changes: pollMillis === undefined ? undefined : Stream.merge(poll.changes, Stream.execute(watch(pollMillis)))
  }
})
