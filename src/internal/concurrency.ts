/**
 * Work that goes on beside its callers: sharing one run among them, waiting, backing off and polling.
 * @module
 */
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import { constVoid } from "effect/Function"
import * as Queue from "effect/Queue"
import * as Random from "effect/Random"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"

/** Runs `work` unless work under that key is running, and waits for whichever it is. */
export type InFlight<A, E = never> = (key: string, work: Effect.Effect<A, E>) => Effect.Effect<A, E>

/**
 * Shares work between concurrent callers. It runs in `scope` and not in the first caller's fiber, so interrupting
 * a caller harms no other. Callers that are waiting when the scope closes get `whenClosed`.
 */
export const makeInFlight = <A, E = never>(scope: Scope.Scope, whenClosed: Effect.Effect<A, E>): InFlight<A, E> => {
  const running = new Map<string, Deferred.Deferred<A, E>>()
  return (key, work) =>
    Effect.uninterruptibleMask((restore) => {
      const existing = running.get(key)
      if (existing) return restore(Deferred.await(existing))
      const result = Deferred.unsafeMake<A, E>(FiberId.none)
      running.set(key, result)
      return Effect.flatMap(Effect.forkIn(Effect.interruptible(work), scope), (fiber) => {
        fiber.addObserver((exit) => {
          running.delete(key)
          Deferred.unsafeDone(result, Exit.isInterrupted(exit) ? whenClosed : exit)
        })
        return restore(Deferred.await(result))
      })
    })
}

/** Runs `work` in its caller's fiber, but not before the first caller with the same key has ended. */
export type AfterFirst = <A, E>(key: string, work: Effect.Effect<A, E>) => Effect.Effect<A, E>

/** For work whose first run may leave a result that the others then find. */
export const makeAfterFirst = (): AfterFirst => {
  const firsts = new Map<string, Effect.Latch>()
  return (key, work) =>
    Effect.uninterruptibleMask((restore) => {
      const first = firsts.get(key)
      if (first !== undefined) return restore(first.whenOpen(work))
      const ended = Effect.unsafeMakeLatch()
      firsts.set(key, ended)
      const end = Effect.sync(() => firsts.delete(key))
      return Effect.ensuring(restore(work), Effect.zipRight(end, ended.open))
    })
}

interface Coalescing<A, E> {
  readonly scope: Scope.Scope
  readonly whenClosed: Effect.Effect<A, E>
  /** Runs before each run begins, while more callers may still join it. */
  readonly gather?: Effect.Effect<void>
}

/**
 * Runs `work` for its callers, one run at a time. A caller joins the next run and never one that has begun, which may
 * have missed a change that the caller knows of. `hasWaited` tells that this run was queued behind another.
 */
export const coalesce = <A, E>(
  work: (hasWaited: boolean) => Effect.Effect<A, E>,
  { scope, whenClosed, gather = Effect.void }: Coalescing<A, E>
): Effect.Effect<A, E> => {
  const share = makeInFlight(scope, whenClosed)
  const inTurn = Effect.unsafeMakeSemaphore(1).withPermits(1)
  let begun = 0
  let ended = 0
  const end = Effect.sync(() => ended++)
  return Effect.suspend(() => {
    const hasWaited = begun > ended
    const run = Effect.suspend(() => {
      begun++
      return Effect.ensuring(work(hasWaited), end)
    })
    return share(String(begun), inTurn(Effect.zipRight(gather, run)))
  })
}

/** For measuring an interval within one process. Unlike the wall clock it never steps, and it follows a test's Clock. */
export const monotonicMillis: Effect.Effect<number> = Effect.map(Clock.currentTimeNanos, (nanos) =>
  Number(nanos / 1_000_000n)
)

const systemClock = Clock.make()

