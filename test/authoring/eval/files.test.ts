import { readFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { parseEvaluationFile } from "../../../src/authoring/eval/files.js"
import { pull, validate } from "../../../src/authoring/index.js"
import { Approver, makeConversation, SkillService } from "../../../src/index.js"
import { connect, served } from "../../adapters/mcp/support.js"
import { tempTree, writeTree } from "../../support/files.js"
import { codesOf } from "../../support/service.js"
import { cases, folders, sea, triggers, within } from "./support.js"

const parse = (kind, content) => parseEvaluationFile(kind, Buffer.from(content), "f.json", "tides")

it("reads a trigger set the same however it was saved", () => {
  const text =
    '[\n  {"query": "Marée [haute], \\"à\\" Brest", "should_trigger": true, "note": [1, {}]},\n\n  {"query": "b", "should_trigger": false}\n]'
  const expected = [
    { query: 'Marée [haute], "à" Brest', shouldTrigger: true, path: "f.json", line: 2 },
    { query: "b", shouldTrigger: false, path: "f.json", line: 4 }
  ]
  const saved = [
    text,
    `\uFEFF${text.replaceAll("\n", "\r\n")}`,
    Buffer.from(`\uFEFF${text}`, "utf16le"),
    Buffer.from(text, "latin1")
  ]
  for (const content of saved) expect(parse("triggers", content).queries).toEqual(expected)
  expect(saved.map((content) => codesOf(parse("triggers", content)))).toEqual([[], [], [], ["eval-not-utf8"]])
})

it("takes claims from assertions and expectations, or else from the expected output", () => {
  const text = `{ "tags": [1, 2], "evals": [
    { "id": "a", "prompt": "p", "assertions": ["x"], "expectations": ["y"], "expected_output": "z", "files": null },
    { "prompt": "p", "expected_output": "z", "assertions": [], "name": "ours" }], "more": [{}] }`
  expect(parse("cases", text)).toMatchObject({
    cases: [
      { id: "a", claims: ["x", "y"], files: [], line: 2 },
      { id: 2, claims: ["z"], line: 3 }
    ],
    diagnostics: []
  })
})

it.each([
  ["triggers", "", "It is empty. A trigger set is a list", undefined],
  ["triggers", "[]", "Its list is empty", 1],
  ["triggers", '{"queries": []}', "It is not a list. A trigger set is a list such as", 1],
  ["triggers", '[\n{"query": "high water", "should_trigger": true},\n]', "not valid JSON at line 3", 3],
  ["triggers", '[\n// ours\n{"query": "high water", "should_trigger": true}]', "not valid JSON at line 2", 2],
  ["triggers", '[\n"high water"]', "Item 1 is wrong: it is not an object", 2],
  ["triggers", '[{"query": "a", "should_trigger": "false"}]', '"should_trigger" must be true or false', 1],
  ["triggers", '[{"query": "a"}]', '"should_trigger" is missing', 1],
  ["triggers", '[{"query": "a", "shouldTrigger": true}]', '"shouldTrigger" should be spelt "should_trigger"', 1],
  ["triggers", `[{"query": "${"a".repeat(16_001)}", "should_trigger": true}]`, "1 to 16,000 characters", 1],
  ["cases", '[{"query": "a", "should_trigger": true}]', 'It is not an object with a list under "evals"', 1],
  ["cases", '{"evals": [{"prompt": "a", "scorers": []}]}', "there is nothing to judge", 1],
  [
    "cases",
    '{"evals": [{"prompt": "a", "assertions": [{"type": "regex"}]}]}',
    '"assertions" must be a list of claims',
    1
  ],
  [
    "cases",
    '{"evals": [{"prompt": "a", "expected_output": "b", "assertion": ["c"]}]}',
    'should be spelt "assertions"',
    1
  ]
])("refuses wrong %s whole, and names the cause (%#)", (kind, text, message, line) => {
  const { queries, cases: found, diagnostics } = parse(kind, text)
  expect([queries, found, diagnostics.map((each) => each.line)]).toEqual([[], [], [line]])
  expect(diagnostics[0]).toMatchObject({ code: "eval-file-invalid", message: expect.stringContaining(message) })
})

it("has validate warn of them, and stay valid even when strict", async () => {
  const root = tempTree({
    ...sea,
    "charts/eval_queries.json": "{}",
    "knots/evals/evals.json": JSON.stringify({ skill_name: "ropes", evals: [{ prompt: "a", expected_output: "b" }] }),
    "tides/evals/trigger_evals.json": " ".repeat(2 ** 20 + 1)
  })
  const report = await Effect.runPromise(validate([root], { strict: true }))
  expect([report.valid, codesOf(report)]).toEqual([
    true,
    ["eval-file-invalid", "eval-name-mismatch", "eval-file-invalid"]
  ])
  expect(report.diagnostics[2].message).toContain("limits.skillFileBytes")
})

describe("a model", () => {
  const tree = {
    ...sea,
    ...triggers("tides", { ANSWER: true }),
    ...cases("tides", { prompt: "a", assertions: ["ANSWER"] }),
    "tides/evals/rubric.md": "RUBRIC",
    "tides/assets/evals.json": "TEMPLATE"
  }

  it("is listed nothing in evals, and reads no answers there by any spelling", async () => {
    const root = tempTree(tree)
    const program = Effect.gen(function* () {
      const { call } = yield* makeConversation()
      const read = (path) => Effect.map(call("read_skill_resource", { name: "tides", path }), JSON.stringify)
      expect(JSON.stringify(yield* call("load_skill", { name: "tides" }))).toMatch(
        /^(?!.*evals\/).*assets\/evals\.json/
      )
      for (const path of [
        "evals/evals.json",
        "EVALS/Trigger-Evals.JSON",
        "x/../evals\\evals.json",
        "`tides/evals/evals%2Ejson#a`"
      ])
        expect(yield* read(path)).toMatch(/^(?!.*ANSWER).*is for evaluating the skill/)
      expect(yield* read("evals")).not.toContain("rubric")
      expect(yield* read("evals/rubric.md")).toContain("RUBRIC")
      expect(yield* read("assets/evals.json")).toContain("TEMPLATE")
    })
    await within(program, folders(root))
  })

  it("is refused them over MCP, where a client that copies the skill gets every file", async () => {
    const client = await connect((await served({ roots: [tempTree(tree)], watch: false })).handler)
    const uri = "skill://tides/evals/evals.json"
    const anything = { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } }
    const { skill } = await client.request(
      { method: "skills/get", params: { uri: "skill://tides/SKILL.md" } },
      anything
    )
    expect(skill.resources.map((each) => each.uri)).toContain(uri)
    expect((await client.readResource({ uri })).contents[0].text).toContain("ANSWER")
    const asked = { name: "read_skill_resource", arguments: { name: "tides", path: "evals/evals.json" } }
    expect(await client.callTool(asked)).toMatchObject({ isError: true })
  })

  it("needs a new approval once they change, and a copy has them", async () => {
    const [root, out] = [tempTree(tree), tempTree()]
    const digests = []
    const program = Effect.gen(function* () {
      const skills = yield* SkillService
      yield* skills.get("tides", { invoker: "model" })
      writeTree(root, triggers("tides", { CHANGED: true }))
      yield* skills.get("tides", { invoker: "model" })
      return yield* pull(skills, { out, names: ["tides"] })
    }).pipe(Effect.provideService(Approver, { ask: ({ digest }) => Effect.succeed(digests.push(digest) > 0) }))
    await within(program, folders(root, { load: { tides: "REQUIRES_HITL" } }))
    expect(new Set(digests).size).toBe(2)
    expect(readFileSync(join(out, "tides/evals/evals.json"), "utf8")).toContain("ANSWER")
  })
})
