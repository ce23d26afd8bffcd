import { describe, expect, it } from "vitest"
import { parseSkillHead } from "../../../src/skill/file/parse.js"
import { fenced, options, read, readWith, utf16 } from "./read.js"

describe("a file", () => {
  const clean = fenced("name: kiln\ndescription: Grès – 窯 firing.")

  it.each([
    ["a byte order mark", `\ufeff${clean}`],
    ["two marks", `\ufeff\ufeff${clean}`],

    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["lone CR", clean.replaceAll("\n", "\r")],
    ["UTF-16LE", utf16(`\ufeff${clean}`)],
    ["UTF-16BE", utf16(`\ufeff${clean}`).swap16()],

    ["blank lines first", ` \n\n${clean}`],
    ["spaces after its fences", clean.replaceAll("---", "--- \t\u00a0")],
    ["long fences", clean.replaceAll("---", "-----")],
    ["every line indented", clean.replace(/^/gm, "    ")],
    ["dots to close", clean.replace("\n---", "\n...")],
    ["dots before its fence", clean.replace("\n---", "\n...\n---")]
  ])("reads as a clean one with %s", (_, file) => {
    expect(read(file)).toEqual(read(clean))
    expect(read(file)).toMatchObject({ fields: { description: "Grès – 窯 firing." }, body: "Fire slowly.", notes: [] })
  })

  it.each([
    ["a banner", "<!-- Généré. -->\n", 4],
    ["comments of several lines", "\r\n<!--\r\n---\r\nname: other\r\n---\r\n-->\r\n\r\n<!-- b --> \r\n", 11],
    ["a licence longer than a first read", `<!--\n${"Free to use.\n".repeat(900)}-->\n`, 905]
  ])("is read below %s, from any first part of it", (_, comment, line) => {
    const file = Buffer.from(comment + clean.replace("name: kiln\n", "# Ours\nname: oven\n"))
    const whole = read(file)
    expect(whole).toMatchObject({ body: "Fire slowly.", notes: ["comment-first:1", `name-mismatch:${line}`] })
    for (const length of [8, comment.length - 2, comment.length + 3, comment.length + 20, file.length])
      expect([undefined, whole.fields]).toContainEqual(parseSkillHead(file.subarray(0, length), false, options)?.fields)
    expect(parseSkillHead(file.subarray(0, comment.length + 3), false, options)).toBeUndefined()
  })

  it("reads Windows-1252", () => {
    const file = Buffer.from("---\nname: kiln\ndescription: \x84hei\xdf\x93 gr\xe8s\n---\n5 \x80", "latin1")
    expect(read(file)).toMatchObject({ fields: { description: "„heiß“ grès" }, body: "5 €", notes: ["not-utf8"] })
  })

  it("says that it has garbled the UTF-8 in a file of two encodings", () => {
    const file = Buffer.concat([Buffer.from("---\nname: kiln\ndescription: é "), Buffer.from("è\n---\n", "latin1")])
    expect(read(file)).toMatchObject({
      fields: { description: "Ã© è" },
      diagnostics: [{ code: "not-utf8", message: expect.stringContaining("If it mixes the two") }]
    })
  })

  it.each([
    ["UTF-16LE without a mark", utf16(clean), "UTF-16 without a byte order mark"],
    ["UTF-16BE without a mark", utf16(clean).swap16(), "UTF-16 without a byte order mark"],
    ["a garbled mark", `ï»¿${clean}`, "a garbled byte order mark"]
  ])("names the cause when it is refused for %s", (_, file, cause) => {
    expect(read(file)).toMatchObject({
      fields: undefined,
      diagnostics: [{ code: "encoding-unsupported", message: expect.stringContaining(cause) }]
    })
  })

  it("keeps a rule in the body when dots close the frontmatter", () => {
    expect(read("---\nname: kiln\ndescription: x\n...\nOne\n\n---\nTwo").body).toBe("One\n\n---\nTwo")
  })

  it.each([
    ["no frontmatter", "# Kiln\n", "frontmatter-missing:1"],
    ["a comment above a rule", "<!-- a -->\n---\nJust prose.\n---\n", "frontmatter-missing:1"],
    ["a comment that never ends", `<!-- a\n${clean}`, "frontmatter-missing:1"],
    ["a comment over the limit", `<!-- ${"a".repeat(70_000)} -->\n${clean}`, "frontmatter-missing:1"],
    ["no closing fence", "\n---\nname: kiln\n", "frontmatter-unclosed:2"],
    [
      "a body where the fence should be",
      fenced("name: kiln\ndescription: x\n\n# Kiln\n\nLoad it.\n"),
      "yaml-invalid:9"
    ],
    ["no description", fenced("name: kiln"), "description-missing:1"],
    ["an empty description", fenced("name: kiln\ndescription: []"), "description-missing:3"],
    ["a list for frontmatter", fenced("- kiln"), "yaml-invalid:2"],
    ["broken JSON", fenced('description: x\nmetadata: {\n  "a": "b"'), "yaml-invalid:5"],
    ["too much frontmatter", fenced(`description: ${"x".repeat(70_000)}`), "frontmatter-too-large"],
    ["an alias of itself", fenced("description: x\na: &a [*a]"), "frontmatter-too-large"],
    ["aliases as a key", fenced(`a: &a ${"x".repeat(9000)}\n? [${"*a,".repeat(9000)}]\n: b`), "frontmatter-too-large"],
    [
      "maps 150 deep",
      fenced(`description: x\n${Array.from({ length: 150 }, (_, depth) => `${" ".repeat(depth)}a:`).join("\n")}`),
      expect.stringMatching(/^yaml-invalid/)
    ]
  ])("is skipped, and told why, with %s", (_, file, note) => {
    expect(read(file)).toMatchObject({ fields: undefined, notes: [note] })
  })

  it("is refused from its head once the frontmatter passes the limit", () => {
    const head = Buffer.from(`---\n${"a: b\n".repeat(14_000)}`)
    expect(parseSkillHead(head.subarray(0, 4096), false, options)).toBeUndefined()
    expect(parseSkillHead(head, false, options)?.diagnostics[0]?.message).toContain("limits.frontmatterBytes")
  })
})

