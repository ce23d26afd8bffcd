import { createRequire } from "node:module"
import { expect, it, onTestFinished } from "vitest"
import { toMarkdown } from "../../src/builtins/agent-browser/toMarkdown.js"

const require = createRequire(import.meta.url)
const packages = {
  linkedom: require("linkedom"),
  readability: require("@mozilla/readability"),
  markdown: require("node-html-markdown")
}
const convert = (html: string) => toMarkdown(packages, { html, url: "http://site.test/", view: "full" }).content
const numbers = (count: number) => Array.from({ length: count }, (_, index) => index + 1)

/** The characters that the converter copies: at each step, all that it has written. */
const workFor = (html: string) => {
  const { prototype } = require("node-html-markdown/dist/visitor.js").Visitor
  const { appendResult } = prototype
  const restore = () => Object.assign(prototype, { appendResult })
  onTestFinished(restore)
  let work = 0
  prototype.appendResult = function (...given) {
    appendResult.apply(this, given)
    work += this.result.text.length
  }
  convert(html)
  restore()
  return work
}

it.each<[string, (count: number) => string]>([
  ["a long table", (count) => `<table>${"<tr><td>1234</td><td><a href=/x>link</a></td></tr>".repeat(count)}</table>`],
  ["a wide table", (count) => `<table><tr>${"<td>a cell of it</td>".repeat(count)}</tr></table>`],
  ["loose links", (count) => "<a href=/x>pkg-1.0.tgz</a><br>".repeat(count)],
  ["a quoted list", (count) => `<blockquote><ol>${"<li>an item of it</li>".repeat(count)}</ol></blockquote>`],
  ["one paragraph", (count) => `<p>${"<span>word</span> <i>it</i> ".repeat(count)}</p>`],
  ["tags that are never closed", (count) => "<ul><li>item".repeat(count)]
])("does work in proportion to %s", (_, page) => {
  expect(workFor(page(4000)) / workFor(page(1000))).toBeLessThan(8)
})

it("keeps a long table one table, and a long list's numbers", () => {
  const all = numbers(1000)
  expect(convert(`<table><tr><th>Number<th>Text${all.map((n) => `<tr><td>${n}<td>a|b`).join("")}</table>`)).toBe(
    ["| Number | Text |", "| --- | --- |", ...all.map((n) => `| ${n} | a\\|b |`)].join("\n")
  )
  expect(convert(`<blockquote><ol>${"<li><b>item</b></li>".repeat(1000)}</ol></blockquote>`)).toBe(
    all.map((n) => `> ${n}. **item**`).join("\n")
  )
})

it("does not pad every row to one very long row", () => {
  const page = `<table><tr>${"<td>a</td>".repeat(1000)}</tr>${"<tr><td>b</td></tr>".repeat(1000)}</table>`
  expect(convert(page).length).toBeLessThan(4 * page.length)
})

it("keeps the text and the innermost link of a very deep page", () => {
  const all = numbers(5000)
  const content = convert(`${all.map((n) => `<div>w${n}`).join("")} <a href=/end><b>end</b></a>`)
  expect(content.split(/\s+/)).toEqual([...all.map((n) => `w${n}`), "[**end**](http://site.test/end)"])
})
