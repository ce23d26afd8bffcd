/**
 * Commands that change one lock take turns, between processes and machines, by files beside it.
 * @module
 */
import * as fs from "node:fs/promises"
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import { backoffSchedule } from "../../internal/concurrency.js"
import { hasStopped, heartbeat, isMarked, ownerMark } from "../../system/owner.js"

import { type LockRefused, refuse, tryOnDisk } from "./errors.js"

/** Beside the lock, for a command's turn and for its draft. Whoever comes next clears one that a killed process left. */
export const scratchBeside = (lock: string): string => join(dirname(lock), `.${basename(lock)}.${ownerMark()}`)

const WAIT = { firstMillis: 20, longestMillis: 1000, jitter: 0.9 }
const LONGEST_WAIT = "10 minutes"

/** Each command puts down its file and then looks for others. Of two that come at once, at least one sees the other. */
export const takeTurn = Effect.fnUntraced(function* (lock: string): Effect.fn.Return<string, LockRefused, Scope.Scope> {
  const [folder, prefix] = [dirname(lock), `.${basename(lock)}.`]
  const own = yield* Effect.acquireRelease(Effect.succeed(scratchBeside(lock)), (path) =>
    Effect.ignore(tryOnDisk(path, () => fs.rm(path, { force: true })))
  )
  const findOther = async (): Promise<string | undefined> => {
    for (const name of await fs.readdir(folder)) {
      const path = join(folder, name)
      if (!name.startsWith(prefix) || !isMarked(name) || path === own) continue
      if (!(await hasStopped(path))) return path
      await fs.rm(path, { force: true })
    }
    return undefined
  }
  const attempt = tryOnDisk(folder, async () => {
    await fs.writeFile(own, "", { flag: "wx" })
    const other = await findOther()
    if (other !== undefined) await fs.rm(own)
    return other
  }).pipe(
    Effect.flatMap((other) =>
      other === undefined
        ? Effect.void
        : refuse("busy", `Another command has been using ${lock} for ${LONGEST_WAIT}. If none runs, delete ${other}.`)
    )
  )
  yield* heartbeat(own)
  yield* Effect.retry(attempt, {
    while: ({ problem }) => problem === "busy",
    schedule: Schedule.upTo(backoffSchedule(WAIT), LONGEST_WAIT)
  })
  return own
})
