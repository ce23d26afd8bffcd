import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import type { Snapshot } from "../../../src/index.js"
import { skillMd, tempTree, writeTree } from "../../support/files.js"
import { randomOf } from "../../support/random.js"
import { serviceOf } from "../../support/service.js"
import { disks, follow, layerOn, spyOn } from "./live.js"

const seeds = Array.from({ length: Number(process.env.WATCH_SEEDS ?? 3) }, (_, at) => at + 1)

const randomChanges = (top: string, seed: number) => {
  const { below, pick } = randomOf(seed)
  const names = (count: number) => Array.from({ length: count }, () => pick("a", "b", "c"))
  const folder = () => join(pick("in/one", "in/one", "two", "store"), ...names(pick(0, 1, 1, 1, 1, 1, 2, 2, 2, 2)))
  const file = () => join(folder(), pick("SKILL.md", "SKILL.md", "SKILL.md", "skill.md", "flat.md"))
  const text = () => (below(10) === 0 ? "Broken." : skillMd(pick("a", "b", "c", "d", "e"), `v: ${100 + below(900)}`))
  const made = (path: string) => {
    fs.mkdirSync(dirname(join(top, path)), { recursive: true })
    return join(top, path)
  }
  const write = () => writeTree(top, { [file()]: text() })
  const changes = [
    write,
    write,
    write,
    write,
    () => fs.renameSync(join(writeTree(top, { saved: text() }), "saved"), made(file())),
    () =>
      writeTree(top, {
        [`${folder()}/agents/openai.yaml`]: `policy: {allow_implicit_invocation: ${pick("on", "no")}}`
      }),
    () => fs.renameSync(join(top, below(10) === 0 ? "in" : folder()), made(folder())),
    () => fs.rmSync(join(top, folder()), { recursive: true }),
    () => fs.rmSync(join(top, file())),
    () => fs.symlinkSync(join(top, folder()), made(folder())),
    () => fs.symlinkSync(join(top, file()), made(file()))
  ]
  return Effect.gen(function* () {
    for (let count = 1 + below(12); count > 0; count--) {
      // Many make no sense as the tree stands, such as removing what is not there.
      yield* Effect.ignore(Effect.try(pick(...changes)))
      // The pauses let changes fall into the middle of rescans. Nothing waits on them.
      if (below(4) === 0) yield* Effect.sleep(below(25))
    }
  })
}

/** The kernel's own count of this process's watches on Linux, and elsewhere none. */
const kernelWatches = () =>
  (fs.existsSync("/proc/self/fdinfo") ? fs.readdirSync("/proc/self/fdinfo") : [])
    .map((descriptor) => `/proc/self/fdinfo/${descriptor}`)
    .filter((path) => fs.existsSync(path))
    .flatMap((path) => fs.readFileSync(path, "utf8").match(/^inotify/gm) ?? []).length

const contentOf = ({ skills, shadowed, diagnostics, complete }: Snapshot) => ({
  skills,
  shadowed,
  diagnostics,
  complete
})

describe.each(disks)("on %s", (_, real) => {
  it.live.each(seeds)("keeps up with random changes, and leaves no watch open (seed %i)", (seed) =>
    Effect.gen(function* () {
      const top = tempTree()
      const spy = spyOn(real)
      const settings = { roots: [join(top, "in/one"), join(top, "two")], nested: seed % 3 === 0 }
      const change = randomChanges(top, seed)
      const freshScan = serviceOf(layerOn(real, { ...settings, watch: false })).pipe(
        Effect.flatMap((skills) => skills.snapshot()),
        Effect.scoped
      )
      const watchesBefore = kernelWatches()
      let listed = 0
      yield* Effect.scoped(
        Effect.gen(function* () {
          const until = yield* follow(yield* serviceOf(layerOn(spy.disk, settings)))
          for (let round = 0; round < 15; round++) {
            yield* change
            const fresh = contentOf(yield* freshScan)
            listed += (yield* until((live) => isDeepStrictEqual(contentOf(live), fresh))).skills.length
          }
          expect(spy.watched).toContain(top)
          if (process.platform === "linux") expect(kernelWatches()).toBeGreaterThan(watchesBefore)
        })
      )
      expect(listed).toBeGreaterThan(0)
      expect([spy.watched, kernelWatches()]).toEqual([[], watchesBefore])
    })
  )
})
