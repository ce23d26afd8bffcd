import * as Effect from "effect/Effect"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import type { Alarm } from "./Alarm.js"
import type { Mirror } from "./Mirror.js"
import type { Found, Scanner, View } from "./views.js"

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
  readonly mirror: Mirror
  readonly scanner: Scanner
  readonly views: ReadonlyMap<View, unknown>
  readonly alarm: Alarm
  readonly publish: Effect.Effect<unknown>
}

/** Rescans what has been touched, and speaks only if a cwd now shows something else. */
const catchUp = Effect.fnUntraced(function* ({ mirror, scanner, views, alarm, publish }: Feed): Effect.fn.Return<void> {
  let hasSpoken = false
  for (const view of [...views.keys()]) {
    if (view.found === undefined) continue
    const hasChanged = yield* scanner.update(view, true).pipe(
      Effect.map(({ before, after }) => before !== undefined && !isSame(before, after)),
      // The host's own `trustProject` may throw. The service reports that when it asks.
      Effect.catchAllDefect(() => Effect.succeed(undefined))
    )
    if (hasChanged !== undefined && view.isStale(mirror) && !view.isClosed) alarm.ring()
    if (hasChanged === false || (hasSpoken && view.isAnnounced)) continue
    hasSpoken = true
    for (const each of views.keys()) each.isAnnounced = true
    yield* publish
  }
})

/** Keeps every view up to date, for as long as it runs. */
export const followDisk = Effect.fnUntraced(function* (feed: Feed): Effect.fn.Return<never> {
  const { mirror, views, alarm } = feed
  let checked = { at: performance.now(), took: 0 }
  let caughtUpAt = Number.NEGATIVE_INFINITY
  let quiet = QUIET_MILLIS.least
  while (true) {
    const pace = [...views.keys()].some(({ isBlind }) => isBlind) || mirror.refusal ? POLL : SWEEP
    const dueAt = checked.at + Math.max(pace.millis, pace.times * checked.took)
    const hasRung = yield* alarm.wait(Math.max(0, dueAt - performance.now()))
    if (hasRung) {
      const isBurst = performance.now() - caughtUpAt < BURST_GAP_MILLIS
      quiet = isBurst ? Math.min(2 * quiet, QUIET_MILLIS.most) : QUIET_MILLIS.least
      yield* alarm.settle(quiet, MAX_DELAY_MILLIS)
    }
    const startedAt = performance.now()
    const checksAll = !hasRung || startedAt >= dueAt
    if (checksAll) mirror.doubtAll()
    yield* catchUp(feed)
    caughtUpAt = performance.now()
    if (checksAll) checked = { at: caughtUpAt, took: caughtUpAt - startedAt }
  }
})
