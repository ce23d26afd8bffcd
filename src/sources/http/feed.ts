import * as Effect from "effect/Effect"
import type * as Queue from "effect/Queue"
import * as Random from "effect/Random"
import * as Stream from "effect/Stream"
import type { SourceError } from "../../skill/SkillError.js"
import type { Settings } from "./settings.js"

const USUAL_MILLIS = 60_000
const LONGEST_MILLIS = 60 * USUAL_MILLIS

/** Unlike `Effect.sleep`, it lets a process end that has nothing else to do. */
const idle = (millis: number): Effect.Effect<void> =>
  Effect.async<void>((resume) => {
    const timer = setTimeout(() => resume(Effect.void), millis).unref()
    return Effect.sync(() => clearTimeout(timer))
  })

interface Polling {
  readonly poll: Exclude<Settings["poll"], "never">
  /** Asks the server, and offers an event if anything differs. */
  readonly look: Effect.Effect<unknown, SourceError>
  readonly events: Queue.Queue<void>
  /** The index's `max-age`. */
  readonly freshMillis: () => number
}

export const makeFeed = ({ poll, look, events, freshMillis }: Polling): Stream.Stream<unknown, SourceError> => {
  let hasFailed = false
  const round = Effect.gen(function* () {
    const millis = poll === "by max-age" ? Math.min(Math.max(freshMillis(), USUAL_MILLIS), LONGEST_MILLIS) : poll
    // After a failure the service has waited already. The jitter spreads a fleet out.
    if (!hasFailed) yield* idle(millis * (yield* Random.nextRange(1, 1.1)))
    const isRecovery = hasFailed
    hasFailed = true
    yield* look
    hasFailed = false
    // The service reports a feed as failed until it hears from it again.
    if (isRecovery) yield* events.offer()
  })
  return Stream.merge(Stream.fromQueue(events), Stream.execute(Effect.forever(round)))
}
