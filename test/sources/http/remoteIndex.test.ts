import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { settingsOf } from "../../../src/sources/http/options.js"
import { decodeIndex } from "../../../src/sources/http/remoteIndex.js"
import { clutter } from "../../support/files.js"

const url = "https://skills.example/index.json"
const decode = (text: string, limits = {}) =>
  Effect.flatMap(settingsOf({ url, limits }), (settings) =>
    decodeIndex(Buffer.from(text), { url: new URL(url), settings })
  )

it.effect("reads a large index in batches, whatever its texts hold, and lets the event loop turn", () =>
  Effect.gen(function* () {
    const skills = Array.from({ length: 3000 }, (_, n) => ({
      name: `s${n}`,
      description: `"skills": [{\\", ], ${"é,".repeat(n % 90)}`,
      files: ["SKILL.md", "a,b"]
    }))
    let hasTurned = false
    setImmediate(() => {
      hasTurned = true
    })
    const { entries } = yield* decode(JSON.stringify({ other: { skills: [1] }, list: ["skills"], skills, after: [2] }))
    expect(Array.from(entries.values(), ({ candidate }) => candidate.description)).toEqual(
      skills.map(({ description }) => description.trim())
    )
    expect(hasTurned).toBe(true)
  })
)

it.effect("bounds the diagnostics, the entries and the size of one entry", () =>
  Effect.gen(function* () {
    const { diagnostics } = yield* decode(`{"skills": [${"0,".repeat(1500)}0]}`)
    expect([diagnostics.length, diagnostics.at(-1).message]).toEqual([1001, "501 more entries cannot be used."])
    expect((yield* Effect.flip(decode(`{"skills": [${"0,".repeat(1e6)}0]}`))).message).toMatch(
      /more than 1,000,000 entries/
    )
    expect((yield* Effect.flip(decode(`{"skills": ["${"a".repeat(9e6)}"]}`))).message).toMatch(/larger than 8 MiB/)
  })
)

it.effect("refuses an index with two lists of skills, and reads one whose key has an escape", () =>
  Effect.gen(function* () {
    for (const text of ['{"skills":["a"],"skills":[]}', '{"skills":["a"],"\\u0073kills":["b"]}'])
      expect((yield* Effect.flip(decode(text))).message).toContain('"skills" twice')
    expect([...(yield* decode('{"\\u0073kills":["b"]}')).entries.keys()]).toEqual(["b"])
  })
)

it.effect("does not count clutter against filesPerSkill, but bounds it", () =>
  Effect.gen(function* () {
    const skills = Object.entries({
      fits: clutter,
      over: [...clutter, "./pyvenv.cfg"],
      flood: Array.from({ length: 50_000 }, (_, index) => `node_modules/${index}`)
    }).map(([name, files]) => ({ name, description: "D.", files: ["SKILL.md", "./a.md", ...files] }))
    const { entries, diagnostics } = yield* decode(JSON.stringify({ skills }), { filesPerSkill: 1 })
    expect([...entries.keys()]).toEqual(["fits"])
    expect(diagnostics.map(({ message }) => /limit of ([\d,]+)/.exec(message)[1])).toEqual(["1", "50,001"])
  })
)

it.effect("reads files that are listed from above the skill's folder, and digests without a $schema", () =>
  Effect.gen(function* () {
    const prefixes = { a: "a/", b: "/b/", c: "https://skills.example/c/", e: "/a/" }
    const skills = [
      ...Object.entries(prefixes).map(([name, prefix]) => ({ name, files: [`${prefix}SKILL.md`, `${prefix}x/y.md`] })),
      { name: "f", files: ["SKILL.md", "f/SKILL.md"] },
      { name: "g", type: "archive", url: "g.zip", digest: `sha256:${"0".repeat(64)}` }
    ].map((entry) => ({ ...entry, description: "D." }))
    const { entries } = yield* decode(JSON.stringify({ skills }))
    expect(["a", "b", "c", "f"].map((name) => entries.get(name).files)).toEqual([
      ["x/y.md"],
      ["x/y.md"],
      ["x/y.md"],
      ["f/SKILL.md"]
    ])
    expect([entries.has("e"), entries.get("g").kind]).toEqual([false, "archive"])
  })
)
