/**
 * The search index of one provider's skills, which every cwd, invoker and child shares. A skill is indexed when a
 * search first needs it, and then never again while it is unchanged.
 * @module
 */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { monotonicMillis } from "../internal/concurrency.js"
import { forEachInSlices, makePace } from "../internal/slices.js"
import { TextKey } from "../provider/Provider.js"
import { type Document, Index } from "../search/Index.js"
import type { Entry } from "./Entry.js"
import type { Registration } from "./Registration.js"

/** A provider, as its index needs it. */
export interface Indexed {
  readonly provider: Registration
  /** What it lists by now, for each cwd. No other entry needs to stay in the index. */
  readonly listedForAnyCwd: Effect.Effect<ReadonlyArray<ReadonlyArray<Entry>>>
}

const READERS = 8
const RETRY_MILLIS = 60_000

/** The least growth between two looks for documents that nobody lists any longer. */
const MIN_GROWTH = 256

const documentOf = ({ descriptor: { name, description, whenToUse = "", tags = [] } }: Entry, body = ""): Document => ({
  name,
  description,
  hints: [...tags, whenToUse].join("\n"),
  body
})

/** The name is part of it, since a skill may take that from its folder. */
export const textKeyOf = ({ candidate, name }: Entry): string | undefined =>
  TextKey in candidate && Predicate.isString(candidate[TextKey]) ? `${candidate[TextKey]} ${name}` : undefined

/**
 * Hands over each body that can be read. A reader is given up when one body takes longer than the provider's timeout,
 * so a provider that hangs costs one timeout in all, and one skill that hangs costs no other its body.
 */
export const readBodies = (
  { members: { text }, timeout }: Registration,
  entries: ReadonlyArray<Entry>,
  use: (entry: Entry, body: string) => void
): Effect.Effect<void> => {
  if (text === undefined) return Effect.void
  const queue = entries.values()
  // One fiber and one timer for all that a reader reads, which for a local body would cost more than reading it.
  const reader = Effect.clockWith((clock) => {
    let [askedAt, isGivenUp] = [clock.unsafeCurrentTimeNanos(), false]
    const readAll = Effect.gen(function* () {
      const pace = makePace()
      for (let entry = queue.next().value; entry !== undefined; entry = queue.next().value) {
        const { locator } = entry
        askedAt = clock.unsafeCurrentTimeNanos()
        const answer = yield* Effect.exit(Effect.suspend(() => text(locator)))
        if (isGivenUp) return
        if (Exit.isSuccess(answer) && typeof answer.value === "string") use(entry, answer.value)
        yield* pace
      }
    })
    const timeLeft = (): number => Duration.toMillis(timeout) - Number(clock.unsafeCurrentTimeNanos() - askedAt) / 1e6
    const watch = (fiber: Fiber.Fiber<void>): Effect.Effect<void> =>
      Effect.flatMap(Effect.timeoutOption(Fiber.await(fiber), Math.ceil(timeLeft())), (exit) =>
        Option.isNone(exit) && timeLeft() > 0 ? watch(fiber) : Effect.void
      )
    return Effect.acquireUseRelease(Effect.forkDaemon(Effect.interruptible(readAll)), watch, (fiber) => {
      isGivenUp = true
      return Fiber.interruptFork(fiber)
    })
  })
  return Effect.all(Effect.replicate(reader, Math.min(READERS, entries.length)), {
    concurrency: "unbounded",
    discard: true
  })
}

export class ProviderIndex {
  index = new Index()
  /** Moves when an entry's document number does, so that selections made before are no longer patched. */
  epoch = 0

  private documents = new WeakMap<Entry, number>()
  private byTextKey = new Map<string, number>()
  /** Indexed without their bodies, which could not be read. */
  private unread = new Set<Entry>()
  private retryAt: number | undefined = undefined
  private nextLook = MIN_GROWTH
  private readonly lock = Effect.unsafeMakeSemaphore(1)

  private constructor(private readonly source: Indexed) {}

  /** One for each provider, and gone with it. */
  private static readonly all = new WeakMap<Registration, ProviderIndex>()

  static of({ provider, listedForAnyCwd }: Indexed): ProviderIndex {
    const index = ProviderIndex.all.get(provider) ?? new ProviderIndex({ provider, listedForAnyCwd })
    ProviderIndex.all.set(provider, index)
    return index
  }

  documentFor(entry: Entry): number | undefined {
    return this.documents.get(entry)
  }

