import * as Effect from "effect/Effect"

export const HOUR_MILLIS = 60 * 60 * 1000

/** Runs with a wall clock that `step` sets forward or back, as an administrator would. Time itself passes as before. */
export const withSteppingClock = <A, E, R>(
  body: (step: (millis: number) => void) => Effect.Effect<A, E, R>
): Effect.Effect<A, E, R> =>
  Effect.clockWith((clock) => {
    let offset = 0
    const unsafeCurrentTimeMillis = () => clock.unsafeCurrentTimeMillis() + offset
    const stepping = Object.assign(Object.create(clock), {
      unsafeCurrentTimeMillis,
      currentTimeMillis: Effect.sync(unsafeCurrentTimeMillis),
      unsafeCurrentTimeNanos: () => clock.unsafeCurrentTimeNanos(),
      sleep: (duration) => clock.sleep(duration)
    })
    const step = (millis: number) => {
      offset += millis
    }
    return Effect.withClock(body(step), stepping)
  })
