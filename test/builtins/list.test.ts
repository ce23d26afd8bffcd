import { readdirSync, readFileSync } from "node:fs"
import { buildSync } from "esbuild"
import { expect, it } from "vitest"
import { builtins } from "../../src/builtins/index.js"
import { cli } from "../support/cli.js"

it("lists each built-in skill as its module has it", async () => {
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"))
  const folders = readdirSync("src/builtins").filter((name) => name !== "index.ts")
  const real = folders.map(async (folder) => {
    const { skill } = await import(`../../src/builtins/${folder}/index.ts`)
    const { name, description, category, tools } = typeof skill === "function" ? skill() : skill
    const subpath = Object.keys(exports).find((key) => exports[key] === `./dist/builtins/${folder}/index.js`)
    return {
      name,
      description,
      category,
      tools: tools.map(({ name }) => name),
      importPath: `effect-skills${subpath.slice(1)}`
    }
  })
  expect(builtins).toEqual(await Promise.all(real))
})

it("loads none of them", () => {
  const { metafile } = buildSync({
    entryPoints: ["src/builtins/index.ts"],
    bundle: true,
    write: false,
    metafile: true,
    external: ["effect"]
  })
  expect(Object.keys(metafile.inputs).filter((file) => !file.startsWith("src/peers/"))).toEqual([
    "src/builtins/index.ts"
  ])
})

it("is what list --builtins prints", () => {
  expect(JSON.parse(cli(["list", "--builtins", "--json"]).stdout)).toEqual(builtins)
  expect(cli(["list", "--builtins", "--category", "raw"]).stdout).toMatch(
    /^execution-debugging +raw +effect-skills\/builtins\/execution-debugging +run_command, .*\nraw-database .*\n$/
  )
})
