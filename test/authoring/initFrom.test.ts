import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { readSource } from "../../src/authoring/disk.js"
import { init, initFrom, validate } from "../../src/authoring/index.js"
import { defaultLimits } from "../../src/skill/Limits.js"
import { tempTree } from "../support/files.js"
import { codesOf } from "../support/service.js"

const convert = async (file: string, content: string | Uint8Array, options = {}) => {
  const root = tempTree()
  const made = await Effect.runPromise(initFrom(join(tempTree({ [file]: content }), file), { root, ...options }))
  const { fields, body, diagnostics: problems } = readSource(made.path, defaultLimits)
  expect(problems).toEqual([])
  return { ...fields, body, said: made.diagnostics.map(({ line = "-", message }) => `${line} ${message}`) }
}

const saying = (...patterns: Array<RegExp>) => patterns.map((pattern) => expect.stringMatching(pattern))

const RULE =
  "---\ndescription: Café style\nglobs: *.ts,src/**/*.tsx\nalwaysApply: false\n---\n\nUse tabs, as @src/a.ts does.\n"

it.each([RULE, `\uFEFF${RULE.replaceAll("\n", "\r\n")}`, Buffer.from(`\uFEFF${RULE}`, "utf16le")])(
  "puts a Cursor rule's globs in words (%#)",
  async (content) => {
    expect(await convert(".cursor/rules/TypeScript_style.mdc", content)).toMatchObject({
      name: "typescript-style",
      description: "Café style. Use when working on files that match *.ts,src/**/*.tsx.",
      modelInvocable: true,
      body: "Use tabs, as @src/a.ts does.",
      said: saying(/^3 "globs" was not carried over/, /^7 No file is attached.*@src\/a\.ts$/)
    })
  }
)

it.each([
  ["a.mdc", "---\ndescription:\nglobs:\nalwaysApply: true\n---\n# House style\nUse tabs.", 4],
  ["a.instructions.md", '---\napplyTo: "**"\n---\n# House style\nUse tabs.', 2],
  [".github/copilot-instructions.md", "# House style\nUse tabs.", "-"],
  [".cursorrules", "\n# House style\nUse tabs.", "-"]
])("says that %s no longer always applies", async (file, content, line) => {
  expect(await convert(file, content)).toMatchObject({
    description: "House style",
    modelInvocable: true,
    body: "# House style\nUse tabs.",
    said: saying(/no description/, new RegExp(`^${line} "Always apply" was not carried over`))
  })
})

it("keeps a Copilot prompt, and a rule that nothing attaches, for people alone", async () => {
  const prompt = `---\ndescription: 'Review'\nagent: agent\ntools: ['search', 'edit']\nargument-hint: file\n---\nReview \${input:file} by [the guide](../guide.md) and #file:a.ts.`
  expect(await convert("review.prompt.md", prompt)).toMatchObject({
    name: "review",
    modelInvocable: false,
    argumentHint: "file",
    said: saying(
      /Only a person/,
      /^3 "agent: agent"/,
      /^4 "tools: search, edit"/,
      /input:file/,
      /#file:a\.ts$/,
      /^7 Linked.*guide\.md/
    )
  })
  expect(await convert(".cursor/rules/old/RULE.md", "Use tabs.")).toMatchObject({ name: "old", modelInvocable: false })
})

it("keeps a Claude command's restrictions, even without a description or valid YAML", async () => {
  const command =
    "---\nallowed-tools: Bash(git add:*), Read\nargument-hint: [pr] [priority]\ndisable-model-invocation: true\ndisallowed-tools: Write\nmodel: haiku\n---\nStatus: !`git status`\n\nFix $ARGUMENTS for $1.50."
  expect(await convert(".claude/commands/fix.md", command, { name: "mend", description: "Mends." })).toMatchObject({
    name: "mend",
    description: "Mends.",
    modelInvocable: false,
    allowedTools: ["Bash(git add:*)", "Read"],
    argumentHint: "[pr] [priority]",
    frontmatter: { "disallowed-tools": "Write" },
    said: saying(/^6 "model: haiku"/, /^8 .*runs no command.*git status/, /^10 .*: \$ARGUMENTS$/)
  })
})

it.each([
  ["a.json", "{}", "It is not a Cursor rule"],
  ["SKILL.md", "a", "a skill already"],
  ["a.mdc", "", "no instructions"],
  ["a.mdc", "---\ndescription: a\n---\n", "no instructions"],
  ["a.mdc", "---\ndescription: a\nUse tabs.", "never ends"],
  ["a.md", Uint8Array.of(0x50, 0x4b, 3, 4, 0, 0), "not text"],
  ["a.md", { folder: true }, "not a regular file"],
  ["a.md", "a".repeat(2 ** 20 + 1), "over the limit"]
])("refuses %s, and writes nothing (%#)", async (file, content, message) => {
  const root = tempTree()
  const failure = await Effect.runPromise(Effect.flip(initFrom(join(tempTree({ [file]: content }), file), { root })))
  expect([failure._tag, failure.message, fs.readdirSync(root)]).toEqual([
    "InvalidSkill",
    expect.stringContaining(message),
    []
  ])
})

it.each(["a/SKILL.md", "a/evals/trigger_evals.json"])("leaves %s as it is", async (path) => {
  const root = tempTree({ [path]: "mine", "a.mdc": RULE })
  const before = fs.readdirSync(root, { recursive: true })
  const failure = await Effect.runPromise(Effect.flip(initFrom(join(root, "a.mdc"), { root, triggers: true })))
  expect([failure._tag, fs.readdirSync(root, { recursive: true })]).toEqual(["SkillNotCreated", before])
})

it("writes a starter trigger set when asked, which validate points out", async () => {
  const root = tempTree()
  await Effect.runPromise(init("tides", { root, description: "Predicts tides.", triggers: true }))
  expect(codesOf(await Effect.runPromise(validate([root])))).toEqual(["eval-placeholder"])
})
