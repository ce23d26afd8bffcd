import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { validate } from "../../src/authoring/index.js"
import { fileLinks } from "../../src/authoring/validate/links.js"
import { skillMd, tempTree } from "../support/files.js"

/** Each finding as `severity code path:line`. */
const check = async (tree, { paths = ["."], ...options } = {}) => {
  const root = tempTree(tree)
  const report = await Effect.runPromise(
    validate(
      paths.map((path) => join(root, path)),
      options
    )
  )
  const found = report.diagnostics.map(
    ({ severity, code, path, line }) => `${severity} ${code} ${relative(root, path)}${line ? `:${line}` : ""}`
  )
  return { ...report, found, text: report.diagnostics.map(({ message }) => message).join("\n") }
}

const skill = (extra, body, files = {}) => ({ "a/SKILL.md": skillMd("a", extra, body), ...files })

describe("paths", () => {
  it.each(["a/SKILL.md", "a/skill.md", "a", "."])("reports a doubled skill file by %s", async (path) => {
    const { found } = await check(skill("", "Body.", { "a/skill.md": skillMd("a") }), { paths: [path] })
    expect(found).toContain("warning skill-file-doubled a/skill.md")
  })

  it.each([["a/SKILL.md"], ["a"], ["."], [".", "a", "a/SKILL.md"]])("checks a skill once by %s", async (...paths) => {
    expect(await check(skill(), { paths })).toMatchObject({ valid: true, found: [], skills: [{ name: "a" }] })
  })

  it("fails on any path that has no skill, and on no path at all", async () => {
    const { valid, found } = await check(skill("", "x", { "b/notes.md": "x" }), { paths: ["a", "b", "c"] })
    expect([valid, found]).toEqual([false, ["error no-skills b", "error path-missing c"]])
    expect((await Effect.runPromise(validate([]))).valid).toBe(false)
  })

  it("refuses a pipe and an oversized file without reading them", async () => {
    const tree = { "p/SKILL.md": { fifo: true }, ...skill("", "x".repeat(200)) }
    const { found, text } = await check(tree, { limits: { skillFileBytes: 100 } })
    expect(found).toEqual(["error file-too-large a/SKILL.md", "error unreadable p/SKILL.md"])
    expect(text).toContain("limits.skillFileBytes")
  })

  it("names the limit that a skill of too many files meets", async () => {
    const { found } = await check(skill("", "x", { "a/1": "", "a/2": "" }), { limits: { filesPerSkill: 1 } })
    expect(found).toEqual(["error too-many-files a/SKILL.md"])
  })

  it("points out the skills that the loader passes over", async () => {
    const files = { "a/in/SKILL.md": skillMd("in"), "a/page/SKILL.md": skillMd("page"), "b/SKILLS.md": skillMd("b") }
    expect((await check(skill("", "See page/SKILL.md.", files))).found).toEqual([
      "warning skill-nested a/in/SKILL.md",
      "warning skill-file-misnamed b/SKILLS.md"
    ])
  })

  it.each(["a", "a/SKILL.md"])("reports a broken sidecar once, by %s", async (path) => {
    const { found } = await check(skill("", "x", { "a/agents/openai.yaml": "policy: [" }), { paths: [path] })
    expect(found).toEqual(["warning sidecar-unreadable a/agents/openai.yaml"])
  })

  it("warns of a repeated name, also in a vendored skills folder, but not of a copy", async () => {
    const { found } = await check({
      "one/skills/a/SKILL.md": skillMd("a"),
      "one/skills/copy/a/SKILL.md": skillMd("a"),
      "one/skills/other/a/SKILL.md": skillMd("a", "", "Other."),
      "one/skills/vendor/skills/a/SKILL.md": skillMd("a", "", "Variant."),
      "two/skills/a/SKILL.md": skillMd("a"),
      "two/skills/a/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n"
    })
    expect(found).toEqual(
      ["one/skills/other", "one/skills/vendor/skills", "two/skills"].map(
        (folder) => `warning name-duplicate ${folder}/a/SKILL.md`
      )
    )
  })
})

