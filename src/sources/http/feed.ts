import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import * as Stream from "effect/Stream"
import type { Poll } from "../../internal/concurrency.js"
import type { SourceError } from "../../skill/SkillError.js"
import type { Settings } from "./settings.js"

const USUAL_MILLIS = 60_000
const LONGEST_MILLIS = 60 * USUAL_MILLIS

interface Polling {
  readonly every: Exclude<Settings["poll"], "never">
  /** Asks the server, and announces whatever differs. */
  readonly look: Effect.Effect<unknown, SourceError>
  /** The index's `max-age`. */
  readonly freshMillis: () => number
}

export const makeFeed = (poll: Poll, { every, look, freshMillis }: Polling): Stream.Stream<unknown, SourceError> => {
  let hasFailed = false
  const millis = Effect.map(Random.nextRange(1, 1.1), (jitter) => {
    // After a failure the service has waited already. The jitter spreads a fleet out.
    if (hasFailed) return 0
    return jitter * (every === "by max-age" ? Math.min(Math.max(freshMillis(), USUAL_MILLIS), LONGEST_MILLIS) : every)
  })
  const round = Effect.gen(function* () {
    const isRecovery = hasFailed
    hasFailed = true
    yield* look
    hasFailed = false
    // The service reports a feed as failed until it hears from it again.
    if (isRecovery) yield* poll.announce
  })
  return Stream.merge(poll.changes, Stream.execute(poll.run({ millis, look: round })))
}
