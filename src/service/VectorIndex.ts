/**
 * The vectors that one embedder has given for skills, which every cwd and child shares. A skill is embedded when a
 * search first needs it, and then never again while its text is unchanged.
 * @module
 */
import * as Arr from "effect/Array"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { monotonicMillis } from "../internal/concurrency.js"
import { sha256 } from "../internal/digest.js"
import { Lru } from "../internal/Lru.js"
import { describeCause } from "../internal/problems.js"
import { forEachInSlices, makePace } from "../internal/slices.js"
import { type Embedder, embedChecked, queryText, textsOf } from "../search/Embedder.js"
import { between, type Vectors } from "../search/fusion.js"
import type { Selection } from "../search/rank.js"
import { isOpenTo } from "../skill/Skill.js"
import type { Entry } from "./Entry.js"
import { readBodies } from "./ProviderIndex.js"
import type { Registration } from "./Registration.js"

const DEFAULT_BATCH = 64
const MINUTE = 60_000
/** For texts that are listed anew, as after a commit or by another tenant. Listed skills keep theirs whatever this is. */
const REMEMBERED_BYTES = 128 * 1024 * 1024
/** A failure that took longer than this is not risked again at once. */
const SLOW_FAILURE_MILLIS = 1000

/** One text, or two, and the skills that have exactly those. */
interface Job {
  readonly key: string
  readonly texts: ReadonlyArray<string>
  readonly entries: Array<Entry>
}

export class VectorIndex {
  private readonly byEntry = new WeakMap<Entry, Float32Array>()
  private readonly byKey = new Lru<Float32Array>(REMEMBERED_BYTES)
  /** The next page of a search asks the same again. */
  private readonly queries = new Lru<Float32Array>(64)
  /** By document number, for each selection's items. */
  private readonly rows = new WeakMap<object, Array<Float32Array | undefined>>()
  private readonly locks = new WeakMap<Registration, Effect.Semaphore>()
  /** The providers whose skills a search has given up waiting for, and this index itself for a query. */
  private readonly late = new Set<Registration | VectorIndex>()
  /** Fixed by the first vector that is kept. */
  private dimensions: number | undefined = undefined
  private pausedUntil = 0
  private hasWarned = false

  private constructor(private readonly embedder: Embedder["Type"]) {}

  /** One for each embedder, and gone with it. */
  private static readonly all = new WeakMap<Embedder["Type"], VectorIndex>()

  static of(embedder: Embedder["Type"]): VectorIndex {
    const index = VectorIndex.all.get(embedder) ?? new VectorIndex(embedder)
    VectorIndex.all.set(embedder, index)
    return index
  }

  private get timeout(): number {
    return Duration.toMillis(this.embedder.timeout ?? MINUTE)
  }

  /** The vectors for one search. Nothing if they cannot be had in time, with one warning until they can again. */
  vectorsFor(
    query: string,
    selections: ReadonlyArray<Selection<Entry>>,
    scope: Scope.Scope
  ): Effect.Effect<Vectors | undefined> {
    return Effect.gen(this, function* () {
      const start = yield* monotonicMillis
      const missing = this.missingIn(selections)
      if (start < this.pausedUntil || [this, ...missing.keys()].some((each) => this.late.has(each))) return undefined
      const outcome = yield* Effect.exit(this.inTime(queryText(query), missing, scope))
      if (Exit.isSuccess(outcome)) {
        this.hasWarned = false
        if (missing.size > 0) this.missingIn(selections)
        return { query: outcome.value, documents: selections.map((selection) => this.rowsOf(selection)) }
      }
      const now = yield* monotonicMillis
      if (this.late.size === 0 && now - start > SLOW_FAILURE_MILLIS)
        this.pausedUntil = now + Math.min(10 * (now - start), MINUTE)
      const message = `Skills are ranked by their words alone, since the embedder "${this.embedder.id}" gave no vectors`
      if (!this.hasWarned) yield* Effect.logWarning(`${message}: ${describeCause(outcome.cause)}`)
      this.hasWarned = true
      return undefined
    })
  }

  private rowsOf({ items }: Selection<Entry>): Array<Float32Array | undefined> {
    const rows = this.rows.get(items) ?? items.map(() => undefined)
    this.rows.set(items, rows)
    return rows
  }

  /** Puts each known vector in its row, and gives the skills that lack one. One that is hidden from models gets none. */
  private missingIn(selections: ReadonlyArray<Selection<Entry>>): Map<Registration, Array<Entry>> {
    const missing = new Map<Registration, Array<Entry>>()
    for (const selection of selections) {
      const [rows, { items, visible }] = [this.rowsOf(selection), selection]
      for (let document = 0; document < rows.length; document++) {
        const entry = rows[document] === undefined && visible[document] ? items[document] : undefined
        if (entry === undefined || !isOpenTo(entry.descriptor, "model")) continue
        rows[document] = this.byEntry.get(entry)
        if (rows[document] === undefined && missing.get(entry.provider)?.push(entry) === undefined)
          missing.set(entry.provider, [entry])
      }
    }
    return missing
  }

