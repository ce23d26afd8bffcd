import { expect, it } from "vitest"
import { sectionsOf } from "../../src/agent/pages.js"

it.each([
  ["# A #\n## C#\n#no\n    # code", ["A", "C#"]],
  ["A\n===\n\nB\n---\n\n---\n\n- item\n---", ["A", "B"]],
  ["````md\n```\n# in\n```\n````\n# out", ["out"]],
  ["~~~\n```\n# in\n~~~\n```not a fence```\n# out", ["out"]],
  ["1. Run:\n   ```sh\n   # in\n   ```\n# out\r\n```\n# never closed", ["out"]]
])("finds the headings of %j", (body, titles) => {
  expect(sectionsOf(body).map(({ title }) => title)).toEqual(titles)
})
