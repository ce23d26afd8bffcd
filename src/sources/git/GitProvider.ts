/**
 * Skills in a git repository, as a provider. It serves one commit at a time from a checkout in the cache, and polls
 * for the next.
 * @module
 */

import "../../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import { CommandExecutor } from "@effect/platform/CommandExecutor"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { makePoll } from "../../internal/concurrency.js"
import {
  type Discovery,
  type ProviderMembers,
  providerLayer,
  Rank,
  type SkillProvider
} from "../../provider/Provider.js"
import { warning } from "../../skill/Diagnostic.js"
import { type GetError, type InvalidOptions, SkillNotFound, type SourceError } from "../../skill/SkillError.js"
import { splitLocator } from "./checkout.js"
import { lasts, toSourceError, unavailable } from "./GitFailure.js"
import { isCommitId, type Options, type Settings, settingsOf } from "./options.js"
import { makeRunGit } from "./runGit.js"
import { nodeSpawner, type Spawner } from "./spawn.js"
import { makeTracker, type TrackerState } from "./tracker.js"

const discoveryOf = ({ checkout, failure }: TrackerState, url: string): Effect.Effect<Discovery, SourceError> => {
  if (failure === undefined)
    return Effect.succeed(
      checkout?.discovery ?? { candidates: [], diagnostics: [warning("git-empty", `${url} has no commits yet.`)] }
    )
  if (checkout === undefined || failure.kind === "denied") return Effect.fail(toSourceError(failure))
  const { commit, discovery } = checkout
  const reason = failure.reason.replace(/\.$/, "")
  const stale = warning(
    "git-stale",
    `The last good commit, ${commit.slice(0, 12)}, is served from the cache: ${reason}.`
  )
  return Effect.succeed({
    ...discovery,
    diagnostics: [stale, ...(discovery.diagnostics ?? [])],
    complete: false,
    permanent: lasts(failure)
  })
}

const makeMembers = Effect.fnUntraced(function* (
  settings: Settings,
  spawner: Spawner
): Effect.fn.Return<ProviderMembers, never, Scope.Scope> {
  const { name, address, poll: pollMillis, timeout } = settings
  const tracker = yield* makeTracker(makeRunGit(spawner), settings)
  /** What each cwd, known by its Scope, was last given. */
  const given = new Map<Scope.Scope, TrackerState>()

  const poll = yield* makePoll
  if (pollMillis !== undefined) {
    const look = Effect.gen(function* () {
      const before = tracker.state()
      if ((yield* tracker.update) !== before) yield* poll.announce
    })
    yield* poll.run({ millis: Effect.succeed(pollMillis), look }).pipe(Effect.interruptible, Effect.forkScoped)
  }

  const discover = Effect.fnUntraced(function* (afterChange: boolean) {
    const scope = yield* Effect.scope
    const [seen, known] = [given.get(scope), tracker.state()]
    const isNews = known !== undefined && (seen === undefined || afterChange)
    const state = isNews ? known : yield* tracker.update
    yield* poll.start
    const isFirst = !given.has(scope)
    if (state !== known && given.size > (isFirst ? 0 : 1)) yield* poll.announce
    given.set(scope, state)
    if (isFirst)
      yield* Scope.addFinalizer(
        scope,
        Effect.sync(() => given.delete(scope))
      )
    // The service tops up an incomplete listing with the one before it, which would mix two commits. So a cwd that
    // missed a commit first gets that commit whole, and hears of the outage next.
    const { checkout, failure } = state
    const hasMissed = seen?.checkout !== undefined && checkout !== undefined && seen.checkout.commit !== checkout.commit
    if (pollMillis === undefined || !hasMissed || failure === undefined || failure.kind === "denied")
      return yield* discoveryOf(state, address.url)
    given.set(scope, { checkout })
    return yield* Effect.as(poll.announce, checkout.discovery)
  })

  /** A checkout goes in one rename, so a read is sound if the checkout is still there after it. */
  const read = Effect.fnUntraced(function* <A, E>(
    locator: string,
    use: (reader: ProviderMembers, file: string) => Effect.Effect<A, E> | undefined
  ): Effect.fn.Return<A, E | GetError> {
    const [commit, file] = splitLocator(locator)
    const failure = tracker.state()?.failure
    if (failure?.kind === "denied") return yield* toSourceError(failure)
    for (let isLastTry = false; isCommitId(commit); isLastTry = true) {
      const checkout = yield* Effect.mapError(tracker.checkoutOf(commit), toSourceError)
      const attempt = use(checkout.reader, file)
      if (attempt === undefined) break
      const result = yield* Effect.either(attempt)
      if (yield* checkout.isPresent) return yield* result
      if (isLastTry) return yield* toSourceError(unavailable(`its checkout keeps being removed from ${settings.store}`))
    }
    return yield* new SkillNotFound({ skill: locator })
  })

  return {
    name,
    rank: Rank.remote,
    // Its own timeout comes first, with the better message. A caller may wait for one update and then its own.
    timeout: Duration.sum(2 * timeout, "1 minute"),
    changes: pollMillis === undefined ? undefined : poll.changes,
    discover: ({ afterChange = false }) => discover(afterChange),
    get: (locator) => read(locator, (reader, file) => reader.get(file)),
    text: (locator) => read(locator, (reader, file) => reader.text?.(file)),
    listResources: (locator) => read(locator, (reader, file) => reader.listResources?.(file)),
    readResource: (locator, path) => read(locator, (reader, file) => reader.readResource(file, path))
  }
})

export type { Options }

/** Skills in a git repository, fetched by the system's `git` through the host's `CommandExecutor`. */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidOptions, CommandExecutor> =>
  providerLayer(Effect.flatMap(Effect.all([settingsOf(options), CommandExecutor]), (given) => makeMembers(...given)))

/**
 * Skills in a git repository, fetched by the system's `git` as a child of this Node process.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills"
 * import * as GitProvider from "effect-skills/git"
 *
 * const provider = GitProvider.layerNode({ git: "https://git.example.com/team/skills.git", ref: "stable" })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layerNode = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  providerLayer(Effect.flatMap(settingsOf(options), (settings) => makeMembers(settings, nodeSpawner)))
