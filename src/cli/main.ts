import * as Path from "@effect/platform/Path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as NodeTerminal from "@effect/platform-node/NodeTerminal"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import { describeCause } from "../skill/describeCause.js"
import { dispatch } from "./dispatch.js"
import { Findings, UsageError } from "./exit.js"
import { printable, stderrLogger, writeErr } from "./output.js"

/** Set by the bundler. */
declare const PACKAGE_VERSION: string

// A reader that has seen enough, such as `head`, is no error, and does not change the verdict.
process.stdout.on("error", (failure: NodeJS.ErrnoException) => {
  if (failure.code !== "EPIPE") process.stderr.write(`effect-skills: cannot write the result: ${failure.message}\n`)
  process.exit(failure.code === "EPIPE" ? process.exitCode : 1)
})
process.stderr.on("error", () => {})

const report = (cause: Cause.Cause<unknown>): Effect.Effect<void> => {
  const failure = Cause.squash(cause)
  process.exitCode = failure instanceof UsageError ? 2 : 1
  return failure instanceof Findings ? Effect.void : writeErr(`effect-skills: ${printable(describeCause(cause))}\n`)
}

const logToStderr = Logger.replace(Logger.defaultLogger, stderrLogger)

dispatch(process.argv.slice(2), PACKAGE_VERSION).pipe(
  Effect.provide(Layer.mergeAll(NodeFileSystem.layer, NodeTerminal.layer, Path.layer, logToStderr)),
  Effect.catchAllCause(report),
  NodeRuntime.runMain({ disablePrettyLogger: true })
)