describe("a description", () => {
  const between = (entry: string) => read(fenced(`name: kiln\n${entry}\nversion: 1.10\nuser-invocable: no`))

  it.each([
    ["description: Use when: firing", "Use when: firing"],
    ["description: Ends with:", "Ends with:"],
    ["description: Fire\n  pots. Use when: cold", "Fire pots. Use when: cold"],
    ["description:\n  Fire pots.\n  Use when: cold", "Fire pots. Use when: cold"],
    ["description:\n  Use when: cold", "Use when: cold"],
    ["description: Fire\npots, see\nhttps://example.com/a", "Fire pots, see https://example.com/a"],
    ["description: Use for:\n- bisque\n- glaze", "Use for:\n- bisque\n- glaze"],
    ["description: |\nOne.\nTwo.", "One.\nTwo."],
    ["description: >\n\tOne.\n\tTwo.", "One. Two."],
    ["description: a: b\n# a remark", "a: b"],
    ["description: Use when: cone #6", "Use when: cone #6"],
    ["description:Fire pots.", "Fire pots."],
    ["description:Use when: cold", "Use when: cold"],
    ["description:\u00a0Fire pots.", "Fire pots."],
    ["description：烧窑", "烧窑"],
    ["description: “Use when: cold”", "Use when: cold"],
    ['description: "Say "fire" twice"', 'Say "fire" twice'],
    ['description: "Raku" or "pit"', '"Raku" or "pit"'],
    ['description: "Raku" firing', '"Raku" firing'],
    ['description: "Never closed', "Never closed"],
    ["description: 'The potter's kiln'", "The potter's kiln"],
    ["description: 'The potters' kiln'", "The potters' kiln"],
    ['description: "Logs to C:\\Users\\new"', "Logs to C:\\Users\\new"],
    ["description: Rings \u0007 and \u0081", "Rings \u0007 and \u0081"],
    ["description:\n  - One.\n  - Use when: cold", "One.\nUse when: cold"],
    ...["@kiln fires", "`kiln` fires", "**Hot** work", "*hot", "% of heat", "[Beta] Fires", "{kiln} fires", "!hot pots"]
      .concat("- a dash", "[TODO]", "[TODO: write, then check]", "{{summary}}", "#1 kiln")
      .map((text) => [`description: ${text}`, text])
  ])("is repaired from %j, and its neighbours stay", (entry, description) => {
    const { fields, notes } = between(entry)
    expect(fields).toMatchObject({ name: "kiln", description, version: "1.10", userInvocable: false })
    expect(Object.keys(fields?.frontmatter ?? {})).toEqual(["name", "description", "version", "user-invocable"])
    expect(notes).toEqual([expect.stringMatching(entry.includes("\t") ? /^yaml-repaired:4/ : /^yaml-repaired:3/)])
  })

  it.each([
    ["description: Hot --- cold", "Hot --- cold", []],
    ["description: |\n  Hot\n  ---\n  cold", "Hot\n---\ncold", []],
    ["description: !!str 007", "007", []],
    ["description: For C# and F#", "For C# and F#", []],
    ["description: Fires  # a remark", "Fires", []],
    ["description: Fires cone #6 pots", "Fires cone", ["value-misread:3"]],
    ["description: Fires\n  cone #6 pots", "Fires cone", ["value-misread:4"]],
    ['description: "In C:\\temp"', "In C:\temp", ["value-misread:3"]],
    ["Description: Fires", "Fires", ["key-near-miss:3"]],
    ["description: Old\ndescription: New", "New", ["yaml-repaired:4"]]
  ])("is read from %j", (entry, description, notes) => {
    expect(between(entry)).toMatchObject({ fields: { description }, notes })
  })

  it("is kept whole when it is long, which is counted in characters", () => {
    expect(between(`description: ${"🔥".repeat(1024)}`).notes).toEqual([])
    const description = "x".repeat(1025)
    expect(between(`description: ${description}`)).toMatchObject({
      fields: { description },
      notes: ["description-too-long:3"]
    })
  })
})

