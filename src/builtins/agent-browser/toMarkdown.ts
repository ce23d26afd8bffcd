/**
 * HTML as Markdown, in time and memory that grow only with the page's size. It is one function, since its source is
 * sent to another process.
 * @module
 */
import type * as Readability from "@mozilla/readability"
import type * as HtmlMarkdown from "node-html-markdown"

/** As much of an element as is used here. linkedom's own types need the DOM library. */
interface Element {
  innerHTML: string
  textContent: string
  readonly parentElement: Element | null
  readonly nodeName: string
  /** Text nodes too, of which only `nodeName` and `textContent` are used. */
  readonly childNodes: Iterable<Element>
  readonly children: Iterable<Element>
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

interface Converted {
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
  // Nor does it fold the case of attribute names. Each change searches them all, so only the first few are folded.
  for (const element of body.querySelectorAll("*"))
    for (const name of element
      .getAttributeNames()
      .slice(0, 64)
      .filter((each) => /^[A-Z]+$/.test(each))) {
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

  // Most steps cost the page's size times its depth, and tags that are never closed make it as deep as it is long.
  // The outer levels stay, and so do the innermost, which are the links, lists and tables.
  const [outerLevels, innerLevels] = [32, 16]
  const depths = new Map([[body, 0]])
  for (const [parent, depth] of depths) for (const child of parent.children) depths.set(child, depth + 1)
  const heights = new Map<Element | null, number>()
  for (const element of [...depths.keys()].reverse()) {
    const parent = element.parentElement
    heights.set(parent, Math.max(heights.get(parent) ?? 0, (heights.get(element) ?? 0) + 1))
  }
  for (const [element, depth] of depths) {
    if (depth <= outerLevels || (heights.get(element) ?? 0) < innerLevels) continue
    if (!/^(A|B|I|U|EM|STRONG|SPAN|FONT)$/.test(element.nodeName)) element.before(document.createElement("br"))
    unwrap(element)
  }
  depths.clear()
  heights.clear()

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
  // Each tree is let go before the next is built, since they take most of the memory.
  body.textContent = ""
  const chosen = parse(article ?? whole)
  const blocks = [...chosen.body.querySelectorAll("pre")].map((block, index) => {
    const placeholder = chosen.createElement("p")
    placeholder.textContent = `${mark}code${index}x`
    const isInList = block.closest("li") !== null
    block.replaceWith(placeholder)
    return { code: block.textContent, language: block.getAttribute("data-language") ?? "", isInList }
  })

  const codeMark = new RegExp(`${mark}code(\\d+)x`, "g")
  const restoreCode = (line: string): string => {
    const [, lead] = new RegExp(`^([\\s>*\\d.]*)${mark}code\\d+x\\s*$`).exec(line) ?? []
    return line.replace(codeMark, (_, index) => {
      const { code = "", language = "", isInList } = blocks[Number(index)] ?? {}
      const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
      const fence = "`".repeat(longest + 1)
      // A table's cell has no room for a block.
      if (lead === undefined) return `${fence} ${code.replaceAll("\n", " ").replaceAll("|", "\\|")} ${fence}`
      // The converter does not indent the later lines of a list's item.
      const indent = isInList && !/[*.]/.test(lead) ? "   " : ""
      return indent + [fence + language, ...code.split("\n"), fence].join(`\n${lead.replace(/[^>]/g, " ")}${indent}`)
    })
  }

  // The converter copies all its output at each step. So the children of a long element are grouped in parts, and each
  // part's text is set aside until that element is complete. The result is the same as in one piece.
  const [WHOLE, PART, partLength] = [`${mark}-whole`, `${mark}-part`, 4000]
  const wrap = (tag: string, nodes: ReadonlyArray<Element>): Element => {
    const wrapper = chosen.createElement(tag)
    for (const node of nodes) wrapper.append(node)
    return wrapper
  }
  /** Gives a rough length. */
  const group = (element: Element): number => {
    const parts: Array<Array<Element>> = [[]]
    let [total, filled] = [20, 0]
    for (const child of [...element.childNodes]) {
      const length = child.nodeName.startsWith("#") ? child.textContent.length : group(child)
      if (filled > partLength) {
        parts.push([])
        filled = 0
      }
      parts.at(-1)?.push(child)
      filled += length
      total += length
    }
    if (parts.length > 1)
      element.append(
        wrap(
          WHOLE,
          parts.map((part) => wrap(PART, part))
        )
      )
    return total
  }
  // The converter drops these too, but searches the whole page for the end of each.
  for (const element of chosen.body.querySelectorAll("noscript")) element.remove()
  group(chosen.body)
  const grouped = chosen.body.innerHTML
  chosen.body.textContent = ""

  const setAside: Array<string> = []
  const partMark = new RegExp(`${mark}part(\\d+)x`, "g")
  const restoreParts = (text: string): string => text.replace(partMark, (_, index) => setAside[Number(index)] ?? "")
  const converter = new markdown.NodeHtmlMarkdown({
    maxConsecutiveNewlines: 2,
    // Its own rule, except that a run of digits is tried once.
    lineStartEscape: [/^(\s*?)(\+\s|[=>-]|#{1,6}\s)|(?<!\d)(\d+)(\.\s)/gm, "$1$3\\$2$4"]
  })
  const { translators, aTagTranslators, tableTranslators, tableRowTranslators, tableCellTranslators } = converter
  for (const each of [translators, aTagTranslators, tableTranslators, tableRowTranslators, tableCellTranslators]) {
    // The converter looks at the last ten characters to decide on spaces and line breaks.
    each.set(PART, {
      postprocess: ({ content }) =>
        `${mark}part${setAside.push(restoreParts(content).slice(0, -10)) - 1}x${content.slice(-10)}`
    })
    each.set(WHOLE, { postprocess: ({ content }) => restoreParts(content) })
  }

  const finishWith = (tag: string, postprocess: NonNullable<HtmlMarkdown.TranslatorConfig["postprocess"]>): void => {
    const own = translators.get(tag)
    translators.set(tag, (context) => ({
      ...(typeof own === "function" ? { ...own.base, ...own(context) } : own),
      postprocess
    }))
  }
  const { RemoveNode } = markdown.PostProcessResult
  // As the converter does it, but its patterns backtrack over long words and long gaps.
  finishWith("li", ({ content, indentLevel = 0, options }) => {
    const indent = (options.indent ?? "").repeat(indentLevel)
    const item = content.trim().replace(/\s+/g, (gap) => (gap.length > 200 ? "\n\n" : gap))
    return item === ""
      ? RemoveNode
      : item.replace(/([^\n])\n+(?!\s*(?:[-*+|]|\d+\.))/g, `$1  \n${indent}`).replace(/(\S)[^\S\n]+$/gm, "$1  ")
  })
  // The converter pads every cell to the widest of its column, and every row to the longest.
  finishWith("table", ({ content, node, nodeMetadata }) => {
    const rows = content
      .split("\n")
      .filter((line) => line !== "")
      .map((line) => (line.trimEnd().endsWith("|") ? line.trimEnd().slice(0, -1).replace(/^\|/, "") : line))
      .map((line) => line.split(" |").map((cell) => cell.trim()))
    const widths: Array<number> = []
    for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length)
    const lineOf = (cells: ReadonlyArray<string>, count: number): string =>
      `| ${Array.from({ length: Math.max(count, cells.length) }, (_, at) => cells[at]).join(" | ")} |\n`.replace(
        / {2,}/g,
        " "
      )
    const [header, ...rest] = rows
    if (header === undefined) return RemoveNode
    const caption = nodeMetadata.get(node)?.tableMeta?.caption
    return [
      caption ? `${caption}\n` : "",
      lineOf(header, widths.length),
      lineOf(
        widths.map((width) => "-".repeat(Math.min(3, Math.max(1, width)))),
        0
      ),
      ...rest.map((row) => lineOf(row, Math.min(32, widths.length)))
    ].join("")
  })

  const content = restoreParts(converter.translate(grouped))
    .replace(new RegExp(`${mark}link(\\d+)x`, "g"), (_, index) => {
      const link = links[Number(index)] ?? ""
      return /[() ]/.test(link) ? `<${link}>` : link
    })
    .split("\n")
    .map((line) => (line.includes(mark) ? restoreCode(line) : line))
    .join("\n")
  return { title, view: article ? "article" : "full", content: content.trim() }
}
