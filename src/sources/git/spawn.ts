/**
 * Starting a child process with Node alone: the part of a `CommandExecutor` that git needs. `@effect/platform-node`
 * has the whole, but brings native builds and several more peers.
 * @module
 */

import { type ChildProcess, execFile, spawn } from "node:child_process"
import type { Readable } from "node:stream"
import * as Command from "@effect/platform/Command"
import { ExitCode, type Process } from "@effect/platform/CommandExecutor"
import { type PlatformError, SystemError } from "@effect/platform/Error"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Mailbox from "effect/Mailbox"
import type * as Scope from "effect/Scope"

type Child = Pick<Process, "stdout" | "stderr" | "exitCode" | "kill">

/** Starts a command with exactly the environment that it lists. A `CommandExecutor` is one. */
export interface Spawner {
  readonly start: (command: Command.Command) => Effect.Effect<Child, PlatformError, Scope.Scope>
}

const IS_WINDOWS = process.platform === "win32"

const failure = (method: string, { code, message }: Pick<NodeJS.ErrnoException, "code" | "message">): PlatformError =>
  new SystemError({
    module: "Command",
    method,
    reason: code === "ENOENT" ? "NotFound" : "Unknown",
    description: message
  })

/** Git leaves the network to helpers of its own, which must end with it. */
const killTree = (child: ChildProcess, signal: NodeJS.Signals): void => {
  if (child.pid === undefined) return
  if (IS_WINDOWS) {
    execFile("taskkill", ["/pid", String(child.pid), "/T", "/F"], { windowsHide: true }, () => child.kill(signal))
    return
  }
  try {
    process.kill(-child.pid, signal)
  } catch {
    child.kill(signal)
  }
}

type Output = Mailbox.Mailbox<Uint8Array, PlatformError>

const forward = (pipe: Readable, output: Output): void => {
  pipe.on("data", (chunk: Uint8Array) => output.unsafeOffer(chunk))
  pipe.on("error", (cause) => output.unsafeDone(Exit.fail(failure("read", cause))))
  pipe.on("close", () => output.unsafeDone(Exit.void))
}

const start = Effect.fnUntraced(function* (
  command: Command.Command
): Effect.fn.Return<Child, PlatformError, Scope.Scope> {
  const [{ command: program, args, env }] = Command.flatten(command)
  const stdout: Output = yield* Mailbox.make<Uint8Array, PlatformError>()
  const stderr: Output = yield* Mailbox.make<Uint8Array, PlatformError>()
  const ended = yield* Deferred.make<ExitCode, PlatformError>()

  const started = Effect.async<ChildProcess, PlatformError>((resume) => {
    try {
      const child = spawn(program, args, {
        env: Object.fromEntries(env),
        stdio: ["ignore", "pipe", "pipe"],
        // A process group of its own, to kill as one.
        detached: !IS_WINDOWS,
        windowsHide: true
      })
      child.on("error", (cause) => resume(Effect.fail(failure("spawn", cause))))
      child.once("exit", (code, signal) => {
        const killed = (): PlatformError => failure("exitCode", { message: `it was ended by ${signal}` })
        Deferred.unsafeDone(ended, code === null ? Effect.failSync(killed) : Effect.succeed(ExitCode(code)))
      })
      child.once("spawn", () => {
        forward(child.stdout, stdout)
        forward(child.stderr, stderr)
        resume(Effect.succeed(child))
      })
    } catch (cause) {
      // Some failures, such as too long an argument, are thrown and not emitted.
      resume(Effect.fail(failure("spawn", { message: String(cause) })))
    }
  })
  const kill = (child: ChildProcess, signal: NodeJS.Signals): Effect.Effect<void> =>
    Effect.zipRight(
      Effect.sync(() => killTree(child, signal)),
      Effect.ignore(ended)
    )
  const child = yield* Effect.acquireRelease(started, (child) =>
    Effect.suspend(() => {
      // A shared ssh connection may outlive a git that succeeded, but its pipes must not keep the host alive.
      for (const pipe of [child.stdout, child.stderr]) pipe?.destroy()
      return child.exitCode === 0 ? Effect.void : kill(child, child.exitCode === null ? "SIGKILL" : "SIGTERM")
    })
  )
  return {
    stdout: Mailbox.toStream(stdout),
    stderr: Mailbox.toStream(stderr),
    exitCode: Deferred.await(ended),
    kill: (signal = "SIGTERM") => kill(child, signal)
  }
})

/** Starts children of this Node process. Their output is not held back, so a reader must keep its own cap. */
export const nodeSpawner: Spawner = { start }
