import * as Effect from "effect/Effect"
import { forEachInSlices } from "../internal/slices.js"
import { type Document, MAX_DOCUMENTS, type Shard } from "./Shard.js"
import { ShardBuilder } from "./ShardBuilder.js"

/** The documents of a shard that one catalog has. The others do not exist for it, not even in its statistics. */
export interface Part<A> {
  readonly shard: Shard
  /** By document number. */
  readonly members: ReadonlyArray<A | undefined>
  readonly count: number
}

/** Adds items to a segment, or replaces them. Several fibers may share one. */
export interface Writer<A> {
  readonly add: (item: A, document: Document) => Effect.Effect<void>
  /** Items count as indexed only after this, or once their shard is full. */
  readonly flush: Effect.Effect<void>
}

/**
 * The index of one owner's items, by their identity. Nothing is ever removed: a shard is garbage once none of its
 * items is in use, and `select` moves items out of shards that have emptied or are too many.
 */
export interface Segment<A> {
  readonly has: (item: A) => boolean
  readonly writer: () => Writer<A>
  /** The parts that hold these items. One that is not indexed is left out. */
  readonly select: (items: ReadonlyArray<A>) => Effect.Effect<ReadonlyArray<Part<A>>>
}

const MAX_SMALL_SHARDS = 8
/** Tiny shards merge among themselves first, so that one edit does not recopy a large shard. */
const SMALL_LOADS = [1 / 4, 1 / 64]

const wasteful = <A>(parts: ReadonlyArray<Part<A>>): ReadonlyArray<Part<A>> => {
  const crowdedBelow = SMALL_LOADS.find(
    (load) => parts.filter(({ shard }) => shard.load < load).length > MAX_SMALL_SHARDS
  )
  return parts.filter(({ shard, count }) => count * 2 < shard.size || shard.load < (crowdedBelow ?? 0))
}

export const makeSegment = <A extends object>(): Segment<A> => {
  const places = new WeakMap<A, { readonly shard: Shard; readonly document: number }>()

  /** Items that are moved `from` other shards stay where they are if a writer has replaced them meanwhile. */
  const publish = (
    builder: ShardBuilder,
    items: ReadonlyArray<A>,
    from?: ReadonlySet<Shard | undefined>
  ): Effect.Effect<void> =>
    Effect.map(builder.seal(), (shard) => {
      for (const [document, item] of items.entries())
        if (from?.has(places.get(item)?.shard) !== false) places.set(item, { shard, document })
    })

  const writer = (): Writer<A> => {
    let builder = new ShardBuilder()
    let items: Array<A> = []
    // Swaps at once and not in an Effect, so that no other fiber finds the builder full.
    const startAnew = (): Effect.Effect<void> => {
      const published = publish(builder, items)
      builder = new ShardBuilder()
      items = []
      return published
    }
    const add = (item: A, document: Document): Effect.Effect<void> =>
      Effect.suspend(() => {
        builder.add(document)
        items.push(item)
        return builder.load < 1 ? Effect.void : startAnew()
      })
    return { add, flush: Effect.suspend(startAnew) }
  }

  const partsOf = Effect.fnUntraced(function* (items: ReadonlyArray<A>): Effect.fn.Return<ReadonlyArray<Part<A>>> {
    const parts = new Map<Shard, { readonly shard: Shard; readonly members: Array<A | undefined>; count: number }>()
    yield* forEachInSlices(items, (item) => {
      const place = places.get(item)
      if (place === undefined) return
      const { shard, document } = place
      const part = parts.get(shard) ?? { shard, members: new Array(shard.size).fill(undefined), count: 0 }
      if (part.count++ === 0) parts.set(shard, part)
      part.members[document] = item
    })
    return [...parts.values()]
  })

  const merge = Effect.fnUntraced(function* (parts: ReadonlyArray<Part<A>>): Effect.fn.Return<void> {
    const from = new Set(parts.map(({ shard }) => shard))
    let builder = new ShardBuilder()
    let items: Array<A> = []
    for (const { shard, members, count } of parts) {
      if (builder.load >= 1 || builder.size + count > MAX_DOCUMENTS) {
        yield* publish(builder, items, from)
        builder = new ShardBuilder()
        items = []
      }
      yield* builder.copy(
        shard,
        members.flatMap((item, document) => (item === undefined ? [] : [document]))
      )
      items.push(...members.filter((item) => item !== undefined))
    }
    yield* publish(builder, items, from)
  })

  const select = Effect.fnUntraced(function* (items: ReadonlyArray<A>): Effect.fn.Return<ReadonlyArray<Part<A>>> {
    const parts = yield* partsOf(items)
    const toMerge = wasteful(parts)
    if (toMerge.length === 0) return parts
    yield* merge(toMerge)
    return yield* partsOf(items)
  })

  return { has: (item) => places.has(item), writer, select }
}
