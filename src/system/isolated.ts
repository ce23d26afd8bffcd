/**
 * Running a parser of untrusted input in a child process, where it can be given a memory limit and be killed.
 * @module
 */

import { spawn } from "node:child_process"
import { parse } from "node:path"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { PeerName } from "../peers/versions.js"
import { locatePeer } from "./locatePeer.js"

/** A job gave no answer. The message completes "… could not be read: ". */
export class IsolationFailed extends Data.TaggedError("IsolationFailed")<{
  readonly reason: "MissingPackage" | "OutOfMemory" | "Crashed"
  readonly message: string
}> {}

/** Work that cannot be trusted to end, or to stay small. */
export interface Job<Packages, Input, Output> {
  /**
   * It travels as source text, so that no entry file has to survive bundling. It may therefore use only its
   * arguments and Node's globals.
   */
  readonly run: (packages: Packages, input: Input) => Output | Promise<Output>
  /** The package to load for each key. */
  readonly packages: Readonly<Record<keyof Packages, PeerName>>
  readonly input: Input
  readonly memoryMiB: number
}

// A thread of its own, because a busy parser never yields. It counts buffers, which V8's heap limit leaves out, and it
// ends a child whose host has died.
const WATCHDOG = `
const { parent, bytes } = require("node:worker_threads").workerData
setInterval(() => {
  if (process.memoryUsage.rss() > bytes || process.ppid !== parent) process.kill(process.pid, "SIGKILL")
}, 20)`

// tsx wraps named functions in calls of `__name`.
const CHILD = `
const __name = (value) => value
const load = (path) => (path.endsWith(".mjs") ? import(require("node:url").pathToFileURL(path)) : require(path))
process.once("message", async ({ source, paths, input, watchdog, workerData }) => {
  try {
    const thread = new (require("node:worker_threads").Worker)(watchdog, { eval: true, workerData })
    const watching = require("node:events").once(thread, "online")
    const packages = Object.fromEntries(await Promise.all(paths.map(async ([key, path]) => [key, await load(path)])))
    await watching
    process.send({ output: await eval("(" + source + ")")(packages, input) })
  } catch (error) {
    process.send({ failure: String(error?.message ?? error).slice(0, 300) })
  }
})`

/** Where a child of Node starts. In the host's directory, which may have been deleted, it could start no thread. */
export const CHILD_CWD = parse(process.execPath).root

type Reply<Output> = { readonly output: Output } | { readonly failure: string }

/** Further jobs wait, so that a burst of calls cannot multiply the memory cap without end. */
const slots = Effect.unsafeMakeSemaphore(4)

const locate = (name: PeerName, group: ReadonlyArray<PeerName>): Effect.Effect<string, IsolationFailed> =>
  Effect.mapError(locatePeer(name, group), (message) => new IsolationFailed({ reason: "MissingPackage", message }))

const startChild = (memoryMiB: number) =>
  Effect.acquireRelease(
    Effect.sync(() =>
      spawn(process.execPath, [`--max-old-space-size=${memoryMiB}`, "--input-type=commonjs", "--eval", CHILD], {
        cwd: CHILD_CWD,
        // The host's loaders and debugger are not meant for the child.
        env: { ...process.env, NODE_OPTIONS: "", ELECTRON_RUN_AS_NODE: "1" },
        stdio: ["ignore", "ignore", "ignore", "ipc"],
        serialization: "advanced",
        windowsHide: true
      })
    ),
    (child) =>
      Effect.async<void>((resume) => {
        child.once("exit", () => resume(Effect.void))
        if (child.pid === undefined || !child.kill("SIGKILL")) resume(Effect.void)
      })
  )

/** Runs a job in a child process with a memory cap. A timeout or other interruption kills it, and waits for its end. */
export const runIsolated = <Packages, Input, Output>({
  run,
  packages,
  input,
  memoryMiB
}: Job<Packages, Input, Output>): Effect.Effect<Output, IsolationFailed> =>
  Effect.gen(function* () {
    const paths = yield* Effect.forEach(Object.entries<PeerName>(packages), ([key, name]) =>
      Effect.map(locate(name, Object.values<PeerName>(packages)), (path) => [key, path])
    )
    const child = yield* startChild(memoryMiB)
    return yield* Effect.async<Output, IsolationFailed>((resume) => {
      const fail = (reason: IsolationFailed["reason"], message: string): void =>
        resume(Effect.fail(new IsolationFailed({ reason, message })))
      child.on("error", (cause) => fail("Crashed", `its parser did not start (${cause.message})`))
      child.once("message", (reply: Reply<Output>) =>
        "output" in reply
          ? resume(Effect.succeed(reply.output))
          : fail("Crashed", `its parser failed (${reply.failure})`)
      )
      child.once("exit", (code, signal) =>
        signal === "SIGKILL" || signal === "SIGABRT"
          ? fail("OutOfMemory", `its parser needed more than the limit of ${memoryMiB} MiB of memory`)
          : fail("Crashed", `its parser ended early (${signal ?? `exit code ${code}`})`)
      )
      const workerData = { parent: process.pid, bytes: memoryMiB * 2 ** 20 }
      // A message that cannot be sent means a dead child, which the listeners report.
      child.send?.({ source: run.toString(), paths, input, watchdog: WATCHDOG, workerData }, () => {})
    })
  }).pipe(Effect.scoped, slots.withPermits(1))
