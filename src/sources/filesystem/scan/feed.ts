/**
 * Following the disk: after a change, and a moment of quiet, every cwd is brought up to date, and the service is told
 * if one of them shows something else. What watches cannot report is looked for at intervals.
 * @module
 */
import * as Effect from "effect/Effect"
import type { Scanner } from "./Scanner.js"
import type { Tree } from "./Tree.js"
import type { Watches } from "./Watches.js"

/** Wakes one waiting fiber. Its timers are real and unreferenced, where `Effect.sleep` would keep a process alive. */
export class Debouncer {
  private hasRung = false
  private wakeUp: (() => void) | undefined = undefined

  readonly ring = (): void => {
    if (this.hasRung) return
    this.hasRung = true
    this.wakeUp?.()
  }

  /** Whether it has rung since the last wait, or rings within this time. */
  wait(millis: number): Effect.Effect<boolean> {
    return Effect.map(this.sleep(millis, true), () => this.take())
  }

  /** Waits until it has not rung for `quietMillis`, or for `maxMillis` in all. */
  settle(quietMillis: number, maxMillis: number): Effect.Effect<void> {
    return Effect.gen(this, function* () {
      const deadline = performance.now() + maxMillis
      do yield* this.sleep(quietMillis, false)
      while (this.take() && performance.now() < deadline)
    })
  }

  private take(): boolean {
    const { hasRung } = this
    this.hasRung = false
    return hasRung
  }

  private sleep(millis: number, endsOnRing: boolean): Effect.Effect<void> {
    return Effect.async<void>((resume) => {
      if (endsOnRing && this.hasRung) return resume(Effect.void)
      const stop = (): void => {
        clearTimeout(timer)
        this.wakeUp = undefined
      }
      const end = (): void => {
        stop()
        resume(Effect.void)
      }
      const timer = setTimeout(end, millis).unref()
      if (endsOnRing) this.wakeUp = end
      return Effect.sync(stop)
    })
  }
}

/** A rescan waits for this much quiet. The wait doubles while changes keep coming, so a burst is a few revisions. */
const QUIET_MILLIS = { least: 10, most: 80 }
const BURST_GAP_MILLIS = 100
const MAX_DELAY_MILLIS = 1000

/** The pause between two looks: at least `millis`, and at least `times` as long as a look takes. */
interface Interval {
  readonly millis: number
  readonly times: number
}

/** Checking every file, where some folder has no watch. */
const POLL: Interval = { millis: 1000, times: 10 }
/** Checking every file for what watches never report, such as another machine's writes to a shared disk. */
const SWEEP: Interval = { millis: 60_000, times: 500 }
/** Looking at the few paths that lead to a root and have no watch. */
const PATHS: Interval = { millis: 1000, times: 50 }

/** When something was last done, and how long it took. */
class LastRun {
  private endedAt = performance.now()
  private millis = 0

  dueAt({ millis, times }: Interval): number {
    return this.endedAt + Math.max(millis, times * this.millis)
  }

  time(work: Effect.Effect<void>): Effect.Effect<void> {
    return Effect.suspend(() => {
      const startedAt = performance.now()
      return Effect.map(work, () => {
        this.endedAt = performance.now()
        this.millis = this.endedAt - startedAt
      })
    })
  }
}

export interface Feed {
  readonly tree: Tree
  readonly watches: Watches
  readonly scanner: Scanner
  readonly debouncer: Debouncer
  /** Tells the service, if there is anything to tell. */
  readonly announce: Effect.Effect<void>
}

/** Keeps every cwd up to date, for as long as it runs. */
export const followDisk = Effect.fnUntraced(function* ({
  tree,
  watches,
  scanner,
  debouncer,
  announce
}: Feed): Effect.fn.Return<never> {
  const [fullCheck, pathCheck] = [new LastRun(), new LastRun()]
  let caughtUpAt = Number.NEGATIVE_INFINITY
  let settledAt: number | undefined
  let quiet = QUIET_MILLIS.least
  while (true) {
    if (watches.isSettling) settledAt ??= performance.now() + POLL.millis
    const fullCheckAt = Math.min(
      fullCheck.dueAt(scanner.isUnwatched() ? POLL : SWEEP),
      settledAt ?? Number.POSITIVE_INFINITY
    )
    const pathCheckAt = watches.hasPolled ? pathCheck.dueAt(PATHS) : Number.POSITIVE_INFINITY
    const hasRung = yield* debouncer.wait(
      Math.max(0, Math.ceil(Math.min(fullCheckAt, pathCheckAt) - performance.now()))
    )
    if (hasRung) {
      const isBurst = performance.now() - caughtUpAt < BURST_GAP_MILLIS
      quiet = isBurst ? Math.min(2 * quiet, QUIET_MILLIS.most) : QUIET_MILLIS.least
      yield* debouncer.settle(quiet, MAX_DELAY_MILLIS)
    }
    if (performance.now() >= pathCheckAt) yield* pathCheck.time(watches.lookAtPolled)
    if (performance.now() >= fullCheckAt) {
      settledAt = undefined
      watches.isSettling = false
      tree.invalidateAll()
      yield* fullCheck.time(scanner.catchUp)
    } else if (hasRung) yield* scanner.catchUp
    else continue
    yield* announce
    caughtUpAt = performance.now()
  }
})
