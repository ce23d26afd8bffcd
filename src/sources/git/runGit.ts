/**
 * Running the system's `git` as a child process, with no prompts, no hooks and a cap on its output.
 * @module
 */

import * as Command from "@effect/platform/Command"
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Stream from "effect/Stream"
import { collectCapped, withMicrotaskScheduler } from "../../system/streams.js"
import { type GitFailure, misconfigured, unavailable } from "./GitFailure.js"
import type { Spawner } from "./spawn.js"

interface GitCall {
  /** Always named, so that git never takes up the repository that the host happens to run in. */
  readonly gitDir: string
  readonly args: ReadonlyArray<string>
  readonly env?: Readonly<Record<string, string>>
  /** The most that it may print, and the failure beyond that. */
  readonly cap?: { readonly bytes: number; readonly failure: GitFailure }
}

export interface GitResult {
  readonly code: number
  readonly stdout: Buffer
  readonly stderr: string
}

export type RunGit = (call: GitCall) => Effect.Effect<GitResult, GitFailure>

/** What a parent git sets for its hooks, and what would trace credentials or allow more transports. */
const NOT_INHERITED = new RegExp(
  "^GIT_(?:(?:COMMON_|TEMPLATE_)?DIR|(?:IMPLICIT_)?WORK_TREE|(?:INDEX|GRAFT|SHALLOW)_FILE|\\w*OBJECT\\w*|CONFIG|" +
    "CONFIG_PARAMETERS|NAMESPACE|(?:INTERNAL_SUPER_)?PREFIX|QUARANTINE_PATH|REPLACE_REF_BASE|DEFAULT_\\w+|" +
    "PROTOCOL|TRACE\\w*|CURL_VERBOSE|REDIRECT_\\w+)$",
  "i"
)

const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  GCM_INTERACTIVE: "never",
  // Every question of ssh's goes to a program that declines, which leaves the user's own ssh command as it is.
  SSH_ASKPASS: "false",
  SSH_ASKPASS_REQUIRE: "force"
}

/** Git for Windows knows this name too, and exits on the system's own, which `os.devNull` gives. */
const DEV_NULL = "/dev/null"

const SETTINGS = [
  `core.hooksPath=${DEV_NULL}`,
  "core.fsmonitor=false",
  "credential.interactive=false",
  "protocol.ext.allow=never",
  "gc.auto=0",
  "maintenance.auto=false"
].flatMap((setting) => ["-c", setting])

const environment = (extra: GitCall["env"]): Record<string, string | undefined> => {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name)))
  // This list overrules protocol.ext.allow.
  if (env.GIT_ALLOW_PROTOCOL) env.GIT_ALLOW_PROTOCOL = env.GIT_ALLOW_PROTOCOL.replace(/\bext\b/g, "")
  // Failures are told apart by git's English messages.
  return { ...env, ...NO_PROMPTS, LC_ALL: "C", ...extra }
}

const STDERR_BYTES = 16_384
const USUAL_CAP = { bytes: 64 * 1024 * 1024, failure: unavailable("git printed far more than it should") }

const notRun = (failure: PlatformError): GitFailure =>
  failure._tag === "SystemError" && failure.reason === "NotFound"
    ? misconfigured("git is not installed, or is not on the PATH. Install git 2.31 or later")
    : unavailable(`git did not run to its end (${failure.description ?? failure.method})`)

/** Runs git with no way to ask a question. An interruption ends its whole process group. */
export const makeRunGit = (executor: Spawner): RunGit =>
  Effect.fnUntraced(
    function* ({ gitDir, args, env, cap = USUAL_CAP }: GitCall) {
      const command = Command.make("git", `--git-dir=${gitDir}`, ...SETTINGS, ...args)
      const child = yield* Effect.acquireRelease(
        executor.start(Command.env(command, environment(env), { extendEnv: false })),
        // The executor's own SIGTERM can be ignored, and would then be waited on for ever.
        (started, exit) => (Exit.isSuccess(exit) ? Effect.void : Effect.ignore(started.kill("SIGKILL")))
      )
      let stderr = Buffer.alloc(0)
      const listening = yield* Effect.forkScoped(
        Stream.runForEach(child.stderr, (chunk) =>
          Effect.sync(() => {
            stderr = Buffer.concat([stderr, chunk]).subarray(-STDERR_BYTES)
          })
        )
      )
      const { buffer } = yield* collectCapped(child.stdout, cap.bytes, () => cap.failure)
      const code = yield* child.exitCode
      // A shared ssh connection that outlives git may hold stderr open.
      if (code !== 0) yield* Effect.timeoutOption(Fiber.await(listening), "1 second")
      return { code, stdout: Buffer.from(buffer), stderr: stderr.toString() }
    },
    Effect.scoped,
    withMicrotaskScheduler,
    Effect.mapError((failure) => (failure._tag === "GitFailure" ? failure : notRun(failure)))
  )

/** Runs git on a fetched repository. No credentials are needed there, so the user's settings have no say. */
export const runLocally = (run: RunGit, call: GitCall): Effect.Effect<Buffer, GitFailure> =>
  Effect.flatMap(
    run({ ...call, env: { GIT_CONFIG_GLOBAL: DEV_NULL, GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_COUNT: "0" } }),
    ({ code, stdout, stderr }) =>
      code === 0 ? Effect.succeed(stdout) : unavailable(`git ${call.args[0]} failed: ${stderr.trim().slice(-300)}`)
  )
