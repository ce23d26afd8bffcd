/**
 * The program: it guards the standard streams, runs the command that the words name, and turns a failure into a
 * message and an exit code.
 * @module
 */

import { fstatSync, writeFileSync } from "node:fs"
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Logger from "effect/Logger"
import * as Predicate from "effect/Predicate"
import * as RuntimeFlags from "effect/RuntimeFlags"
import * as RuntimeFlagsPatch from "effect/RuntimeFlagsPatch"
import { describeCause } from "../internal/problems.js"
import * as Command from "./Command.js"
import { commands } from "./commands/index.js"
import { Findings, UsageError, unknownWord } from "./exit.js"
import { printable, stderrLogger, writeErr, writeOut } from "./output.js"

/** Set by the bundler. */
declare const PACKAGE_VERSION: string

// On Windows an inherited handle may be open for writing and yet refuse this question.
const isFile = Either.try(() => fstatSync(process.stdout.fd).isFile())

// Node writes to a file once, and takes a short write for a whole one. Writing the rest brings out the error.
if (Either.getOrElse(isFile, () => false))
  process.stdout._write = (chunk: Uint8Array, _encoding, done) => {
    try {
      writeFileSync(process.stdout.fd, chunk)
    } catch (cause) {
      return done(cause instanceof Error ? cause : new Error(String(cause)))
    }
    done()
  }

// A reader that has seen enough, such as `head`, is no error, and does not change the verdict.
process.stdout.on("error", (failure: NodeJS.ErrnoException) => {
  if (failure.code !== "EPIPE") process.stderr.write(`effect-skills: cannot write the result: ${failure.message}\n`)
  process.exit(failure.code === "EPIPE" ? process.exitCode : 1)
})
process.stderr.on("error", () => {})

const overview = Effect.promise(async () => {
  const rows = await Promise.all(
    Array.from(commands, async ([name, load]) => [name, (await load()).command.summary] as const)
  )
  return (
    `Usage: effect-skills COMMAND [ARGUMENTS] [OPTIONS]\n\nCommands:\n${Command.definitions(rows)}\n` +
    'See "effect-skills help COMMAND" for its options, and --version for the version.\n'
  )
})

const dispatch: (words: ReadonlyArray<string>) => Effect.Effect<void, unknown> = Effect.fnUntraced(function* ([
  name,
  ...rest
]) {
  if (name === "--version") return yield* writeOut(`${PACKAGE_VERSION}\n`)
  if (name === "--help" || name === "-h" || name === "help") {
    const [topic = "help"] = rest
    const isCommand = commands.has(topic) || (name === "help" && topic !== "help" && !topic.startsWith("-"))
    return yield* isCommand ? dispatch([topic, "--help"]) : writeOut(yield* overview)
  }
  if (name === undefined || name.startsWith("-")) {
    yield* writeErr(`${yield* overview}\n`)
    return yield* new UsageError({ message: "Name a command first." })
  }
  const load = commands.get(name)
  if (load === undefined) return yield* unknownWord("command", name, commands.keys())
  const { command } = yield* Effect.promise(load)
  yield* Command.run(name, command, rest)
})

const NO_CWD = "The working directory has been deleted, or is out of reach. Change to another."

const report = (cause: Cause.Cause<unknown>): Effect.Effect<void> => {
  const failure = Cause.squash(cause)
  process.exitCode = failure instanceof UsageError ? 2 : 1
  if (failure instanceof Findings) return Effect.void
  const lacksCwd = Predicate.hasProperty(failure, "syscall") && failure.syscall === "uv_cwd"
  return writeErr(`effect-skills: ${lacksCwd ? NO_CWD : printable(describeCause(cause))}\n`)
}

const logToStderr = Logger.replace(Logger.defaultLogger, stderrLogger)

dispatch(process.argv.slice(2)).pipe(
  Effect.provide(logToStderr),
  Effect.catchAllCause(report),
  // Nothing here can export spans or fibers' metrics, which a server would make for every call.
  Effect.withTracerEnabled(false),
  Effect.withRuntimeFlagsPatch(RuntimeFlagsPatch.disable(RuntimeFlags.RuntimeMetrics)),
  NodeRuntime.runMain({ disablePrettyLogger: true })
)
