import * as fc from "effect/FastCheck"
import { expect, it } from "vitest"
import { displayWidth, table, truncate, wrap } from "../../src/cli/layout.js"

const screen = (columns) => ({ columns, paint: (_, text) => text })

it.each([
  ["tides", 5],
  ["数据", 4],
  ["한글", 4],
  ["ｱｲ", 2],
  ["e\u0301", 1],
  ["👩\u200D💻", 2],
  ["🇳🇿", 2],
  ["❤\uFE0F", 2]
])("gives %s a width of %i", (text, width) => expect(displayWidth(text)).toBe(width))

it("cuts between characters", () => {
  expect([truncate("数据分析", 6), truncate("数据分析", 8), truncate("a👩\u200D💻bc", 4)]).toEqual([
    "数据…",
    "数据分析",
    "a👩\u200D💻…"
  ])
})

it("aligns by width and drops empty columns, with a header and cuts on a terminal only", () => {
  const rows = [
    ["数据", "", "Short."],
    ["tides", "", "Predicts the tides\nof any port."]
  ]
  const header = ["NAME", "NOTES", "TEXT"]
  expect(table(header, rows, screen(Infinity))).toEqual(["数据   Short.", "tides  Predicts the tides of any port."])
  expect(table(header, rows, screen(27))).toEqual(["NAME   TEXT", "数据   Short.", "tides  Predicts the tides …"])
})

it("fits any table to the terminal", () => {
  const cell = fc.string({ unit: "grapheme", maxLength: 70, size: "max" })
  fc.assert(
    fc.property(
      fc.array(fc.tuple(cell, cell, cell), { maxLength: 4 }),
      fc.integer({ min: 24, max: 120 }),
      (rows, columns) => table(["A", "B", "C"], rows, screen(columns)).every((line) => displayWidth(line) <= columns)
    ),
    { seed: 5, numRuns: 60 }
  )
})

it("wraps without bringing a workflow command to the front", () => {
  expect(wrap("one two ::error::x", 2, screen(10))).toEqual(["  one two", "  \\::error::x"])
})