describe("other keys", () => {
  it.each([
    ["metadata:\n\ta: b\n\tc: d", { metadata: { a: "b", c: "d" } }, 5],
    ["metadata:\n    a: b\n\tc: d", { metadata: { a: "b", c: "d" } }, 6],
    ["metadata:\n\u00a0\u00a0a: b", { metadata: { a: "b" } }, 5],
    ["metadata:\n  author:someone", { metadata: { author: "someone" } }, 5],
    ["metadata:\n  a: b: c\n  d:\n    - 007", { metadata: { a: "b: c", d: ["007"] } }, 5],
    ["metadata:\n  a: b\nmetadata:\n    c: d", { metadata: { a: "b", c: "d" } }, 6],
    [
      'metadata:\n{\n  "a": {\n    "b": ["}",],\n  },\n}\nlicense: MIT',
      { metadata: { a: { b: ["}"] } }, license: "MIT" },
      5
    ],
    ['metadata:\n{\n"name": "b",\nc: [\n1\n]\n}', { name: "kiln", metadata: { name: "b", c: ["1"] } }, 5],
    ['metadata:\n  a:\n  {"b": "c"}\n  d: e', { metadata: { a: { b: "c" }, d: "e" } }, 6],
    ["tags:\n[a, b]", { tags: ["a", "b"] }, 5],
    ["paths:\n- src\n- *.ts", { paths: ["src", "*.ts"] }, 6],
    ["hooks:\n  - run: echo a: b\n    once: yes", { hooks: [{ run: "echo a: b", once: "yes" }] }, 5],
    ["a: &x [b]\nc: d: e\nf: *x", { a: ["b"], c: "d: e", f: ["b"] }, 5],
    ["a: b: c\nd: |+\n  e: f: g\n\nUse when: h", { d: "e: f: g\n\n", "Use when": "h" }, 4],
    ['a: "b\nlicense: MIT"', { a: "b", license: 'MIT"' }, 4],
    ["  license: MIT", { description: "Fire pots.", license: "MIT" }, 4]
  ])("are repaired from %j", (keys, frontmatter, line) => {
    const { fields, notes } = readWith(keys)
    expect(fields?.frontmatter).toMatchObject(frontmatter)
    expect(notes[0]).toBe(`yaml-repaired:${line}`)
  })

  it("may merge, and cannot reach a prototype", () => {
    const { fields, notes } = readWith("a: &a {b: c}\nmetadata:\n  <<: *a\n__proto__:\n  license: MIT")
    expect([fields?.metadata, fields?.license, notes]).toEqual([{ b: "c" }, undefined, []])
    expect(Object.getPrototypeOf(fields?.frontmatter)).toBe(Object.prototype)
  })

  it("give a bounded number of warnings", () => {
    const { diagnostics } = readWith(Array.from({ length: 50 }, (_, index) => `k${index}: a: b`).join("\n"))
    expect([diagnostics.length, diagnostics.at(-1)?.message]).toEqual([20, expect.stringContaining("30 more")])
  })

  it.each([
    ["whenToUse: Cold days.", { whenToUse: "Cold days." }],
    ["when-not-to-use:\n  - Wet clay\n  - Note: rain", { whenNotToUse: "Wet clay\nNote: rain" }],
    ["allowed-tools: Read Bash(git add:*, -A)", { allowedTools: ["Read", "Bash(git add:*, -A)"] }],
    ["allowed-tools: Read,Grep, Bash(a (b c))", { allowedTools: ["Read", "Grep", "Bash(a (b c))"] }],
    ["allowed_tools: [Read, Bash(ls -l)]", { allowedTools: ["Read", "Bash(ls -l)"] }],
    ["argument-hint: [cone]", { argumentHint: "[cone]" }],
    ["argument-hint: [cone: 6, hours]", { argumentHint: "[cone: 6, hours]" }],
    ["argument-hint: [cone] # optional", { argumentHint: "[cone]" }],
    ["tags: clay, wood firing", { tags: ["clay", "wood firing"] }],
    ["metadata:\n  tags: clay heat\n  version: 2.0", { tags: ["clay", "heat"], version: "2.0" }],
    ["license: MIT\ncompatibility: [linux, macos]", { license: "MIT", compatibility: "linux, macos" }]
  ])("are typed from %j", (keys, fields) => {
    expect(readWith(keys)).toMatchObject({ fields, notes: [] })
  })

  it("are present as undefined when absent, so that they replace listed ones", () => {
    const absent = Object.entries(readWith("").fields ?? {}).filter(([, value]) => value === undefined)
    expect(absent.map(([key]) => key).join(" ")).toBe(
      "whenToUse whenNotToUse allowedTools argumentHint version tags license compatibility"
    )
  })
})

it.each([
  ["name: oven\n", "oven", ["name-mismatch:2"]],
  ["name: Big Kiln\n", "kiln", ["name-invalid:2"]],
  ["name: ｋｉｌｎ\n", "kiln", []],
  ["", "kiln", ["name-missing:1"]]
])("names a skill from %j", (line, name, notes) => {
  expect(read(fenced(`${line}description: x`))).toMatchObject({ fields: { name }, notes })
})
