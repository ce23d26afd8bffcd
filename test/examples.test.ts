import { execFileSync } from "node:child_process"
import { expect, it } from "vitest"
import { bundled } from "./support/bundled.js"
import { cli } from "./support/cli.js"
import { tempTree } from "./support/files.js"

const run = (...args: Array<string>) => execFileSync(process.execPath, args, { encoding: "utf8" })

it.each([
  ["compose-layers", "references/causes.md"],
  ["coding-host", "migrations offered: false\nwith a .sql file open: true\n/review answers: ran, refused\n"],
  ["embed-in-scope", "after: greet\n"]
])("examples/%s.ts runs", (name, expected) => {
  expect(run(bundled(`examples/${name}.ts`))).toContain(expected)
})

it("examples/credential-handoff.ts goes on after a sign-in, and tells the model no token or address", () => {
  const [before, after] = run(bundled("examples/credential-handoff.ts")).split(/^person is shown: .*\n/m)
  expect([before, after]).toEqual([
    expect.stringContaining("asked to sign in"),
    "model is told: Order A1 has shipped.\n"
  ])
  expect(before).not.toMatch(/token|http/)
})

it("the example skills load without a diagnostic", () => {
  const { skills, diagnostics } = JSON.parse(cli(["list", "--root", "examples/skills", "--json"]).stdout)
  expect([skills.length, diagnostics]).toEqual([3, []])
})

it("the csv-profile script counts quoted and empty cells", () => {
  const folder = tempTree({ "a.csv": '\uFEFFport;depth\r\n"Brest; FR";12\r\nCork;\r\n' })
  expect(JSON.parse(run("examples/skills/csv-profile/scripts/profile.mjs", `${folder}/a.csv`))).toMatchObject({
    rows: 2,
    columns: [
      { name: "port", distinct: 2, examples: ["Brest; FR", "Cork"] },
      { name: "depth", empty: 1, numeric: 1 }
    ]
  })
})
