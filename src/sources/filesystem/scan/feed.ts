/**
 * The feed.
 * @module
 */
import * as Effect from "effect/Effect"
import type { Diagnostic } from "../../../skill/Diagnostic.js"
import type { Found, Scanner, View } from "./Scanner.js"
import type { Tree } from "./Tree.js"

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

/** The pause between two checks of every file: at least `millis`, and at least `times` as long as a check takes. */
const POLL = { millis: 1000, times: 10 }
/** For what watches never report, such as another machine's writes to a shared disk. */
const SWEEP = { millis: 60_000, times: 500 }

const isSameList = <A>(left: ReadonlyArray<A>, right: ReadonlyArray<A>, isSame: (a: A, b?: A) => boolean): boolean =>
  left.length === right.length && left.every((each, index) => isSame(each, right[index]))

const isSameDiagnostic = (left: Diagnostic, right?: Diagnostic): boolean =>
  left.code === right?.code && left.path === right.path && left.line === right.line && left.message === right.message

const isSame = (left: Found, right: Found): boolean =>
  left === right ||
  (isSameList(left.candidates, right.candidates, Object.is) &&
    isSameList(left.diagnostics, right.diagnostics, isSameDiagnostic) &&
    isSameList(left.searched, right.searched, Object.is))

export interface Feed {
  readonly tree: Tree
  readonly scanner: Scanner
  readonly views: ReadonlyMap<View, unknown>
  readonly debouncer: Debouncer
  readonly publish: Effect.Effect<unknown>
}

/** Rescans what has been touched, and speaks only if a cwd now shows something else. */
const catchUp = Effect.fnUntraced(function* ({
  tree,
  scanner,
  views,
  debouncer,
  publish
}: Feed): Effect.fn.Return<void> {
  let hasSpoken = false
  for (const view of [...views.keys()]) {
    if (view.found === undefined) continue
    const hasChanged = yield* scanner.update(view, true).pipe(
      Effect.map(({ before, after }) => before !== undefined && !isSame(before, after)),
      // The host's own `trustProject` may throw. The service reports that when it asks.
      Effect.catchAllDefect(() => Effect.succeed(undefined))
    )
    if (hasChanged !== undefined && view.isStale(tree) && !view.isClosed) debouncer.ring()
    if (hasChanged === false || (hasSpoken && view.isAnnounced)) continue
    hasSpoken = true
    for (const each of views.keys()) each.isAnnounced = true
    yield* publish
  }
})

/** Keeps every view up to date, for as long as it runs. */
export const followDisk = Effect.fnUntraced(function* (feed: Feed): Effect.fn.Return<never> {
  const { tree, views, debouncer } = feed
  let checked = { at: performance.now(), took: 0 }
  let caughtUpAt = Number.NEGATIVE_INFINITY
  let quiet = QUIET_MILLIS.least
  while (true) {
    const pace = [...views.keys()].some(({ isUnwatched }) => isUnwatched) || tree.refusal ? POLL : SWEEP
    const dueAt = checked.at + Math.max(pace.millis, pace.times * checked.took)
    const hasRung = yield* debouncer.wait(Math.max(0, dueAt - performance.now()))
    if (hasRung) {
      const isBurst = performance.now() - caughtUpAt < BURST_GAP_MILLIS
      quiet = isBurst ? Math.min(2 * quiet, QUIET_MILLIS.most) : QUIET_MILLIS.least
      yield* debouncer.settle(quiet, MAX_DELAY_MILLIS)
    }
    const startedAt = performance.now()
    const checksAll = !hasRung || startedAt >= dueAt
    if (checksAll) tree.invalidateAll()
    yield* catchUp(feed)
    caughtUpAt = performance.now()
    if (checksAll) checked = { at: caughtUpAt, took: caughtUpAt - startedAt }
  }
})
