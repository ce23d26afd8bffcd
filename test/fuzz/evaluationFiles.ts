// npx tsx test/fuzz/evaluationFiles.ts --seconds 60 --seed 1

import { ok, strictEqual } from "node:assert"
import { textOf } from "../../src/authoring/disk.js"
import { isRefusal, parseEvaluationFile } from "../../src/authoring/eval/files.js"
import { fuzz } from "./driver.js"

const check = (input: Uint8Array) => {
  const text = textOf(input)
  const lines = text.split("\n")
  for (const kind of ["triggers", "cases"] as const) {
    const { queries, cases, diagnostics } = parseEvaluationFile(kind, input, "f.json", "tides")
    const items = [...queries, ...cases]
    for (const { line = 1, message } of diagnostics) {
      ok(line >= 1 && line <= lines.length, "a diagnostic points outside the file")
      ok(message.length < 500 && !message.includes("undefined"), "a message is not fit to show")
    }
    if (diagnostics.some(isRefusal)) {
      strictEqual(items.length, 0, "a refused file gave items")
      continue
    }
    const whole = JSON.parse(text)
    strictEqual(items.length, (kind === "triggers" ? whole : whole.evals).length, "an item vanished")
    for (const [index, { line }] of items.entries()) {
      ok(lines[line - 1]?.includes("{"), "an item does not begin on its line")
      ok(line >= (items[index - 1]?.line ?? 1), "the lines are out of order")
    }
    for (const [index, { shouldTrigger }] of queries.entries()) strictEqual(shouldTrigger, whole[index].should_trigger)
    for (const { claims } of cases) ok(claims.length > 0 && claims.every((claim) => claim.trim() !== ""))
  }
}

const query = { query: 'High water, "now" [at] {Brest}\\', should_trigger: true }
const item = { id: 1, prompt: "When?", expected_output: "At noon.", files: ["a.csv"], assertions: ["It says noon"] }

await fuzz({
  samples: [
    JSON.stringify([query, { query: "marée", should_trigger: false, tags: [{}, []] }], null, 1),
    JSON.stringify(
      { skill_name: "tides", notes: ["evals", {}], evals: [item, { prompt: "a", expectations: ["b"] }] },
      null,
      1
    ),
    `{"evals":[\n1],\n"evals":[\n${JSON.stringify(item)}]}`
  ],
  tokens: [
    ...'"\\,[]{}: \n\r',
    ...[query, item].map((each) => `${JSON.stringify(each)},`),
    ...['"evals":[],', '"\\u0065vals"', '"__proto__":{},', '"a":[[1],\n2],', "null", "\\ud800", "\uFEFF", "```"]
  ],
  check,
  maxBytes: 1024 * 1024,
  maxMillis: 2000
})
