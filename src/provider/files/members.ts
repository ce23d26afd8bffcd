/**
 * The members of a provider over a store that can list: when it is listed again, and how a change is announced.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberRef from "effect/FiberRef"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { makePoll } from "../../internal/concurrency.js"
import { bodyOf } from "../../skill/file/parse.js"
import type { SourceError } from "../../skill/SkillError.js"
import { currentRefresh, type ProviderMembers } from "../Provider.js"
import { Lister, type Listing } from "./Lister.js"
import { listedReader, type Source } from "./reader.js"
import type { StoreError } from "./Store.js"

/** A poll has no caller whose timeout would end a `list` that hangs. */
const POLL_TIMEOUT = "10 minutes"

/** How the provider learns of the store's files, and of changes to them. */
export interface Listable {
  readonly list: Effect.Effect<unknown, StoreError>
  readonly changes: Stream.Stream<unknown, StoreError> | undefined
  readonly pollMillis: number | undefined
}

type Outcome = Either.Either<Listing, SourceError>

/** The same for two outcomes if the service has nothing to learn from the second. */
const gistOf = (outcome: Outcome | undefined): unknown => outcome && Either.getOrNull(outcome)?.discovery

export const listingMembers = Effect.fnUntraced(function* (
  source: Source,
  { list, changes, pollMillis }: Listable
): Effect.fn.Return<Omit<ProviderMembers, "name">, never, Scope.Scope> {
  const lister = new Lister(source, list)
  const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
  // Every cwd shares one listing. It holds until the store may have changed after it began.
  let epoch = 0
  let latest: { readonly epoch: number; readonly outcome: Outcome } | undefined

  const current: Effect.Effect<Outcome> = Effect.suspend(() => {
    const wanted = epoch
    const known = (): Outcome | undefined => (latest && latest.epoch >= wanted ? latest.outcome : undefined)
    const relist = Effect.gen(function* () {
      const begun = epoch
      latest = { epoch: begun, outcome: yield* Effect.either(lister.run) }
      return latest.outcome
    })
    // Checked twice: not to wait behind a poll, and not to repeat the listing that was waited for.
    const unlessKnown = (work: Effect.Effect<Outcome>): Effect.Effect<Outcome> =>
      Effect.suspend(() => {
        const outcome = known()
        return outcome ? Effect.succeed(outcome) : work
      })
    return unlessKnown(inTurn(unlessKnown(relist)))
  })

  const poll = yield* makePoll
  if (pollMillis !== undefined) {
    const look = Effect.gen(function* () {
      const before = gistOf(latest?.outcome)
      epoch++
      const after = yield* Effect.timeoutOption(current, POLL_TIMEOUT)
      if (gistOf(Option.getOrUndefined(after)) !== before) yield* poll.announce
    })
    yield* poll.run({ millis: Effect.succeed(pollMillis), look }).pipe(Effect.interruptible, Effect.forkScoped)
  }

  // While the host's feed is down, any change may go unheard.
  let isDeaf = false
  const heard = changes?.pipe(
    Stream.map(() => epoch++),
    Stream.onStart(
      Effect.sync(() => {
        if (isDeaf) epoch++
        isDeaf = false
      })
    ),
    Stream.tapError(() =>
      Effect.sync(() => {
        isDeaf = true
      })
    )
  )

  const reader = listedReader(
    source,
    Effect.suspend(() => (lister.last ? Effect.succeed(lister.last) : Effect.flatten(current)))
  )
  let listedForRefresh: number | undefined
  return {
    ...reader,
    changes: pollMillis === undefined ? heard : heard ? Stream.merge(heard, poll.changes) : poll.changes,
    discover: Effect.fnUntraced(function* ({ afterChange = false }) {
      const refresh = yield* FiberRef.get(currentRefresh)
      const isRefresh = refresh === undefined ? !afterChange : refresh !== listedForRefresh
      const hasFailed = latest !== undefined && Either.getOrNull(latest.outcome)?.discovery.complete !== true
      if (isRefresh || hasFailed || isDeaf) epoch++
      listedForRefresh = refresh
      yield* poll.start
      return (yield* Effect.flatten(current)).discovery
    }),
    text: (path) =>
      Effect.suspend(() => {
        const bytes = lister.kept.get(path)
        const body = bytes && bodyOf(bytes, source.limits)
        return body === undefined ? Effect.map(reader.get(path), (skill) => skill.body) : Effect.succeed(body)
      })
  }
})