/** `Effect.sleep` that lets a process end which has nothing else to do. A host's own Clock, or a test's, is obeyed. */
export const idle = (millis: number): Effect.Effect<void> =>
  Effect.clockWith((clock) => {
    if (clock.sleep !== systemClock.sleep) return Effect.sleep(millis)
    return Effect.async<void>((resume) => {
      const timer = setTimeout(() => resume(Effect.void), millis)
      // Elsewhere than on Node a timer may be a plain number.
      timer.unref?.()
      return Effect.sync(() => clearTimeout(timer))
    })
  })

const LONGEST_TIMER_MILLIS = 2 ** 31 - 1

/** Keeps the process alive while `effect` runs, for work that waits on an unreferenced socket or child process. */
export const keepingAlive = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.acquireUseRelease(
    Effect.sync(() => setInterval(constVoid, LONGEST_TIMER_MILLIS)),
    () => effect,
    (timer) => Effect.sync(() => clearInterval(timer))
  )

/** Waits that double after each failure. */
export interface Backoff {
  readonly firstMillis: number
  readonly longestMillis: number
  /** The share of each wait that may be cut off at random, so that a fleet spreads out. */
  readonly jitter: number
}

const USUAL_BACKOFF: Backoff = { firstMillis: 1000, longestMillis: 60_000, jitter: 0.25 }

const millisAfter = (earlierFailures: number, { firstMillis, longestMillis, jitter }: Backoff): Effect.Effect<number> =>
  Effect.map(Random.nextRange(1 - jitter, 1), (share) =>
    Math.ceil(share * Math.min(firstMillis * 2 ** earlierFailures, longestMillis))
  )

/** For `Effect.retry`, where a caller waits. Its output is the coming wait, in milliseconds. */
export const backoffSchedule = (backoff: Backoff): Schedule.Schedule<number> =>
  Schedule.count.pipe(
    Schedule.mapEffect((earlierFailures) => millisAfter(earlierFailures, backoff)),
    Schedule.addDelay((millis) => millis)
  )

/** One such wait, idle, for background work that counts its own failures. From a second to a minute by default. */
export const backOff = (earlierFailures: number, backoff: Backoff = USUAL_BACKOFF): Effect.Effect<void> =>
  Effect.flatMap(millisAfter(earlierFailures, backoff), idle)

interface Rounds<E> {
  /** The wait before each look. */
  readonly millis: Effect.Effect<number>
  /** Cuts a wait short. */
  readonly wake?: Effect.Effect<unknown>
  readonly look: Effect.Effect<unknown, E>
}

/** Looks for changes from the first use on, and tells of them. Its waits keep no process alive. */
export interface Poll {
  /** Marks the first use. */
  readonly start: Effect.Effect<void>
  readonly started: Effect.Effect<void>
  /** Waits and looks in turn, until a look fails. */
  readonly run: <E>(rounds: Rounds<E>) => Effect.Effect<never, E>
  readonly announce: Effect.Effect<void>
  /** Announcements that have not been taken count as one. */
  readonly changes: Stream.Stream<void>
}

export const makePoll: Effect.Effect<Poll> = Effect.gen(function* () {
  const used = yield* Effect.makeLatch()
  const announcements = yield* Queue.sliding<void>(1)
  return {
    start: used.open,
    started: used.await,
    run: ({ millis, wake, look }) => {
      const wait = Effect.flatMap(millis, idle)
      return used.whenOpen(Effect.forever(Effect.zipRight(wake ? Effect.raceFirst(wake, wait) : wait, look)))
    },
    announce: Effect.asVoid(announcements.offer()),
    changes: Stream.fromQueue(announcements)
  }
})

/** A host's callback as an Effect, whether it answers at once, with a Promise or with an Effect. A throw is a defect. */
export const awaited = <A>(call: () => A | PromiseLike<A> | Effect.Effect<A, unknown>): Effect.Effect<A, unknown> =>
  Effect.suspend(() => {
    const answer = call()
    // `isEffect` cannot narrow a type parameter.
    return Effect.isEffect(answer) ? (answer as Effect.Effect<A, unknown>) : Effect.promise(async () => answer as A)
  })
