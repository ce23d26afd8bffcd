// A change to either report is a change to what users were promised. Record a deliberate one with `npm run api`.
import { expect, it } from "vitest"
import { cli } from "../support/cli.js"
import { readSurface } from "./surface.js"

const surface = readSurface()

it("exports what the report says", () => expect(surface.report).toMatchFileSnapshot("library.txt"))

it("has a doc comment on every public symbol, and no `any` in a public type", () => {
  expect([surface.undocumented, surface.anyTypes]).toEqual([[], []])
})

it("has the commands and flags that the report says", async () => {
  const overview = cli(["--help"]).stdout
  const commands = Array.from(overview.matchAll(/^ {2}(\w+) {2}/gm), ([, name]) => name)
  expect(commands).toContain("list")
  await expect([overview, ...commands.map((name) => cli([name, "--help"]).stdout)].join("\n")).toMatchFileSnapshot(
    "commands.txt"
  )
})
