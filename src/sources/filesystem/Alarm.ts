import * as Effect from "effect/Effect"

/** Wakes one waiting fiber. Its timers are real and unreferenced, where `Effect.sleep` would keep a process alive. */
export class Alarm {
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
