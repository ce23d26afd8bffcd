import { readdirSync } from "node:fs"
import { resolve } from "node:path"
import { expect, it } from "vitest"
import { typeErrorsIn } from "../support/typescript.js"

it("refuses an unwrapped raw skill, a misspelt category and a policy for an unknown tool, and infers Layers", () => {
  expect(typeErrorsIn(["test/types/publicTypes.ts"])).toEqual([])
})

it("keeps the types of a host's tools, and fits the settings of AI SDK 6", () => {
  expect(typeErrorsIn(["test/types/adapters.ts", "test/types/aiSdk.ts"])).toEqual([])
})

it("fits the settings of AI SDK 7", () => {
  const paths = { ai: [resolve("node_modules/ai-7/dist/index.d.ts")] }
  expect(typeErrorsIn(["test/types/aiSdk.ts"], { paths })).toEqual([])
})

it("compiles the examples", () => {
  const programs = readdirSync("examples").filter((name) => name.endsWith(".ts") && !name.endsWith(".test.ts"))
  expect(typeErrorsIn(programs.map((name) => `examples/${name}`))).toEqual([])
})