  /** Gives the query's vector once no other is missing. After the timeout the work goes on, and no search waits for it. */
  private inTime(
    query: string,
    missing: ReadonlyMap<Registration, ReadonlyArray<Entry>>,
    scope: Scope.Scope
  ): Effect.Effect<Float32Array, unknown> {
    let awaited: ReadonlyArray<Registration | VectorIndex> = [this]
    // The query goes first: it is the cheapest way to learn that the embedder is down, and how long its vectors are.
    const work = Effect.tap(this.vectorOf(query), ({ length }) => {
      awaited = [...missing.keys()]
      // A child may close before its parent's skills are done.
      const fills = Effect.forEach(missing, ([provider, entries]) =>
        Effect.forkIn(this.fill(provider, entries, length), provider.scope)
      )
      return Effect.flatMap(fills, Fiber.joinAll)
    })
    return Effect.gen(this, function* () {
      const fiber = yield* Effect.forkIn(Effect.interruptible(work), scope)
      const ended = yield* Effect.timeoutOption(Fiber.await(fiber), this.timeout)
      if (Option.isSome(ended)) return yield* ended.value
      for (const each of awaited) {
        this.late.add(each)
        fiber.addObserver(() => this.late.delete(each))
      }
      return yield* Effect.fail(`it took over ${Duration.format(this.timeout)}, and goes on in the background`)
    })
  }

  private vectorOf(query: string): Effect.Effect<Float32Array, unknown> {
    const known = this.queries.get(query)
    if (known !== undefined && known.length === this.dimensions) return Effect.succeed(known)
    return Effect.map(this.embed([query], "query", this.dimensions), ([vector = new Float32Array()]) => {
      this.queries.set(query, vector, 1)
      return vector
    })
  }

  /** A call that hangs is given up at last, or the embedder would never be asked again. */
  private embed(
    texts: ReadonlyArray<string>,
    kind: "query" | "document",
    dimensions: number | undefined
  ): Effect.Effect<Array<Float32Array>, unknown> {
    return embedChecked(this.embedder, texts, kind, dimensions).pipe(
      Effect.disconnect,
      Effect.timeout(Math.max(10 * this.timeout, MINUTE)),
      Effect.withSpan("SkillService.embed", {
        attributes: { "embedder.texts": texts.length },
        captureStackTrace: false
      })
    )
  }

  /** For one caller at a time. What is done stays if it fails. */
  private fill(
    provider: Registration,
    entries: ReadonlyArray<Entry>,
    dimensions: number
  ): Effect.Effect<void, unknown> {
    const lock = this.locks.get(provider) ?? Effect.unsafeMakeSemaphore(1)
    this.locks.set(provider, lock)
    return Effect.gen(this, function* () {
      const { store, batchSize = DEFAULT_BATCH } = this.embedder
      const pace = makePace()
      const recall = Effect.fnUntraced(function* (known: Lru<Float32Array>, { key }: Job) {
        yield* pace
        return known.get(key) ?? (store && (yield* store.get(key)))
      })
      const jobs = yield* this.jobsFor(provider, entries)
      const found = yield* Effect.forEach(jobs, (job) => recall(this.byKey, job), { concurrency: store ? 8 : 1 })
      // One of another length is from a model that has changed under its id.
      const fresh = jobs.filter((job, at) => !this.keep(job, found[at], dimensions))
      for (const batch of Arr.chunksOf(fresh, Math.max(1, Math.floor(batchSize / 2)))) {
        const calls = Arr.chunksOf(
          Arr.flatMap(batch, ({ texts }) => texts),
          batchSize
        )
        const vectors = (yield* Effect.forEach(calls, (texts) => this.embed(texts, "document", dimensions))).flat()
        for (const job of batch) {
          const vector = vectors.splice(0, job.texts.length).reduce(between)
          if (!this.keep(job, vector, dimensions)) return yield* Effect.fail("the length of its vectors varies")
          if (store) yield* store.set(job.key, vector)
        }
        yield* pace
      }
    }).pipe(lock.withPermits(1))
  }

  private jobsFor(provider: Registration, entries: ReadonlyArray<Entry>): Effect.Effect<Array<Job>> {
    const jobs = new Map<string, Job>()
    const left = new Set(entries.filter((entry) => !this.byEntry.has(entry)))
    const add = (entry: Entry, body?: string): void => {
      const texts = textsOf(entry.descriptor, body)
      const key = sha256(JSON.stringify([this.embedder.id, texts]))
      if (jobs.get(key)?.entries.push(entry) === undefined) jobs.set(key, { key, texts, entries: [entry] })
      left.delete(entry)
    }
    // A body that needs a person's yes does not leave for a model without one.
    const readable = [...left].filter(({ descriptor }) => descriptor.load !== "REQUIRES_HITL")
    return readBodies(provider, readable, add).pipe(
      Effect.flatMap(() => forEachInSlices([...left], (entry) => add(entry))),
      Effect.map(() => [...jobs.values()])
    )
  }

  private keep({ key, entries }: Job, vector: Float32Array | undefined, dimensions: number): boolean {
    if (vector?.length !== dimensions || dimensions !== (this.dimensions ?? dimensions)) return false
    this.dimensions = dimensions
    this.byKey.set(key, vector, vector.byteLength + 256)
    for (const entry of entries) this.byEntry.set(entry, vector)
    return true
  }
}
