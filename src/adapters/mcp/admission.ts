/**
 * How many of one caller's requests run at once, and how many may wait. A request is small and its answer may be
 * large, so requests wait, and not answers.
 * @module
 */
import * as Predicate from "effect/Predicate"
import { isCoreToolName } from "../../skill/Tool.js"
import { type Leave, Limiter } from "../../system/limiter.js"

/** How many of one caller's requests run at once. Each kind has its own lane, so that slow tools hold up no read. */
const LIMITS = { read: 16, tool: 256, light: 64, upload: 16 }

type Lane = keyof typeof LIMITS

/** The most that one caller's waiting requests may weigh. */
export const BACKLOG_BYTES = 16 * 1024 * 1024

/** What it takes to keep a message of this length. */
export const weightOf = (length: number): number => length + 1024

export const BUSY = "Too many requests are waiting. Send this one again when some have been answered."

const LIGHT = new Set<unknown>(["ping", "subscriptions/listen"])

/** Any tool but the three may run long or wait for a person. */
export const laneOf = (message: unknown): Lane => {
  if (!Predicate.isRecord(message)) return "read"
  const { method, params } = message
  if (LIGHT.has(method) || !("id" in message)) return "light"
  const name = method === "tools/call" && Predicate.isRecord(params) ? params.name : undefined
  return typeof name === "string" && !isCoreToolName(name) ? "tool" : "read"
}

/** One caller's requests: those that run, and those that wait. */
export class Admission {
  private readonly lanes: Readonly<Record<Lane, Limiter>>
  private waitingBytes = 0

  /** Nothing starts unless `isOpen`. Call `advance` when it has become true. */
  constructor(isOpen: () => boolean = () => true) {
    const lane = (name: Lane): Limiter => new Limiter(() => (isOpen() ? LIMITS[name] : 0))
    this.lanes = { read: lane("read"), tool: lane("tool"), light: lane("light"), upload: lane("upload") }
  }

  get isFull(): boolean {
    return this.waitingBytes > BACKLOG_BYTES
  }

  get isIdle(): boolean {
    return Object.values(this.lanes).every((lane) => lane.isIdle)
  }

  /** Whether a request could neither start nor wait. */
  mustRefuse(lane: Lane): boolean {
    return this.isFull && !this.lanes[lane].hasRoom
  }

  /** Calls `start` in the turn of a message of this length, which holds `requests` requests. */
  enter(lane: Lane, length: number, start: (leave: Leave) => void, requests = 1): Leave {
    let weight = weightOf(length)
    this.waitingBytes += weight
    const stopWaiting = (): void => {
      this.waitingBytes -= weight
      weight = 0
    }
    const leave = this.lanes[lane].enter((end) => {
      stopWaiting()
      start(end)
    }, requests)
    return () => {
      stopWaiting()
      leave()
    }
  }

  advance(): void {
    for (const lane of Object.values(this.lanes)) lane.advance()
  }
}

/** Waits for a turn among the caller's own requests. It gives nothing if too many wait, or the client hangs up. */
export const makeTurns = (): ((
  caller: string | undefined,
  signal: AbortSignal,
  request: { readonly lane: Lane; readonly length: number; readonly count?: number }
) => Promise<Leave | undefined>) => {
  const admissions = new Map<string | undefined, Admission>()
  return (caller, signal, { lane, length, count }) =>
    new Promise((resolve) => {
      const admission = admissions.get(caller) ?? new Admission()
      if (signal.aborted || admission.mustRefuse(lane)) return resolve(undefined)
      admissions.set(caller, admission)
      const leave = (): void => {
        leaveLane()
        if (admission.isIdle && admissions.get(caller) === admission) admissions.delete(caller)
      }
      const giveUp = (): void => {
        leave()
        resolve(undefined)
      }
      const start = (): void => {
        signal.removeEventListener("abort", giveUp)
        resolve(leave)
      }
      signal.addEventListener("abort", giveUp)
      const leaveLane = admission.enter(lane, length, start, count)
    })
}
