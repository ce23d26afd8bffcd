import { mkdirSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { pages, read } from "../support/pages.js"
import { typeErrorsIn } from "../support/typescript.js"

it("has TypeScript samples that compile against the built package", { timeout: 180_000 }, () => {
  // Inside the package, where its own name resolves.
  const folder = "coverage/samples"
  mkdirSync(folder, { recursive: true })
  onTestFinished(() => rmSync(folder, { recursive: true }))
  // `test/api/v4.test.ts` compiles those for Effect 4.
  const samples = pages
    .filter((page) => !page.endsWith("effect-4.md"))
    .flatMap((page) =>
      Array.from(read(page).matchAll(/^```ts\n([\s\S]*?)^```/gm), ([, code], index) => {
        // A sample that starts with its file's name can be imported by the page's others.
        const file = join(folder, page.replace(/\W/g, "-"), /^\/\/ ([\w.]+\.ts)\n/.exec(code)?.[1] ?? `${index + 1}.ts`)
        mkdirSync(dirname(file), { recursive: true })
        writeFileSync(file, code)
        return file
      })
    )
  expect(samples.length).toBeGreaterThan(10)
  expect(typeErrorsIn(samples)).toEqual([])
})
