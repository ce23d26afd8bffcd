import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "vitest"
import { pages, pagesIn, read } from "./support/pages.js"

const proseOf = (page: string) => read(page).replace(/^```[\s\S]*?^```/gm, "")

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
  const rows = Array.from(read("docs/guarantees.md").matchAll(/\| \[([^|]+)\]\(\.\.\/(test\/.+\.test\.ts)\)/g))
  expect(rows.length).toBeGreaterThan(20)
  expect(rows.filter(([, title, file]) => !read(file).includes(title)).map(([row]) => row)).toEqual([])
})
