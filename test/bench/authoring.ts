// Two ratios: validate on a full-sized body against one a quarter as long (linear is 4), and `list` against empty Node.
import { spawnSync } from "node:child_process"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { validate } from "../../src/authoring/index.js"

const root = mkdtempSync(join(tmpdir(), "effect-skills-"))

const write = (folder, name, body) => {
  mkdirSync(join(root, folder, name), { recursive: true })
  writeFileSync(join(root, folder, name, "SKILL.md"), `---\nname: ${name}\ndescription: About ${name}.\n---\n${body}\n`)
  writeFileSync(join(root, folder, name, "unmentioned.md"), "")
}

const bestOf = async (runs, job) => {
  let best = Infinity
  for (let run = 0; run < runs; run++) {
    const start = performance.now()
    await job()
    best = Math.min(best, performance.now() - start)
  }
  return best
}

const pieces = ["word ", "\n", " ", "[", "[a](", "[a](<", "[[a](b)", "![", "`a``", "<!--\n", "> ", "a.", "a/", "\u200B"]
const bodies = [
  ...pieces.map((piece) => [JSON.stringify(piece), (bytes) => `x${piece.repeat(bytes / Buffer.byteLength(piece))}]x`]),
  ["one long link", (bytes) => `[a](${"a".repeat(bytes)}`],
  ["missing links", (bytes) => Array.from({ length: bytes / 20 }, (_, n) => `[a](f${n}.md)`.padEnd(19)).join("\n")]
]

try {
  for (const [label, make] of bodies) {
    const times = []
    for (const bytes of [250_000, 1_000_000]) {
      write("large", "a", make(bytes))
      times.push(await bestOf(3, () => Effect.runPromise(validate([join(root, "large/a/SKILL.md")]))))
    }
    console.log(
      `validate ${label.padEnd(14)} ${times[1].toFixed(0).padStart(5)} ms  ${(times[1] / times[0]).toFixed(1)}x`
    )
  }
  for (let n = 0; n < 100; n++) write("many", `skill-${n}`, "Body.")
  const empty = await bestOf(15, () => spawnSync(process.execPath, ["-e", ""]))
  const list = await bestOf(15, () =>
    spawnSync(process.execPath, ["dist/bin/main.js", "list", "--root", join(root, "many")])
  )
  console.log(`list of 100 skills: ${list.toFixed(0)} ms, ${(list / empty).toFixed(1)}x empty Node`)
} finally {
  rmSync(root, { recursive: true })
}
