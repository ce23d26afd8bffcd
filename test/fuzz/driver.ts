import { mkdtempSync, readFileSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { parseArgs } from "node:util"

/** A parser under test. */
export interface Target {
  /** Sound inputs to start from. */
  readonly samples: ReadonlyArray<string | Uint8Array>
  /** Pieces of the format's syntax, to be inserted. */
  readonly tokens: ReadonlyArray<string>
  /** Throws if an invariant fails. */
  readonly check: (input: Uint8Array) => void | Promise<void>
  readonly maxBytes: number
  /** The most processor time that one check may take. */
  readonly maxMillis: number
}

type Below = (bound: number) => number

/** A linear congruential generator, read from its high bits. */
const seeded = (seed: number): Below => {
  let state = seed
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * bound)
  }
}

const mutate = (input: Buffer, { samples, tokens, maxBytes }: Target, below: Below): Buffer => {
  const pick = (from: Target["samples"]) => Buffer.from(from[below(from.length)] ?? "")
  const start = below(input.length + 1)
  const end = start + below(12)
  const splice = (middle: Uint8Array, resume = start) =>
    Buffer.concat([input.subarray(0, start), middle, input.subarray(resume)]).subarray(0, maxBytes)
  // A long run of one piece is what shows time that grows faster than the input.
  if (below(400) === 0) {
    const piece = below(2) ? Buffer.concat([pick(tokens), pick(tokens)]) : input.subarray(start, end)
    return piece.length > 0 ? splice(Buffer.alloc(below(maxBytes), piece)) : input
  }
  const mutations = [
    () => splice(pick(tokens)),
    () => splice(pick(tokens), end),
    () => splice(Buffer.alloc(0), end),
    () => splice(Buffer.of(below(256)), start + 1),
    () => splice(input.subarray(start, end + below(40))),
    () => splice(pick(samples).subarray(below(40), 40 + below(80)))
  ]
  return mutations[below(mutations.length)]?.() ?? input
}

const problemWith = async (input: Buffer, target: Target, tries = 3): Promise<string | undefined> => {
  const started = process.cpuUsage()
  try {
    await target.check(input)
  } catch (cause) {
    return String(cause)
  }
  const millis = process.cpuUsage(started).user / 1000
  if (millis <= target.maxMillis) return undefined
  // Once may be the compiler or the garbage collector.
  return tries > 1 ? problemWith(input, target, tries - 1) : `It took ${Math.round(millis)} ms.`
}

/** Cuts out ever smaller parts for as long as the input still fails. */
const shrink = async (failing: Buffer, target: Target): Promise<Buffer> => {
  const deadline = performance.now() + 10_000
  let input = failing
  for (let size = input.length >> 1; size > 0; size >>= 1) {
    for (let start = 0; start < input.length && performance.now() < deadline; ) {
      const shorter = Buffer.concat([input.subarray(0, start), input.subarray(start + size)])
      if (await problemWith(shorter, target)) input = shorter
      else start += size
    }
  }
  return input
}

/** Runs as a script: `--seconds N --seed N`, or `--replay FILE` for one input. Exits 1 on the first failure. */
export const fuzz = async (target: Target): Promise<void> => {
  const text = { type: "string" } as const
  const { values } = parseArgs({ options: { seconds: text, seed: text, replay: text } })
  if (values.replay !== undefined) return target.check(readFileSync(values.replay))
  const seconds = Number(values.seconds ?? 10)
  const seed = Number(values.seed ?? Date.now() % 2 ** 31)
  if (!(seconds > 0) || !Number.isInteger(seed)) throw new Error("--seconds must be above 0, and --seed an integer.")

  console.log(`Seed ${seed}`)
  const below = seeded(seed)
  let runs = 0
  for (const deadline = performance.now() + seconds * 1000; performance.now() < deadline; runs++) {
    let input: Buffer = Buffer.from(target.samples[below(target.samples.length)] ?? "")
    for (let steps = 1 + below(8); steps > 0; steps--) input = mutate(input, target, below)
    const problem = await problemWith(input, target)
    if (problem === undefined) continue
    const small = await shrink(input, target)
    const saved = join(mkdtempSync(join(tmpdir(), "effect-skills-fuzz-")), "input")
    writeFileSync(saved, small)
    console.error(`Input ${runs + 1} fails: ${(await problemWith(small, target)) ?? problem}`)
    console.error(`${JSON.stringify(small.toString().slice(0, 400))}\nReproduce with --replay=${saved}`)
    process.exitCode = 1
    return
  }
  console.log(`${runs} inputs, no failure`)
}
