/**
 * Limits on how much runs at once, with a queue that keeps its order.
 * @module
 */
import * as Effect from "effect/Effect"

/** Gives up a place in the queue, or a turn that has begun. Further calls do nothing. */
export type Leave = () => void

interface Ticket {
  readonly start: (leave: Leave) => void
  readonly weight: number
  readonly leave: Leave
}

/**
 * Lets a limited amount of work run at once, and the rest wait in order. Effect's semaphore keeps no order, and wakes
 * every waiter at each release.
 */
export class Limiter {
  private readonly queue = new Set<Ticket>()
  private taken = 0

  /** Call `advance` when `limit` has risen. */
  constructor(private readonly limit: () => number) {}

  /** The weight of the turns that have begun. */
  get running(): number {
    return this.taken
  }

  get isIdle(): boolean {
    return this.taken === 0 && this.queue.size === 0
  }

  /** Whether new work would start at once. */
  get hasRoom(): boolean {
    return this.queue.size === 0 && this.taken < this.limit()
  }

  /** Calls `start` when its turn comes, which may be at once. Work that is heavier than the room left still starts. */
  enter(start: (leave: Leave) => void, weight = 1): Leave {
    let hasLeft = false
    const leave = (): void => {
      if (hasLeft) return
      hasLeft = true
      if (!this.queue.delete(ticket)) this.taken -= weight
      this.advance()
    }
    const ticket = { start, weight, leave }
    this.queue.add(ticket)
    this.advance()
    return leave
  }

  advance(): void {
    for (const ticket of this.queue) {
      if (this.taken >= this.limit()) return
      this.queue.delete(ticket)
      this.taken += ticket.weight
      ticket.start(ticket.leave)
    }
  }
}

/** How long a limit that was learned holds, before more connections are tried. */
const LEARNED_MILLIS = 30_000
/** The pauses before a lone caller tries again. A server goes on counting a closed connection for a moment. */
const PAUSES_MILLIS = [25, 100, 400]

interface ConnectionLimit<E> {
  readonly maximum: number
  /** Whether the server refused a connection because it has too many, so that nothing has been done yet. */
  readonly isRefusal: (failure: unknown) => boolean
  /** Puts a deadline on the wait for a turn. */
  readonly whileQueued?: (wait: Effect.Effect<void>) => Effect.Effect<void, E>
}

/** Runs work in its turn. */
type InTurn<Late> = <A, E>(work: Effect.Effect<A, E>) => Effect.Effect<A, E | Late>

/**
 * Shares the connections that a server allows, which may be fewer than `maximum`. Work that is refused one lowers the
 * limit to what is running, and queues again. It fails only if the server will give no connection at all.
 */
export const limitConnections = <Late = never>({
  maximum,
  isRefusal,
  whileQueued = (wait) => wait
}: ConnectionLimit<Late>): InTurn<Late> => {
  let learned = { limit: maximum, until: 0 }
  let loneRefusals = 0
  const limit = (): number => (performance.now() < learned.until ? learned.limit : maximum)
  const limiter = new Limiter(limit)

  /** The pause before another try, or nothing if the server has refused even one connection too often. */
  const onRefusal = (): number | undefined => {
    const others = limiter.running - 1
    learned = { limit: Math.max(1, Math.min(limit(), others)), until: performance.now() + LEARNED_MILLIS }
    return others > 0 ? 0 : PAUSES_MILLIS[loneRefusals++]
  }

  const inTurn: InTurn<Late> = (work) =>
    Effect.suspend(() => {
      const started = Effect.unsafeMakeLatch()
      let isRetried = false
      return Effect.acquireUseRelease(
        Effect.sync(() => [limiter.hasRoom, limiter.enter(() => started.unsafeOpen())] as const),
        ([hadRoom]) =>
          (hadRoom ? Effect.void : whileQueued(started.await)).pipe(
            Effect.zipRight(work),
            Effect.tap(() => {
              loneRefusals = 0
            }),
            Effect.tapError((failure) => {
              const pause = isRefusal(failure) ? onRefusal() : undefined
              isRetried = pause !== undefined
              return pause ? Effect.sleep(pause) : Effect.void
            })
          ),
        ([, leave]) => Effect.sync(leave)
      ).pipe(Effect.catchAll((failure) => (isRetried ? inTurn(work) : Effect.fail(failure))))
    })
  return inTurn
}
