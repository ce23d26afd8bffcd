import { expect, it } from "vitest"
import { typeErrorsIn } from "../support/typescript.js"

it("refuses an unwrapped raw skill, a misspelt category and a policy for an unknown tool, and infers Layers", () => {
  expect(typeErrorsIn(["test/types/publicTypes.ts"])).toEqual([])
})
