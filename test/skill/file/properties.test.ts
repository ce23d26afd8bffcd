import * as fc from "effect/FastCheck"
import { dump } from "js-yaml"
import { expect, it } from "vitest"
import { renderSkillFile } from "../../../src/skill/file/render.js"
import { checkFrontmatter, frontmatterTokens } from "../../fuzz/frontmatterChecks.js"
import { fenced, read, utf16 } from "./read.js"

const settings = { seed: 11, numRuns: 600 }

const soup = fc.array(fc.constantFrom(...frontmatterTokens), { maxLength: 14 }).map((parts) => parts.join(""))
const anyText = fc.oneof(soup, fc.fullUnicodeString(), fc.lorem({ maxCount: 30 }))
const text = anyText.map((each) => each.trim()).filter((each) => each !== "")

it("gives a skill or an error for any bytes, and never loses a restriction", () => {
  const bytes = fc.oneof(
    fc.uint8Array({ maxLength: 200 }),
    soup.map((each) => Buffer.from(each))
  )
  fc.assert(fc.property(bytes, checkFrontmatter), settings)
})

it("reads back what a YAML writer emits, unrepaired", () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      anyText,
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.string(), tie("value"), { maxKeys: 3, noNullPrototype: true })
    )
  }))
  const style = fc.record({
    indent: fc.constantFrom(2, 4),
    flowLevel: fc.constantFrom(-1, 0, 1),
    lineWidth: fc.constantFrom(-1, 30),
    noArrayIndent: fc.boolean(),
    forceQuotes: fc.boolean(),
    quotingType: fc.constantFrom("'" as const, '"' as const)
  })
  fc.assert(
    fc.property(text, value, style, (description, extra, options) => {
      const frontmatter = { name: "kiln", description, extra }
      const { fields, notes } = read(`---\n${dump(frontmatter, options)}---\n`)
      expect(fields?.frontmatter).toEqual(frontmatter)
      expect(notes.filter((note) => !note.startsWith("value-misread"))).toEqual([])
    }),
    settings
  )
})

it("gives the same result in every encoding and with every line end", () => {
  const encoding = fc.constantFrom<(file: string) => Uint8Array>(
    (file) => Buffer.from(file),
    (file) => Buffer.from(`\ufeff${file}`),
    (file) => utf16(`\ufeff${file}`),
    (file) => utf16(`\ufeff${file}`).swap16()
  )
  fc.assert(
    fc.property(anyText, anyText, encoding, fc.constantFrom("\n", "\r\n", "\r"), (yaml, body, encode, lineEnd) => {
      const file = (fenced(`name: kiln\ndescription: ${yaml}`) + body).replaceAll("\r", "")
      expect(read(encode(file.replaceAll("\n", lineEnd)))).toEqual(read(file))
    }),
    settings
  )
})

it("reads a rendered skill back as it was", () => {
  const skill = fc.record(
    {
      name: fc.constant("kiln"),
      description: text,
      whenToUse: text,
      whenNotToUse: text,
      category: fc.constantFrom("raw" as const, "standard" as const),
      modelInvocable: fc.boolean(),
      userInvocable: fc.boolean(),
      allowedTools: fc.array(text, { maxLength: 3 }),
      argumentHint: text,
      version: text,
      tags: fc.array(text, { maxLength: 3 }),
      license: text,
      compatibility: text,
      body: text.filter((each) => !each.includes("\r"))
    },
    { requiredKeys: ["name", "description", "body"] }
  )
  fc.assert(
    fc.property(skill, (given) => {
      const { fields, body } = read(renderSkillFile(given))
      expect({ ...fields, body }).toMatchObject(given)
    }),
    settings
  )
})

it("renders a version and tags that came from metadata there alone", () => {
  const file = "---\nname: kiln\ndescription: x\nmetadata:\n  version: '1.10'\n  tags: a, b\n---\n\nBody.\n"
  const { fields, body } = read(file)
  expect(fields && renderSkillFile({ ...fields, body })).toBe(file)
})
