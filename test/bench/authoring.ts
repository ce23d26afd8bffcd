// Two ratios: validate on a full-sized body against one a quarter as long (linear is 4), and `list` against empty Node.

import { spawnSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { validate } from "effect-skills/authoring"
import { scratchFolder, writeSkills } from "./support/skills.js"
import { interleave, median, timed } from "./support/statistics.js"

const compare = async (label, rounds, base, job) => {
  const times = await interleave(rounds, { base: () => timed(base), job: () => timed(job) })
  const ratio = median(times.job) / median(times.base)
  console.log(`${label.padEnd(24)} ${median(times.job).toFixed(0).padStart(5)} ms  ${ratio.toFixed(1)}x`)
}

const [short, long] = [scratchFolder(), scratchFolder()]

const validating = (root, body) => {
  writeSkills(root, 1, () => ({ name: "a", text: `---\nname: a\ndescription: About a.\n---\n${body}\n` }))
  writeFileSync(join(root, "a/unmentioned.md"), "")
  return () => Effect.runPromise(validate([join(root, "a/SKILL.md")]))
}

const pieces = ["word ", "\n", " ", "[", "[a](", "[a](<", "[[a](b)", "![", "`a``", "<!--\n", "> ", "a.", "a/", "\u200B"]
const bodies = [
  ...pieces.map((piece) => [JSON.stringify(piece), (bytes) => `x${piece.repeat(bytes / Buffer.byteLength(piece))}]x`]),
  ["one long link", (bytes) => `[a](${"a".repeat(bytes)}`],
  ["missing links", (bytes) => Array.from({ length: bytes / 20 }, (_, n) => `[a](f${n}.md)`.padEnd(19)).join("\n")]
]

for (const [label, make] of bodies) {
  await compare(`validate ${label}`, 5, validating(short, make(250_000)), validating(long, make(1_000_000)))
}

const node =
  (...args) =>
  () =>
    spawnSync(process.execPath, args)
await compare(
  "list of 100 skills",
  15,
  node("-e", ""),
  node("dist/bin/main.js", "list", "--root", writeSkills(scratchFolder(), 100))
)