  /** Indexes those of these entries that are not yet, for one caller at a time. What is done stays if it is interrupted. */
  ensure(entries: ReadonlyArray<Entry>): Effect.Effect<void> {
    return Effect.suspend(() => {
      const missing = entries.filter((entry) => !this.documents.has(entry))
      const attributes = { "skill.provider": this.source.provider.name, "skill.count": missing.length }
      return missing.length === 0
        ? Effect.void
        : Effect.withSpan(this.add(missing, entries), "SkillService.index", { attributes })
    }).pipe(this.lock.withPermits(1))
  }

  /** Starts another try at the bodies that could not be read, in the background, if one is due. */
  readonly retry: Effect.Effect<void> = Effect.gen(this, function* () {
    if (this.unread.size === 0 || (yield* monotonicMillis) < (this.retryAt ?? 0)) return
    this.retryAt = Number.POSITIVE_INFINITY
    const repair = Effect.gen(this, function* () {
      const listed = new Set(
        (yield* this.source.listedForAnyCwd).flatMap((entries) => entries.map(({ candidate }) => candidate))
      )
      this.unread = new Set([...this.unread].filter(({ candidate }) => listed.has(candidate)))
      yield* readBodies(this.source.provider, [...this.unread], (entry, body) => {
        this.addWithBody(entry, body)
        this.unread.delete(entry)
        this.epoch++
      })
    })
    yield* Effect.forkIn(
      Effect.interruptible(Effect.ensuring(repair, this.postponeRetry())),
      this.source.provider.scope
    )
  }).pipe(Effect.uninterruptible)

  private postponeRetry(): Effect.Effect<void> {
    return Effect.map(monotonicMillis, (now) => {
      this.retryAt = now + RETRY_MILLIS
    })
  }

  private addWithBody(entry: Entry, body: string): void {
    const [document, key] = [this.index.add(documentOf(entry, body)), textKeyOf(entry)]
    this.documents.set(entry, document)
    if (key !== undefined) this.byTextKey.set(key, document)
  }

  private add(missing: ReadonlyArray<Entry>, needed: ReadonlyArray<Entry>): Effect.Effect<void> {
    return Effect.gen(this, function* () {
      const { provider } = this.source
      const fresh = missing.filter((entry) => {
        const same = this.byTextKey.size === 0 ? undefined : this.byTextKey.get(textKeyOf(entry) ?? "")
        if (same !== undefined) this.documents.set(entry, same)
        return same === undefined
      })
      yield* readBodies(provider, fresh, (entry, body) => this.addWithBody(entry, body))
      yield* forEachInSlices(fresh, (entry) => {
        if (this.documents.has(entry)) return
        this.documents.set(entry, this.index.add(documentOf(entry)))
        if (provider.members.text !== undefined) this.unread.add(entry)
      })
      // Once, or a run of new skills that cannot be read would put the next try off for good.
      if (this.unread.size > 0 && this.retryAt === undefined) yield* this.postponeRetry()
      if (this.index.size >= this.nextLook) yield* this.compact(needed)
    })
  }

  /** Moves to a new index if half of this one is no longer listed. A search under way keeps the old one. */
  private compact(needed: ReadonlyArray<Entry>): Effect.Effect<void> {
    return Effect.gen(this, function* () {
      const { index, documents, epoch } = this
      const lists = new Set([needed, ...(yield* this.source.listedForAnyCwd)])
      const kept = new Uint8Array(index.size)
      for (const entries of lists)
        yield* forEachInSlices(entries, (entry) => {
          kept[documents.get(entry) ?? -1] = 1
        })
      const count = kept.reduce((sum, each) => sum + each, 0)
      this.nextLook = index.size + Math.max(count / 2, MIN_GROWTH)
      if (2 * count > index.size) return
      const compacted = yield* index.compacted(kept)
      // A body that was read meanwhile is not in the copy. The next look will do.
      if (this.epoch !== epoch) return
      const numberOf = (document: number | undefined): number => compacted.renumbered[document ?? -1] ?? -1
      this.documents = new WeakMap()
      for (const entries of lists)
        for (const entry of entries) if (documents.has(entry)) this.documents.set(entry, numberOf(documents.get(entry)))
      this.byTextKey = new Map(
        [...this.byTextKey].flatMap(([key, old]) => (numberOf(old) < 0 ? [] : [[key, numberOf(old)]]))
      )
      this.index = compacted.index
      this.nextLook = count + Math.max(count, MIN_GROWTH)
      this.epoch++
    })
  }
}
