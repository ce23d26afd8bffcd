/**
 * Running one program under a timeout, with its output capped and no process left behind.
 * @module
 */
import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { constants } from "node:os"
import { StringDecoder } from "node:string_decoder"
import { setTimeout as delay } from "node:timers/promises"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { CommandNotStarted, type Outcome, type Settings } from "./Sandbox.js"

/** Keeps the start and the end of a stream, where a command says what it does and how it failed. */
class CappedOutput {
  private readonly head: Array<Buffer> = []
  private tail: Array<Buffer> = []
  private tailBytes = 0
  private total = 0
  private readonly half: number

  constructor(maxBytes: number) {
    this.half = Math.floor(maxBytes / 2)
  }

  get truncated(): boolean {
    return this.total > 2 * this.half
  }

  add(chunk: Buffer): void {
    const room = Math.max(0, this.half - this.total)
    this.total += chunk.length
    if (room > 0) this.head.push(chunk.subarray(0, room))
    const rest = chunk.subarray(room)
    this.tail.push(rest)
    this.tailBytes += rest.length
    if (this.tailBytes <= 2 * this.half) return
    this.tail = [Buffer.concat(this.tail).subarray(-this.half)]
    this.tailBytes = this.half
  }

  text(): string {
    if (!this.truncated) return Buffer.concat([...this.head, ...this.tail]).toString()
    // Each side drops the character that the cut split.
    const start = new StringDecoder().write(Buffer.concat(this.head))
    const end = Buffer.concat(this.tail)
      .subarray(-this.half)
      .toString()
      .replace(/^\uFFFD{1,3}/, "")
    return `${start}\n[… ${this.total - 2 * this.half} bytes left out …]\n${end}`
  }
}

interface Launch {
  readonly program: string
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  readonly env: Readonly<Record<string, string>>
  readonly stdin: string | undefined
  /** Gets what the program writes to descriptor 3, which is closed without it. */
  readonly onStatus?: (text: string) => void
}

/** Through a shell, a missing program is exit code 127 with a message. The arguments are never parsed. */
export const EXEC = ["-c", 'exec "$@"', "sh"]

const PIPE_GRACE_MILLIS = 2000

const notStarted = (cause: unknown): CommandNotStarted =>
  new CommandNotStarted({
    reason: String(cause).includes("E2BIG") ? "the command is too long. Put long text in a file" : String(cause)
  })

const start = ({ program, args, cwd, env, onStatus }: Launch) => {
  // A session of its own: it has no terminal to type into, and one signal reaches its whole group.
  const child = spawn(program, args, {
    cwd,
    env,
    detached: true,
    stdio: ["pipe", "pipe", "pipe", onStatus ? "pipe" : "ignore"]
  })
  const closed = new Promise((resolve) => child.once("close", resolve))
  const exited = new Promise<number>((resolve) =>
    child.once("exit", (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)))
  )
  return { child, closed, exited }
}

/** Kills what is left of the group, and waits for the last output. A process outside it may hold a pipe for ever. */
const stop = async (child: ChildProcess, closed: Promise<unknown>): Promise<void> => {
  try {
    if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL")
  } catch {
    // The whole group has ended already.
  }
  await Promise.race([closed, delay(PIPE_GRACE_MILLIS, undefined, { ref: false })])
  for (const stream of child.stdio) stream?.destroy()
}

/** Runs a program to its end, its timeout or an interruption. None of its process group outlives the call. */
export const runProcess = Effect.fnUntraced(function* (
  launch: Launch,
  { timeout = 60_000, maxOutputBytes = 32_768 }: Settings
): Effect.fn.Return<Outcome, CommandNotStarted> {
  const [stdout, stderr] = [new CappedOutput(maxOutputBytes), new CappedOutput(maxOutputBytes)]
  const exitCode = yield* Effect.acquireUseRelease(
    Effect.tryPromise({
      try: async () => {
        const started = start(launch)
        const { child } = started
        child.stdout?.on("data", (chunk: Buffer) => stdout.add(chunk))
        child.stderr?.on("data", (chunk: Buffer) => stderr.add(chunk))
        child.stdio?.[3]?.on("data", (chunk: Buffer) => launch.onStatus?.(chunk.toString()))
        // A command need not read its input.
        child.stdin?.on("error", () => {}).end(launch.stdin)
        await once(child, "spawn")
        return started
      },
      catch: notStarted
    }),
    ({ exited }) =>
      Effect.timeoutOption(
        Effect.promise(() => exited),
        timeout
      ),
    ({ child, closed }) => Effect.promise(() => stop(child, closed))
  )
  return {
    exitCode: Option.getOrNull(exitCode),
    stdout: stdout.text(),
    stderr: stderr.text(),
    timedOut: Option.isNone(exitCode),
    truncated: stdout.truncated || stderr.truncated
  }
})
