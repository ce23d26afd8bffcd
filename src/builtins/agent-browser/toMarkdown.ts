import type * as Readability from "@mozilla/readability"
import type * as HtmlMarkdown from "node-html-markdown"

/** As much of an element as is used here. linkedom's own types need the DOM library. */
interface Element {
  innerHTML: string
  textContent: string
  readonly parentElement: Element | null
  readonly nodeName: string
  /** Text nodes too, of which only `nodeName` and `toString` are used. */
  readonly childNodes: Iterable<Element>
  getAttributeNames(): Array<string>
  getAttribute(name: string): string | null
  setAttribute(name: string, value: string): void
  removeAttribute(name: string): void
  closest(selector: string): Element | null
  querySelector(selector: string): Element | null
  querySelectorAll(selector: string): Iterable<Element>
  replaceWith(...nodes: Array<unknown>): void
  before(node: unknown): void
  append(node: unknown): void
  remove(): void
}

interface Packages {
  readonly linkedom: { parseHTML(html: string): { document: { body: Element; createElement(tag: string): Element } } }
  readonly readability: typeof Readability
  readonly markdown: typeof HtmlMarkdown
}

export interface Request {
  readonly html: string
  readonly url: string
  readonly view: "article" | "full"
}

export interface Converted {
  readonly title: string
  readonly view: Request["view"]
  readonly content: string
}

