/**
 * Telling whether the process that made a file still runs. A file that only matters while its process lives says so by
 * a mark in its name. A pid alone does not name a process: it is reused, and each container has its own. So a mark
 * also has the pid's namespace and the process's start.
 * @module
 */

import { randomBytes } from "node:crypto"
import { readFileSync, readlinkSync } from "node:fs"
import * as fs from "node:fs/promises"
import { hostname } from "node:os"
import { setTimeout as delay } from "node:timers/promises"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { codeOf } from "../internal/problems.js"
import { hexDigestOf } from "./digest.js"

export const DAY_MILLIS = 24 * 60 * 60 * 1000

const HEARTBEAT_MILLIS = 500
const MISSED_HEARTBEATS = 10

/** Earlier versions wrote only the last three parts. */
const MARK = /(?:([\da-f]{8})-([\da-f]{8})-)?([\da-f]{8})-(\d+)-[\da-f]{12}$/
const UNKNOWN_START = "00000000"

const hashOf = (text: string): string => hexDigestOf(text).slice(0, 8)

const orEmpty = (read: () => string): string => Either.getOrElse(Either.try(read), () => "")

const machine = (): string => hashOf(hostname())

const pidNamespace = (): string => hashOf(orEmpty(() => readlinkSync("/proc/self/ns/pid")))

/** Tells a process from others that had its pid. Only Linux says, and only where /proc is that of our namespace. */
const startOf = (pid: number): string => {
  const isSelf = pid === process.pid
  if (!isSelf && orEmpty(() => readlinkSync("/proc/self")) !== String(process.pid)) return UNKNOWN_START
  const stat = orEmpty(() => readFileSync(`/proc/${isSelf ? "self" : pid}/stat`, "latin1"))
  if (stat === "") return UNKNOWN_START
  // The state is field 3 and the start is field 22. A zombie has ended, though it still has its pid.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ")
  const boot = orEmpty(() => readFileSync("/proc/sys/kernel/random/boot_id", "latin1"))
  return hashOf(fields[0] === "Z" ? "zombie" : `${boot} ${fields[19]}`)
}

/** A new ending for a name, which tells that this process owns it. */
export const ownerMark = (): string =>
  [pidNamespace(), startOf(process.pid), machine(), process.pid, randomBytes(6).toString("hex")].join("-")

export const isMarked = (path: string): boolean => MARK.test(path)

export const isRunning = (pid: number): boolean => {
  try {
    return process.kill(pid, 0)
  } catch (cause) {
    return codeOf(cause) === "EPERM"
  }
}

/** `elsewhere`: on another machine or in another container. `unsure`: its pid is in use, perhaps by another. */
const ownerOf = (path: string): "running" | "ended" | "elsewhere" | "unsure" => {
  const [, namespace = pidNamespace(), start = UNKNOWN_START, host, pid] = MARK.exec(path) ?? []
  if (host !== machine() || namespace !== pidNamespace()) return "elsewhere"
  if (!isRunning(Number(pid))) return "ended"
  const present = startOf(Number(pid))
  if (start === UNKNOWN_START || present === UNKNOWN_START) return "unsure"
  return start === present ? "running" : "ended"
}

const stampOf = (path: string): Promise<number | undefined> =>
  fs.lstat(path).then(
    ({ mtimeMs }) => mtimeMs,
    () => undefined
  )

/** Milliseconds since a file was last written, by the system's clock as its stamp is. Zero if it is gone. */
export const ageOf = async (path: string): Promise<number> => {
  const stamp = await stampOf(path)
  return stamp === undefined ? 0 : Date.now() - stamp
}

/** Whether a marked path's owner has ended. Age decides where the system cannot tell. */
export const isAbandoned = async (path: string): Promise<boolean> => {
  if (!isMarked(path)) return false
  const owner = ownerOf(path)
  if (owner === "running" || owner === "ended") return owner === "ended"
  return (await ageOf(path)) > (owner === "elsewhere" ? 1 : 30) * DAY_MILLIS
}

/** Touches a marked path until the Scope closes, for those who cannot see its owner's process. It needs no free space. */
export const heartbeat = (path: string): Effect.Effect<void, never, Scope.Scope> =>
  Effect.asVoid(
    Effect.acquireRelease(
      Effect.sync(() =>
        setInterval(() => fs.utimes(path, new Date(), new Date()).catch(() => {}), HEARTBEAT_MILLIS).unref()
      ),
      (timer) => Effect.sync(() => clearInterval(timer))
    )
  )

/**
 * `isAbandoned` for a path with a heartbeat, which is watched for five seconds where the system cannot tell. No two
 * clocks are compared. An owner that was only frozen is taken for ended, so it must check that it still has the path.
 */
export const hasStopped = async (path: string): Promise<boolean> => {
  const owner = ownerOf(path)
  if (owner === "running" || owner === "ended") return owner === "ended"
  if (MARK.exec(path)?.[1] === undefined) return isAbandoned(path)
  const first = await stampOf(path)
  for (let missed = 0; first !== undefined && missed < MISSED_HEARTBEATS; missed++) {
    await delay(HEARTBEAT_MILLIS)
    const stamp = await stampOf(path)
    if (stamp !== first) return stamp === undefined
  }
  return true
}