describe("advice", () => {
  it.each([
    ["allowed_tools: Read", "x", "key-near-miss a/SKILL.md:4"],
    ["x: y\nlicence: MIT", "x", "key-near-miss a/SKILL.md:5"],
    ["", "line\n".repeat(501), "body-too-long a/SKILL.md:5"],
    ["", "", "body-empty a/SKILL.md:4"],
    ["", "one\ntwo\u{E0041}\u202E", "invisible-characters a/SKILL.md:6"],
    ["", "\n\nSee\r\n[it](gone.md#top).\n\n", "link-missing a/SKILL.md:8"]
  ])("is no failure (%#)", async (extra, body, expected) => {
    expect(await check(skill(extra, body))).toMatchObject({ valid: true, found: [`warning ${expected}`] })
  })

  it("leaves vendors' keys, emoji and Persian alone", async () => {
    const body = "👩\u200D💻 می\u200Cخواهم 🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}"
    expect((await check(skill("session: a\ntools: b\ndate: c\nwhenToUse: d", body))).found).toEqual([])
  })

  it("finds the slip behind a missing description", async () => {
    const { valid, text } = await check({ "a/SKILL.md": "---\nname: a\ndescripton: x\n---\nx" })
    expect([valid, text]).toEqual([false, expect.stringContaining('Did you mean "description"?')])
  })

  it("suggests the file that a link meant, and reports a missing folder once", async () => {
    const body = "[a](docs/guide.md) [b](gone/1.md) [c](gone/2.md) [d](docs/my%20notes.md)"
    const { found, text } = await check(skill("", body, { "a/docs/Guide.md": "", "a/docs/my notes.md": "" }))
    expect(found).toHaveLength(2)
    expect(text).toMatch(/Did you mean "docs\/Guide.md"\?\n.*and 1 more lead into "gone\/"/)
  })

  it("tells of links that only the author can follow", async () => {
    const body = "[a](../b/x.md) [b](../../docs/1.md)\n[c](../../docs/2.md) [d](../../.mcp.json) [e](linked.md)"
    const tree = {
      ".git/HEAD": "",
      ".mcp.json": "",
      "docs/1.md": "",
      "docs/2.md": "",
      "skills/a/SKILL.md": skillMd("a", "", body),
      "skills/a/linked.md": { link: "../../docs/1.md" },
      "skills/b/SKILL.md": skillMd("b", "", "x.md"),
      "skills/b/x.md": ""
    }
    expect(await check(tree, { paths: ["skills"] })).toMatchObject({
      found: ["warning link-leaves skills/a/SKILL.md:5"],
      text: expect.stringContaining('links to "../../docs/1.md", "../../docs/2.md", "../../.mcp.json" cannot')
    })
    const { text } = await check({ ...tree, ".claude-plugin/plugin.json": "{}" }, { paths: ["skills"] })
    expect(text).toMatch(/^The link to "..\/..\/.mcp.json" cannot/)
  })

  it("follows mentions through files, folders and imports", async () => {
    const files = {
      "a/scripts/run.py": "from helper import x",
      "a/scripts/helper.py": "open('table.csv')",
      "a/data/table.csv": "",
      "a/fonts/one.ttf": "",
      "a/LICENSE.txt": "",
      "a/lost.md": "See orphan.md",
      "a/orphan.md": ""
    }
    const { text } = await check(skill("", "Run `scripts/run.py`. Fonts are in fonts/.", files))
    expect(text).toMatch(/^Nothing mentions lost.md, orphan.md\./)
  })

  it("estimates tokens, and none per turn for a skill that models do not see", async () => {
    const { skills } = await check(
      skill("", "x".repeat(400), { "b/SKILL.md": skillMd("b", "disable-model-invocation: true") })
    )
    expect(skills.map(({ tokens }) => tokens)).toEqual([
      { perTurn: 3, perLoad: 100 },
      { perTurn: 0, perLoad: 2 }
    ])
  })
})

