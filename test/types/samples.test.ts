import { mkdirSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { examplesIn, pages, read, sourcesIn } from "../support/pages.js"
import { typeErrorsIn } from "../support/typescript.js"

it("has samples, in the manual and in doc comments, that compile against the built package", {
  timeout: 180_000
}, () => {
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
  const examples = examplesIn(sourcesIn("src").filter((file) => !/^src\/(?:cli|adapters\/effect4)\//.test(file)))
  for (const { name, code } of examples) writeFileSync(join(folder, name), code)
  expect(Math.min(samples.length, examples.length)).toBeGreaterThan(10)
  expect(typeErrorsIn([...samples, ...examples.map(({ name }) => join(folder, name))])).toEqual([])
})
