import { join } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { init, validate } from "../../src/authoring/index.js"
import { overlapAdvice } from "../../src/authoring/validate/overlap.js"
import { generatedSkill } from "../bench/support/skills.js"
import { tempTree } from "../support/files.js"
import { codesOf } from "../support/service.js"

const skill = (path: string, description: string, rest = "---\nBody.") => ({
  [`${path}/SKILL.md`]: `---\nname: ${path.split("/").at(-1)}\ndescription: ${description}\n${rest}\n`
})

const check = (tree, options = {}) => Effect.runPromise(validate([tempTree(tree)], options))

const TEXT = "Predicts high and low water at a port from harmonic constants, and prints tide tables for sailors."

it("warns of two descriptions that a search cannot tell apart, names the other, and stays valid", async () => {
  const root = tempTree({
    ...skill("ebb", TEXT),
    ...skill("flood", TEXT.toUpperCase()),
    ...skill("neap", TEXT.replace("prints", "shows")),
    ...skill("moon", "Predicts the phases of the moon, and prints tables for sailors.")
  })
  const { valid, diagnostics } = await Effect.runPromise(validate([root], { strict: true }))
  expect([valid, diagnostics]).toMatchObject([
    true,
    [
      {
        code: "description-overlap",
        path: join(root, "flood/SKILL.md"),
        line: 3,
        message: expect.stringMatching(/same words.*"ebb"/)
      },
      { path: join(root, "neap/SKILL.md"), message: expect.stringMatching(/83%.*"ebb"/) }
    ]
  ])
})

it.each([
  [
    "a family that differs by a word of its names",
    { ...skill("tide-py", `${TEXT} In Python.`), ...skill("tide-go", `${TEXT} In Go.`) }
  ],
  [
    "siblings that mention each other",
    { ...skill("brest", `${TEXT} Brest. For Brest, not Cork.`), ...skill("cork", `${TEXT} Cork. For Cork, not Brest.`) }
  ],
  ["copies of one skill", { ...skill("a/ebb", TEXT), ...skill("b/ebb", TEXT) }],
  [
    "a skill that no model sees",
    { ...skill("ebb", TEXT), ...skill("flood", TEXT, "disable-model-invocation: true\n---\nBody.") }
  ],
  [
    "skills that say when each is for",
    { ...skill("ebb", TEXT, "when_to_use: Planning a passage next week\n---\nBody."), ...skill("flood", TEXT) }
  ]
])("lets pass %s", async (_, tree) => {
  expect(codesOf(await check(tree))).toEqual([])
})

it("leaves placeholders to their own warning", async () => {
  const root = tempTree()
  await Effect.runPromise(Effect.all([init("ebb", { root }), init("flood", { root })]))
  expect(codesOf(await Effect.runPromise(validate([root])))).toEqual(Array(2).fill("description-placeholder"))
})

it("finds pairs that lie far apart among many skills of one vocabulary", async () => {
  const many = Array.from({ length: 1000 }, (_, index) => ({
    name: `s${index}`,
    text: generatedSkill(index).description
  }))
  const pitches = [
    { name: "ebb", text: TEXT },
    ...many,
    { name: "twin", text: many[0].text },
    { name: "neap", text: `${TEXT} Daily.` }
  ]
  const found = await Effect.runPromise(overlapAdvice(pitches.map((each) => ({ ...each, path: each.name }))))
  expect(found.map(({ path }) => path)).toEqual(["twin", "neap"])
})

describe("a token budget", () => {
  // Entries of 10 and 5 tokens, of which one has a copy, and bodies of 25 and 2.
  const tree = {
    ...skill("a/ebb", "x".repeat(36), `---\n${"y".repeat(100)}`),
    ...skill("a/neap", "z".repeat(15)),
    ...skill("b/neap", "z".repeat(15))
  }

  it("passes at its figure", async () => {
    expect(await check(tree, { maxTokens: { perTurn: 15, perLoad: 25 } })).toMatchObject({
      valid: true,
      diagnostics: []
    })
  })

  it("is an error above it, which names the dearest skills", async () => {
    expect(await check(tree, { maxTokens: { perTurn: 14, perLoad: 24 } })).toMatchObject({
      valid: false,
      diagnostics: [
        { code: "tokens-per-turn", message: expect.stringMatching(/about 15 tokens.*ebb \(10\), neap \(5\)\./) },
        { code: "tokens-per-load", path: expect.stringContaining("ebb"), message: expect.stringContaining("about 25") }
      ]
    })
  })

  it.each([{ perTurn: "14" }, { turn: 14 }, 14])("refuses %j, which would be no budget", async (maxTokens) => {
    await expect(check(tree, { maxTokens })).rejects.toThrow(/perTurn/)
  })
})
