// The declarations of effect-skills-v4, as they are packed. Record a deliberate change with `npm run api`.
import { cpSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { afterAll, beforeAll, expect, it } from "vitest"
import { assemble } from "../../src/packaging/v4.mjs"
import { examplesIn, read, sourcesIn } from "../support/pages.js"
import { typeErrorsIn } from "../support/typescript.js"
import { readSurface } from "./surface.js"

// A project inside the checkout, where the optional peers resolve, and in which `effect` is version 4.
const project = "coverage/effect-4"
const installed = join(project, "node_modules/effect-skills-v4")
let surface: ReturnType<typeof readSurface>

const remove = () => rmSync(project, { recursive: true, force: true })

beforeAll(async () => {
  remove()
  mkdirSync(installed, { recursive: true })
  symlinkSync(resolve("node_modules/effect-4"), join(project, "node_modules/effect"), "junction")
  writeFileSync(join(project, "package.json"), '{ "type": "module" }')
  await assemble(installed)
  surface = readSurface(installed)
}, 180_000)

afterAll(remove)

it("exports what the report says", () => expect(surface.report).toMatchFileSnapshot("library-v4.txt"))

it("has a doc comment on every public symbol, an example in each entry point, and no `any` in a public type", () => {
  expect([surface.undocumented, surface.withoutExample, surface.anyTypes]).toEqual([[], [], []])
})

it("shows no type of Effect 3", { timeout: 180_000 }, () => {
  expect(surface.files.filter((file) => /\/node_modules\/(?:effect|@effect)\//.test(file))).toEqual([])
  // A name that only Effect 3 has, or a module that is missing, would otherwise pass as `any`.
  const declarations = readdirSync(installed, { recursive: true, encoding: "utf8" }).filter((file) =>
    file.endsWith(".d.ts")
  )
  expect(declarations.length).toBeGreaterThan(10)
  const files = declarations.map((file) => join(installed, file))
  expect(typeErrorsIn(files, { skipLibCheck: false })).toEqual([])
})

it("refuses an unwrapped raw skill, infers Layers, and compiles the manual's samples", { timeout: 180_000 }, () => {
  cpSync("test/types/effect4.ts", join(project, "types.ts"))
  const samples = Array.from(read("docs/effect-4.md").matchAll(/^```ts\n([\s\S]*?)^```/gm), ([, code], index) => {
    writeFileSync(join(project, `sample-${index + 1}.ts`), code)
    return `sample-${index + 1}.ts`
  })
  expect(samples).not.toEqual([])
  for (const { name, code } of examplesIn(sourcesIn("src/adapters/effect4"))) {
    writeFileSync(join(project, name), code)
    samples.push(name)
  }
  expect(typeErrorsIn(["types.ts", ...samples].map((file) => join(project, file)))).toEqual([])
})
