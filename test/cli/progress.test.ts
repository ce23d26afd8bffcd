import { expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { onTestFinished, vi } from "vitest"
import { withProgress } from "../../src/cli/progress.js"

/** What stderr gets from a job of five steps. */
const writtenBy = Effect.fnUntraced(function* (isTTY: boolean, stepMillis: number, end = Effect.void) {
  const written: Array<string> = []
  const write = (text: string, done: () => void) => {
    written.push(text)
    done()
  }
  const stderr = vi.spyOn(process, "stderr", "get").mockReturnValue({ isTTY, columns: 80, write })
  vi.stubEnv("TERM", "xterm")
  onTestFinished(() => void vi.unstubAllEnvs())
  yield* withProgress("Packing", (report) =>
    Effect.forEach([1, 2, 3, 4, 5], (done) => Effect.zipRight(TestClock.adjust(stepMillis), report(done, 5))).pipe(
      Effect.zipRight(end)
    )
  ).pipe(Effect.ignore, Effect.ensuring(Effect.sync(() => stderr.mockRestore())))
  return written
})

it.effect("gives a log a line every ten seconds, and none for a quicker job", () =>
  Effect.gen(function* () {
    expect(yield* writtenBy(false, 5000)).toEqual(["Packing 2/5\n", "Packing 4/5\n"])
    expect(yield* writtenBy(false, 1000)).toEqual([])
  })
)

it.effect("redraws one line of a terminal, and clears it even if the job fails", () =>
  Effect.gen(function* () {
    const clear = "\r\u001B[K"
    expect(yield* writtenBy(true, 100, Effect.fail("broken"))).toEqual([`${clear}Packing 3/5`, clear])
    expect(yield* writtenBy(true, 10)).toEqual([])
  })
)
