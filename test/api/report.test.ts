// A change to either report is a change to what users were promised. Record a deliberate one with `npm run api`.
import { expect, it } from "vitest"
import { cli } from "../support/cli.js"
import { read } from "../support/pages.js"
import { readSurface } from "./surface.js"

const surface = readSurface()

it("exports what the report says", () => expect(surface.report).toMatchFileSnapshot("library.txt"))

it("has a doc comment on every public symbol, an example in each entry point, and no `any` in a public type", () => {
  expect([surface.undocumented, surface.withoutExample, surface.anyTypes]).toEqual([[], [], []])
})

const readHelp = () => {
  const overview = cli(["--help"]).stdout
  const commands = Array.from(overview.matchAll(/^ {2}(\w+) {2}/gm), ([, name]) => name)
  const helps = commands.map((name) => cli([name, "--help"]).stdout)

  return { overview, commands, helps }
}

it("has the commands and flags that the report says", async () => {
  const { overview, commands, helps } = readHelp()
  expect(commands).toContain("list")
  await expect([overview, ...helps].join("\n")).toMatchFileSnapshot("commands.txt")
})

it("still has every export and flag of the first release", () => {
  const { commands, helps } = readHelp()
  const flags = helps.flatMap((help, at) =>
    Array.from(help.matchAll(/^ {2}(--[\w-]+)/gm), ([, flag]) => `${commands[at]} ${flag}`)
  )
  const present = new Set([...surface.names, ...flags])
  const released = ["exports", "flags"].flatMap((list) =>
    read(`test/stored/9f71e3c/api/${list}.txt`).trim().split("\n")
  )
  expect(released.length).toBeGreaterThan(300)
  expect(released.filter((name) => !present.has(name))).toEqual([])
})
