import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { typeErrorsIn } from "./support/typescript.js"

const pagesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".md"))
    .map((file) => join(folder, file))

const pages = ["README.md", "CONTRIBUTING.md", ...pagesIn("docs"), ...pagesIn("adr")]
const read = (page: string) => readFileSync(page, "utf8")
const proseOf = (page: string) => read(page).replace(/^```[\s\S]*?^```/gm, "")

it("has TypeScript samples that compile against the built package", { timeout: 180_000 }, () => {
  // Inside the package, where its own name resolves.
  const folder = "coverage/samples"
  mkdirSync(folder, { recursive: true })
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const samples = pages.flatMap((page) =>
    Array.from(read(page).matchAll(/^```ts\n([\s\S]*?)^```/gm), ([, code], index) => {
      const file = join(folder, `${page.replace(/\W/g, "-")}-${index + 1}.ts`)
      writeFileSync(file, code)
      return file
    })
  )
  expect(samples.length).toBeGreaterThan(10)
  expect(typeErrorsIn(samples)).toEqual([])
})

it("has no link to a missing file or heading", () => {
  const anchorsOf = (page: string) =>
    Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-")
    )
  const broken = pages.flatMap((page) =>
    Array.from(
      proseOf(page)
        .replace(/`[^`\n]*`/g, "")
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)
    ).flatMap(([link, path, anchor]) => {
      const file = path === "" ? page : join(dirname(page), path)
      return existsSync(file) && (anchor === undefined || anchorsOf(file).includes(anchor)) ? [] : [`${page}: ${link}`]
    })
  )
  expect(broken).toEqual([])
})

it("lists every page in the README", () => {
  expect(pagesIn("docs").filter((page) => !read("README.md").includes(`(${page.replaceAll("\\", "/")})`))).toEqual([])
})

it("quotes only tests that exist as guarantees", () => {
  const rows = Array.from(read("docs/guarantees.md").matchAll(/\| \[(.+)\]\(\.\.\/(test\/.+\.test\.ts)\)/g))
  expect(rows.length).toBeGreaterThan(20)
  expect(rows.filter(([, title, file]) => !read(file).includes(title)).map(([row]) => row)).toEqual([])
})