/** Runs in a process of its own, as a job of `runIsolated`: it may use nothing from outside its body. */
export const toMarkdown = ({ linkedom, readability, markdown }: Packages, { html, url, view }: Request): Converted => {
  const parse = (content: string) => linkedom.parseHTML(`<html><head></head><body>${content}</body></html>`).document
  const unwrap = (element: Element): void => {
    for (const child of [...element.childNodes]) element.before(child)
    element.remove()
  }

  // linkedom does not supply the tags that HTML lets a page leave out, so every page is put in the same shell.
  const document = parse(html.replace(/\r\n?/g, "\n").replace(/<\/(?:body|html)\s*>/gi, ""))
  const { body } = document
  for (const element of body.querySelectorAll("script, style, template, svg, iframe")) element.remove()
  // Nor does it fold the case of attribute names.
  for (const element of body.querySelectorAll("*"))
    for (const name of element.getAttributeNames().filter((each) => /^[A-Z]+$/.test(each))) {
      const value = element.getAttribute(name) ?? ""
      element.removeAttribute(name)
      element.setAttribute(name.toLowerCase(), value)
    }
  const title = (body.querySelector("title")?.textContent ?? "").replace(/\s+/g, " ").trim().slice(0, 300)
  const baseHref = body.querySelector("base[href]")?.getAttribute("href") ?? url
  const base = URL.canParse(baseHref, url) ? new URL(baseHref, url).href : url
  for (const element of body.querySelectorAll("title, meta, link, base, [hidden]:not([hidden=until-found])"))
    element.remove()
  for (const element of body.querySelectorAll("html, head, body")) unwrap(element)

  for (const block of body.querySelectorAll("pre")) {
    const holders = [block.querySelector("code"), block, block.parentElement, block.parentElement?.parentElement]
    const hints = holders.map((holder) => {
      const named = holder?.getAttribute("data-language") ?? holder?.getAttribute("data-lang")
      return named ? `language-${named}` : holder?.getAttribute("class")
    })
    const language = /(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush:\s*)([\w+#-]+)/.exec(hints.join(" "))?.[1]
    for (const lineBreak of block.querySelectorAll("br")) lineBreak.replaceWith("\n")
    for (const line of block.querySelectorAll("div"))
      if (!line.textContent.endsWith("\n")) line.textContent = `${line.textContent}\n`
    block.textContent = block.textContent.replace(/^\n/, "").trimEnd()
    block.setAttribute("data-language", language ?? "")
  }

  // A table that lays out a page would become one cell of run-on text.
  for (const table of body.querySelectorAll("table")) {
    if (table.querySelector("table, h1, h2, h3") === null) continue
    const parts = [...table.querySelectorAll("thead, tbody, tfoot, tr, th, td")]
    for (const part of [table, ...parts.filter((each) => each.closest("table") === table)]) {
      const block = document.createElement("div")
      for (const child of [...part.childNodes]) block.append(child)
      part.replaceWith(block)
    }
  }
  // Links and cells are written on one line, where their blocks need a space between them.
  for (const block of body.querySelectorAll("p, div, li, br, h1, h2, h3, h4"))
    if (block.closest("a, td, th") !== null) block.before(" ")
  for (const link of body.querySelectorAll("code a")) unwrap(link)
  for (const link of body.querySelectorAll("a"))
    if (link.textContent.trim() === "" && link.querySelector("img") === null)
      link.textContent = link.getAttribute("aria-label") ?? link.getAttribute("title") ?? ""

  // The converter rewrites characters in URLs and mangles code, so both pass through it as numbered marks.
  const mark = `x${Math.random().toString(36).slice(2)}x`
  const links: Array<string> = []
  for (const [tag, attribute] of [["a", "href"] as const, ["img", "src"] as const]) {
    for (const element of body.querySelectorAll(tag)) {
      const target = element.getAttribute(attribute)
      const link = target !== null && URL.canParse(target, base) ? new URL(target, base).href : ""
      const isEmpty = tag === "a" && element.textContent === "" && element.querySelector("img") === null
      if (/^(https?|mailto|tel):/.test(link) && !isEmpty)
        element.setAttribute(attribute, `${mark}link${links.push(link) - 1}x`)
      else if (tag === "a") unwrap(element)
      else element.replaceWith(element.getAttribute("alt") ?? "")
    }
  }

  const whole = body.innerHTML
  const article =
    view === "article" && readability.isProbablyReaderable(document)
      ? new readability.Readability(document).parse()?.content
      : undefined
  const chosen = parse(article ?? whole)
  const blocks = [...chosen.body.querySelectorAll("pre")].map((block, index) => {
    const placeholder = chosen.createElement("p")
    placeholder.textContent = `${mark}code${index}x`
    const isInList = block.closest("li") !== null
    block.replaceWith(placeholder)
    return { code: block.textContent, language: block.getAttribute("data-language") ?? "", isInList }
  })

  const restoreCode = (line: string): string =>
    line.replace(new RegExp(`${mark}code(\\d+)x`, "g"), (found, index, at) => {
      const { code = "", language = "", isInList } = blocks[Number(index)] ?? {}
      const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
      const fence = "`".repeat(longest + 1)
      const lead = line.slice(0, at)
      // A table's cell has no room for a block.
      if (!/^[\s>*\d.]*$/.test(lead) || line.slice(at).trim() !== found)
        return `${fence} ${code.replaceAll("\n", " ").replaceAll("|", "\\|")} ${fence}`
      // The converter does not indent the later lines of a list's item.
      const indent = isInList && !/[*.]/.test(lead) ? "   " : ""
      return indent + [fence + language, ...code.split("\n"), fence].join(`\n${lead.replace(/[^>]/g, " ")}${indent}`)
    })

  // The converter's time grows with the square of its output, so it gets a long page in pieces, cut between blocks.
  const pieceLength = 16_000
  const pieces: Array<string> = []
  const cut = (container: Element): void => {
    let piece = ""
    for (const child of container.childNodes) {
      const markup = child.toString()
      const isLong = markup.length > pieceLength && /^(DIV|SECTION|ARTICLE|MAIN|FORM|DL)$/i.test(child.nodeName)
      if (
        isLong ||
        (piece.length > pieceLength && /^(DIV|SECTION|ARTICLE|P|H\d|[DOU]L|DT|TABLE)$/i.test(child.nodeName))
      ) {
        pieces.push(piece)
        piece = ""
      }
      if (isLong) cut(child)
      else piece += markup
    }
    pieces.push(piece)
  }
  cut(chosen.body)

  const converter = new markdown.NodeHtmlMarkdown({ maxConsecutiveNewlines: 2 })
  const content = pieces
    .map((piece) => converter.translate(piece).trim())
    .filter((piece) => piece !== "")
    .join("\n\n")
    // Cells are padded to the widest of their column, which only costs tokens.
    .replace(/^\|.*\|$/gm, (row) => row.replace(/ {2,}/g, " ").replace(/-{4,}/g, "---"))
    .replace(new RegExp(`${mark}link(\\d+)x`, "g"), (_, index) => {
      const link = links[Number(index)] ?? ""
      return /[() ]/.test(link) ? `<${link}>` : link
    })
    .split("\n")
    .map((line) => (line.includes(mark) ? restoreCode(line) : line))
    .join("\n")
  return { title, view: article ? "article" : "full", content: content.trim() }
}