describe("links", () => {
  it.each([
    "```md\n[a](a.md)\n```",
    "- ````\n  ```\n  [a](a.md)\n  ````",
    "~~~\n[a](a.md)",
    "`[a](a.md)` and ``x ` [a](a.md)``",
    "<!--\n[a](a.md)\n-->",
    "[a](https://example.com/a.md) [b](mailto:a@example.com) [c](//example.com/a) [d](#top) [e](/docs/a.md)",
    "[a](url) [b]({name}.md) \\[c](c.md)",
    "[^1]: a.md"
  ])("finds no file in %j", (text) => expect(fileLinks(text)).toEqual([]))

  it("finds inline links, images and definitions", () => {
    const text = '```\n```\n[`a`](a.md "A") ![b](<b c.png>) [![d](d.svg)](e(1).md)\n[f]: ./f.md\n[g]({baseDir}/g.md)'
    expect(fileLinks(text).map(({ line, target }) => `${line} ${target}`)).toEqual([
      "2 a.md",
      "2 b c.png",
      "2 e(1).md",
      "2 d.svg",
      "3 ./f.md",
      "4 ./g.md"
    ])
  })
})

describe("strictly", () => {
  it.each([
    [skill("version: 1"), "spec-key-unknown a/SKILL.md:4"],
    [skill("allowed-tools:\n  - Read"), "spec-value-invalid a/SKILL.md:4"],
    [skill("metadata:\n  a:\n    b: c"), "spec-value-invalid a/SKILL.md:4"],
    [skill(`compatibility: ${"x".repeat(501)}`), "spec-value-invalid a/SKILL.md:4"],
    [skill("license: see: file"), "yaml-repaired a/SKILL.md:4"],
    [{ "a/SKILL.md": skillMd("b") }, "name-mismatch a/SKILL.md:2"],
    [{ "a/SKILL.md": `\uFEFF${skillMd("a")}` }, "spec-file-start a/SKILL.md:1"],
    [{ "a/skill.md": skillMd("a") }, "spec-file-name a/skill.md"],
    [{ "a/SKILL.md": `---\nname: a\ndescription: ${"x".repeat(1025)}\n---\nx` }, "description-too-long a/SKILL.md:3"]
  ])("refuses what loads and breaks the specification (%#)", async (tree, expected) => {
    expect((await check(tree)).valid).toBe(true)
    expect((await check(tree, { strict: true })).found).toEqual([`error ${expected}`])
  })

  it("accepts every key of the specification, and counts code points", async () => {
    const keys = "license: MIT\ncompatibility: Node\nmetadata: {a: 1}\nallowed-tools: Read Bash(make:*)"
    const tree = { "数据/SKILL.md": `---\nname: 数据\ndescription: ${"🌊".repeat(1024)}\n${keys}\n---\nx` }
    expect((await check(tree, { strict: true })).found).toEqual([])
  })
})

it("gives a report for any body, with every line inside the file", async () => {
  const pieces = fc.constantFrom(
    "[",
    "]",
    "(",
    ")",
    "`",
    "```",
    "\n",
    "a.md",
    "%",
    "%00",
    "../",
    "<!--",
    "\0",
    "\u202E"
  )
  const bodies = fc
    .sample(fc.array(pieces, { maxLength: 60, size: "max" }), { seed: 3, numRuns: 150 })
    .map((each) => each.join(""))
  const { skills, diagnostics } = await check(
    Object.fromEntries(bodies.map((body, n) => [`s${n}/SKILL.md`, skillMd(`s${n}`, "", body)]))
  )
  expect([skills.length, diagnostics.length > 0]).toEqual([150, true])
  for (const { path, line } of diagnostics) {
    expect(line).toBeLessThanOrEqual(4 + bodies[/s(\d+).SKILL/.exec(path)[1]].split("\n").length)
  }
})
