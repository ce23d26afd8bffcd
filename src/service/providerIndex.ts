import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import { monotonicMillis } from "../internal/concurrency.js"
import { forEachInSlices, makePace } from "../internal/slices.js"
import { makeSegment, type Part } from "../search/Segment.js"
import type { Document } from "../search/Shard.js"
import type { Entry } from "./Entry.js"
import { callProvider, type Registration } from "./Registration.js"

const READERS = 8
const RETRY_MILLIS = 60_000

/** Some of a provider's entries, ready to be searched. */
export interface Indexed {
  readonly parts: ReadonlyArray<Part<Entry>>
  /** False once bodies that could not be read have been. */
  readonly isCurrent: () => boolean
  /** Starts another try at those bodies in the background, if one is due. */
  readonly retry: Effect.Effect<void>
}

type Index = (entries: ReadonlyArray<Entry>) => Effect.Effect<Indexed>

const documentOf = ({ descriptor: { name, description, whenToUse = "", tags = [] } }: Entry, body = ""): Document => ({
  name,
  description,
  hints: [...tags, whenToUse].join("\n"),
  body
})

/**
 * Hands over each body that can be read. A reader stops at its first timeout, so a provider that hangs costs one
 * timeout in all, and one skill that hangs costs no other its body.
 */
const readBodies = (
  provider: Registration,
  entries: ReadonlyArray<Entry>,
  use: (entry: Entry, body: string) => Effect.Effect<void>
): Effect.Effect<void> => {
  const { text } = provider.members
  if (text === undefined) return Effect.void
  const queue = entries.values()
  const reader = Effect.gen(function* () {
    const pace = makePace()
    for (let entry = queue.next().value; entry !== undefined; entry = queue.next().value) {
      const { locator } = entry
      const answer = yield* Effect.option(
        callProvider(provider, [], () => Effect.exit(Effect.suspend(() => text(locator))))
      )
      if (Option.isNone(answer)) return
      if (Exit.isSuccess(answer.value) && typeof answer.value.value === "string") yield* use(entry, answer.value.value)
      yield* pace
    }
  })
  return Effect.all(Effect.replicate(reader, Math.min(READERS, entries.length)), {
    concurrency: "unbounded",
    discard: true
  })
}

const makeIndex = (provider: Registration): Index => {
  const segment = makeSegment<Entry>()
  const lock = Effect.unsafeMakeSemaphore(1)
  const withBody = new WeakSet<Entry>()
  let repairs = 0
  let retryAt: number | undefined

  const postponeRetry = Effect.map(monotonicMillis, (now) => {
    retryAt = now + RETRY_MILLIS
  })

  /** Indexes the entries whose bodies can be read, and gives the rest. */
  const addWithBodies = Effect.fnUntraced(function* (
    entries: ReadonlyArray<Entry>
  ): Effect.fn.Return<ReadonlyArray<Entry>> {
    const writer = segment.writer()
    // An interrupted build may have read a body and not kept it.
    for (const entry of entries) withBody.delete(entry)
    yield* readBodies(provider, entries, (entry, body) => {
      withBody.add(entry)
      return writer.add(entry, documentOf(entry, body))
    })
    yield* writer.flush
    return entries.filter((entry) => !withBody.has(entry))
  })

  const add = Effect.fnUntraced(function* (entries: ReadonlyArray<Entry>): Effect.fn.Return<void> {
    const unread = yield* addWithBodies(entries)
    if (unread.length === 0) return
    const writer = segment.writer()
    const pace = makePace()
    for (const entry of unread) yield* Effect.zipRight(writer.add(entry, documentOf(entry)), pace)
    yield* writer.flush
    // Once, or a run of new skills that cannot be read would put the next try off for good.
    if (retryAt === undefined) yield* postponeRetry
  })

  const retry = Effect.fnUntraced(function* (unread: ReadonlyArray<Entry>): Effect.fn.Return<void> {
    if (unread.length === 0 || (yield* monotonicMillis) < (retryAt ?? 0)) return
    retryAt = Number.POSITIVE_INFINITY
    const repair = Effect.map(addWithBodies(unread), (left) => {
      if (left.length < unread.length) repairs++
    })
    yield* Effect.forkIn(Effect.interruptible(Effect.ensuring(repair, postponeRetry)), provider.scope)
  }, Effect.uninterruptible)

  return Effect.fnUntraced(function* (entries) {
    const repairsBefore = repairs
    const fresh: Array<Entry> = []
    yield* forEachInSlices(entries, (entry) => {
      if (!segment.has(entry)) fresh.push(entry)
    })
    if (fresh.length > 0)
      yield* Effect.withSpan(add(fresh), "SkillService.index", {
        attributes: { "skill.provider": provider.name, "skill.count": fresh.length }
      })
    const unread = provider.members.text === undefined ? [] : entries.filter((entry) => !withBody.has(entry))
    return { parts: yield* segment.select(entries), isCurrent: () => repairs === repairsBefore, retry: retry(unread) }
  }, lock.withPermits(1))
}

/** One for each provider, whichever services and cwds list it, and gone with it. */
const indexes = new WeakMap<Registration, Index>()

/** Indexes those of a provider's entries that no catalog has had indexed before. */
export const indexEntries = (provider: Registration, entries: ReadonlyArray<Entry>): Effect.Effect<Indexed> =>
  Effect.suspend(() => {
    const index = indexes.get(provider) ?? makeIndex(provider)
    indexes.set(provider, index)
    return index(entries)
  })
