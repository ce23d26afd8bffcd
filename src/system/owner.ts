import { createHash, randomBytes } from "node:crypto"
import * as fs from "node:fs/promises"
import { hostname } from "node:os"
import * as Predicate from "effect/Predicate"

// A file that only matters while its process lives says so in its name. Unlike a lock, it can block nobody.

export const DAY_MILLIS = 24 * 60 * 60 * 1000

const machine = (): string => createHash("sha256").update(hostname()).digest("hex").slice(0, 8)

/** A new ending for a name, which tells that this process owns it. */
export const ownerMark = (): string => `${machine()}-${process.pid}-${randomBytes(6).toString("hex")}`

const isRunning = (pid: number): boolean => {
  try {
    return process.kill(pid, 0)
  } catch (cause) {
    return Predicate.hasProperty(cause, "code") && cause.code === "EPERM"
  }
}

/** Milliseconds since a file was last written, by the system's clock as its stamp is. Zero if it is gone. */
export const ageOf = (path: string): Promise<number> =>
  fs.lstat(path).then(
    ({ mtimeMs }) => Date.now() - mtimeMs,
    () => 0
  )

/** Whether a marked path's owner has ended. Age decides where another machine made it, or its pid has been reused. */
export const isAbandoned = async (path: string): Promise<boolean> => {
  const [, host, pid] = /([\da-f]{8})-(\d+)-[\da-f]{12}$/.exec(path) ?? []
  if (pid === undefined) return false
  if (host !== machine()) return (await ageOf(path)) > DAY_MILLIS
  return !isRunning(Number(pid)) || (await ageOf(path)) > 30 * DAY_MILLIS
}
