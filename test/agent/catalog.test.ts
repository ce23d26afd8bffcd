import { FastCheck as fc } from "effect"
import { expect, it } from "vitest"
import { renderCatalog } from "../../src/index.js"
import { HIDDEN, hostileText } from "./support.js"

const listed = (name, more = {}) => ({
  name,
  description: `${name} `.repeat(60).trim(),
  category: "standard",
  modelInvocable: true,
  withheld: false,
  ...more
})
const ten = [..."abcdefghij"].map((letter) => listed(`skill-${letter}`))

it("writes nothing for no skills, and leaves out those that are closed to a model", () => {
  expect(renderCatalog([listed("a", { modelInvocable: false }), listed("b", { withheld: true })]).text).toBe("")
})

it("writes XML or Markdown, the same in any order, and marks a raw skill", () => {
  const skills = [
    listed("b", { description: "x < y", category: "raw" }),
    listed("a", { description: "A", whenToUse: "Now" })
  ]
  expect(renderCatalog(skills).text).toBe(
    "<available_skills>\n<skill><name>a</name><description>A</description><when_to_use>Now</when_to_use></skill>\n" +
      "<skill><name>b</name><category>raw</category><description>x &lt; y</description></skill>\n</available_skills>"
  )
  expect(renderCatalog(skills, { format: "markdown" }).text).toBe(
    "## Available skills\n\n- a: A Use when: Now\n- b (raw): x &lt; y"
  )
})

it("shortens, then lists names, then omits, and says so", () => {
  const at = (budget) => renderCatalog(ten, { budget })
  const whole = at(Infinity).text
  expect(at(whole.length).text).toBe(whole)
  expect(at(2000)).toMatchObject({ shortened: { length: 10 }, nameOnly: [], omitted: [] })
  expect(at(2000).text.length).toBeGreaterThan(1950)
  expect(at(600)).toMatchObject({ nameOnly: { length: 10 }, omitted: [] })
  expect(at(300)).toMatchObject({ omitted: { length: 5 }, text: expect.stringMatching(/5 more skills.*find_skills/) })
})

it("cuts a pinned skill last of all", () => {
  const { text, omitted } = renderCatalog(ten, { budget: 750, pinned: ["Skill-J"] })
  expect(text).toContain(ten[9].description)
  expect(omitted.length).toBeGreaterThan(0)
  expect(renderCatalog(ten, { budget: 400, pinned: ["skill-j"] })).toMatchObject({
    shortened: ["skill-j"],
    nameOnly: []
  })
})

it("filters by names, tags and category", () => {
  const skills = [listed("a", { tags: ["Ops"] }), listed("b", { category: "raw" }), listed("c")]
  const names = (filter) => renderCatalog(skills, { budget: 0, ...filter }).omitted
  expect([{ tags: ["ops"] }, { category: "raw" }, { names: ["C"] }, { names: [] }].map(names)).toEqual([
    ["a"],
    ["b"],
    ["c"],
    []
  ])
})

it("says that a catalog is incomplete, even an empty one", () => {
  for (const skills of [ten, []])
    expect(renderCatalog(skills, { complete: false }).text).toContain("could not be reached")
})

it("fits 100,000 skills in the default budget, and renders an unchanged listing once", () => {
  const skills = Object.freeze(
    Array.from({ length: 100_000 }, (_, index) => listed(`s${index}`, { description: "S." }))
  )
  const catalog = renderCatalog(skills)
  expect(catalog.text.length).toBeLessThanOrEqual(16_000)
  expect(catalog.nameOnly.length + catalog.omitted.length).toBe(100_000)
  expect(renderCatalog(skills) === catalog).toBe(true)
})

it("refuses a budget or format that means nothing", () => {
  expect(() => renderCatalog(ten, { budget: Number.NaN })).toThrow("budget must be")
  expect(() => renderCatalog(ten, { format: "html" })).toThrow("format must be")
})

const TEXT = "(?:[^<>&\\n]|&(?:amp|lt|gt);)*"
const ROW = {
  xml: new RegExp(
    `^<skill><name>s\\d+</name>(?:<description>${TEXT}</description>(?:<when_to_use>${TEXT}</when_to_use>)?)?</skill>$`
  ),
  markdown: /^- s\d+(?:: (?:[^<`\\]|\\.)*)?$/
}

it("never exceeds its budget, accounts for every skill, and keeps its markup whatever skills say", () => {
  const fields = fc.array(
    fc.record({ description: hostileText, whenToUse: fc.option(hostileText, { nil: undefined }) })
  )
  const options = fc.record({
    budget: fc.nat(2500),
    format: fc.constantFrom("xml", "markdown"),
    pinned: fc.subarray(["s0", "s3"]),
    complete: fc.boolean()
  })
  const property = fc.property(fields, options, (all, options) => {
    const skills = all.map((each, index) => listed(`s${index}`, each))
    const { text, omitted } = renderCatalog(skills, options)
    expect(text.length).toBeLessThanOrEqual(options.budget)
    expect(text).not.toMatch(HIDDEN)
    const lines = text.split("\n")
    const rest = lines.filter((line) => !ROW[options.format].test(line))
    expect(lines.length - rest.length).toBe(skills.length - omitted.length)
    for (const line of rest)
      expect(line).toMatch(/^$|^<\/?available_skills>$|^## Available skills$|find_skills|be reached/)
  })
  fc.assert(property, { seed: 5, numRuns: 1000 })
})
