import { spawn } from "node:child_process"
import { once } from "node:events"
import * as Effect from "effect/Effect"
import { expect, onTestFinished } from "vitest"
import { bundled } from "./bundled.js"

/**
 * The bodies that a process read from a source, once that process has ended by itself. It lingers after its listing
 * until `meanwhile` is done.
 */
export const readAndExit = Effect.fnUntraced(function* (
  source: string,
  options: object,
  { closes = false, meanwhile = Effect.void as Effect.Effect<unknown> } = {}
) {
  const task = JSON.stringify({ source, options, closes })
  const child = spawn(process.execPath, [bundled("test/support/forgetfulProcess.mjs"), task], {
    stdio: ["pipe", "pipe", "inherit"],
    timeout: 50_000
  })
  onTestFinished(() => void child.kill())
  const ended = once(child, "close")
  let output = ""
  child.stdout.on("data", (chunk) => {
    output += chunk
  })
  yield* Effect.promise(() => Promise.race([once(child.stdout, "data"), ended]))
  yield* meanwhile
  child.stdin.end()
  expect(yield* Effect.promise(() => ended)).toEqual([0, null])
  return JSON.parse(output.slice("listed\n".length)) as Array<string>
})
