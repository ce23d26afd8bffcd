// What the commands print of a skill's own text, which must stay one harmless line.
import { expect, it } from "vitest"
import { foldWarnings, formatAnnotation, formatDiagnostic } from "../../src/cli/diagnostics.js"
import { factLines } from "../../src/cli/facts.js"
import { error, warning } from "../../src/skill/Diagnostic.js"

const plain = { columns: Number.POSITIVE_INFINITY, paint: (_style, text) => text }
const HOSTILE = "a\u001B[2J\n::error::b"

it("marks the new facts, and lets none forge a line", () => {
  const facts = [
    { kind: "host", value: "new.example", path: "SKILL.md", line: 7, isNew: true },
    { kind: "comment", value: HOSTILE, path: "notes.md", isNew: false }
  ] as const
  const [title, first, second, ...more] = factLines(facts, plain)
  expect([title, first, more]).toEqual(["Facts:", "  new host               new.example (SKILL.md:7)", []])
  expect(second).toMatch(/^ {6}hidden comment +a\P{Cc}* ::error::b$/u)
  expect(factLines([], plain)).toEqual([])
})

it("gives a diagnostic as one line, for an editor and for a CI runner", () => {
  const diagnostic = error("bad", HOSTILE, { path: "a,b/SKILL.md", line: 3 })
  expect(formatDiagnostic(diagnostic, plain)).toMatch(/^a,b\/SKILL\.md:3: error: \P{Cc}+ \[bad\]$/u)
  expect(formatAnnotation(diagnostic)).toMatch(
    /^::error file=a%2Cb\/SKILL\.md,line=3,title=bad::\P{Cc}+%0A::error::b$/u
  )
  expect(formatDiagnostic(warning("odd", "No place."), plain)).toBe("warning: No place. [odd]")
})

it("folds the fourth and later warnings of a code, and never an error", () => {
  const many = (make) => Array.from({ length: 5 }, (_, at) => make("same", `Number ${at}.`))
  const { shown, folded } = foldWarnings([...many(warning), ...many(error)])
  expect(shown.map(({ severity }) => severity)).toEqual([...Array(3).fill("warning"), ...Array(5).fill("error")])
  expect(folded).toEqual(['2 more warnings [same]: see "list --json".'])
  expect(foldWarnings(many(warning), () => false).folded).toEqual([])
})
