/**
 * The skills of an MCP server, as a provider. It lists them again when the server announces a change, and on a poll.
 * @module
 */
import "../../peers/effect-skills-needs-effect@3-and-mcp-client@2.6.js"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { coalesce, idle, makePoll } from "../../internal/concurrency.js"
import { type ProviderMembers, providerLayer, Rank, type SkillProvider } from "../../provider/Provider.js"
import {
  type DiscoveryNotSupported,
  type InvalidOptions,
  SkillUnavailable,
  type SourceError
} from "../../skill/SkillError.js"
import { makeConnection } from "./connection.js"
import { fetchIndex, isSameIndex, type ServerIndex, sourceOf } from "./discovery.js"
import { type Options, type Settings, settingsOf } from "./options.js"
import { makeReader } from "./reader.js"
import type { SkillEntry } from "./SkillEntry.js"

/** The least time between two looks, however often the server announces. */
const REST_MILLIS = 100

const makeMembers = Effect.fnUntraced(function* (
  settings: Settings
): Effect.fn.Return<ProviderMembers, never, Scope.Scope> {
  const { name, pollMillis, timeoutMillis } = settings
  const poll = yield* makePoll
  const news = yield* Queue.sliding<void>(1)
  let index: ServerIndex | undefined
  let known = new Map<string, SkillEntry>()
  let isAnswering = false
  let isWanted = false
  let lacksExtension = false

  const connection = yield* makeConnection(settings, () => Queue.unsafeOffer(news, undefined))

  // A change is announced whoever finds it, since the listings of other cwds are stale too.
  const relist = Effect.gen(function* () {
    isWanted = true
    yield* poll.start
    const next = yield* Effect.tapErrorTag(fetchIndex(settings, connection, index), "DiscoveryNotSupported", () =>
      Effect.sync(() => {
        lacksExtension = true
      })
    )
    if (lacksExtension || (index !== undefined && !isSameIndex(index, next))) yield* poll.announce
    lacksExtension = false
    index = next
    known = new Map(next.entries)
    isAnswering = true
    return next
  })
  const list = coalesce<ServerIndex, SourceError | DiscoveryNotSupported>(() => relist, {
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
      get: (uri) => known.get(uri),
      replace: (uri, entry) => {
        if (known.has(uri) && known.get(uri)?.version !== entry?.version) Queue.unsafeOffer(news, undefined)
        if (entry === undefined) known.delete(uri)
        else known.set(uri, entry)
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

export type { Options }

/**
 * The skills of an MCP server. It connects on first use, and its scope owns the connection or the child process.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills"
 * import * as McpProvider from "effect-skills/mcp-client"
 *
 * const provider = McpProvider.layer({ name: "team", url: "https://skills.example.com/mcp" })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  providerLayer(Effect.flatMap(settingsOf(options), makeMembers))
