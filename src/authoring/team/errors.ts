import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { describeCause } from "../../internal/problems.js"
import type { InvalidLock } from "../../sources/filesystem/lock/Lock.js"
import type { SkillWriteFailed } from "../../system/skillFolder.js"

/** `add`, `sync`, `update` or `remove` stopped before it changed a skill or the lock. */
export class LockRefused extends Schema.TaggedError<LockRefused>()("LockRefused", {
  /**
   * `source`: it cannot be read, or its skill cannot be copied. `name`: no skill, or no single one, was named. `taken`:
   * the lock has the name from elsewhere. `moved`: a tag has. `mismatch`: the source has other bytes than the lock.
   * `edited`: a local edit would be lost. `disk`: a folder or file cannot be used. `busy`: another command has the lock.
   */
  problem: Schema.Literal("source", "name", "taken", "moved", "mismatch", "edited", "disk", "busy"),
  /** The skills that it is about. */
  skills: Schema.Array(Schema.String),
  reason: Schema.String
}) {
  override get message(): string {
    return `Nothing was changed. ${this.reason}`
  }
}

/** How the lock's commands can fail. */
export type LockError = LockRefused | InvalidLock | SkillWriteFailed

export const refuse = (problem: LockRefused["problem"], reason: string, ...skills: Array<string>): LockRefused =>
  new LockRefused({ problem, skills, reason })

/** One step on the disk, before anything is in place. It runs to its end, so that a clean-up never races with it. */
export const tryOnDisk = <A>(path: string, step: () => Promise<A>): Effect.Effect<A, LockRefused> =>
  Effect.uninterruptible(
    Effect.tryPromise({
      try: step,
      catch: (cause) => refuse("disk", `Cannot use ${path}: ${describeCause(Cause.fail(cause))}.`)
    })
  )
