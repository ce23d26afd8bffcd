import * as fc from "effect/FastCheck"
import { FAILSAFE_SCHEMA, load } from "js-yaml"
import { expect, it } from "vitest"
import { parsePlainYaml } from "../../../src/skill/file/plainYaml.js"

const mostly = (usual: Array<string>, odd: Array<string>) =>
  fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...usual) }, { weight: 1, arbitrary: fc.constantFrom(...odd) })

const words = fc
  .array(
    mostly(
      ["kiln", " ", "1.10", "é", "glaze", "😀"],
      [..."-?:,[]{}#&*!|>'\"%@`\\~\t\u00a0\u2028\u0085", ": ", " #", "''", "\\n", '\\"', "---", "...", "null"]
    ),
    { maxLength: 4 }
  )
  .map((parts) => parts.join(""))

const value = fc.oneof(
  words,
  words.map((text) => `"${text}"`),
  words.map((text) => `'${text}'`),
  fc.array(fc.oneof(words, fc.constantFrom('"a"', "'b'")), { maxLength: 3 }).map((items) => `[${items.join(",")}]`),
  mostly(["", "|", ">", "|-", ">-"], ["|+", ">2", "| #"])
)
const key = mostly([..."abcdefghijklmnop"], ["__proto__", "constructor", "<<", "a b", "1", "x.y-z"])
const entry = fc.tuple(key, mostly([": "], [":", ":  ", " : "]), value).map((parts) => parts.join(""))
const indented = fc
  .tuple(
    mostly(["  "], ["", " ", "   ", "    "]),
    fc.oneof(
      entry,
      words,
      value.map((text) => `- ${text}`)
    )
  )
  .map((parts) => parts.join(""))
const document = fc
  .tuple(
    fc.array(fc.tuple(entry, fc.array(indented, { maxLength: 3 })), { maxLength: 2 }),
    mostly(["\n"], ["", "\n\n"])
  )
  .map(([entries, end]) => entries.flat(2).join("\n") + end)

it("gives what js-yaml gives, or declines", () => {
  let accepted = 0
  fc.assert(
    fc.property(document, (text) => {
      const plain = parsePlainYaml(text)
      if (plain === undefined) return
      accepted++
      expect(JSON.stringify(plain)).toBe(JSON.stringify(load(text, { schema: FAILSAFE_SCHEMA })))
    }),
    { seed: 7, numRuns: 15_000 }
  )
  expect(accepted).toBeGreaterThan(1500)
})

it("takes the forms that most skills use", () => {
  const text = `name: kiln\n# note\na: "x \\"y\\""\nb: 'it''s'\nc: >-\n  one\n  two\nd: [p, "q"]\ne:\n  f:\n  - g\nh:\n  wrapped\n  text\n`
  expect(parsePlainYaml(text)).toEqual({
    name: "kiln",
    a: 'x "y"',
    b: "it's",
    c: "one two",
    d: ["p", "q"],
    e: { f: ["g"] },
    h: "wrapped text"
  })
})
